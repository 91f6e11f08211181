import type { State } from "../../../state/state.js";
import { type Config, namesOf, type Route, type Selected, select } from "../../config/config.js";
import { FreshetError } from "../../domain/errors.js";
import type { Generation } from "../../domain/generation.js";
import type { Notice } from "../../domain/notice.js";
import { type Evidence, joinEvidence, reasonOf } from "../../domain/reasons.js";
import { type EntitySnapshot, hasReason } from "../../domain/run-spec.js";
import type { Slice } from "../../domain/slices.js";
import type { Job } from "./job.js";
import type { EntityRecords } from "./job-parts.js";

/** An entity, with the addresses that its data comes from and goes to. */
interface Link {
  readonly id: number;
  readonly selected: Selected;
  readonly route: Route;
  readonly live: Generation | undefined;
  readonly reads: readonly string[];
  readonly writes: string;
}

/** By the address of the share that was backfilled. */
type Pending = Record<string, Evidence>;

/** The same entities, each after those whose share is its source, and otherwise in the order given. */
export function upstreamFirst(state: State, entities: readonly Selected[]): Selected[] {
  const links = entities.flatMap((one) => linkOf(state, one) ?? []);
  const [seen, ordered] = [new Set<Selected>(), [] as Selected[]];
  const visit = (selected: Selected): void => {
    if (seen.has(selected)) return;
    seen.add(selected);
    const own = links.find((link) => link.selected === selected);
    for (const other of links) if (own && feeds(other, own)) visit(other.selected);
    ordered.push(selected);
  };
  entities.forEach(visit);
  return ordered;
}

/** For each transfer that has any, the other transfers whose shares it reads. */
export function upstreamTransfers(state: State, config: Config): Map<string, Set<string>> {
  const links = select(config, {}).flatMap((one) => linkOf(state, one) ?? []);
  const upstream = new Map<string, Set<string>>();
  for (const link of links) {
    const { name } = link.selected.transfer;
    const feeders = links.filter((other) => other.selected.transfer.name !== name && feeds(other, link));
    for (const { selected } of feeders)
      upstream.set(name, (upstream.get(name) ?? new Set()).add(selected.transfer.name));
  }
  return upstream;
}

/** Gives the entities that read this one's share the reason `upstream`. Call it as the publication is recorded. */
export function recommendDownstream(job: Job, { backfillId, changed }: Notice): void {
  const { generations, entities } = job.state;
  const own = linkOf(job.state, job);
  const slicedBy = ({ route, selected }: Link): string =>
    JSON.stringify([route.reading.partition, selected.transfer.timezone]);
  for (const link of select(job.context.config, {}).flatMap((one) => linkOf(job.state, one) ?? [])) {
    if (!own || link.live?.publishedAt == null) continue;
    const { path, column } = job.route.reading.partition ?? {};
    const aligned = (path ?? column) !== undefined && slicedBy(own) === slicedBy(link);
    const evidence: Evidence = { code: "upstream", origin: job.label, backfillId, slices: changed, aligned };
    if (feeds(own, link)) generations.addEvidence(link.live.id, [evidence]);
    else if (link.live.definition.view && entities.note(link.id, "sourceReads") === undefined) {
      // Its view hasn't been described since the upgrade, so `recordReads` decides.
      const pending = pendingFor(job.state, link.id);
      const earlier = pending[own.writes];
      pending[own.writes] = earlier ? joinEvidence(earlier, evidence) : evidence;
      entities.setNote(link.id, "upstreamPending", JSON.stringify(pending));
    }
  }
}

/** Stores the locations that an entity's source reads, as its database has just given them. */
export function recordReads(job: EntityRecords, reads: readonly string[]): void {
  const { state, id } = job;
  state.entities.setNote(id, "sourceReads", JSON.stringify(reads));
  const link = linkOf(state, job);
  for (const [writes, evidence] of Object.entries(pendingFor(state, id))) {
    if (link?.live && feeds({ writes }, link)) state.generations.addEvidence(link.live.id, [evidence]);
  }
  state.entities.setNote(id, "upstreamPending", undefined);
}

/**
 * Takes slices that a backfill has read again out of the `upstream` reasons that stood before it. They go to what it
 * displaced, so that its rollback brings them back.
 */
export function answerUpstream(
  job: EntityRecords,
  { id, snapshot }: { readonly id: string; readonly snapshot: EntitySnapshot },
  answered: ReadonlySet<Slice>,
): void {
  const { generations } = job.state;
  const { live, reasons, definition } = snapshot;
  if (!live || !hasReason(snapshot, "upstream")) return;
  const stood = new Set(reasons.map((reason) => JSON.stringify(reason)));
  const part = (item: Evidence, isAnswered: boolean): Evidence[] => {
    const isAnswerable =
      item.code === "upstream" && item.aligned && stood.has(JSON.stringify(reasonOf(item, definition)));
    if (!isAnswerable || !item.slices) return isAnswered ? [] : [item];
    const slices = item.slices.filter((slice) => answered.has(slice) === isAnswered);
    return slices.length > 0 ? [{ ...item, slices }] : [];
  };
  job.state.transaction(() => {
    const evidence = generations.evidence(live.id);
    const [left, taken] = [evidence.flatMap((item) => part(item, false)), evidence.flatMap((item) => part(item, true))];
    generations.setEvidence(live.id, left);
    for (const displaced of generations.displaced(job.id, job.place)) {
      if (displaced.backfill === id) generations.addEvidence(displaced.id, taken);
    }
  });
}

function pendingFor(state: State, id: number): Pending {
  return JSON.parse(state.entities.note(id, "upstreamPending") ?? "{}") as Pending;
}

function feeds(from: Pick<Link, "writes">, to: Link): boolean {
  return (
    from.writes !== to.writes && to.reads.some((read) => read.startsWith(from.writes) || from.writes.startsWith(read))
  );
}

function linkOf(state: State, selected: Selected): Link | undefined {
  const { route } = selected.entity;
  if (route instanceof FreshetError) return undefined;
  const id = state.entities.find(namesOf(selected));
  const live = state.generations.find(id, route.definition.shareLocation, "live");
  const noted = route.source.holds === "tables" ? state.entities.note(id, "sourceReads") : undefined;
  const reads = [route.location, ...(JSON.parse(noted ?? "[]") as string[])];
  return {
    id,
    selected,
    route,
    live,
    reads: reads.map((name) => route.source.locate(name).address),
    writes: route.share.locate(route.target).address,
  };
}

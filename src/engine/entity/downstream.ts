import type { State } from "../../../state/state.js";
import { select } from "../../config/config.js";
import type { Notice } from "../../domain/notice.js";
import { type Evidence, joinEvidence, reasonOf } from "../../domain/reasons.js";
import { type EntitySnapshot, hasReason } from "../../domain/run-spec.js";
import type { Slice } from "../../domain/slices.js";
import type { Job } from "./job.js";
import type { EntityRecords } from "./job-parts.js";
import { type EntityLink, feeds, linkOf } from "./links.js";

/** Upstream backfills that may affect a view whose dependencies aren't known yet, by the address of their share. */
type PendingEvidence = Record<string, Evidence>;

/**
 * Gives the reason `upstream` to each entity that reads this one's share. Call it as a backfill's publication is
 * recorded.
 */
export function recommendDownstream(job: EntityRecords & Pick<Job, "context">, { backfillId, changed }: Notice): void {
  const { generations, entities } = job.state;
  const own = linkOf(job.state, job);
  const slicedBy = ({ route, selected }: EntityLink): string =>
    JSON.stringify([route.reading.partition, selected.transfer.timezone]);
  for (const link of select(job.context.config, {}).flatMap((one) => linkOf(job.state, one) ?? [])) {
    if (!own || link.live?.publishedAt == null) continue;
    const { path, column } = job.route.reading.partition ?? {};
    const aligned = (path ?? column) !== undefined && slicedBy(own) === slicedBy(link);
    const evidence: Evidence = { code: "upstream", origin: job.label, backfillId, slices: changed, aligned };
    if (feeds(own, link)) generations.addEvidence(link.live.id, [evidence]);
    else if (link.live.definition.view && entities.note(link.id, "sourceReads") === undefined) {
      // The entity's view hasn't been described since the upgrade, so `recordReads` decides later.
      const pending = pendingFor(job.state, link.id);
      const earlier = pending[own.writes];
      pending[own.writes] = earlier ? joinEvidence(earlier, evidence) : evidence;
      entities.setNote(link.id, "upstreamPending", JSON.stringify(pending));
    }
  }
}

/** Stores the locations that an entity's view reads, as its database reports them, and applies any pending evidence. */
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
 * Removes the slices that a backfill has reloaded from the `upstream` evidence that existed before it. That evidence
 * moves to the generations that the backfill displaced, so a rollback restores it.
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

function pendingFor(state: State, id: number): PendingEvidence {
  return JSON.parse(state.entities.note(id, "upstreamPending") ?? "{}") as PendingEvidence;
}

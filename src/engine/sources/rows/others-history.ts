import { advice } from "../../../domain/advice.js";
import { givenName } from "../../../domain/column-renames.js";
import { type Consent, decideExpired } from "../../../domain/consent.js";
import { type Entry, storedNamesIn, unhidden, withTerms } from "../../../domain/contents.js";
import { type Definition, isKeyed } from "../../../domain/definition.js";
import { EVERY_COLUMN, hasName, isSelected, isWhereWithin } from "../../../domain/entitlement.js";
import { FreshetError } from "../../../domain/errors.js";
import { misfitBlocker } from "../../../domain/expired.js";
import type { Generation } from "../../../domain/generation.js";
import { areGlobsWithin } from "../../../domain/globs.js";
import { FULL_BACKFILL } from "../../../domain/next-step.js";
import { listed } from "../../../domain/phrases.js";
import { describeExtent, type Extent, type Forecast, join } from "../../../domain/plan.js";
import { labelOf } from "../../../domain/run.js";
import type { EntitySnapshot, RunSpec } from "../../../domain/run-spec.js";
import { columnNamed, unify } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import { viewChanges } from "../../../domain/view.js";
import { ownColumns } from "../../../workbench/rows/winners.js";
import { readAlike } from "../../archive/demand.js";
import { screenedEntries } from "../../archive/screening.js";
import type { EntityConfig, EntityRecords, Workspace } from "../../entity/job-parts.js";
import type { GenerationContents, TableRun } from "../../pipeline/rows.js";
import { withHistory } from "./kept-history.js";

// A new customer can have the history that the source has expired, if other entities still hold it in the archive.

/** What a backfill takes from one other entity's live generation. */
export interface OthersHistory {
  readonly from: Generation;
  readonly entries: readonly Entry[];
}

/** The live generations of the other entities that read the source alike, if this backfill may take history from them. */
export function othersReadingAlike(job: EntityRecords, snapshot: EntitySnapshot, spec: RunSpec): Generation[] {
  const { definition } = spec;
  if (!mayTakeHistory(snapshot, spec)) return [];
  return job.state.generations
    .liveFrom(definition.sourceLocation)
    .filter(({ entity, archived, publishedAt }) => entity !== job.id && archived && publishedAt !== null)
    .filter(({ definition: theirs }) => theirs.pattern !== "overwrite" && readAlike(job.route, theirs, definition))
    .filter(({ definition: theirs }) => viewChanges(theirs.view, definition.view).length === 0);
}

/** Whether a run is a backfill that may take history from other entities. */
export function mayTakeHistory(snapshot: EntitySnapshot, { kind, definition }: RunSpec): boolean {
  return kind === "backfill" && definition.pattern !== "overwrite" && mayLackHistory(snapshot, definition);
}

/** Whether a backfill is the first, or follows a widening, or follows one of those that left the history undecided. */
function mayLackHistory({ live, untracked }: EntitySnapshot, definition: Definition): boolean {
  if (live?.publishedAt == null) return untracked === undefined;
  const baseline = live.definition;
  if (baseline.sourceLocation !== definition.sourceLocation) return false;
  const widens = !isWhereWithin(definition.where, baseline.where) || !areGlobsWithin(definition.globs, baseline.globs);
  return widens || live.position.lacksHistory === true;
}

/** `keep` takes the history, `ask` only mentions it, and `drop` ignores it. */
export function historyPolicy({ transfer }: EntityConfig, consent: Consent): "ask" | "drop" | "keep" {
  return decideExpired(transfer.backfill.onExpired, consent, false).fresh;
}

/** A forecast that says that there is history which the backfill leaves out, and how to get it. */
export function withHistoryOffered(
  job: EntityRecords,
  forecast: Forecast,
  from: readonly Generation[],
  amount: Extent,
): Forecast {
  const problem = `The archive has expired history that this backfill leaves out, from ${namesOf(job, from)}: ${describeExtent(amount)}.`;
  const offer = advice`${problem} To deliver it too, run ${job.step({ ...FULL_BACKFILL, keepExpired: true })}.`;
  return { ...forecast, warnings: [...forecast.warnings, offer] };
}

/** A forecast that counts history as kept. */
export function withHistoryKept(forecast: Forecast, amount: Extent): Forecast {
  return { ...forecast, kept: join(forecast.kept, amount), dates: { ...forecast.dates, expired: undefined } };
}

/** The forecast, blocked, if some of the history lacks a column that decides which rows are shown. */
export function blockedByHistory(
  job: EntityRecords & Workspace,
  forecast: Forecast,
  histories: readonly OthersHistory[],
  { snapshot, spec }: { readonly snapshot: EntitySnapshot; readonly spec: RunSpec },
): Forecast | undefined {
  const { pattern, primaryKeys, cursor, deleteFlags, where } = spec.definition;
  const [keys, ranking] = isKeyed(pattern)
    ? [primaryKeys, [cursor ?? [], deleteFlags.map(({ column }) => column)].flat()]
    : [[], []];
  for (const history of histories) {
    const needs = [
      ["primaryKeys", lackedColumns(job, history, keys, "any")],
      ["where", lackedColumns(job, history, Object.keys(where), "any")],
      ["cursor or deleteFlags", lackedColumns(job, history, ranking, "unarchived")],
    ] as const;
    const [setting, lacking] = needs.find(([, names]) => names.length > 0) ?? [];
    if (!lacking) continue;
    const obstacle = `the rows that ${namesOf(job, [history.from])} archived lack ${listed(lacking)}, which ${setting} names`;
    return { ...forecast, blockers: [...forecast.blockers, misfitBlocker(snapshot, spec, obstacle)] };
  }
  return undefined;
}

/** Those of `names` that some rows lack. With `unarchived`, a column that their file never had doesn't count. */
function lackedColumns(
  job: Workspace,
  { entries }: OthersHistory,
  names: readonly string[],
  cause: "any" | "unarchived",
): string[] {
  const chunks = job.archive.chunksOf(entries);
  return names.filter((name) =>
    entries.some(({ chunk, terms }) => {
      const { rows = 0, stored = [], source } = chunks.get(chunk) ?? {};
      if (rows === 0) return false;
      const isAmong = (columns: readonly Column[]): boolean =>
        storedNamesIn(terms, name).some((one) => columnNamed(columns, one));
      if (source && !isAmong(source.profile.columns)) return cause === "any";
      return !isAmong(stored) || hasName(terms.lost?.columns ?? [], name);
    }),
  );
}

/** Every column that the archive has of a history, and its entries as they would be under `definition`. */
export function asOwn(
  job: Workspace,
  { from, entries }: OthersHistory,
  { where }: Definition,
): { readonly columns: Column[]; readonly entries: Entry[] } {
  const segments = new Set([...job.archive.chunksOf(entries).values()].map(({ stored }) => stored));
  const isOther = ({ name }: Column): boolean =>
    !columnNamed(from.columns, name) && givenName(from.definition.rename, name) === undefined;
  const others = unify(
    [],
    [...segments].map((stored) => ({ columns: ownColumns(stored).filter(isOther) })),
  );
  const columns = [...from.columns, ...others.columns];
  const names = ownColumns(columns).map(({ name }) => name);
  return {
    columns,
    entries: withTerms(entries, ({ hasHashes: _theirs, ...terms }) => ({ ...unhidden(terms), where, columns: names })),
  };
}

/** Adds other entities' history to a new generation, under its own keys, `where` and columns. */
export async function withOthersHistory(
  run: TableRun,
  given: GenerationContents,
  histories: readonly OthersHistory[],
): Promise<GenerationContents> {
  const { job, attempt } = run;
  const { definition } = attempt.spec;
  let contents = given;
  for (const theirs of histories) {
    const history = { ...theirs, entries: await screenedEntries(job, theirs.entries) };
    await pin(job, history.entries);
    const holder = namesOf(job, [history.from]);
    const selected = ownColumns(contents.columns).flatMap(({ name }) => (isSelected(definition, name) ? name : []));
    const lacking = lackedColumns(job, history, selected, "unarchived");
    if (lacking.length > 0)
      attempt.warn(`Some of the history that ${holder} archived lacks ${listed(lacking)}, and has NULL there.`);
    const { columns, entries } = asOwn(job, history, definition);
    const delivery = { loadedAt: job.now(), addedBy: attempt.id, replaces: false };
    contents = await withHistory(run, contents, {
      entries: entries.map((entry) => ({ ...entry, ...delivery })),
      from: { definition: { ...definition, ...EVERY_COLUMN }, columns },
    });
  }
  return contents;
}

/** Keeps the entries' chunks until this run commits, whatever the entity that holds them does meanwhile. */
async function pin(job: Workspace, entries: readonly Entry[]): Promise<void> {
  const ids = new Set(entries.map(({ chunk }) => chunk).filter((id) => id > 0));
  if ((await job.archive.find((chunks) => [...chunks.get(ids).values()])).length === ids.size) return;
  const problem = "Some of the history that other entities had archived is no longer in the archive.";
  throw new FreshetError("superseded", problem, "Run those entities, and then this backfill again.");
}

/** Notes that a new generation lacks history, so that a later backfill under `keep` can still take it. */
export function lackingHistory(contents: GenerationContents): GenerationContents {
  return { ...contents, position: { ...contents.position, lacksHistory: true } };
}

export function namesOf({ state }: EntityRecords, generations: readonly Generation[]): string {
  const names = generations.flatMap(({ entity }) => state.entities.namesOf(entity) ?? []);
  return listed([...new Set(names.map(labelOf))]);
}

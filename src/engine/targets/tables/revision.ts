import type { Revising } from "../../../../state/intents.js";
import { FILE } from "../../../domain/added-columns.js";
import type { Impact } from "../../../domain/backfill.js";
import { isKeyed } from "../../../domain/definition.js";
import type { Generation, Position } from "../../../domain/generation.js";
import type { LedgerRecord } from "../../../domain/ledger.js";
import { Blocked } from "../../../domain/plan.js";
import { withheldOf } from "../../../domain/retention.js";
import { changesBetween, columnNamed, LOADED_COLUMN } from "../../../domain/schema.js";
import type { Comparison, SliceState } from "../../../domain/slice-state.js";
import type { Slice } from "../../../domain/slices.js";
import type { Column } from "../../../domain/type-model.js";
import type { Batch } from "../../../ports/table-share.js";
import { unadmitted } from "../../../workbench/rows/admission.js";
import { without } from "../../../workbench/rows/pairing.js";
import {
  eachPart,
  everything,
  type Held,
  keysOf,
  type Revision,
  restricted,
  stamped,
} from "../../../workbench/rows/revision.js";
import { both, matchOf, under } from "../../../workbench/rows/rows.js";
import { compareSums, type Labeller, type Sum, sumsBySlice } from "../../../workbench/rows/slice-rows.js";
import { commit } from "../../commit/commit.js";
import { revisionChange, startDisplaced } from "../../commit/revision-change.js";
import { guardRows } from "../../sources/rows/rollback-checks.js";
import { undecidedBlocker } from "../../table-rules/exclusion.js";
import { retainedBy, type TableRun } from "../../table-rules/named-columns.js";
import { insertion } from "./generation.js";
import { letReadersIn } from "./readers.js";
import { schemaEvents } from "./schema-events.js";

/** A revision of a live table, with all that the state must record of it. */
export interface TableRevision extends Revision, Pick<Revising, "restored" | "finishes"> {
  readonly label: Labeller;
  /** Those that change. One that is pending removal leaves the ledger. */
  readonly records?: Iterable<LedgerRecord>;
  readonly newlySelected?: number;
  readonly position?: Position;
  /** The slices that it publishes, each with what the table holds of it now. */
  readonly slices?: ReadonlyMap<Slice, Sum | undefined>;
}

/** The `_freshet_loaded_at` of the rows that took a displaced generation's place. No sync's has a microsecond. */
export function stampOf({ createdAt }: Generation): number {
  return createdAt + 0.001;
}

/** Keeps what goes for a rollback, and then makes the whole change in one step. */
export async function commitRevision(run: TableRun, live: Generation, given: TableRevision): Promise<void> {
  const { job, table, attempt } = run;
  const revision = { ...given, come: entitled(run, live, given.come) };
  const { gone, records = [], restored, finishes, newlySelected } = revision;
  const { columns } = gone.rows;
  const { rows, excluded, changed, slices } = await weigh(run, live, revision);
  if (attempt.dryRun) return;
  const isIdle = (await (await job.bench()).count(both(everything(gone), everything(revision.come)).from)) === 0;
  const displaced = restored || isIdle ? undefined : await displace(run, { ...live, columns }, gone, records);
  const come = displaced ? eachPart(revision.come, (part) => stamped(part, stampOf(displaced))) : revision.come;
  const batch = await batchOf(run, live, { gone, come });

  const altered = schemaEvents(live.columns, columns);
  const impact = { changed, schemaChanged: altered.length > 0 };
  const revised = { impact, slices, displaced: displaced?.id, restored, finishes, newlySelected, forgets: true };
  const { events = [], ...change } = revisionChange(job, attempt, live, revised);
  // The share no longer holds what the last sync saw, so the next one must look for itself.
  const position = revision.position ?? (isIdle ? live.position : { ...live.position, digest: undefined });
  const erase = run.forecast.excluded.files > 0 || excluded > 0;
  const withheld = withheldOf(attempt.spec.definition, columns, live);
  const whole = {
    ...change,
    update: { columns, withheld, rows, position },
    records,
    erase,
    events: [...altered, ...events],
  };
  await commit(job, table, whole, (next) => table.apply(live, { ...batch, withheld }, next));
  await letReadersIn(job, table, attempt.warn);
}

/** Rows that come back from a displaced generation were admitted under an earlier `select` and `where`. */
function entitled(run: TableRun, live: Generation, come: Held): Held {
  const { kind, definition } = run.attempt.spec;
  if (kind !== "rollback") return come;
  const blocker = undecidedBlocker(live, definition.where, "rollback");
  if (blocker) throw new Blocked(blocker);
  return eachPart(restricted(come, definition), (part) =>
    under(under(part, retainedBy(run, part.columns)), part.columns),
  );
}

interface Weight {
  readonly rows: number;
  /** Of the rows that go, how many `where` excludes. */
  readonly excluded: number;
  readonly changed: Impact["changed"];
  readonly slices: SliceState[];
}

/** Compares a revision with the live table, slice by slice, and applies the shrink guard to the whole. */
async function weigh(
  run: TableRun,
  live: Generation,
  { gone, come, label, slices = new Map() }: TableRevision,
): Promise<Weight> {
  const bench = await run.job.bench();
  const [out, into] = [await sumsBySlice(bench, gone.rows, label), await sumsBySlice(bench, come.rows, label)];
  const compare = (slice: Slice | null, held?: Sum): Comparison => compareSums(held, out.get(slice), into.get(slice));
  // Counted in the share, which may have been changed by hand.
  const { rows: before } = await run.table.counts(live);
  const rows = before - (await bench.count(gone.rows.from)) + (await bench.count(come.rows.from));
  const buried = (await bench.count(come.tombstones.from)) - (await bench.count(gone.tombstones.from));
  const { pattern, where } = run.attempt.spec.definition;
  const excluded = await bench.count(unadmitted(gone.rows, where).from);
  guardRows(run, rows, Math.max(0, buried) + (isKeyed(pattern) ? 0 : excluded), before);

  const changed = [...new Set([...out.keys(), ...into.keys()])].filter((slice) => compare(slice).changed);
  const dates = changed.filter((slice) => slice !== null).sort();
  return {
    rows,
    excluded,
    changed: dates.length === 0 && changed.length > 0 ? null : dates,
    slices: [...slices].map(([slice, held]) => ({ slice, status: "succeeded", ...compare(slice, held) })),
  };
}

async function displace(
  { job, table, attempt }: TableRun,
  live: Generation,
  gone: Held,
  records: Iterable<LedgerRecord>,
): Promise<Generation> {
  const displaced = startDisplaced(job, attempt, live, records);
  const ref = { target: table.name, generation: displaced.id };
  await table.share.create(ref, live.columns);
  await table.share.apply(ref, await insertion({ job }, gone));
  return displaced;
}

/** A share removes rows by some of their columns, so those that agree with a row that goes are put back. */
async function batchOf(run: TableRun, live: Generation, { gone, come }: Revision): Promise<Batch> {
  const bench = await run.job.bench();
  const { columns } = gone.rows;
  const changes = changesBetween(live.columns, columns);
  const remove = await matchOf(bench, everything(gone), addressOf(run, live, columns));
  if (remove.rows === 0) return { ...(await insertion(run, come)), changes };
  const hit = await run.table.held(live, columns, { match: remove });
  const after = {
    rows: both(come.rows, without(hit.rows, gone.rows, columns, "once")),
    tombstones: both(come.tombstones, without(hit.tombstones, gone.tombstones, columns, "once")),
  };
  return { ...(await insertion(run, after)), changes, remove };
}

/** The columns that single out rows best. */
function addressOf({ job }: TableRun, { definition }: Generation, columns: readonly Column[]): Column[] {
  const keys = keysOf(definition, columns);
  if (keys.length > 0) return keys;
  const names = [FILE, job.route.reading.partition?.column ?? definition.cursor ?? ""];
  const named = names.flatMap((name) => columnNamed(columns, name) ?? []);
  return named.length > 0 ? named : [LOADED_COLUMN];
}

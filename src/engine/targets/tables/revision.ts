import { FILE } from "../../../domain/added-columns.js";
import { isKeyed } from "../../../domain/definition.js";
import type { Generation } from "../../../domain/generation.js";
import type { LedgerRecord } from "../../../domain/ledger.js";
import { Blocked } from "../../../domain/plan.js";
import { withheldOf } from "../../../domain/retention.js";
import { changesBetween, columnNamed, LOADED_COLUMN } from "../../../domain/schema.js";
import { rowShrinkage } from "../../../domain/shrink.js";
import type { Comparison } from "../../../domain/slice-state.js";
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
import { compareSums, type Sum, sumsBySlice } from "../../../workbench/rows/slice-rows.js";
import { revisionChange, startDisplaced } from "../../commit/revision-change.js";
import { stampOf, type TableRevision } from "../../pipeline/rows.js";
import type { PendingCommit } from "../../pipeline/target.js";
import { undecidedBlocker } from "../../plan/excluded-rows.js";
import { retainedBy } from "../../schema/named-columns.js";
import type { CheckedRevision, CheckedRows, TableWrite } from "./checked.js";
import { schemaEvents } from "./schema-events.js";
import { insertion } from "./shadow.js";

/** Compares a revision with the live table, slice by slice. */
export async function checkRevision(write: TableWrite, given: TableRevision): Promise<CheckedRows> {
  const { job, table, attempt } = write;
  const update = { ...given, come: rowsToInsert(write, given) };
  const { live, forecast, counts, damage, gone, come, label, slices = new Map<Slice, Sum | undefined>() } = update;
  const bench = await job.bench();
  const [out, into] = [await sumsBySlice(bench, gone.rows, label), await sumsBySlice(bench, come.rows, label)];
  const compare = (slice: Slice | null, held?: Sum): Comparison => compareSums(held, out.get(slice), into.get(slice));

  // The rows are counted in the share and not the state, since the table may have been changed by hand.
  const { rows: before } = await table.counts(live);
  const after = before - (await bench.count(gone.rows.from)) + (await bench.count(come.rows.from));
  const newTombstones = (await bench.count(come.tombstones.from)) - (await bench.count(gone.tombstones.from));
  const { pattern, where } = attempt.spec.definition;
  const excluded = await bench.count(unadmitted(gone.rows, where).from);
  const flagged = Math.max(0, newTombstones) + (isKeyed(pattern) ? 0 : excluded);

  const changed = [...new Set([...out.keys(), ...into.keys()])].filter((slice) => compare(slice).changed);
  const dates = changed.filter((slice) => slice !== null).sort();
  return {
    kind: "revision",
    update,
    size: rowShrinkage({ before, after, flagged }, forecast),
    forecast,
    counts,
    damage,
    rowsAfter: after,
    excluded,
    changed: dates.length === 0 && changed.length > 0 ? null : dates,
    slices: [...slices].map(([slice, held]) => ({ slice, status: "succeeded", ...compare(slice, held) })),
  };
}

/** Saves the rows that go, for a rollback. The commit then makes the whole change as one batch. */
export async function prepareRevision(write: TableWrite, checked: CheckedRevision): Promise<PendingCommit> {
  const { job, table, attempt } = write;
  const { update, rowsAfter, excluded, changed, slices } = checked;
  const { live, gone, records = [], restored, finishes, newlySelected } = update;
  const { columns } = gone.rows;
  const isIdle = (await (await job.bench()).count(both(everything(gone), everything(update.come)).from)) === 0;
  const displaced = restored || isIdle ? undefined : await displace(write, { ...live, columns }, gone, records);
  const come = displaced ? eachPart(update.come, (part) => stamped(part, stampOf(displaced))) : update.come;
  const batch = await batchOf(write, live, { gone, come });

  const altered = schemaEvents(live.columns, columns);
  const impact = { changed, schemaChanged: altered.length > 0 };
  const revised = { impact, slices, displaced: displaced?.id, restored, finishes, newlySelected, forgets: true };
  const { events = [], ...change } = revisionChange(job, attempt, live, revised);
  // The table no longer matches the last sync's digest, so the next sync must compare the rows.
  const position = update.position ?? (isIdle ? live.position : { ...live.position, digest: undefined });
  const withheld = withheldOf(attempt.spec.definition, columns, live);
  return {
    change: {
      ...change,
      update: { columns, withheld, rows: rowsAfter, position },
      erase: update.forecast.excluded.files > 0 || excluded > 0,
      events: [...altered, ...events],
    },
    records,
    write: (commit) => table.apply(live, { ...batch, withheld }, commit),
  };
}

/**
 * The rows that a revision inserts. A rollback's were admitted under an earlier `select` and `where`, so the current
 * ones are applied to them.
 */
function rowsToInsert(write: TableWrite, { live, come }: TableRevision): Held {
  const { kind, definition } = write.attempt.spec;
  if (kind !== "rollback") return come;
  const blocker = undecidedBlocker(live, definition.where, "rollback");
  if (blocker) throw new Blocked(blocker);

  return eachPart(restricted(come, definition), (part) =>
    under(under(part, retainedBy(write, part.columns)), part.columns),
  );
}

async function displace(
  { job, table, attempt }: TableWrite,
  live: Generation,
  gone: Held,
  records: Iterable<LedgerRecord>,
): Promise<Generation> {
  const displaced = startDisplaced(job, attempt, live, records);
  const ref = { target: table.name, generation: displaced.id };
  await table.share.create(ref, live.columns);
  await table.share.apply(ref, await insertion(await job.bench(), gone));
  return displaced;
}

/**
 * A revision as one batch. A share removes rows by matching some columns, so the batch inserts again the rows that
 * match but should stay.
 */
async function batchOf(run: TableWrite, live: Generation, { gone, come }: Revision): Promise<Batch> {
  const bench = await run.job.bench();
  const { columns } = gone.rows;
  const changes = changesBetween(live.columns, columns);
  const remove = await matchOf(bench, everything(gone), addressOf(run, live, columns));
  if (remove.rows === 0) return { ...(await insertion(bench, come)), changes };
  const hit = await run.table.held(live, columns, { match: remove });
  const after = {
    rows: both(come.rows, without(hit.rows, gone.rows, columns, "once")),
    tombstones: both(come.tombstones, without(hit.tombstones, gone.tombstones, columns, "once")),
  };
  return { ...(await insertion(bench, after)), changes, remove };
}

/** The columns that single out rows best. */
function addressOf({ job }: TableWrite, { definition }: Generation, columns: readonly Column[]): Column[] {
  const keys = keysOf(definition, columns);
  if (keys.length > 0) return keys;
  const names = [FILE, job.route.reading.partition?.column ?? definition.cursor ?? ""];
  const named = names.flatMap((name) => columnNamed(columns, name) ?? []);
  return named.length > 0 ? named : [LOADED_COLUMN];
}

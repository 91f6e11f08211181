import { ROW_ID } from "../../../domain/added-columns.js";
import { withStatus } from "../../../domain/contents.js";
import { isKeyed } from "../../../domain/definition.js";
import type { Generation } from "../../../domain/generation.js";
import { isStandIn } from "../../../domain/masks.js";
import { columnNamed } from "../../../domain/schema.js";
import { rowShrinkage, type Shrinkage, shrinkBlocker } from "../../../domain/shrink.js";
import type { Comparison } from "../../../domain/slice-state.js";
import type { Slice } from "../../../domain/slices.js";
import { withRevision } from "../../../domain/withdrawal.js";
import { unadmitted } from "../../../workbench/rows/admission.js";
import { stamped } from "../../../workbench/rows/revision.js";
import { both } from "../../../workbench/rows/rows.js";
import { compareSums, type Sum, sumsBySlice } from "../../../workbench/rows/slice-rows.js";
import { importTable } from "../../archive/table-import.js";
import { revisionChange, startDisplaced } from "../../commit/revision-change.js";
import { stampOf, type TableRevision } from "../../pipeline/rows.js";
import type { PendingCommit } from "../../pipeline/target.js";
import { revisionBatch } from "./batches.js";
import { slicingColumn } from "./changed-counts.js";
import type { CheckedRevision, CheckedRows, TableWrite } from "./checked.js";
import { rangeEffects } from "./range-effects.js";
import { schemaEvents } from "./schema-events.js";
import { batchCommit } from "./shadow.js";

/** Compares a revision with the live table, slice by slice. */
export async function checkRevision({ job, table, attempt }: TableWrite, update: TableRevision): Promise<CheckedRows> {
  const { live, forecast, counts, damage, gone, come, label, slices = new Map<Slice, Sum | undefined>() } = update;
  const bench = await job.bench();
  const [out, into] = [await sumsBySlice(bench, gone, label), await sumsBySlice(bench, come, label)];
  const compare = (slice: Slice | null, held?: Sum): Comparison => compareSums(held, out.get(slice), into.get(slice));
  const { pattern, where } = attempt.spec.definition;
  const excluded = await bench.count(unadmitted(gone, where, job.windows.at).from);
  const flagged = update.flagged + (isKeyed(pattern) ? 0 : excluded);
  const changed = [...new Set([...out.keys(), ...into.keys()])].filter((slice) => compare(slice).changed);
  const dates = changed.filter((slice) => slice !== null).sort();
  const growth = (await bench.count(come.from)) - (await bench.count(gone.from));
  const sizeFrom = (before: number): Shrinkage => rowShrinkage({ before, after: before + growth, flagged }, forecast);
  // The table may have been changed by hand, so its rows are counted unless no count could make the shrink guard refuse.
  const fewest = rowsIn(slices);
  const needsNoCount =
    update.slices !== undefined &&
    update.isCountIntact &&
    fewest <= live.rows &&
    fewest + growth >= 0 &&
    !shrinkBlocker(sizeFrom(fewest), job.transfer.backfill.maxShrink);
  const size = sizeFrom(needsNoCount ? live.rows : (await table.tally()).rows);
  return {
    kind: "revision",
    update,
    size,
    forecast,
    counts,
    damage,
    rowsAfter: size.after,
    excluded,
    changed: dates.length === 0 && changed.length > 0 ? null : dates,
    slices: [...slices].map(([slice, held]) => ({ slice, status: "succeeded", ...compare(slice, held) })),
  };
}

/** Archives the rows that go, for a rollback. The commit then makes the whole change as one batch. */
export async function prepareRevision(write: TableWrite, checked: CheckedRevision): Promise<PendingCommit> {
  const { job, table, attempt } = write;
  const { update, rowsAfter, excluded, changed, slices } = checked;
  const { live, gone, records = [], restored, finishes, newlySelected } = update;
  const { add, remove } = update.change;
  const layout = { ...live, columns: gone.columns.filter((column) => column.name !== ROW_ID && !isStandIn(column)) };
  const { columns } = layout;
  const isIdle = add.length + remove.length + (await (await job.bench()).count(both(gone, update.come).from)) === 0;
  const displaced = restored || isIdle ? undefined : await displace(write, layout, update);
  const come = displaced ? stamped(update.come, stampOf(displaced)) : update.come;
  const batch = await revisionBatch(write, live, layout, { gone, come });
  const altered = schemaEvents(live.columns, columns);
  const impact = { changed, schemaChanged: altered.length > 0 };
  const revised = { impact, slices, displaced: displaced?.id, restored, finishes, newlySelected, forgets: true };
  const { events = [], ...change } = revisionChange(job, attempt, live, revised);
  // The table no longer matches the last sync's digest, so the next sync must compare the rows.
  const position = update.position ?? (isIdle ? live.position : { ...live.position, digest: undefined });
  const column = update.slices && slicingColumn(job, live);
  const range = column &&
    columnNamed(batch.columns, column.name) && { column: column.name, rows: rowsIn(update.slices) };
  return batchCommit(
    table,
    { ...batch, range },
    {
      change: {
        ...change,
        update: {
          columns,
          rows: rowsAfter,
          position,
          withdrawal: isIdle ? live.withdrawal : withRevision(live.withdrawal, attempt.spec.definition),
        },
        erase: update.forecast.excluded.files > 0 || excluded > 0,
        ...(await rangeEffects(write, update)),
        events: [...altered, ...events],
      },
      records,
      entries: [...withStatus(remove, "removed"), ...add],
    },
    { gone, come, isInDoubt: !restored && !update.isIntact },
  );
}

function rowsIn(slices: TableRevision["slices"]): number {
  return [...(slices?.values() ?? [])].reduce((sum, held) => sum + (held?.rows ?? 0), 0);
}

/** A displaced generation's live entries are the rows that left the share. Its others say how the contents changed. */
async function displace(
  { job, attempt }: TableWrite,
  live: Generation,
  { gone, change, records = [] }: TableRevision,
): Promise<Generation> {
  const saved = await importTable(job, { rows: gone });
  const displaced = startDisplaced(job, attempt, live, records);
  job.state
    .contents(displaced.id)
    .put([...saved, ...withStatus(change.remove, "replaced"), ...withStatus(change.add, "added")]);
  return displaced;
}

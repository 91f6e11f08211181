import { filtersRows } from "../../../domain/entitlement.js";
import { unselectedColumns } from "../../../domain/retention.js";
import { rowShrinkage } from "../../../domain/shrink.js";
import { buildBatch } from "../../../workbench/rows/batch.js";
import { publicationOf } from "../../commit/publication.js";
import type { NewGeneration } from "../../pipeline/rows.js";
import type { PendingCommit } from "../../pipeline/target.js";
import { checkNamedColumns } from "../../schema/named-columns.js";
import { done, type Stoppable } from "../../tasks/stop.js";
import type { CheckedGeneration, CheckedRows, TableWrite } from "./checked.js";
import { schemaEvents } from "./schema-events.js";
import { buildShadow, switchCommit } from "./shadow.js";

/** Picks the winners of a full backfill or its rollback. */
export async function checkGeneration(
  { job, table, attempt }: TableWrite,
  update: NewGeneration,
): Promise<CheckedRows> {
  const { live } = attempt.snapshot;
  const { definition } = attempt.spec;
  const {
    forecast,
    counts,
    contents: { columns, incoming },
  } = update;
  checkNamedColumns(attempt, columns);
  const { batch, rowsAfter, flagged } = await buildBatch(await job.bench(), { definition, columns, incoming });
  // Rows that a delete flag had taken before, and rows that `where` excludes, explain no shrinkage now.
  const flaggedBefore = live && flagged > 0 ? (await table.counts(live)).tombstones : 0;
  const excluded = filtersRows(definition) ? forecast.excluded.rows : 0;
  const rows = { before: live?.rows ?? 0, after: rowsAfter, flagged: Math.max(0, flagged - flaggedBefore - excluded) };
  if (rowsAfter === 0 && filtersRows(definition)) {
    attempt.warn("No row matches where, so the table is empty. Text must match exactly, in case and in spaces.");
  }
  return { kind: "generation", update, batch, size: rowShrinkage(rows, forecast), forecast, counts };
}

/** Builds the new generation as a shadow. The commit switches to it. */
export async function prepareGeneration(
  write: TableWrite,
  { update, batch }: CheckedGeneration,
): Promise<Stoppable<PendingCommit>> {
  const { job, table, attempt } = write;
  const { live } = attempt.snapshot;
  const { definition } = attempt.spec;
  const { columns, position = {}, keepsPrevious, fillLedger } = update.contents;
  const { shadow, tally } = await buildShadow(write, { definition, position }, batch);
  await fillLedger?.(job.state.ledger(shadow.id), tally);
  const halt = attempt.executor.halt();
  if (halt) return halt;

  const altered = schemaEvents(live?.columns ?? [], columns);
  const change = publicationOf(job, attempt, update.forecast, {
    generation: shadow.id,
    replaced: live?.id,
    previous: live && !keepsPrevious ? live.id : null,
    schemaChanged: altered.length > 0,
  });
  const erase = change.erase || (live && unselectedColumns(live, definition).length > 0);
  return done(switchCommit(table, { ...change, events: [...altered, ...(change.events ?? [])], erase }));
}

import type { Ledger } from "../../../../state/ledger.js";
import { filtersRows } from "../../../domain/entitlement.js";
import { FreshetError } from "../../../domain/errors.js";
import { type Generation, newGeneration, type Position } from "../../../domain/generation.js";
import { newId } from "../../../domain/ids.js";
import { counted } from "../../../domain/phrases.js";
import { unselectedColumns, withheldOf } from "../../../domain/retention.js";
import type { Column } from "../../../domain/type-model.js";
import type { Batch, Tally } from "../../../ports/table-share.js";
import { buildBatch } from "../../../workbench/rows/batch.js";
import { type Held, saveHeld } from "../../../workbench/rows/revision.js";
import type { Holdings } from "../../../workbench/rows/winners.js";
import { commit } from "../../commit/commit.js";
import { publicationOf } from "../../commit/publication.js";
import { guardRows } from "../../sources/rows/rollback-checks.js";
import { checkNamedColumns, type TableRun } from "../../table-rules/named-columns.js";
import { schemaEvents } from "./schema-events.js";

/** All that a new generation is made from. */
export interface NewGeneration {
  readonly columns: readonly Column[];
  readonly incoming: Holdings;
  readonly position?: Position;
  /** The previous generation has data that this one leaves out, and so stays in place of the live one. */
  readonly keepsPrevious?: boolean;
  fillLedger?(ledger: Ledger, tally: Tally): Promise<void>;
}

/** Ends a backfill or a rollback: builds the shadow, checks it, and switches to it in one step. */
export async function publishShadow(run: TableRun, contents: NewGeneration): Promise<void> {
  const { job, table, attempt, forecast } = run;
  const { live } = attempt.snapshot;
  const { definition } = attempt.spec;
  const { columns, incoming, position = {} } = contents;
  checkNamedColumns(run, columns);
  const { batch, rowsAfter, flagged } = await buildBatch(await job.bench(), { definition, columns, incoming });
  const buriedBefore = live && flagged > 0 ? (await table.counts(live)).tombstones : 0;
  const excluded = filtersRows(definition) ? forecast.excluded.rows : 0;
  guardRows(run, rowsAfter, Math.max(0, flagged - buriedBefore - excluded));
  if (rowsAfter === 0 && filtersRows(definition)) {
    attempt.warn("No row matches where, so the table is empty. Text must match exactly, in case and in spaces.");
  }

  if (attempt.dryRun) return;

  const { shadow, tally } = await buildShadow(run, { definition, position }, batch);
  await contents.fillLedger?.(job.state.ledger(shadow.id), tally);

  job.checkpoint("last");
  const altered = schemaEvents(live?.columns ?? [], columns);
  const change = publicationOf(job, attempt, forecast, {
    generation: shadow.id,
    replaced: live?.id,
    previous: live && !contents.keepsPrevious ? live.id : null,
    schemaChanged: altered.length > 0,
  });
  const events = [...altered, ...(change.events ?? [])];
  const erase = change.erase || (live && unselectedColumns(live, definition).length > 0);
  await commit(job, table, { ...change, events, erase }, (next) =>
    table.share.publish({ ...next, target: table.name, shadow: shadow.id, previous: live?.id }),
  );
}

/** Makes the entity's shadow from one batch, and checks that it has arrived. It withholds what `select` leaves out. */
export async function buildShadow(
  { job, table }: Pick<TableRun, "job" | "table">,
  fields: Pick<Generation, "definition"> & Partial<Pick<Generation, "position" | "withheld">>,
  batch: Batch,
): Promise<{ readonly shadow: Generation; readonly tally: Tally }> {
  const createdAt = job.context.now();
  const { id: entity, place, state } = job;
  const { columns, rows } = batch;
  const { withheld = withheldOf(fields.definition, columns) } = fields;
  const shadow = state.transaction(() => {
    state.generations.discard(entity, place, "shadow");
    const identity = { id: newId(createdAt), entity, place, status: "shadow", createdAt } as const;
    return state.generations.put(newGeneration({ ...identity, ...fields, columns, withheld, rows }));
  });
  await table.create(shadow);
  await table.apply(shadow, { ...batch, withheld });
  const tally = await table.tally(shadow, { rows: batch.insert, tombstones: batch.tombstones });
  if (tally.rows === rows) return { shadow, tally };
  const problem = `The shadow holds ${counted(tally.rows, "row")}, and should hold ${rows}.`;
  throw new FreshetError("checkFailed", problem, "The live table is as it was. Run again.", { dataFree: true });
}

/** A batch that only adds these rows and tombstones. */
export async function insertion({ job }: Pick<TableRun, "job">, held: Held): Promise<Batch> {
  const bench = await job.bench();
  const { rows: insert, tombstones } = await saveHeld(bench, held);
  return { columns: held.rows.columns, changes: [], insert, rows: await bench.count(held.rows.from), tombstones };
}

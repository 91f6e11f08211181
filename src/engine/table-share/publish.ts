import type { Ledger } from "../../../state/ledger.js";
import type { Column } from "../../domain/column-type.js";
import { FreshetError } from "../../domain/errors.js";
import { newGeneration, type Position } from "../../domain/generation.js";
import { newId } from "../../domain/ids.js";
import { counted } from "../../domain/phrases.js";
import type { Tally } from "../../ports/table-share.js";
import { buildBatch } from "../../workbench/batch.js";
import type { Holdings } from "../../workbench/winners.js";
import { commit } from "../commit.js";
import { publicationOf } from "../publication.js";
import { schemaEvents } from "./schema-events.js";
import { checkNamedColumns, guardRows, type TableRun } from "./table-run.js";

/** All that a new generation is made from. */
export interface Contents {
  readonly columns: readonly Column[];
  readonly incoming: Holdings;
  readonly position?: Position;
  /** The previous generation has data that this one leaves out, and so stays in place of the live one. */
  readonly keepsPrevious?: boolean;
  fillLedger?(ledger: Ledger, tally: Tally): Promise<void>;
}

/** Ends a backfill or a rollback: builds the shadow, checks it, and switches to it in one step. */
export async function publishShadow(run: TableRun, contents: Contents): Promise<void> {
  const { job, target, attempt, forecast } = run;
  const { live } = attempt.situation;
  const { definition } = attempt.order;
  const { columns, incoming, position = {} } = contents;
  checkNamedColumns(run, columns);
  const { batch, rowsAfter, flagged } = await buildBatch(await job.bench(), { definition, columns, incoming });
  const buriedBefore = live && flagged > 0 ? (await target.tally(live)).tombstones : 0;
  guardRows(run, rowsAfter, Math.max(0, flagged - buriedBefore));

  const createdAt = job.context.now();
  const { id: entity, place } = job;
  const shadow = newGeneration({ id: newId(createdAt), entity, place, status: "shadow", definition, createdAt });
  job.state.transaction(() => {
    job.state.generations.discard(entity, place, "shadow");
    job.state.generations.put({ ...shadow, columns, rows: rowsAfter, position });
  });
  const table = { target: target.name, generation: shadow.id };
  await target.share.create(table, columns);
  await target.share.apply(table, batch);
  const tally = await target.tally(shadow);
  if (tally.rows !== rowsAfter) {
    const problem = `The shadow holds ${counted(tally.rows, "row")}, and should hold ${rowsAfter}.`;
    throw new FreshetError("checkFailed", problem, "The live table is as it was. Run again.");
  }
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
  await commit(job, target, { ...change, events }, (next) =>
    target.share.publish({ ...next, target: target.name, shadow: shadow.id, previous: live?.id }),
  );
}

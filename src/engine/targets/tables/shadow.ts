import type { Change } from "../../../../state/intents.js";
import { FreshetError } from "../../../domain/errors.js";
import { type Generation, newGeneration } from "../../../domain/generation.js";
import { newId } from "../../../domain/ids.js";
import { counted } from "../../../domain/phrases.js";
import { withheldOf } from "../../../domain/retention.js";
import type { Batch, Tally } from "../../../ports/table-share.js";
import { type Held, saveHeld } from "../../../workbench/rows/revision.js";
import type { Workbench } from "../../../workbench/session/workbench.js";
import type { PendingCommit } from "../../pipeline/target.js";
import type { TableWrite } from "./checked.js";
import type { ShareTable } from "./share-table.js";

/** The commit that makes the shadow `change.generation` live, in one atomic step. */
export function switchCommit({ share, name }: ShareTable, change: Change): PendingCommit {
  const { generation: shadow, publishes } = change;
  return {
    change,
    write: (commit) => share.publish({ ...commit, target: name, shadow, previous: publishes?.replaced }),
  };
}

/** Makes the entity's shadow from one batch, and checks that it has arrived. It withholds what `select` leaves out. */
export async function buildShadow(
  { job, table }: Pick<TableWrite, "job" | "table">,
  fields: Pick<Generation, "definition"> & Partial<Pick<Generation, "position" | "withheld">>,
  batch: Batch,
): Promise<{ readonly shadow: Generation; readonly tally: Tally }> {
  const createdAt = job.now();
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
export async function insertion(bench: Workbench, held: Held): Promise<Batch> {
  const { rows: insert, tombstones } = await saveHeld(bench, held);
  return { columns: held.rows.columns, changes: [], insert, rows: await bench.count(held.rows.from), tombstones };
}

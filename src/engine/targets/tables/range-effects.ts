import type { Change } from "../../../../state/intents.js";
import { FILE } from "../../../domain/added-columns.js";
import { changedFields } from "../../../domain/definition.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import { valuesLacking } from "../../../workbench/rows/pairing.js";
import { keysOf } from "../../../workbench/rows/winners.js";
import { identifier } from "../../../workbench/sql/sql.js";
import type { TableRevision } from "../../pipeline/rows.js";
import { changedCounts } from "./changed-counts.js";
import type { TableWrite } from "./checked.js";

/**
 * What a range backfill's commit can say to spare the whole table from being counted and wiped afterwards. It says nothing
 * after an edit of the definition, which may withdraw values or give other slices.
 */
export async function rangeEffects(
  write: TableWrite,
  update: TableRevision,
): Promise<Pick<Change, "eraseDeleted" | "sliceCounts">> {
  const { job, table, attempt } = write;
  const { live, slices } = update;
  const isEdited = changedFields(live.definition, attempt.spec.definition).length > 0;
  if (!slices || isEdited || job.state.entities.note(job.id, "exposed") !== undefined) return {};
  const found = new Map([...slices].map(([slice, held]) => [slice, held?.rows ?? 0]));
  const needsNoWiping = table.share.storage?.eraseDeleted && (await onlyUpdates(write, update));
  return { sliceCounts: await changedCounts(job, live, update, found), ...(needsNoWiping && { eraseDeleted: false }) };
}

/**
 * Whether each row that goes is updated, as by a sync: its key gets a row from the same file whose cursor is no lower.
 * An older row wins only because the newer was deleted.
 */
async function onlyUpdates({ job, attempt }: TableWrite, { gone, come }: TableRevision): Promise<boolean> {
  const { definition } = attempt.spec;
  if (definition.pattern !== "merge") return false;
  const bench = await job.bench();
  const named = (name: string | null): Column[] => [columnNamed(gone.columns, name ?? "") ?? []].flat();
  const same = [...keysOf(definition, gone.columns), ...named(FILE)];
  if ((await bench.count(valuesLacking(gone, come, same, "once").from)) > 0) return false;
  const [cursor] = named(definition.cursor).map(({ name }) => identifier(name));
  if (cursor === undefined) return true;
  const equal = same.map(({ name }) => `old.${identifier(name)} IS NOT DISTINCT FROM new.${identifier(name)}`);
  const pairs = `${gone.from} AS old JOIN ${come.from} AS new ON ${equal.join(" AND ")}`;
  return (await bench.count(`${pairs} WHERE coalesce(new.${cursor} < old.${cursor}, old.${cursor} IS NOT NULL)`)) === 0;
}

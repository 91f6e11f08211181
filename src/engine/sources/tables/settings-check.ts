import { FILE_DETAILS } from "../../../domain/added-columns.js";
import { isOrdered } from "../../../domain/bound.js";
import { sqlType } from "../../../domain/column-type.js";
import { type Definition, isKeyed } from "../../../domain/definition.js";
import { hasName } from "../../../domain/entitlement.js";
import { FreshetError } from "../../../domain/errors.js";
import { quoted } from "../../../domain/phrases.js";
import type { Column } from "../../../domain/type-model.js";
import type { Job } from "../../entity/job.js";
import { checkGuardedColumns } from "../../schema/guarded-columns.js";
import { checkWhere, requireColumn, requireExpected, requireSelected } from "../../schema/named-columns.js";
import { checkLookback, cursorOf } from "./position.js";
import type { SourceTable } from "./source-table.js";

/** Fails unless the source can be described, and has the columns that the settings name. */
export async function checkSettings(job: Job, source: SourceTable, definition: Definition): Promise<void> {
  const columns = await source.columns(definition);
  requireSelected(definition, columns);
  requireExpected(job.entity.expect.notNull, columns);
  checkGuardedColumns(job, [{ columns }]);
  // Rows from a table have no file.
  for (const name of definition.select?.filter((one) => hasName(FILE_DETAILS, one)) ?? [])
    requireColumn("select", name, columns);
  checkWhere(definition, columns);
  if (isKeyed(definition.pattern)) for (const key of definition.primaryKeys) requireColumn("primaryKeys", key, columns);
  const [cursor, partition] = [cursorOf(definition), job.route.reading.partition?.column];
  if (cursor) checkLookback(job, orderedColumn("cursor", cursor, columns));
  if (partition) orderedColumn("partition.column", partition, columns);
}

function orderedColumn(setting: string, name: string, columns: readonly Column[]): Column {
  const column = requireColumn(setting, name, columns);
  if (isOrdered(column.type)) return column;
  const problem = `${setting} names the column ${quoted(name)}, which is ${sqlType(column.type)}.`;
  throw new FreshetError("schema", problem, "Name one that is a number, a date, a timestamp or text.", {
    dataFree: true,
  });
}

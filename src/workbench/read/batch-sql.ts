import { sqlType } from "../../domain/column-type.js";
import { type Column, foldName } from "../../domain/type-model.js";
import { ALWAYS } from "./conversion.js";
import type { FileColumn, FileTable } from "./file-table.js";

/** One column of a batch: its final name and type, and the files that have values in it. */
export interface BatchColumn extends Column {
  readonly sources: { readonly id: number; readonly field: FileColumn }[];
}

export function batchColumns(tables: readonly FileTable[], settled: ReadonlyMap<string, Column>): BatchColumn[] {
  const columns = new Map<string, BatchColumn>();
  for (const { id, fields } of tables) {
    for (const field of fields) {
      const folded = foldName(field.name);
      const column = columns.get(folded) ?? { ...(settled.get(folded) as Column), sources: [] };
      columns.set(folded, column);
      if (field.type.kind !== "unknown") column.sources.push({ id, field });
    }
  }
  return [...columns.values()];
}

export function valueSql(column: BatchColumn, files: number): string {
  const value = byFile(column, files, (field) => field.convert(column.type).value, "NULL");
  return `CAST(${value} AS ${sqlType(column.type)})`;
}

export function losslessSql(column: BatchColumn, files: number): string {
  return byFile(column, files, (field) => field.convert(column.type).lossless, ALWAYS);
}

export function spellingSql(column: BatchColumn, files: number): string {
  return byFile(column, files, (field) => field.spelling, "NULL");
}

/** SQL for a column: one expression if all `files` of the batch give the same, and otherwise a CASE on the file. */
function byFile(
  { sources }: BatchColumn,
  files: number,
  sqlOf: (field: FileColumn) => string,
  otherwise: string,
): string {
  const choices = new Map<string, number[]>();
  for (const { id, field } of sources) {
    const sql = sqlOf(field);
    const ids = choices.get(sql) ?? [];
    if (ids.push(id) === files) return sql;
    if (sql !== otherwise) choices.set(sql, ids);
  }
  if (choices.size === 0) return otherwise;
  const branches = [...choices].map(([sql, ids]) => `WHEN ${fileIsAmong(ids)} THEN ${sql}`);
  return `CASE ${branches.join(" ")} ELSE ${otherwise} END`;
}

/**
 * SQL that picks a value by the row's file id. Indexing a constant list costs the same for each row however many files
 * there are, and keeps rows in order.
 */
export function lookUpByFile(entries: readonly (readonly [id: number, sql: string])[]): string {
  return lookUp(entries, (items) => `[${items}]`);
}

/** As `lookUpByFile`, for whole numbers. DuckDB parses a long list much faster from one string. */
export function numberByFile(entries: readonly (readonly [id: number, value: number])[]): string {
  return lookUp(entries, (items) => `CAST('[${items}]' AS BIGINT[])`);
}

export function fileIsAmong(ids: readonly number[]): string {
  return `(${numberByFile(ids.map((id) => [id, 1]))} IS NOT NULL)`;
}

function lookUp(
  entries: readonly (readonly [id: number, item: string | number])[],
  list: (items: string) => string,
): string {
  const first = entries.reduce((lowest, [id]) => Math.min(lowest, id), Number.POSITIVE_INFINITY);
  const items: (string | number)[] = [];
  for (const [id, item] of entries) items[id - first] = item;
  return `${list(Array.from(items, (item) => item ?? "NULL").join(", "))}[greatest(file - ${first} + 1, 0)]`;
}

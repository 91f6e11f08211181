import { LOADED_AT } from "../../domain/added-columns.js";
import type { Bound } from "../../domain/bound.js";
import { sqlType, widen } from "../../domain/column-type.js";
import { columnNamed } from "../../domain/schema.js";
import type { Column } from "../../domain/type-model.js";
import type { Match } from "../../ports/table-share.js";
import type { Workbench } from "../session/workbench.js";
import { fromBound, matching } from "../sql/conditions.js";
import { identifier, instant, literal, parquet } from "../sql/sql.js";
import { conformed, select } from "./conform.js";

/** Some rows that DuckDB can read. Nothing is computed until they are counted or saved. */
export interface Rows {
  readonly columns: readonly Column[];
  /** A query in brackets. */
  readonly from: string;
}

/** Rows in a scratch file, and how many they are. */
export interface SavedRows extends Rows {
  readonly path: string;
  readonly rows: number;
}

export async function rowsIn(bench: Workbench, paths: readonly string[], columns: readonly Column[]): Promise<Rows> {
  return { columns, from: await conformed(bench, paths, columns) };
}

export function where(rows: Rows, condition: string): Rows {
  return { ...rows, from: `(FROM ${rows.from} WHERE ${condition})` };
}

/** The rows that a match selects. */
export function within(rows: Rows, match: Match): Rows {
  return { ...rows, from: `(FROM ${rows.from} AS own WHERE ${matching("own", match)})` };
}

/** The UNION ALL of two sets of rows that have the same columns. */
export function both(a: Rows, b: Rows): Rows {
  return { ...a, from: `(FROM ${a.from} UNION ALL FROM ${b.from})` };
}

/** One row of one column. `value` is written as in a `Bound`. */
export function valueRow(column: Column, value: string | undefined): Rows {
  const sql = `CAST(${value === undefined ? "NULL" : literal(value)} AS ${sqlType(column.type)})`;
  return { columns: [column], from: `(SELECT ${sql} AS ${identifier(column.name)})` };
}

export function noRows(like: Rows): Rows {
  return where(like, "false");
}

/** Casts rows to `columns`, whose types must be at least as wide. A column that the rows lack is NULL. */
export function under(rows: Rows, columns: readonly Column[]): Rows {
  return { columns, from: `(${select(rows.columns, columns, rows.from)})` };
}

/** The rows with the names of `columns` in place of their own, one for one. */
export function relabelled(rows: Rows, columns: readonly Column[]): Rows {
  const values = rows.columns.map(
    ({ name }, at) => `held.${identifier(name)} AS ${identifier(columns[at]?.name ?? name)}`,
  );
  return { columns, from: `(SELECT ${values.join(", ")} FROM ${rows.from} AS held)` };
}

/** The UNION ALL of any number of sets of rows, each cast to `columns` as `under` does. */
export async function unionOf(bench: Workbench, parts: readonly Rows[], columns: readonly Column[]): Promise<Rows> {
  const selects = parts.map((part) => select(part.columns, columns, part.from));
  return selects.length > 0 ? { columns, from: `(${selects.join(" UNION ALL ")})` } : rowsIn(bench, [], columns);
}

/** Writes rows to a scratch file and reads them from there, so that several uses compute them only once. */
export async function kept(bench: Workbench, rows: Rows): Promise<SavedRows> {
  const saved = await save(bench, rows);
  return { ...saved, ...under({ ...rows, from: parquet([saved.path]) }, rows.columns) };
}

/** A `Match` for the distinct values that `rows` have in `columns`, and how many such values there are. */
export async function matchOf(
  bench: Workbench,
  rows: Rows,
  columns: readonly Column[],
): Promise<Match & { rows: number }> {
  const saved = await save(bench, { columns, from: `(SELECT DISTINCT * FROM ${under(rows, columns).from})` });
  const anyNull = columns.map(({ name }) => `${identifier(name)} IS NULL`).join(" OR ");
  const hasNulls = saved.rows > 0 && (await bench.count(`${parquet([saved.path])} WHERE ${anyNull}`)) > 0;
  return { columns, ...saved, hasNulls };
}

/**
 * The rows at or above a bound, or NULL in its column. All rows, if the bound's type and the column's can't be
 * compared.
 */
export function atLeast(rows: Rows, bound: Bound | undefined): Rows {
  const column = bound && columnNamed(rows.columns, bound.column.name);
  const type = column && widen(column.type, bound.column.type);
  return type ? where(rows, fromBound({ column: { name: column.name, type }, value: bound.value })) : rows;
}

/** Writes the rows as Parquet. With `loadedAt`, it adds the column `_freshet_loaded_at`. */
export async function save(bench: Workbench, rows: Rows, loadedAt?: number): Promise<{ path: string; rows: number }> {
  const path = bench.scratchPath("parquet");
  const added = loadedAt === undefined ? "" : `, ${instant(loadedAt)} AS ${LOADED_AT}`;
  return { path, rows: await bench.write(`SELECT *${added} FROM ${rows.from}`, path) };
}

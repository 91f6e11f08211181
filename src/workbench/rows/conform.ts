import { isDeepStrictEqual } from "node:util";
import { sqlType, typeOfSql } from "../../domain/column-type.js";
import { columnNamed } from "../../domain/schema.js";
import type { Column } from "../../domain/type-model.js";
import type { Workbench } from "../session/workbench.js";
import { identifier, parquet } from "../sql/sql.js";

type Described = readonly { readonly column_name: string; readonly column_type: string }[];

/** The columns of `from`: a table, or a query in brackets. */
export async function describe(bench: Workbench, from: string): Promise<Column[]> {
  return columnsOf(await bench.query(`DESCRIBE SELECT * FROM ${from}`));
}

function columnsOf(described: Described): Column[] {
  return described.map((row) => ({ name: row.column_name, type: typeOfSql(row.column_type) }));
}

/**
 * A query, in brackets, for the rows of Parquet files cast to `columns`, whose types must be at least as wide as the
 * files'.
 */
export async function conformed(
  bench: Workbench,
  paths: readonly string[],
  columns: readonly Column[],
): Promise<string> {
  // Consecutive files with the same columns share a scan, so that thousands of parts don't make as many UNION branches.
  const runs: { readonly own: Described; readonly paths: string[] }[] = [];
  for (const path of paths) {
    const [own, last] = [await bench.query<Described[number]>(`DESCRIBE FROM ${parquet([path])}`), runs.at(-1)];
    if (last && isDeepStrictEqual(last.own, own)) last.paths.push(path);
    else runs.push({ own, paths: [path] });
  }
  const selects = runs.map((run) => select(columnsOf(run.own), columns, parquet(run.paths)));
  return `(${selects.length > 0 ? selects.join(" UNION ALL ") : `${select([], columns, "(VALUES (0))")} WHERE false`})`;
}

/**
 * Rewrites Parquet files to have exactly `columns`, and returns their paths. A file that already has them is left as it
 * is.
 */
export async function conformFiles(
  bench: Workbench,
  paths: readonly string[],
  columns: readonly Column[],
): Promise<string[]> {
  const result: string[] = [];
  for (const path of paths) {
    const own = await describe(bench, parquet([path]));
    const conforming = columnDefinitions(own) === columnDefinitions(columns) ? path : bench.scratchPath("parquet");
    if (conforming !== path) await bench.write(select(own, columns, parquet([path])), conforming);
    result.push(conforming);
  }
  return result;
}

/** Names and types, as CREATE TABLE takes them. */
export function columnDefinitions(columns: readonly Column[]): string {
  return columns.map(({ name, type }) => `${identifier(name)} ${sqlType(type)}`).join(", ");
}

export function columnNames(columns: readonly Column[]): string {
  return columns.map(({ name }) => identifier(name)).join(", ");
}

/** A query that casts the rows of `from`, whose columns are `own`, to `columns`. A column that `own` lacks is NULL. */
export function select(own: readonly Column[], columns: readonly Column[], from: string): string {
  const values = columns.map(({ name, type }) => {
    const held = columnNamed(own, name);
    return `CAST(${held ? `held.${identifier(held.name)}` : "NULL"} AS ${sqlType(type)}) AS ${identifier(name)}`;
  });
  return `SELECT ${values.join(", ")} FROM ${from} AS held`;
}

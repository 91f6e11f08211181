import { type Column, sqlType } from "../../domain/column-type.js";
import { columnNamed } from "../../domain/schema.js";
import type { Match } from "../../ports/table-share.js";
import { identifier, literal, parquet } from "../../workbench/sql.js";
import type { Workbench } from "../../workbench/workbench.js";
import type { StoredPart } from "./manifest.js";

export async function highestIn(
  bench: Workbench,
  path: string,
  cursor: Column | undefined,
): Promise<StoredPart["highest"]> {
  if (!cursor) return undefined;
  const name = identifier(cursor.name);
  const [row] = await bench.query<{ value: string }>(
    `SELECT CAST(max(${name}) AS VARCHAR) AS value FROM ${parquet([path])} HAVING count(*) = count(${name}) AND count(*) > 0`,
  );
  return row && { column: cursor.name, value: row.value };
}

/** Leaves out the parts whose highest cursor is below every value that is looked for. */
export async function mayMatch(bench: Workbench, parts: readonly StoredPart[], match: Match): Promise<StoredPart[]> {
  const [column] = match.columns;
  const values = parts.flatMap(({ name, highest }) =>
    column && highest && columnNamed([column], highest.column) ? `(${literal(name)}, ${literal(highest.value)})` : [],
  );
  if (!column || values.length === 0) return [...parts];
  const passed = await bench.query<{ name: string }>(
    `SELECT name FROM (VALUES ${values.join(", ")}) AS parts(name, highest)
     WHERE coalesce(CAST(highest AS ${sqlType(column.type)}) <
                    (SELECT min(${identifier(column.name)}) FROM ${parquet([match.path])}), true)`,
  );
  const names = new Set(passed.map(({ name }) => name));
  return parts.filter(({ name }) => !names.has(name));
}

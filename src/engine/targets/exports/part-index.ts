import { sqlType } from "../../../domain/column-type.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import type { Scan } from "../../../ports/table-share.js";
import type { Workbench } from "../../../workbench/session/workbench.js";
import { identifier, literal, parquet } from "../../../workbench/sql/sql.js";
import type { StoredPart } from "./manifest.js";

/** The highest cursor value in a Parquet file. Undefined if the file is empty, or some row has no cursor value. */
export async function highestIn(
  bench: Workbench,
  path: string,
  cursor: Column | undefined,
): Promise<StoredPart["highest"]> {
  if (!cursor) return undefined;
  const name = identifier(cursor.name);
  // A FLOAT's shortest spelling is another number once the column has been widened to DOUBLE.
  const highest = cursor.type.kind === "float" ? `CAST(max(${name}) AS DOUBLE)` : `max(${name})`;
  const [row] = await bench.query<{ value: string }>(
    `SELECT CAST(${highest} AS VARCHAR) AS value FROM ${parquet([path])} HAVING count(*) = count(${name}) AND count(*) > 0`,
  );
  return row && { column: cursor.name, value: row.value };
}

/** Leaves out the parts whose highest cursor is below every value that is looked for. */
export async function mayHold(
  bench: Workbench,
  parts: readonly StoredPart[],
  { match, from }: Pick<Scan, "match" | "from">,
): Promise<readonly StoredPart[]> {
  let left = from ? await reaching(bench, parts, from.column, literal(from.value)) : parts;
  if (!match) return left;
  for (const column of match.columns) {
    left = await reaching(
      bench,
      left,
      column,
      `(SELECT min(${identifier(column.name)}) FROM ${parquet([match.path])})`,
    );
  }
  return left;
}

/**
 * The parts that may have a value at or above `lowest`, which is SQL. A part with a highest value has no NULL, so it is
 * left out when `lowest` is NULL.
 */
async function reaching(
  bench: Workbench,
  parts: readonly StoredPart[],
  column: Column,
  lowest: string,
): Promise<readonly StoredPart[]> {
  const values = parts.flatMap(({ name, highest }) =>
    highest && columnNamed([column], highest.column) ? `(${literal(name)}, ${literal(highest.value)})` : [],
  );
  if (values.length === 0) return parts;
  const type = sqlType(column.type);
  const passed = await bench.query<{ name: string }>(
    `SELECT name FROM (VALUES ${values.join(", ")}) AS parts(name, highest)
     WHERE coalesce(CAST(highest AS ${type}) < CAST(${lowest} AS ${type}), true)`,
  );
  const names = new Set(passed.map(({ name }) => name));
  return parts.filter(({ name }) => !names.has(name));
}

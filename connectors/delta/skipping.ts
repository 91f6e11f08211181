import { isOrdered } from "../../src/domain/bound.js";
import { sqlType, widen } from "../../src/domain/column-type.js";
import { columnNamed } from "../../src/domain/schema.js";
import { type Column, type ColumnType, TEXT } from "../../src/domain/type-model.js";
import type { Scan } from "../../src/ports/table-share.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { identifier, literal, parquet } from "../../src/workbench/sql/sql.js";
import type { DataFile, FileSet } from "./data-files.js";
import { stagedVersionOf } from "./layout.js";
import { parseStatistics, type Statistics } from "./statistics.js";
import { storedType } from "./types.js";

export type ScanFilters = Pick<Scan, "match" | "from" | "below">;

/**
 * The files whose statistics don't rule out a row that passes the filters. Another writer's statistics aren't trusted.
 */
export async function candidates(
  bench: Workbench,
  { columns, files }: FileSet,
  filters: ScanFilters,
): Promise<DataFile[]> {
  const { match, from, below } = filters;
  if (!match && !from && !below) return [...files];
  const known = new Map<number, Statistics>();
  for (const [at, { path, stats }] of files.entries()) {
    if (stats && stagedVersionOf(path) !== undefined) known.set(at, parseStatistics(stats));
  }
  const skipped = new Set<number>();

  /** `clauses` selects the files to skip, from a table of `index`, `low`, `high`, `no_nulls` and `all_nulls`. */
  async function skip(wanted: Column, clauses: (type: string) => string): Promise<void> {
    const own = columnNamed(columns, wanted.name);
    const type = own && comparedAs(own.type, wanted.type);
    if (!own || !type || known.size === 0) return;
    const cast = (text: string): string =>
      [storedType(own.type), own.type, type].reduce((value, to) => `TRY_CAST(${value} AS ${sqlType(to)})`, text);
    const rows = [...known].map(([at, { rows, min, max, nulls }]) => {
      const bounds = [min.get(own.name), max.get(own.name)].map((one) => (one === undefined ? "NULL" : literal(one)));
      return `(${at}, ${bounds}, ${nulls.get(own.name) === "0"}, ${nulls.get(own.name) === String(rows)})`;
    });
    const found = await bench.query<{ index: number }>(
      `SELECT files.index FROM (
         SELECT index, ${cast("low")} AS low, ${cast("high")} AS high, no_nulls, all_nulls
         FROM (VALUES ${rows.join(", ")}) AS spelled (index, low, high, no_nulls, all_nulls)
       ) AS files ${clauses(sqlType(type))}`,
    );
    for (const { index } of found) skipped.add(index);
  }

  for (const column of match?.columns ?? []) {
    await skip(column, (type) => {
      const keys = `(SELECT CAST(${identifier(column.name)} AS ${type}) AS value FROM ${parquet([match?.path ?? ""])})`;
      // The join finds, for each file, the least key that isn't below the file's minimum.
      return `ASOF LEFT JOIN ${keys} AS keys ON files.low <= keys.value
        WHERE (all_nulls OR (low IS NOT NULL AND keys.value IS NULL) OR keys.value > high)
          AND (no_nulls OR NOT EXISTS (FROM ${keys} WHERE value IS NULL))`;
    });
  }
  if (from) await skip(from.column, (type) => `WHERE all_nulls OR high < CAST(${literal(from.value)} AS ${type})`);
  if (below) await skip(below.column, (type) => `WHERE all_nulls OR low >= CAST(${literal(below.value)} AS ${type})`);
  return files.filter((_, at) => !skipped.has(at));
}

/** A type to which both can be cast without changing the order that the statistics assume, if there is one. */
function comparedAs(own: ColumnType, wanted: ColumnType): ColumnType | undefined {
  if (own.kind === "uuid" && wanted.kind === "uuid") return TEXT;
  return isOrdered(own) && isOrdered(wanted) && widen(own, wanted) ? wanted : undefined;
}

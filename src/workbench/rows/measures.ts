import type { Bound } from "../../domain/bound.js";
import { sqlType } from "../../domain/column-type.js";
import { type Extent, NOTHING } from "../../domain/plan.js";
import { type Column, isMoment, isShaped } from "../../domain/type-model.js";
import type { Workbench } from "../session/workbench.js";
import { jsonText } from "../sql/json-text.js";
import { identifier, literal } from "../sql/sql.js";
import type { Rows } from "./rows.js";

/**
 * A column's lowest or highest value, written as in a `Bound`. The highest leaves out infinity, which as a cursor would
 * hide every later row.
 */
export async function extreme(
  bench: Workbench,
  rows: Rows,
  which: "min" | "max",
  column: Column,
): Promise<string | undefined> {
  const name = identifier(column.name);
  const mayBeInfinite = which === "max" && (isMoment(column.type) || column.type.kind === "float");
  // Testing a value is much cheaper than printing it.
  const isCounted = mayBeInfinite
    ? `isfinite(${name}) OR CAST(${name} AS VARCHAR) NOT IN ('infinity', 'inf', 'nan')`
    : "true";
  const [row] = await bench.query<{ value: string | null }>(
    `SELECT CAST(${which}(${name}) AS VARCHAR) AS value FROM ${rows.from} WHERE ${isCounted}`,
  );
  return row?.value ?? undefined;
}

/** Moves a date or time bound back by some milliseconds. */
export async function earlier(bench: Workbench, { column, value }: Bound, milliseconds: number): Promise<Bound> {
  const type = sqlType(column.type);
  // Intervals are in microseconds, so a finer value is rounded; one more makes sure that it isn't rounded up.
  const shifted = `CAST(${literal(value)} AS ${type}) - to_microseconds(${milliseconds * 1000 + Number(/_NS$/.test(type))})`;
  const [row] = await bench.query<{ value: string }>(`SELECT CAST(CAST(${shifted} AS ${type}) AS VARCHAR) AS value`);
  return { column, value: row?.value ?? value };
}

/** A digest of some rows that doesn't depend on their order. It starts with their count. */
export async function digestOf(bench: Workbench, rows: Rows): Promise<string> {
  const [row] = await bench.query<{ digest: string }>(
    `SELECT count(*) || ':' || coalesce(sum(${hashOf(rows.columns)}), 0) AS digest FROM ${rows.from}`,
  );
  return String(row?.digest);
}

/** SQL for a hash of a row. Nested values go as JSON, since DuckDB hashes an empty list as it does NULL. */
export function hashOf(columns: readonly Column[]): string {
  const values = columns.map(({ name, type }) =>
    isShaped(type) ? jsonText(identifier(name), type) : identifier(name),
  );
  return `hash(hash(${values.join(", ") || "0"}))`;
}

/** How many rows there are, and if `column` is a date or a time, the days that they span. */
export async function extentOf(
  bench: Workbench,
  rows: Rows,
  column: Column | undefined,
  timeZone: string,
): Promise<Extent> {
  let day = "NULL";
  if (column && isMoment(column.type)) {
    const zoned = column.type.kind === "timestamp" && column.type.zoned;
    const name = identifier(column.name);
    day = `CAST(${zoned ? `timezone(${literal(timeZone)}, CAST(${name} AS TIMESTAMPTZ))` : name} AS DATE)`;
  }
  const [extent] = await bench.query<Extent>(
    `SELECT 0 AS files, CAST(count(*) AS DOUBLE) AS "rows", CAST(min(${day}) AS VARCHAR) AS "from",
            CAST(max(${day}) AS VARCHAR) AS "to" FROM ${rows.from}`,
  );
  return extent ?? NOTHING;
}

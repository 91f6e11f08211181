import type { Column, ColumnType } from "./type-model.js";

/**
 * A value to compare a column with. Both are cast to `column.type`, which may be wider than the column's own type. Text
 * is compared byte by byte, whatever its collation.
 */
export interface Bound {
  readonly column: Column;
  /** As DuckDB prints it in UTC: `12.50`, `2026-09-03`, `2026-09-03 10:00:00.0006+00`. It never passes through `Date`. */
  readonly value: string;
}

export type Comparison = "<" | "<=" | ">" | ">=";

/** Whether every database orders this type alike, so that it can be a cursor. */
export function isOrdered({ kind }: ColumnType): boolean {
  return ["integer", "decimal", "float", "date", "timestamp", "text"].includes(kind);
}

/**
 * How many rows a date or timestamp column has in each quarter of an hour, keyed by the quarter's start in milliseconds
 * since 1970. A value without a zone counts as UTC. NULL and infinite values are left out. In every time zone, a slice
 * consists of whole quarters.
 */
export type TimeHistogram = ReadonlyMap<number, number>;

import type { Column, ColumnType } from "./type-model.js";

/**
 * A value to compare a column with, both as `column.type`, which may be wider than the column's own. Text is compared
 * byte by byte, whatever its collation.
 */
export interface Bound {
  readonly column: Column;
  /** As DuckDB prints it in UTC: `12.50`, `2026-09-03`, `2026-09-03 10:00:00.0006+00`. It never passes through `Date`. */
  readonly value: string;
}

/** Whether every database orders this type alike, so that it can be a cursor. */
export function isOrdered({ kind }: ColumnType): boolean {
  return ["integer", "decimal", "float", "date", "timestamp", "text"].includes(kind);
}

/**
 * How many rows a date or timestamp column has in each quarter of an hour, by its start in milliseconds since 1970. A
 * value without a zone counts as UTC. NULL and infinite values are left out. Every zone's slices are whole quarters.
 */
export type TimeHistogram = ReadonlyMap<number, number>;

import type { Column, ColumnType } from "./column-type.js";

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

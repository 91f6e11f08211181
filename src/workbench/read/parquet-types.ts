import type { ColumnType } from "../../domain/column-type.js";

/** SQL for whether a value is a date or timestamp outside the years that nanosecond timestamps span. */
export function distantTest(value: string, type: ColumnType): string {
  if (type.kind !== "date" && (type.kind !== "timestamp" || type.unit === "ns")) return "FALSE";
  return `isfinite(${value}) AND (${value} < '1678-01-01' OR ${value} >= '2262-01-01')`;
}

export function withDistant(type: ColumnType): ColumnType {
  return type.kind === "date" || type.kind === "timestamp" ? { ...type, distant: true } : type;
}

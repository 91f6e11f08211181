import type { ColumnType } from "../../domain/type-model.js";

// DuckDB's time for a field doubles with each list around it, when it reads Parquet or binds a lambda, and with each
// struct when it writes Parquet. It can't be interrupted meanwhile. So a column past these limits is delivered as JSON.

/**
 * The most lists, and the most structs, that a column's type may nest inside one another. A map counts as one of each.
 */
export const MAX_TYPED_DEPTH = { lists: 10, structs: 12 } as const;
/**
 * The most that a column's fields may weigh in all, where a field inside lists and structs weighs 2^lists + structs.
 */
export const MAX_TYPED_WEIGHT = 5000;

export function isTooDeepToType(type: ColumnType): boolean {
  return weightOf(type, 0, 0) > MAX_TYPED_WEIGHT;
}

function weightOf(type: ColumnType, lists: number, structs: number): number {
  if (lists > MAX_TYPED_DEPTH.lists || structs > MAX_TYPED_DEPTH.structs) return Number.POSITIVE_INFINITY;
  if (type.kind === "list") return weightOf(type.element, lists + 1, structs);
  if (type.kind === "map")
    return weightOf(type.key, lists + 1, structs + 1) + weightOf(type.value, lists + 1, structs + 1);
  if (type.kind !== "struct" || type.fields.length === 0) return 2 ** lists + structs;
  return type.fields.reduce((sum, field) => sum + weightOf(field.type, lists, structs + 1), 0);
}

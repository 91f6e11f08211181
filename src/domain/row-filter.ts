import type { Column } from "./type-model.js";
import type { TypedLimits } from "./typed-limits.js";

/**
 * A column, and the `values` or the limits that it must meet. The column's type holds each value, which is written as in
 * a `Bound`. Limits compare text byte by byte, whatever its collation.
 */
export interface Condition extends TypedLimits {
  readonly column: Column;
  readonly values?: readonly string[];
}

/** A condition that is only a list. */
export type Listing = Required<Pick<Condition, "column" | "values">>;

/** Which of a table's rows are wanted whole. A source may let more pass, and never fewer. */
export interface RowFilter {
  /** A row passes if it meets every condition of one of these lists. */
  readonly anyOf: readonly (readonly Condition[])[];
  /** If set, the other rows are wanted too, with values only in these columns and NULL in the rest. */
  readonly keysOfOthers?: readonly string[];
}

/** Whether a filter leaves rows out, and not only values. */
export function dropsRows(filter: RowFilter | undefined): filter is RowFilter {
  return filter !== undefined && filter.keysOfOthers === undefined;
}

/** Whether a filter leaves out a column's values in the rows that don't pass. */
export function blanks(filter: RowFilter | undefined, { name }: Column): boolean {
  return filter?.keysOfOthers?.includes(name) === false;
}

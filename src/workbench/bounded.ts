import type { Bound } from "../domain/bound.js";
import { foldName } from "../domain/column-type.js";

/** The bounds of a scan or an extract. */
export interface Bounds {
  readonly from?: Bound;
  readonly below?: Bound;
}

/**
 * A condition for the rows within bounds, in whichever SQL `compared` writes. With `isNull`, as for an extract, `from`
 * lets NULL through. That is left unsaid where `below` rules NULL out, so that an index can serve the range.
 */
export function bounded(
  { from, below }: Bounds,
  compared: (bound: Bound, operator: "<" | ">=") => string,
  isNull?: (bound: Bound) => string,
): string {
  const conditions: string[] = [];
  if (from) {
    const isClosed = below !== undefined && foldName(below.column.name) === foldName(from.column.name);
    conditions.push(isNull && !isClosed ? `(${compared(from, ">=")} OR ${isNull(from)})` : compared(from, ">="));
  }
  if (below) conditions.push(compared(below, "<"));
  return conditions.join(" AND ") || "true";
}

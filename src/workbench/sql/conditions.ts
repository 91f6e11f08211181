import type { Bound, Comparison } from "../../domain/bound.js";
import { sqlType } from "../../domain/column-type.js";
import type { Span } from "../../domain/contents.js";
import type { Condition, Listing, RowFilter } from "../../domain/row-filter.js";
import { type Column, type ColumnType, foldName } from "../../domain/type-model.js";
import type { TypedLimits } from "../../domain/typed-limits.js";
import type { Match, Scan } from "../../ports/table-share.js";
import { identifier, literal, parquet } from "./sql.js";

/** The bounds of a scan or an extract. */
export interface Bounds {
  readonly from?: Bound;
  readonly below?: Bound;
}

/**
 * A condition for the rows within bounds, in whichever SQL dialect `compared` writes. With `isNull`, as for an extract,
 * `from` also admits NULL. That clause is left out where `below` rules NULL out anyway, so that an index can serve the
 * range.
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

/** A condition for the rows that pass a filter, in whichever SQL dialect the callbacks write. It may be NULL for the others. */
export function passing(
  { anyOf }: RowFilter,
  isAmong: (listing: Listing) => string,
  compare: (bound: Bound, operator: Comparison) => string,
): string {
  const tests = ({ column, values, ...limits }: Condition): string[] => [
    ...(values ? [values.length > 0 ? isAmong({ column, values }) : "false"] : []),
    ...withinLimits(column, limits, compare),
  ];
  return `(${anyOf.map((all) => `(${all.flatMap(tests).join(" AND ") || "true"})`).join(" OR ") || "false"})`;
}

/** The conditions that a column's value must all meet to be within some limits. */
export function withinLimits(
  column: Column,
  { from, to, outside = [] }: TypedLimits,
  compare: (bound: Bound, operator: Comparison) => string = compared,
): string[] {
  const test = (operator: Comparison, value: string): string => compare({ column, value }, operator);
  return [
    ...(from === undefined ? [] : [test(">=", from)]),
    ...(to === undefined ? [] : [test("<=", to)]),
    ...outside.map(([lowest, highest]) => `(${test("<", lowest)} OR ${test(">", highest)})`),
  ];
}

/** The types for which statistics order values just as `=` compares them. */
const PLAINLY_EQUAL: readonly ColumnType["kind"][] = ["integer", "decimal", "text", "uuid", "date", "timestamp"];

/**
 * A condition that holds for the rows of `alias` that a match selects. Only under `=` does DuckDB hand the wanted values
 * to the scan, which then skips the row groups and columns that it doesn't need.
 */
export function matching(alias: string, { path, columns, hasNulls = true }: Match): string {
  const equal = columns.map(({ name, type }) => {
    const column = identifier(name);
    const equals = !hasNulls && PLAINLY_EQUAL.includes(type.kind) ? "=" : "IS NOT DISTINCT FROM";
    return `CAST(${alias}.${column} AS ${sqlType(type)}) ${equals} wanted.${column}`;
  });
  return `EXISTS (SELECT 1 FROM ${parquet([path])} AS wanted WHERE ${equal.join(" AND ")})`;
}

/** A condition for the rows at or above a bound, or NULL. Without one, for all rows. */
export function fromBound(bound: Bound | undefined): string {
  return extracted({ from: bound });
}

/** A condition for the rows that an extract asks for. */
export function extracted(bounds: Bounds): string {
  return bounded(bounds, compared, ({ column }) => `${identifier(column.name)} IS NULL`);
}

/** A condition that holds for the rows of `alias` that a scan asks for. */
export function scanned(alias: string, scan: Pick<Scan, "match" | "from" | "below">): string {
  return `${scan.match ? matching(alias, scan.match) : "true"} AND ${bounded(scan, compared)}`;
}

/** A condition, never NULL, for the rows in any of some spans. It has no `coalesce`, which would hide it from a scan. */
export function inSpans(spans: readonly Span[]): string {
  const within = (span: Span): string =>
    `${identifier(span.from.column.name)} IS NOT NULL AND ${bounded(span, compared)}`;
  return `(${spans.map(within).join(" OR ") || "false"})`;
}

export function compared({ column, value }: Bound, operator: Comparison): string {
  const type = sqlType(column.type);
  return `CAST(${identifier(column.name)} AS ${type}) ${operator} CAST(${literal(value)} AS ${type})`;
}

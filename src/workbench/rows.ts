import { LOADED_AT } from "../domain/added-columns.js";
import type { Bound } from "../domain/bound.js";
import { type Column, isMoment, isShaped, sqlType, widen } from "../domain/column-type.js";
import { type Extent, NOTHING } from "../domain/plan.js";
import { columnNamed } from "../domain/schema.js";
import type { Match } from "../ports/table-share.js";
import { columnNames, conformed, fromBound, matching, select } from "./conform.js";
import { jsonText } from "./json-text.js";
import { identifier, instant, literal } from "./sql.js";
import type { Workbench } from "./workbench.js";

/** Some rows that DuckDB can read. Nothing is computed until they are counted or saved. */
export interface Rows {
  readonly columns: readonly Column[];
  /** A query in brackets. */
  readonly from: string;
}

export async function rowsIn(bench: Workbench, paths: readonly string[], columns: readonly Column[]): Promise<Rows> {
  return { columns, from: await conformed(bench, paths, columns) };
}

export function where(rows: Rows, condition: string): Rows {
  return { ...rows, from: `(FROM ${rows.from} WHERE ${condition})` };
}

/** The rows that a match selects. */
export function within(rows: Rows, match: Match): Rows {
  return { ...rows, from: `(FROM ${rows.from} AS own WHERE ${matching("own", match)})` };
}

/** The two have the same columns. */
export function both(a: Rows, b: Rows): Rows {
  return { ...a, from: `(FROM ${a.from} UNION ALL FROM ${b.from})` };
}

export function noRows(like: Rows): Rows {
  return where(like, "false");
}

/** Under other columns, which are at least as wide as those of theirs that they have. */
export function under(rows: Rows, columns: readonly Column[]): Rows {
  return { columns, from: `(${select(rows.columns, columns, rows.from)})` };
}

/** Any number of sets as one, under columns that are at least as wide as those of theirs that they have. */
export async function unionOf(bench: Workbench, parts: readonly Rows[], columns: readonly Column[]): Promise<Rows> {
  const selects = parts.map((part) => select(part.columns, columns, part.from));
  return selects.length > 0 ? { columns, from: `(${selects.join(" UNION ALL ")})` } : rowsIn(bench, [], columns);
}

/** Computes rows once, for several uses. */
export async function kept(bench: Workbench, rows: Rows): Promise<Rows> {
  return rowsIn(bench, [(await save(bench, rows)).path], rows.columns);
}

/** Selects whatever agrees with one of `rows` on some columns. It also says how many distinct values those have. */
export async function matchOf(
  bench: Workbench,
  rows: Rows,
  columns: readonly Column[],
): Promise<Match & { rows: number }> {
  return {
    columns,
    ...(await save(bench, { columns, from: `(SELECT DISTINCT * FROM ${under(rows, columns).from})` })),
  };
}

/** Those at or above a bound, or NULL. All of them, if the bound's type and the column's can't be compared. */
export function atLeast(rows: Rows, bound: Bound | undefined): Rows {
  const column = bound && columnNamed(rows.columns, bound.column.name);
  const type = column && widen(column.type, bound.column.type);
  return type ? where(rows, fromBound({ column: { name: column.name, type }, value: bound.value })) : rows;
}

/** The columns that both have, under types that hold either's values. */
export function commonColumns(a: readonly Column[], b: readonly Column[]): Column[] {
  return a.flatMap(({ name, type }) => {
    const other = columnNamed(b, name);
    const both = other && widen(type, other.type);
    return both ? [{ name, type: both }] : [];
  });
}

/**
 * The rows that have no equal in `others`, by the columns `on`. With `once`, each of `others` cancels one row, so
 * repeats are counted.
 */
export function without(rows: Rows, others: Rows, on: readonly Column[], cancels: "once" | "all"): Rows {
  const keysOf = ({ columns }: Rows): string[] =>
    on.map(({ name, type }) => `CAST(${identifier(columnNamed(columns, name)?.name ?? name)} AS ${sqlType(type)})`);
  const keyed = (side: Rows): string[] => keysOf(side).map((key, at) => `${key} AS _freshet_key_${at}`);
  const equal = on.map((_, at) => `own._freshet_key_${at} IS NOT DISTINCT FROM other._freshet_key_${at}`);
  const turn = cancels === "once" ? `row_number() OVER (PARTITION BY ${[...keysOf(rows), "NULL"].join(", ")})` : "1";
  const from = `(SELECT ${columnNames(rows.columns)}
    FROM (SELECT ${["*", ...keyed(rows), `${turn} AS _freshet_turn`].join(", ")} FROM ${rows.from}) AS own
    ANTI JOIN (SELECT ${[...keyed(others), "count(*) AS _freshet_turns"].join(", ")} FROM ${others.from} GROUP BY ALL) AS other
    ON ${[...equal, "own._freshet_turn <= other._freshet_turns"].join(" AND ")})`;
  return { ...rows, from };
}

/** One way to tell that two rows are the same: by some columns, for those of the others that meet a condition. */
export interface Pairing {
  readonly on: readonly Column[];
  readonly among?: string;
}

/** The rows that are left when each has been paired off with at most one of `others`, in one way after another. */
export async function unpaired(
  bench: Workbench,
  rows: Rows,
  others: Rows,
  pairings: readonly Pairing[],
): Promise<Rows> {
  const [pairing, ...rest] = pairings;
  if (!pairing) return rows;
  const { on, among = "true" } = pairing;
  const left = without(rows, where(others, among), on, "once");
  if (rest.length === 0) return left;
  const spare = `(FROM ${without(where(others, among), rows, on, "once").from} UNION ALL FROM ${where(others, `NOT (${among})`).from})`;
  const saved = await save(bench, { ...others, from: spare });
  if (saved.rows === 0) return left;
  const remaining = await kept(bench, left);
  return unpaired(bench, remaining, await rowsIn(bench, [saved.path], others.columns), rest);
}

/** Spelled as in a `Bound`. Infinity is no highest value: as a cursor, it would hide every later row. */
export async function extreme(
  bench: Workbench,
  rows: Rows,
  which: "min" | "max",
  column: Column,
): Promise<string | undefined> {
  const name = identifier(column.name);
  const finite = which === "max" && (isMoment(column.type) || column.type.kind === "float");
  const [row] = await bench.query<{ value: string | null }>(
    `SELECT CAST(${which}(${name}) AS VARCHAR) AS value FROM ${rows.from}
     WHERE ${finite ? `CAST(${name} AS VARCHAR) NOT IN ('infinity', 'inf', 'nan')` : "true"}`,
  );
  return row?.value ?? undefined;
}

/** A date or a time, some milliseconds earlier. */
export async function earlier(bench: Workbench, { column, value }: Bound, milliseconds: number): Promise<Bound> {
  const type = sqlType(column.type);
  // Intervals are in microseconds, so a finer value is rounded; one more makes sure that it isn't rounded up.
  const shifted = `CAST(${literal(value)} AS ${type}) - to_microseconds(${milliseconds * 1000 + Number(/_NS$/.test(type))})`;
  const [row] = await bench.query<{ value: string }>(`SELECT CAST(CAST(${shifted} AS ${type}) AS VARCHAR) AS value`);
  return { column, value: row?.value ?? value };
}

/** The same for the same rows in any order. */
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
  return `hash(hash(${values.join(", ")}))`;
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

/** Writes the rows as Parquet; with `loadedAt`, as a table's new rows. */
export async function save(bench: Workbench, rows: Rows, loadedAt?: number): Promise<{ path: string; rows: number }> {
  const path = bench.scratchPath("parquet");
  const added = loadedAt === undefined ? "" : `, ${instant(loadedAt)} AS ${LOADED_AT}`;
  return { path, rows: await bench.write(`SELECT *${added} FROM ${rows.from}`, path) };
}

import { isValues, type Limits, partsOf } from "../../domain/criteria.js";
import { filtersRows, type Where } from "../../domain/entitlement.js";
import { groupBy } from "../../domain/grouping.js";
import { columnNamed } from "../../domain/schema.js";
import { isWhole } from "../../domain/spelling.js";
import { type Column, TEXT } from "../../domain/type-model.js";
import { sqlType } from "../../domain/type-sql.js";
import { typedLimits } from "../../domain/typed-limits.js";
import { withoutWindows } from "../../domain/windows.js";
import { exactCast } from "../read/exact-cast.js";
import type { Workbench } from "../session/workbench.js";
import { withinLimits } from "../sql/conditions.js";
import { identifier, literal } from "../sql/sql.js";
import type { Rows } from "./rows.js";

const VALUE = "_freshet_value";

/** Spaces and invisible characters at either end of a text. */
const PADDING = String.raw`^[\pZ\pC]+|[\pZ\pC]+$`;

/**
 * A condition, never NULL, for the rows that `where` admits while its windows stand at the instant `at`. An absent column
 * admits none, and nor does a limit that doesn't fit its column.
 */
export function isAdmitted(where: Where, columns: readonly Column[], at: number): string {
  const tests = Object.entries(where).flatMap(([name, criterion]) => {
    const column = columnNamed(columns, name);
    if (!column) return "false";
    return partsOf(criterion).map((part) => (isValues(part) ? isAmong(column, part) : meets(column, part, at)));
  });
  return `coalesce(${[...tests, "true"].join(" AND ")}, false)`;
}

/** A value that is unknown meets no limit: NULL, NaN and blank text. Under `not`, text matches in any case and padding. */
function meets(column: Column, part: Limits, at: number): string {
  const limits = typedLimits(part, column.type, at);
  if (!limits) return "false";
  const { outside = [], ...range } = limits;
  const { type } = column;
  const name = identifier(column.name);
  const isText = type.kind === "text";
  const value = (sql: string): string =>
    isText
      ? `lower(upper(nfc_normalize(regexp_replace(${sql}, '${PADDING}', '', 'g'))))`
      : `CAST(${sql} AS ${sqlType(type)})`;
  const singles = [...outside.flatMap(([from, to]) => (from === to ? [from] : [])), ...(isText ? [""] : [])];
  return [
    ...withinLimits(column, { ...range, outside: outside.filter(([from, to]) => from !== to) }),
    ...(singles.length > 0 ? [`${value(name)} NOT IN (${singles.map((one) => value(literal(one))).join(", ")})`] : []),
    ...(type.kind === "float" ? [`NOT isnan(${name})`] : []),
  ].join(" AND ");
}

/**
 * A condition for the rows whose column has one of some values. A value counts only if the column's type holds it
 * exactly, so `007` is not the number 7, nor `2.5` the integer 3. Nor is `7.0` an integer that a CSV or JSON file wrote.
 */
export function isAmong({ name, type }: Column, values: readonly string[]): string {
  const isPlain = isWhole(type) && "inferred" in type;
  const possible = isPlain ? values.filter((one) => /^(0|-?[1-9]\d*)$/.test(one)) : values;
  if (type.kind === "unknown" || possible.length === 0) return "false";
  // DuckDB tests constants as it scans, and a subquery only after it has read every column.
  if (type.kind === "text") return `${identifier(name)} IN (${possible.map(literal).join(", ")})`;
  if (type.kind === "integer" && possible.every((one) => /^(0|[1-9]\d{0,17})$/.test(one)))
    return `${identifier(name)} IN (${possible.join(", ")})`;
  const { value, lossless } = exactCast(VALUE, TEXT, type);
  return `${identifier(name)} IN (SELECT ${value} FROM ${valueTable(possible)} WHERE ${lossless})`;
}

/** A condition, never NULL, for the rows that any of several `where`s admits at some time. */
export function isAdmittedByAny(wheres: readonly Where[], columns: readonly Column[]): string {
  const names = new Set(wheres.flatMap((where) => Object.keys(where)));
  const fewest = [...names].reduce(joinedOn, wheres.map(withoutWindows));
  return `(${[...fewest.map((where) => isAdmitted(where, columns, 0)), "false"].join(" OR ")})`;
}

/**
 * Joins the `where`s that differ only in one column's list of values, as those of a dataset's customers do. DuckDB takes
 * seconds to plan an OR that has a branch for each of sixty customers.
 */
function joinedOn(wheres: readonly Where[], name: string): Where[] {
  const valuesIn = (where: Where): readonly string[] | undefined => {
    const criterion = Object.hasOwn(where, name) ? where[name] : undefined;
    return criterion && isValues(criterion) ? criterion : undefined;
  };
  const groups = groupBy(wheres, (where) => (valuesIn(where) ? JSON.stringify({ ...where, [name]: null }) : where));
  return [...groups.values()].flatMap((alike) => {
    const values = [...new Set(alike.flatMap((where) => valuesIn(where) ?? []))];
    return alike.slice(0, 1).map((where) => (valuesIn(where) ? { ...where, [name]: values } : where));
  });
}

/** Those of a `where`'s values that a column's type holds exactly, as DuckDB prints them in that type. */
export async function exactValues(bench: Workbench, { type }: Column, values: readonly string[]): Promise<string[]> {
  if (type.kind === "text" || values.length === 0) return [...values];
  const { value, lossless } = exactCast(VALUE, TEXT, type);
  const rows = await bench.query<{ text: string }>(
    `SELECT CAST(${value} AS VARCHAR) AS text FROM ${valueTable(values)} WHERE ${lossless}`,
  );
  return rows.map(({ text }) => text);
}

function valueTable(values: readonly string[]): string {
  return `(VALUES ${values.map((one) => `(${literal(one)})`).join(", ")}) AS _freshet_values(${VALUE})`;
}

export function admitted(rows: Rows, where: Where, at: number): Rows {
  if (!filtersRows({ where })) return rows;
  return { ...rows, from: `(FROM ${rows.from} WHERE ${isAdmitted(where, rows.columns, at)})` };
}

export function unadmitted(rows: Rows, where: Where, at: number): Rows {
  return { ...rows, from: `(FROM ${rows.from} WHERE NOT ${isAdmitted(where, rows.columns, at)})` };
}

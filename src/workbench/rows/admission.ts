import { filtersRows, type Where } from "../../domain/entitlement.js";
import { columnNamed } from "../../domain/schema.js";
import { isWhole } from "../../domain/spelling.js";
import { type Column, TEXT } from "../../domain/type-model.js";
import { exactCast } from "../read/exact-cast.js";
import type { Workbench } from "../session/workbench.js";
import { identifier, literal } from "../sql/sql.js";
import type { Rows } from "./rows.js";

const VALUE = "_freshet_value";

/** A condition, never NULL, for the rows that `where` admits. An absent column admits none. */
export function isAdmitted(where: Where, columns: readonly Column[]): string {
  const tests = Object.entries(where).map(([name, values]) => {
    const column = columnNamed(columns, name);
    return column ? isAmong(column, values) : "false";
  });
  return `coalesce(${[...tests, "true"].join(" AND ")}, false)`;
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

/** A condition, never NULL, for the rows that any of several `where`s admits. */
export function isAdmittedByAny(wheres: readonly Where[], columns: readonly Column[]): string {
  return `(${[...wheres.map((where) => isAdmitted(where, columns)), "false"].join(" OR ")})`;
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

export function admitted(rows: Rows, where: Where): Rows {
  if (!filtersRows({ where })) return rows;
  return { ...rows, from: `(FROM ${rows.from} WHERE ${isAdmitted(where, rows.columns)})` };
}

export function unadmitted(rows: Rows, where: Where): Rows {
  return { ...rows, from: `(FROM ${rows.from} WHERE NOT ${isAdmitted(where, rows.columns)})` };
}

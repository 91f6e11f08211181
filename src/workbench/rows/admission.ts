import { filtersRows, type Where } from "../../domain/entitlement.js";
import { columnNamed } from "../../domain/schema.js";
import { isWhole } from "../../domain/spelling.js";
import { type Column, TEXT } from "../../domain/type-model.js";
import { exactCast } from "../read/exact-cast.js";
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
  const { value, lossless } = exactCast(VALUE, TEXT, type);
  const written = `(VALUES ${possible.map((one) => `(${literal(one)})`).join(", ")}) AS _freshet_values(${VALUE})`;
  return `${identifier(name)} IN (SELECT ${value} FROM ${written} WHERE ${lossless})`;
}

export function admitted(rows: Rows, where: Where): Rows {
  if (!filtersRows({ where })) return rows;
  return { ...rows, from: `(FROM ${rows.from} WHERE ${isAdmitted(where, rows.columns)})` };
}

export function unadmitted(rows: Rows, where: Where): Rows {
  return { ...rows, from: `(FROM ${rows.from} WHERE NOT ${isAdmitted(where, rows.columns)})` };
}

import { type Column, TEXT } from "../domain/column-type.js";
import { filtersRows, type Where } from "../domain/entitlement.js";
import { columnNamed } from "../domain/schema.js";
import { exactCast } from "./read/exact-cast.js";
import type { Rows } from "./rows.js";
import { identifier, literal } from "./sql.js";

const VALUE = "_freshet_value";

/**
 * A condition, never NULL, for the rows that `where` admits. A value counts only if the column's type holds it
 * exactly, so `007` is not the number 7, nor `2.5` the integer 3. An absent column admits none.
 */
export function isAdmitted(where: Where, columns: readonly Column[]): string {
  const tests = Object.entries(where).map(([name, values]) => {
    const column = columnNamed(columns, name);
    if (!column || column.type.kind === "unknown" || values.length === 0) return "false";
    const { value, lossless } = exactCast(VALUE, TEXT, column.type);
    const written = `(VALUES ${values.map((one) => `(${literal(one)})`).join(", ")}) AS _freshet_values(${VALUE})`;
    return `${identifier(column.name)} IN (SELECT ${value} FROM ${written} WHERE ${lossless})`;
  });
  return `coalesce(${[...tests, "true"].join(" AND ")}, false)`;
}

export function admitted(rows: Rows, where: Where): Rows {
  if (!filtersRows({ where })) return rows;
  return { ...rows, from: `(FROM ${rows.from} WHERE ${isAdmitted(where, rows.columns)})` };
}

export function unadmitted(rows: Rows, where: Where): Rows {
  return { ...rows, from: `(FROM ${rows.from} WHERE NOT ${isAdmitted(where, rows.columns)})` };
}

// The checksum of docs/receipts.md. Customers recompute it, and receipts add to stored ones, so its value must never change.

import { ADDED_PREFIX } from "../../domain/added-columns.js";
import { columnNamed } from "../../domain/schema.js";
import { type Column, type ColumnType, isShaped } from "../../domain/type-model.js";
import { jsonText } from "../sql/json-text.js";
import { identifier, literal } from "../sql/sql.js";

/** A column, with SQL for its value. */
export interface Cell extends Column {
  readonly sql: string;
}

/** SQL for a row's part of its table's checksum. The order of the columns doesn't matter, nor does one that is NULL. */
export function checksumHash(columns: readonly Column[]): string {
  const own = columns.filter(({ name }) => !name.startsWith(ADDED_PREFIX));
  return rowHash(
    own.map(({ name, type }) => {
      const value = identifier(name);
      return [name, hashedValue(value, type) ?? `CASE WHEN ${value} IS NOT NULL THEN CAST(1 AS BIGINT) END`];
    }),
  );
}

/** SQL for a hash that, unlike the checksum's, covers the values of every type. */
export function contentHash(cells: readonly Cell[]): string {
  const text = ({ sql, type }: Cell): string => (isShaped(type) ? jsonText(sql, type) : `CAST(${sql} AS VARCHAR)`);
  return rowHash(cells.map((cell) => [cell.name, hashedValue(cell.sql, cell.type) ?? text(cell)]));
}

/** Whether the checksum covers a column's values. Of the types that each system spells its own way, it has only which are NULL. */
export function isCovered({ type }: Column): boolean {
  return hashedValue("", type) !== undefined;
}

/** Whether a row keeps its hash when those of its columns that both lists have take the types of `after`. */
export function hashesAlike(before: readonly Column[], after: readonly Column[]): boolean {
  return before.every((column) => {
    const next = columnNamed(after, column.name);
    return !next || column.type.kind === "unknown" || formOf(column) === formOf(next);
  });
}

/** Two columns of one form hash equal values alike. */
function formOf({ name, type }: Column): string {
  const detail = type.kind === "decimal" ? type.scale : "unit" in type ? [type.unit, type.zoned] : "";
  return JSON.stringify([name.toLowerCase(), type.kind, detail]);
}

/** SQL for what DuckDB's `hash` is given for a value. Numbers and times aren't made text, which would cost several times as much. */
function hashedValue(value: string, type: ColumnType): string | undefined {
  switch (type.kind) {
    case "boolean":
      return `CAST(${value} AS BIGINT)`;
    case "integer":
      return `CAST(${value} AS ${type.signed ? "" : "U"}BIGINT)`;
    case "float":
      return `CAST(${value} AS DOUBLE)`;
    case "decimal":
      return type.digits > 0 ? `CAST(${value} AS VARCHAR)` : jsonText(value, type);
    case "uuid":
      return `CAST(${value} AS VARCHAR)`;
    case "time":
      return type.zoned ? undefined : value;
    case "unknown":
    case "text":
    case "binary":
    case "date":
    case "timestamp":
      return value;
    default:
      return undefined;
  }
}

/** Each value's term is paired with the term that NULL gives, so the two cancel for NULL without a test in each row. */
function rowHash(values: readonly (readonly [name: string, sql: string])[]): string {
  const term = (name: string, sql: string): string => `hash(xor(hash(${sql}), hash(${literal(name.toLowerCase())})))`;
  const ofNulls = xorOf(values.map(([name]) => term(name, "CAST(NULL AS BIGINT)")));
  return `hash(xor(${xorOf(values.map(([name, sql]) => term(name, sql)))}, ${ofNulls}))`;
}

/** The terms are nested as a balanced tree, since DuckDB limits an expression's depth. */
function xorOf(terms: readonly string[]): string {
  if (terms.length < 2) return terms[0] ?? "CAST(0 AS UBIGINT)";
  const half = terms.length >> 1;
  return `xor(${xorOf(terms.slice(0, half))}, ${xorOf(terms.slice(half))})`;
}

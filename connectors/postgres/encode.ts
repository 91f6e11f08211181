// DuckDB's SQL for values on their way into PostgreSQL.

import { sqlType } from "../../src/domain/column-type.js";
import type { ColumnType } from "../../src/domain/type-model.js";
import { joined, jsonText } from "../../src/workbench/sql/json-text.js";
import { fromDocument } from "./documents.js";
import { isDocument } from "./share-types.js";

/** Values that PostgreSQL would round or reject. */
export interface ValueRestriction {
  readonly condition: string;
  /** Completes the sentence "PostgreSQL can't hold it, because". */
  readonly reason: string;
  /** The server would accept such a value and change it, so Freshet must look for one beforehand. */
  readonly isSilent?: true;
}

/** SQL for a value's text in a CSV file for COPY. The cast is faster than the CSV writer's own, for repeated values. */
export function encoded(value: string, type: ColumnType): string {
  if (isDocument(type)) return jsonText(value, type);
  if (type.kind === "binary") return String.raw`'\x' || hex(${value})`;
  if (type.kind !== "list") return `CAST(${value} AS VARCHAR)`;
  const text = encoded("item", type.element);
  const element = String.raw`coalesce('"' || replace(replace(${text}, '\', '\\'), '"', '\"') || '"', 'NULL')`;
  return `'{' || ${joined(value, "item", element)} || '}'`;
}

export function restrictionOf(value: string, type: ColumnType): ValueRestriction | undefined {
  const text = `CAST(${value} AS VARCHAR)`;
  if (type.kind === "opaque" || (isDocument(type) && holdsOpaque(type))) {
    const back = isDocument(type) ? fromDocument(jsonText(value, type), type) : `CAST(${text} AS ${sqlType(type)})`;
    return {
      condition: `TRY(${back}) IS DISTINCT FROM ${value}`,
      reason: "its text doesn't say all of it",
      isSilent: true,
    };
  }
  if (isDocument(type)) return undefined;
  if (type.kind === "list") {
    const inner = restrictionOf("item", type.element);
    return inner && { ...inner, condition: `list_bool_or(list_transform(${value}, lambda item: ${inner.condition}))` };
  }
  if (type.kind === "text") return { condition: `contains(${value}, chr(0))`, reason: "its text has no NUL character" };
  if (type.kind === "json") {
    const lax = String.raw`'(?i)^(?:[^"]|"(?:[^"\\]|\\.)*")*(?:nan|inf|,\s*[\]}])'`;
    return { condition: `regexp_matches(${value}, ${lax})`, reason: "its JSON has no NaN, infinity or trailing comma" };
  }
  if ((type.kind === "time" || type.kind === "timestamp") && type.unit === "ns") {
    return {
      condition: String.raw`regexp_matches(${text}, '\.\d{7}')`,
      reason: "it keeps only microseconds",
      isSilent: true,
    };
  }
  if (type.kind !== "date" && type.kind !== "timestamp") return undefined;
  const limit = (day: string): string => `CAST('${day}' AS ${sqlType(type)})`;
  const late = type.kind === "date" ? ` OR ${value} > ${limit("5874897-12-31")}` : "";
  const condition = `(${value} < ${limit("4714-11-24 (BC)")}${late}) AND isfinite(${value})`;
  return { condition, reason: "its calendar doesn't reach that far" };
}

function holdsOpaque(type: ColumnType): boolean {
  if (type.kind === "list") return holdsOpaque(type.element);
  if (type.kind === "map") return holdsOpaque(type.key) || holdsOpaque(type.value);
  return type.kind === "struct" ? type.fields.some((field) => holdsOpaque(field.type)) : type.kind === "opaque";
}

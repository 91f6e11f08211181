// DuckDB's SQL between nested values and JSON. Its own functions round long numbers, and write NaN, which isn't JSON.
import { type ColumnType, sqlType } from "../../src/domain/column-type.js";
import { identifier, literal } from "../../src/workbench/sql.js";
import { isDocument } from "./share-types.js";

/** A string or a number in JSON, without its quotes. */
const SCALAR = String.raw`"((?:[^"\\]|\\.)*)"|(-?[0-9][0-9.eE+-]*)`;

/** JSON text for a value, or NULL. Finite numbers and booleans are JSON's own, and any other scalar is a string. */
export function toDocument(value: string, type: ColumnType, depth = 0): string {
  const item = `item_${depth}`;
  const inner = (part: string, of: ColumnType): string => `coalesce(${toDocument(part, of, depth + 1)}, 'null')`;
  const text = `CAST(${value} AS VARCHAR)`;
  if (type.kind === "list") return `'[' || ${joined(value, item, inner(item, type.element))} || ']'`;
  if (type.kind === "map") {
    const member = `${jsonString(`CAST(${item}.key AS VARCHAR)`)} || ':' || ${inner(`${item}.value`, type.value)}`;
    return `'{' || ${joined(`map_entries(${value})`, item, member)} || '}'`;
  }
  if (type.kind === "struct" && isDocument(type)) {
    const members = type.fields.map(({ name, type: of }, at) => {
      const label = literal(`${at > 0 ? "," : ""}${JSON.stringify(name)}:`);
      return `${label}, ${inner(`struct_extract_at(${value}, ${at + 1})`, of)}`;
    });
    return `CASE WHEN ${value} IS NOT NULL THEN concat('{', ${members.join(", ")}, '}') END`;
  }
  if (type.kind === "integer" || type.kind === "boolean") return text;
  if (type.kind === "decimal") return String.raw`regexp_replace(${text}, '^(-?)\.', '\10.')`;
  if (type.kind === "float") return `CASE WHEN isfinite(${value}) THEN ${text} ELSE ${jsonString(text)} END`;
  return jsonString(text);
}

/** The value that `toDocument` wrote. Every scalar is read as text, and then cast. */
export function fromDocument(json: string, type: ColumnType): string {
  const quoted = String.raw`regexp_replace(${json}, ${literal(SCALAR)}, '"\1\2"', 'g')`;
  return `CAST(CAST(CAST(${quoted} AS JSON) AS ${shapeOf(type)}) AS ${sqlType(type)})`;
}

/** The text that `each` gives for every `item` of a list, between commas. NULL for no list. */
export function joined(list: string, item: string, each: string): string {
  return `array_to_string(list_transform(${list}, lambda ${item}: ${each}), ',')`;
}

function jsonString(text: string): string {
  return `CAST(to_json(${text}) AS VARCHAR)`;
}

function shapeOf(type: ColumnType): string {
  if (type.kind === "list") return `${shapeOf(type.element)}[]`;
  if (type.kind === "map") return `MAP(VARCHAR, ${shapeOf(type.value)})`;
  if (type.kind !== "struct" || !isDocument(type)) return "VARCHAR";
  return `STRUCT(${type.fields.map((field) => `${identifier(field.name)} ${shapeOf(field.type)}`).join(", ")})`;
}

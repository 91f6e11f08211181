import { type ColumnType, isNested, MAX_PRECISION, TEXT } from "../../domain/type-model.js";
import { literal } from "./sql.js";

/** What is between the quotes of a JSON string, and a JSON number, as regular expressions. */
export const STRING_BODY = String.raw`(?:[^"\\]|\\.)*`;
export const NUMBER = String.raw`-?\d[\d.eE+-]*`;

/** Overrides the SQL for a scalar's JSON text. It returns undefined to keep the default. */
export type Leaf = (value: string, type: ColumnType) => string | undefined;

/**
 * SQL for a value's JSON text, or NULL. Finite numbers and booleans are JSON's own, and any other scalar is a string.
 * DuckDB's own functions round long numbers, and write NaN, which isn't JSON.
 */
export function jsonText(value: string, type: ColumnType, leaf?: Leaf, depth = 0): string {
  // `to_json` is preferred, since building the text by hand costs time for each field, and more the deeper that is.
  if (isNested(type) && isWrittenAlike(type, leaf)) return jsonString(value);
  const item = `item_${depth}`;
  const inner = (part: string, of: ColumnType): string => `coalesce(${jsonText(part, of, leaf, depth + 1)}, 'null')`;
  const text = `CAST(${value} AS VARCHAR)`;
  if (type.kind === "list") return `'[' || ${joined(value, item, inner(item, type.element))} || ']'`;
  if (type.kind === "map") {
    const member = `${jsonString(`CAST(${item}.key AS VARCHAR)`)} || ':' || ${inner(`${item}.value`, type.value)}`;
    return `'{' || ${joined(`map_entries(${value})`, item, member)} || '}'`;
  }
  if (type.kind === "struct" && type.fields.length > 0) {
    const members = type.fields.map(
      ({ name, type: of }, at) => [name, inner(`struct_extract_at(${value}, ${at + 1})`, of)] as const,
    );
    return `CASE WHEN ${value} IS NOT NULL THEN ${jsonObject(members)} END`;
  }
  const own = leaf?.(value, type);
  if (own !== undefined) return own;
  if (type.kind === "integer" || type.kind === "boolean") return text;
  if (type.kind === "decimal") return String.raw`regexp_replace(${text}, '^(-?)\.', '\10.')`;
  if (type.kind === "float") return `CASE WHEN isfinite(${value}) THEN ${text} ELSE ${jsonString(text)} END`;
  return jsonString(text);
}

/**
 * Whether DuckDB's `to_json` writes a type as `jsonText` does. It makes a double of a decimal of up to 15 digits,
 * which an inferred one never is, and writes `.5` where no digit fits before the point.
 */
function isWrittenAlike(type: ColumnType, leaf: Leaf | undefined): boolean {
  if (type.kind === "list") return isWrittenAlike(type.element, leaf);
  if (type.kind === "struct")
    return type.fields.length > 0 && type.fields.every((one) => isWrittenAlike(one.type, leaf));
  if (leaf?.("", type) !== undefined) return false;
  if (type.kind === "decimal") return type.inferred === true && type.scale !== 18 && type.scale !== MAX_PRECISION;
  return ["unknown", "text", "integer", "boolean", "date"].includes(type.kind);
}

/** SQL for a JSON object. Each member is a name, and SQL for JSON text that is never NULL. */
export function jsonObject(members: readonly (readonly [string, string])[]): string {
  const parts = members.map(
    ([name, text], at) => `${literal(`${at > 0 ? "," : ""}${JSON.stringify(name)}:`)}, ${text}`,
  );
  return `concat('{', ${parts.join(", ")}, '}')`;
}

/** SQL that joins with commas the text that `each` gives for every `item` of a list. NULL for a NULL list. */
export function joined(list: string, item: string, each: string): string {
  // `array_to_string` is a macro that repeats its argument, which would double the statement with each level.
  const texts = `list_transform(${list}, lambda ${item}: ${each})`;
  return `CASE WHEN ${list} IS NOT NULL THEN coalesce(list_aggr(${texts}, 'string_agg', ','), '') END`;
}

export function jsonString(text: string): string {
  return `CAST(to_json(${text}) AS VARCHAR)`;
}

/**
 * SQL that puts every number in a JSON text in quotes. Parsed as `withTextLeaves`, each number then reaches its cast
 * with all of its digits.
 */
export function withQuotedNumbers(json: string): string {
  return String.raw`regexp_replace(${json}, '"(${STRING_BODY})"|(${NUMBER})', '"\1\2"', 'g')`;
}

export function withTextLeaves(type: ColumnType): ColumnType {
  switch (type.kind) {
    case "list":
      return { ...type, element: withTextLeaves(type.element) };
    case "map":
      return { ...type, key: TEXT, value: withTextLeaves(type.value) };
    case "struct":
      return { ...type, fields: type.fields.map((field) => ({ ...field, type: withTextLeaves(field.type) })) };
    default:
      return TEXT;
  }
}

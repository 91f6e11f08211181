import { sqlType } from "../../src/domain/column-type.js";
import { type ColumnType, foldField } from "../../src/domain/type-model.js";
import {
  jsonString,
  jsonText,
  NUMBER,
  STRING_BODY,
  withQuotedNumbers,
  withTextLeaves,
} from "../../src/workbench/sql/json-text.js";
import { literal } from "../../src/workbench/sql/sql.js";

/** A value as JSON text. Numbers and booleans are JSON's own, and any other leaf is a string. */
export function toJson(value: string, type: ColumnType): string {
  return jsonText(value, type, (leaf, { kind }) => {
    // A struct that is a leaf has had no field yet, and is the text `{}`.
    if (kind === "struct") return `CAST(${leaf} AS VARCHAR)`;
    return kind === "float" ? plainDouble(`CAST(${leaf} AS DOUBLE)`) : undefined;
  });
}

/** SQL that parses what `toJson` wrote. */
export function fromJson(text: string, type: ColumnType): string {
  if (sqlType(type) === "VARCHAR") return text;
  return `CAST(from_json(${withQuotedNumbers(text)}, ${literal(JSON.stringify(sqlType(withTextLeaves(type))))}) AS ${sqlType(type)})`;
}

/**
 * The first number in JSON text that a VARIANT would change, or NULL. Snowflake keeps up to 38 digits exactly if there
 * is no exponent. Any other number becomes a double, which it prints with 16 digits.
 */
export function inexactNumber(text: string): string {
  const digits = (number: string): string => `trim(regexp_replace(${number}, '[eE].*|[-+.]', '', 'g'), '0')`;
  const printed = [14, 15].map((places) => digits(`printf('%.${places}e', TRY_CAST(n AS DOUBLE))`));
  const isDouble = "regexp_matches(n, '[eE]') OR length(regexp_replace(n, '[-.]', '', 'g')) > 38";
  const numbers = `regexp_extract_all(regexp_replace(${text}, '"${STRING_BODY}"', '', 'g'), '${NUMBER}')`;
  const changes = `(${isDouble}) AND NOT coalesce(${digits("n")} IN (${printed.join(", ")}), false)`;
  return `list_filter(${numbers}, lambda n: ${changes})[1]`;
}

/** A field that `after` spells in another letter case. An OBJECT's keys are exact, so old rows would seem to lack it. */
export function respelledField(before: ColumnType, after: ColumnType): string | undefined {
  if (before.kind === "list" && after.kind === "list") return respelledField(before.element, after.element);
  if (before.kind === "map" && after.kind === "map") return respelledField(before.value, after.value);
  if (before.kind !== "struct" || after.kind !== "struct") return undefined;
  return before.fields
    .map(({ name, type }) => {
      const now = after.fields.find((field) => foldField(field.name) === foldField(name));
      return now && (now.name === name ? respelledField(type, now.type) : name);
    })
    .find((name) => name !== undefined);
}

/**
 * SQL for a double's JSON text. It has no exponent wherever 38 digits allow, so that Snowflake keeps all 17 of its
 * digits.
 */
function plainDouble(value: string): string {
  const text = `CAST(${value} AS VARCHAR)`;
  const digits = `regexp_replace(${text}, 'e.*|[-.]', '', 'g')`;
  const exponent = `TRY_CAST(regexp_extract(${text}, 'e(.*)', 1) AS INTEGER)`;
  const sign = `if(${value} < 0, '-', '')`;
  return `CASE WHEN NOT isfinite(${value}) THEN ${jsonString(text)}
    WHEN ${exponent} < 0 AND length(${digits}) - ${exponent} <= 38
      THEN ${sign} || '0.' || repeat('0', -${exponent} - 1) || ${digits}
    WHEN ${exponent} BETWEEN 16 AND 37 THEN ${sign} || rpad(${digits}, ${exponent} + 1, '0')
    ELSE ${text} END`;
}

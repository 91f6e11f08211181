import { sqlType } from "../../../domain/column-type.js";
import { type ColumnType, foldField } from "../../../domain/type-model.js";
import { literal } from "../../sql/sql.js";
import { withoutOddExponents } from "../exponents.js";
import { ValueShape } from "../values/shapes.js";
import type { JsonShape } from "./shape.js";

const STRING_OR_NUMBER = String.raw`"((?:[^"\\]|\\.)*)"|(-?(?:[0-9][0-9.eE+-]*|Infinity)|NaN)`;

/** SQL for the same JSON with its numbers in quotes, where DuckDB's parser leaves their spelling alone. */
export function quoteNumbers(json: string): string {
  return `regexp_replace(${json}, ${literal(STRING_OR_NUMBER)}, '"\\1\\2"', 'g')`;
}

/** SQL that turns JSON text of a known shape into `to`, a list or struct type that the shape's own widens to. */
export function nestedValue(json: string, shape: JsonShape, to: ColumnType): string {
  const plain = hasOddDecimal(to, shape) ? withoutOddExponents(json) : json;
  const source = shape.column.mustQuoteNumbers ? quoteNumbers(plain) : plain;
  if (sqlType(to) === "VARCHAR") return `CASE WHEN ${json} IS NOT NULL THEN '{}' END`;
  return `CAST(json_transform(${source}, ${literal(structureOf(to, shape))}) AS ${sqlType(to)})`;
}

/** Whether a number that becomes a decimal has an exponent that DuckDB's cast may get wrong. */
function hasOddDecimal(to: ColumnType, shape: JsonShape | undefined): boolean {
  if (!shape) return false;
  if (to.kind === "list") return hasOddDecimal(to.element, shape.element);
  if (to.kind !== "struct") return to.kind === "decimal" && (shape.scalars.shapes & ValueShape.oddExponent) !== 0;
  return to.fields.some(({ name, type }) => hasOddDecimal(type, shape.members?.get(foldField(name))?.shape));
}

/** The `json_transform` structure for a type, with text for leaves. Its keys are spelled as this file spells them. */
function structureOf(type: ColumnType, shape: JsonShape | undefined): string {
  if (type.kind === "list") return `[${structureOf(type.element, shape?.element)}]`;
  if (type.kind !== "struct" || type.fields.length === 0) return '"VARCHAR"';
  const fields = type.fields.map((field) => {
    const member = shape?.members?.get(foldField(field.name));
    return `${JSON.stringify(member?.key ?? field.name)}:${structureOf(field.type, member?.shape)}`;
  });
  return `{${fields.join(",")}}`;
}

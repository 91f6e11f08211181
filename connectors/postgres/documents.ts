import { type ColumnType, sqlType } from "../../src/domain/column-type.js";
import { identifier, literal } from "../../src/workbench/sql.js";
import { isDocument } from "./share-types.js";

/** A string or a number in JSON, without its quotes. */
const SCALAR = String.raw`"((?:[^"\\]|\\.)*)"|(-?[0-9][0-9.eE+-]*)`;

/** The value that `jsonText` wrote. Every scalar is read as text, and then cast. */
export function fromDocument(json: string, type: ColumnType): string {
  const quoted = String.raw`regexp_replace(${json}, ${literal(SCALAR)}, '"\1\2"', 'g')`;
  return `CAST(CAST(CAST(${quoted} AS JSON) AS ${shapeOf(type)}) AS ${sqlType(type)})`;
}

function shapeOf(type: ColumnType): string {
  if (type.kind === "list") return `${shapeOf(type.element)}[]`;
  if (type.kind === "map") return `MAP(VARCHAR, ${shapeOf(type.value)})`;
  if (type.kind !== "struct" || !isDocument(type)) return "VARCHAR";
  return `STRUCT(${type.fields.map((field) => `${identifier(field.name)} ${shapeOf(field.type)}`).join(", ")})`;
}

import type { Bound, Comparison } from "../../src/domain/bound.js";
import type { Listing } from "../../src/domain/row-filter.js";
import type { ColumnType } from "../../src/domain/type-model.js";
import { identifier } from "../../src/workbench/sql/sql.js";
import { pgType } from "./share-types.js";
import { isMoney, type SourceColumn } from "./source-types.js";
import { pgLiteral } from "./sql.js";

/**
 * SQL for a column of `held`, ordered as `type` is. Only text and money are cast, so that an index on any other column can still
 * be used.
 */
export function ordered({ name, type: own, attribute, undecided }: SourceColumn, type: ColumnType): string {
  const column = `held.${identifier(name)}`;
  if (type.kind === "decimal" && isMoney({ attribute, undecided })) return `CAST(${column} AS numeric)`;
  if (type.kind !== "text" && own.kind !== "text" && own.kind !== "unknown") return column;
  // `format` gives the same text as COPY, which a cast doesn't for every type.
  const text = isPlainText({ attribute })
    ? column
    : `(CASE WHEN num_nulls(${column}) = 0 THEN format('%s', ${column}) END)`;
  return type.kind === "text" ? `${text} COLLATE "C"` : `CAST(${text} AS ${comparedAs(type)})`;
}

export function compared(field: SourceColumn, operator: Comparison, { column, value }: Bound): string {
  // PostgreSQL would round nanoseconds, so they are cut and the operator adjusted. No stored value lies between the two
  // bounds.
  const cut = column.type.kind === "timestamp" ? value.replace(/(\.\d{6})0*[1-9]\d*/, "$1") : value;
  const exact = cut === value ? operator : { "<": "<=", "<=": "<=", ">": ">", ">=": ">" }[operator];
  return `${ordered(field, column.type)} ${exact} CAST(${pgLiteral(cut)} AS ${comparedAs(column.type)})`;
}

/** A condition for the rows of `held` that have one of some values. A plain text column's own index can serve it. */
export function isAmong(field: SourceColumn, { column: { type }, values }: Listing): string {
  const list = (write: (value: string) => string): string => `IN (${values.map(write).join(", ")})`;
  const own = ordered(field, type);
  if (type.kind !== "text") return `${own} ${list((value) => `CAST(${pgLiteral(value)} AS ${comparedAs(type)})`)}`;
  if (values.every((value) => /^[ -~]*$/.test(value)))
    return `${isPlainText(field) ? `held.${identifier(field.name)}` : own} ${list(pgLiteral)}`;
  // A statement can't hold NUL, nor a character that the server's encoding lacks.
  return `convert_to(${own}, 'UTF8') ${list((value) => `decode('${Buffer.from(value).toString("hex")}', 'hex')`)}`;
}

function isPlainText({ attribute }: Pick<SourceColumn, "attribute">): boolean {
  return attribute.dimensions === 0 && (attribute.base === "text" || attribute.base === "varchar");
}

/** The type to cast a bound to. A decimal gets no precision, which might round the bound. */
function comparedAs(type: ColumnType): string {
  return type.kind === "decimal" ? "numeric" : pgType(type);
}

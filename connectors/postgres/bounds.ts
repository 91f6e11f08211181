import type { Bound } from "../../src/domain/bound.js";
import type { ColumnType } from "../../src/domain/type-model.js";
import { identifier } from "../../src/workbench/sql/sql.js";
import { pgType } from "./share-types.js";
import type { SourceColumn } from "./source-types.js";
import { pgLiteral } from "./sql.js";

/** A field of `held` as it is ordered under `type`. Only text is cast, so that an index on anything else still serves. */
export function ordered({ name, type: own, attribute }: SourceColumn, type: ColumnType): string {
  const column = `held.${identifier(name)}`;
  if (type.kind !== "text" && own.kind !== "text" && own.kind !== "unknown") return column;
  const isPlain = attribute.dimensions === 0 && (attribute.base === "text" || attribute.base === "varchar");
  // The text that COPY gives, which a cast doesn't for every type.
  const text = isPlain ? column : `(CASE WHEN num_nulls(${column}) = 0 THEN format('%s', ${column}) END)`;
  return type.kind === "text" ? `${text} COLLATE "C"` : `CAST(${text} AS ${comparedAs(type)})`;
}

export function compared(field: SourceColumn, operator: "<" | ">=", { column, value }: Bound): string {
  // PostgreSQL would round nanoseconds. Such a bound lies just after its microsecond, and nothing held lies between.
  const cut = column.type.kind === "timestamp" ? value.replace(/(\.\d{6})0*[1-9]\d*/, "$1") : value;
  const exact = cut === value ? operator : { "<": "<=", ">=": ">" }[operator];
  return `${ordered(field, column.type)} ${exact} CAST(${pgLiteral(cut)} AS ${comparedAs(column.type)})`;
}

/** With a precision, the bound itself might be rounded. */
function comparedAs(type: ColumnType): string {
  return type.kind === "decimal" ? "numeric" : pgType(type);
}

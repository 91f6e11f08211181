import { sqlType } from "../../src/domain/column-type.js";
import type { ColumnType } from "../../src/domain/type-model.js";
import { withQuotedNumbers, withTextLeaves } from "../../src/workbench/sql/json-text.js";

/** SQL that parses the JSON that `jsonText` wrote. Every scalar is read as text, and then cast. */
export function fromDocument(json: string, type: ColumnType): string {
  return `CAST(CAST(CAST(${withQuotedNumbers(json)} AS JSON) AS ${sqlType(withTextLeaves(type))}) AS ${sqlType(type)})`;
}

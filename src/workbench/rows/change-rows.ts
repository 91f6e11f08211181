import { type Column, TEXT } from "../../domain/type-model.js";
import { identifier, literal } from "../sql/sql.js";
import type { RowDifference } from "./difference.js";
import { both, type Rows, under } from "./rows.js";

/** Says what a row of a folder of changes does: `insert`, `update` or `delete`. */
export const OP_COLUMN: Column = { name: "_op", type: TEXT };
const OP = identifier(OP_COLUMN.name);

/** A difference as rows with `_op` and then `columns`. */
export function changeRows(
  { added, changed, removed }: RowDifference,
  columns: readonly Column[],
  keys: readonly Column[],
): Rows {
  const upserts = both(marked("insert", under(added, columns)), marked("update", under(changed, columns)));
  return both(upserts, deletesOf(removed, columns, keys));
}

/** The deletes for some rows. Each has its key, and NULL in every other column. */
export function deletesOf(rows: Rows, columns: readonly Column[], keys: readonly Column[]): Rows {
  return marked("delete", under(under(rows, keys), columns));
}

/** Makes inserts of the rows whose `_op` is NULL, as it is in those that come from a part of the table itself. */
export function withInserts({ columns, from }: Rows): Rows {
  return { columns, from: `(SELECT * REPLACE (coalesce(${OP}, 'insert') AS ${OP}) FROM ${from})` };
}

function marked(op: "insert" | "update" | "delete", { columns, from }: Rows): Rows {
  return { columns: [OP_COLUMN, ...columns], from: `(SELECT ${literal(op)} AS ${OP}, * FROM ${from})` };
}

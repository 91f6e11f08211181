import { sqlType } from "../../../domain/column-type.js";
import type { Generation, Position } from "../../../domain/generation.js";
import { columnNamed } from "../../../domain/schema.js";
import { type Column, isShaped } from "../../../domain/type-model.js";
import { commonColumns, type Pairing, unpaired } from "../../../workbench/rows/pairing.js";
import { type Rows, rowsIn, save } from "../../../workbench/rows/rows.js";
import { compared } from "../../../workbench/sql/conditions.js";
import { identifier } from "../../../workbench/sql/sql.js";
import type { TableRun } from "../../pipeline/rows.js";

/**
 * The rows of a window that an `append` hasn't delivered. Without keys, a row is known by its values, and equal rows
 * are counted, so that true repeats arrive. A delivered row with no exact equal is then paired in looser ways, each
 * only as far as its values are known to have changed.
 */
export async function undelivered(
  { job, table, attempt }: TableRun,
  live: Generation,
  window: Rows,
  position: Position,
): Promise<Rows> {
  const bench = await job.bench();
  const common = commonColumns(window.columns, live.columns);
  const cursor = columnNamed(common, attempt.spec.definition.cursor ?? "");
  const values = cursor && { columns: [cursor], from: `(SELECT DISTINCT ${typed(cursor)} FROM ${window.from})` };
  const match = values && { columns: values.columns, path: (await save(bench, values)).path };
  const held = await rowsIn(bench, await table.scan(live, "rows", { match }), live.columns);

  const pairings: Pairing[] = [{ on: common }];
  const comparable = table.respellsJson ? common.filter(({ type }) => !isShaped(type)) : common;
  if (comparable.length < common.length) pairings.push({ on: comparable });
  // A row that was delivered before a column was added has NULL there, and in every column that came later.
  const partial = (position.partial ?? []).flatMap((name) => columnNamed(common, name) ?? []);
  for (let count = 1; count <= partial.length; count++) {
    const lacked = partial.slice(-count);
    const among = lacked.map(({ name }) => `${identifier(name)} IS NULL`).join(" AND ");
    pairings.push({ on: comparable.filter((column) => !lacked.includes(column)), among });
  }
  const { outdatedUpTo } = position;
  if (cursor && outdatedUpTo && columnNamed([cursor], outdatedUpTo.column)) {
    pairings.push({
      on: [cursor],
      among: `coalesce(${compared({ column: cursor, value: outdatedUpTo.value }, "<=")}, true)`,
    });
  }
  return unpaired(bench, window, held, pairings);
}

function typed({ name, type }: Column): string {
  return `CAST(${identifier(name)} AS ${sqlType(type)}) AS ${identifier(name)}`;
}

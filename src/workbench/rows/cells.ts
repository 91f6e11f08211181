import { type Cell, cellOf, MOST_CHARACTERS } from "../../domain/sample.js";
import { type Column, TEXT } from "../../domain/type-model.js";
import { exactCast } from "../read/exact-cast.js";
import type { Workbench } from "../session/workbench.js";
import { identifier } from "../sql/sql.js";
import type { Rows } from "./rows.js";

/** SQL for a column's values as text, with nothing rounded. A nested value is JSON. */
export function exactText({ name, type }: Column): string {
  return type.kind === "binary"
    ? `CAST(${identifier(name)} AS VARCHAR)`
    : exactCast(identifier(name), type, TEXT).value;
}

/** The first `limit` rows, as cells. Long values are cut before they leave DuckDB. */
export async function firstCells(
  bench: Workbench,
  { columns, from }: Rows,
  limit: number,
  orderBy?: string,
): Promise<Cell[][]> {
  if (columns.length === 0) return [];
  const order = orderBy ? `ORDER BY ${orderBy}` : "";
  const rows = await bench.query<{ cells: { text: string | null; size: bigint | null }[] }>(
    `SELECT list_transform([${columns.map(exactText).join(", ")}],
       lambda _freshet_text: {text: left(_freshet_text, ${MOST_CHARACTERS}), size: length(_freshet_text)}) AS cells
     FROM (FROM ${from} ${order} LIMIT ${limit}) ${order}`,
  );
  return rows.map(({ cells }) => cells.map(({ text, size }) => cellOf(text, Number(size))));
}

import { FILE, FILE_MODIFIED } from "../../domain/added-columns.js";
import { columnNamed } from "../../domain/schema.js";
import type { Column } from "../../domain/type-model.js";
import type { Tally } from "../../ports/table-share.js";
import type { Workbench } from "../session/workbench.js";

/** Counts a table that DuckDB can read. `rows` and `tombstones` are tables, or queries in brackets. */
export async function tallyOf(
  bench: Workbench,
  columns: readonly Column[],
  rows: string,
  tombstones: string,
): Promise<Tally> {
  const counts = { columns, rows: await bench.count(rows), tombstones: await bench.count(tombstones) };
  if (!columnNamed(columns, FILE) || !columnNamed(columns, FILE_MODIFIED)) return { ...counts, files: new Map() };
  const files = await bench.query<{ key: string; n: number; modified: number }>(
    `SELECT ${FILE} AS key, CAST(sum(n) AS DOUBLE) AS n, epoch_us(max(${FILE_MODIFIED})) / 1000 AS modified
     FROM (SELECT ${FILE}, ${FILE_MODIFIED}, 1 AS n FROM ${rows}
           UNION ALL SELECT ${FILE}, ${FILE_MODIFIED}, 0 FROM ${tombstones})
     WHERE ${FILE} IS NOT NULL GROUP BY 1`,
  );
  return { ...counts, files: new Map(files.map(({ key, n, modified }) => [key, { rows: n, modified }])) };
}

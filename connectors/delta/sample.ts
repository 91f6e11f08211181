import type { Cell, Sample } from "../../src/domain/sample.js";
import { parquetStart } from "../../src/workbench/read/parquet-start.js";
import { firstCells } from "../../src/workbench/rows/cells.js";
import { rowsIn } from "../../src/workbench/rows/rows.js";
import type { FileSet } from "./data-files.js";
import { deltaTypeName, storedColumns } from "./types.js";

/** The first rows of a table's first files, under the types that a Delta reader gets. */
export async function sampleOf({ folder, columns, files }: FileSet, limit: number): Promise<Sample> {
  const [bench, stored] = [await folder.session.bench(), storedColumns(columns)];
  const rows: Cell[][] = [];
  for (const { path } of files) {
    if (rows.length >= limit) break;
    const file = await folder.store.stat(folder.prefix + path);
    if (!file) throw folder.missing(path);
    const start = await parquetStart(bench, folder.store, file, limit - rows.length);
    rows.push(...(await firstCells(bench, await rowsIn(bench, [start], stored), limit)));
  }
  return { columns: stored.map(({ name, type }) => ({ name, type: deltaTypeName(type) })), rows };
}

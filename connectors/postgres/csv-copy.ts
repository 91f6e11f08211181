import { rm } from "node:fs/promises";
import { columnNamed } from "../../src/domain/schema.js";
import type { Column } from "../../src/domain/type-model.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { literal, parquet } from "../../src/workbench/sql/sql.js";
import { bytesOf } from "./session.js";

/**
 * The rows in each CSV file: two of DuckDB's row groups. The server waits only for the first file, and the disk holds
 * two at a time.
 */
const SLICE_ROWS = 245_760;

/**
 * The bytes of a COPY of Parquet files as CSV. `query` selects the values' text from some of their rows. DuckDB writes
 * each slice while the server loads the one before.
 */
export async function* csvCopy(
  bench: Workbench,
  { paths, columns }: { readonly paths: readonly string[]; readonly columns: readonly Column[] },
  query: (from: string) => string,
): AsyncGenerator<Uint8Array> {
  const slices: string[] = [];
  for (const path of paths) slices.push(...(await slicesOf(bench, path, columns)));
  const start = (at: number): Promise<string> | undefined => {
    const written = slices[at] === undefined ? undefined : writeCsv(bench, query(slices[at]), columns);
    written?.catch(() => {});
    return written;
  };
  let next = start(0);
  try {
    for (let at = 1; next; at++) {
      const path = await next;
      next = start(at);
      yield* bytesOf(path);
      await rm(path);
    }
  } finally {
    await next?.catch(() => {});
  }
}

async function slicesOf(bench: Workbench, path: string, columns: readonly Column[]): Promise<string[]> {
  const file = parquet([path]);
  const rows = await bench.count(file);
  // A column named `file_row_number` hides the reader's own, so such a file can't be split.
  if (rows <= SLICE_ROWS || columnNamed(columns, "file_row_number")) return [file];
  return Array.from({ length: Math.ceil(rows / SLICE_ROWS) }, (_, at) => {
    const range = `BETWEEN ${at * SLICE_ROWS} AND ${(at + 1) * SLICE_ROWS - 1}`;
    return `(FROM ${file} WHERE file_row_number ${range})`;
  });
}

async function writeCsv(bench: Workbench, query: string, columns: readonly Column[]): Promise<string> {
  const path = bench.scratchPath("csv");
  // Alone on a line and without quotes, `\.` would end the COPY.
  const format = `FORMAT csv, HEADER false${columns.length === 1 ? ", FORCE_QUOTE *" : ""}`;
  await bench.run(`COPY (${query}) TO ${literal(path)} (${format})`);
  return path;
}

import { createWriteStream } from "node:fs";
import { open, writeFile } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { writingTo } from "../../domain/errors.js";
import type { FileRef, ObjectStore } from "../../ports/object-store.js";
import type { Workbench } from "../session/workbench.js";
import { parquet, pathList } from "../sql/sql.js";

const TAIL = 1 << 18;
/** A Parquet file ends in its footer's length and four magic bytes. */
const TRAILER = 8;

/**
 * Copies a stored Parquet file's first `limit` rows to a scratch file, and gives its path. From a store that isn't on this
 * disk, it fetches only the footer and the row groups that have those rows.
 */
export async function parquetStart(
  bench: Workbench,
  store: ObjectStore,
  file: FileRef,
  limit: number,
): Promise<string> {
  const path = store.pathOf?.(file.key) ?? (await sparseCopy(bench, store, file, limit));
  const start = bench.scratchPath("parquet");
  // The filter keeps DuckDB out of the later row groups, which a LIMIT doesn't. A column of that name would hide it.
  const [clash] = await bench.query(
    `FROM (DESCRIBE FROM ${parquet([path])}) WHERE lower(column_name) = 'file_row_number'`,
  );
  if (!clash) await bench.write(`FROM ${parquet([path])} WHERE file_row_number < ${limit}`, start);
  else
    await bench.write(
      `FROM ${parquet([store.pathOf ? path : await sparseCopy(bench, store, file, Infinity)])} LIMIT ${limit}`,
      start,
    );
  return start;
}

/** A local file of the same size, which has the footer and the row groups with the first `limit` rows. */
async function sparseCopy(bench: Workbench, store: ObjectStore, file: FileRef, limit: number): Promise<string> {
  const path = bench.scratchPath("parquet");
  await writingTo(bench.folder, writeFile(path, ""));
  const fetch = async (start: number, end: number): Promise<void> => {
    if (start >= end) return;
    const { body } = await (store.readRange?.(file, { start, end }) ?? store.read(file));
    await writingTo(bench.folder, pipeline(body, createWriteStream(path, { flags: "r+", start })));
  };
  const tail = store.readRange && limit < Infinity ? Math.max(0, file.size - TAIL) : 0;
  await fetch(tail, file.size);
  if (tail === 0) return path;
  await fetch(Math.max(0, file.size - TRAILER - (await footerLength(path, file.size))), tail);
  const [needed] = await bench.query<{ end: bigint | null }>(
    `SELECT max("end") AS "end" FROM (
       SELECT max(coalesce(nullif(dictionary_page_offset, 0), data_page_offset) + total_compressed_size) AS "end",
         sum(max(row_group_num_rows)) OVER (ORDER BY row_group_id) - max(row_group_num_rows) AS before
       FROM parquet_metadata(${pathList([path])}) GROUP BY row_group_id)
     WHERE before < ${limit}`,
  );
  await fetch(0, Math.min(tail, Number(needed?.end ?? 0)));
  return path;
}

async function footerLength(path: string, size: number): Promise<number> {
  const file = await open(path);
  try {
    return (await file.read(Buffer.alloc(4), 0, 4, size - TRAILER)).buffer.readUInt32LE();
  } finally {
    await file.close();
  }
}

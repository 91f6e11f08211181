import { writeFile } from "node:fs/promises";
import { FILE } from "../../domain/added-columns.js";
import { writingTo } from "../../domain/errors.js";
import { FILE_COLUMN } from "../../domain/schema.js";
import type { Match } from "../../ports/table-share.js";
import type { Workbench } from "../session/workbench.js";
import { pathList } from "../sql/sql.js";

/** A file whose rows a table holds under the key `from`, and whose key is now `key`. */
export interface Rekeyed {
  readonly key: string;
  readonly from: string;
}

/** The column of a `fileMatch` that holds each file's key as it is now. */
export const NEW_KEY = "new_key";

/** Selects the rows that came from some files. */
export async function fileMatch(bench: Workbench, pages: AsyncIterable<readonly Rekeyed[]>): Promise<Match> {
  async function* lines(): AsyncIterable<string> {
    for await (const page of pages) {
      yield page.map(({ key, from }) => `${JSON.stringify({ [FILE]: from, [NEW_KEY]: key })}\n`).join("");
    }
  }
  const list = bench.scratchPath("jsonl");
  await writingTo(bench.folder, writeFile(list, lines()));
  const path = bench.scratchPath("parquet");
  const columns = `{${FILE}: 'VARCHAR', ${NEW_KEY}: 'VARCHAR'}`;
  await bench.write(`FROM read_ndjson(${pathList([list])}, columns = ${columns}, hive_partitioning = false)`, path);
  return { path, columns: [FILE_COLUMN], hasNulls: false };
}

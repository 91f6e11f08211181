import { createReadStream } from "node:fs";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import type { FileOptions } from "../../domain/file-options.js";
import { unzstd } from "../read/bytes/file-bytes.js";
import type { Workbench } from "../session/workbench.js";
import { parquet } from "../sql/sql.js";

const LINE_FEED = 10;

/** How many rows a part has that `writeParts` wrote with these options. DuckDB reports only the sum of all parts. */
export async function rowsInPart(bench: Workbench, path: string, options: FileOptions): Promise<number> {
  const { format = "parquet", header = true, quote = '"' } = options;
  if (format === "parquet") return bench.count(parquet([path]));
  const bytes = expanded(createReadStream(path), options);
  if (format === "csv") return (await countLines(bytes, quote, options.escape || quote)) - Number(header);
  // JSON has a row on each line, and an array has a line for each bracket.
  return (await countLines(bytes, "", "")) - (format === "json" ? 2 : 0);
}

/** A CSV or JSON part's bytes, no longer compressed. */
export function expanded(stored: Readable, { compression }: FileOptions): AsyncIterable<Buffer> {
  if (compression === "zstd") return unzstd(stored, { consumed: 0 });
  return compression === "gzip" ? pipeline(stored, createGunzip(), () => {}) : stored;
}

/** Counts the line ends that are outside quotes. */
async function countLines(bytes: AsyncIterable<Buffer>, quote: string, escaping: string): Promise<number> {
  const [quoteByte, escapeByte] = [quote.charCodeAt(0), escaping.charCodeAt(0)];
  let [lines, isQuoted, isEscaped] = [0, false, false];
  for await (const chunk of bytes) {
    for (let at = 0; at < chunk.length; at++) {
      const byte = chunk[at];
      if (isEscaped) isEscaped = false;
      else if (byte === quoteByte) isQuoted = !isQuoted;
      else if (isQuoted) isEscaped = byte === escapeByte;
      else if (byte === LINE_FEED) lines++;
    }
  }
  return lines;
}

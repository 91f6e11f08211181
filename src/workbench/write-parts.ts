import { mkdir, readdir, rename } from "node:fs/promises";
import { join } from "node:path";
import type { Column } from "../domain/column-type.js";
import { FreshetError } from "../domain/errors.js";
import type { FileOptions } from "../domain/file-options.js";
import { counted } from "../domain/phrases.js";
import type { Rows } from "./rows.js";
import { identifier, literal } from "./sql.js";
import type { Workbench } from "./workbench.js";

const PART_SIZE = "256MB";
const SUFFIXES = { none: "", gzip: ".gz", zstd: ".zst" } as const;

/** Writes rows for a consumer, as `part-00000.parquet` and so on. There is a part even when there is no row. */
export async function writeParts(bench: Workbench, rows: Rows, options: FileOptions): Promise<string[]> {
  const { format = "parquet", compression } = options;
  const folder = bench.scratchPath("parts");
  await mkdir(folder);
  const values = rows.columns.map((column) => `${valueFor(column, format)} AS ${identifier(column.name)}`);
  const settings = [
    ...formatSettings(options),
    `FILE_SIZE_BYTES '${PART_SIZE}'`,
    "FILENAME_PATTERN '{i}'",
    "OVERWRITE_OR_IGNORE",
  ];
  if (compression) settings.push(`COMPRESSION ${compression === "none" ? "uncompressed" : compression}`);
  const [result] = await bench.query<{ Count: bigint }>(
    `COPY (SELECT ${values.join(", ")} FROM ${rows.from}) TO ${literal(folder)} (${settings.join(", ")})`,
  );
  const expected = await bench.count(rows.from);
  if (Number(result?.Count) !== expected) {
    throw new FreshetError(
      "checkFailed",
      `${counted(Number(result?.Count), "row")} of ${expected} were written.`,
      "Run again.",
    );
  }

  const extension = format === "parquet" ? format : `${format}${SUFFIXES[compression ?? "none"]}`;
  const paths: string[] = [];
  for (const name of await readdir(folder)) {
    const path = join(folder, `part-${String(Number.parseInt(name, 10)).padStart(5, "0")}.${extension}`);
    await rename(join(folder, name), path);
    paths.push(path);
  }
  return paths.sort();
}

function formatSettings(options: FileOptions): string[] {
  const { format = "parquet", header = true, delimiter, quote, nullValues, dateFormat, timestampFormat } = options;
  if (format === "parquet") return ["FORMAT parquet"];
  if (format !== "csv") return ["FORMAT json", `ARRAY ${format === "json"}`];
  const texts = {
    delimiter,
    quote,
    escape: options.escape ?? quote,
    nullstr: nullValues?.[0],
    dateFormat,
    timestampFormat,
  };
  const given = Object.entries(texts).flatMap(([name, text]) => (text === undefined ? [] : `${name} ${literal(text)}`));
  return ["FORMAT csv", `HEADER ${header}`, ...given];
}

/** Text formats have no bytes and no nesting of DuckDB's kind, and JSON has no NaN or infinity. */
function valueFor({ name, type }: Column, format: NonNullable<FileOptions["format"]>): string {
  const column = identifier(name);
  if (format === "parquet") return column;
  if (type.kind === "binary") return `to_base64(${column})`;
  if (format === "csv") return ["list", "struct", "map"].includes(type.kind) ? `to_json(${column})` : column;
  if (type.kind !== "float") return column;
  return `CASE WHEN isfinite(${column}) THEN CAST(CAST(${column} AS VARCHAR) AS JSON) ELSE to_json(CAST(${column} AS VARCHAR)) END`;
}

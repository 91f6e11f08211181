import { mkdir, readdir, rename } from "node:fs/promises";
import { basename, join } from "node:path";
import { FreshetError } from "../../domain/errors.js";
import type { FileOptions } from "../../domain/file-options.js";
import { counted } from "../../domain/phrases.js";
import { type Column, type ColumnType, isNested } from "../../domain/type-model.js";
import type { Rows } from "../rows/rows.js";
import type { Workbench } from "../session/workbench.js";
import { jsonObject, jsonString, jsonText } from "../sql/json-text.js";
import { identifier, literal, SHARED_PARQUET } from "../sql/sql.js";
import { rowsInPart } from "./count-rows.js";

const PART_SIZE = "256MB";
const SUFFIXES: Readonly<Record<string, string>> = { none: "", gzip: ".gz", zstd: ".zst" };

/** A file for a consumer, on local disk. */
export interface WrittenPart {
  readonly path: string;
  /** Its name in the share. */
  readonly name: string;
  readonly rows: number;
}

/** Writes rows for a consumer, as `part-00000.parquet` and so on. There is a part even when there is no row. */
export async function writeParts(
  bench: Workbench,
  rows: Rows,
  options: FileOptions,
  partSize: string = PART_SIZE,
): Promise<WrittenPart[]> {
  const { format = "parquet", compression } = options;
  const folder = bench.scratchPath("parts");
  await mkdir(folder);
  const values = valuesFor(rows.columns, format);
  const settings = [
    ...formatSettings(options),
    `FILE_SIZE_BYTES ${literal(partSize)}`,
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
      { dataFree: true },
    );
  }

  const extension = format === "parquet" ? format : `${format}${SUFFIXES[compression ?? "none"]}`;
  const paths: string[] = [];
  for (const name of await readdir(folder)) {
    const path = join(folder, `part-${String(Number.parseInt(name, 10)).padStart(5, "0")}.${extension}`);
    await rename(join(folder, name), path);
    paths.push(path);
  }
  const parts: WrittenPart[] = [];
  let left = expected;
  for (const [at, path] of paths.sort().entries()) {
    const count = at === paths.length - 1 ? left : await rowsInPart(bench, path, options);
    parts.push({ path, name: basename(path), rows: count });
    left -= count;
  }
  return parts;
}

function formatSettings(options: FileOptions): string[] {
  const { format = "parquet", header = true, delimiter, quote, nullValues, dateFormat, timestampFormat } = options;
  if (format === "parquet") return [SHARED_PARQUET];
  // Each row is one field of ready JSON, which the CSV writer passes on as it is.
  const lines = ["FORMAT csv", "HEADER false", "QUOTE ''", "ESCAPE ''"];
  if (format === "jsonl") return lines;
  if (format === "json") return [...lines, "PREFIX '[\n'", "NEW_LINE ',\n'", "SUFFIX '\n]\n'"];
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

function valuesFor(columns: readonly Column[], format: NonNullable<FileOptions["format"]>): string[] {
  if (format === "parquet") return columns.map(({ name }) => identifier(name));
  const json = ({ name, type }: Column): string => jsonText(identifier(name), type, leaf);
  if (format !== "csv") {
    return [jsonObject(columns.map((column) => [column.name, `coalesce(${json(column)}, 'null')`]))];
  }
  return columns.map((column) => {
    const name = identifier(column.name);
    if (column.type.kind === "binary") return `to_base64(${name}) AS ${name}`;
    return isNested(column.type) ? `${json(column)} AS ${name}` : name;
  });
}

/** JSON goes in unparsed, so that no number is rounded. A line break in it can only be spacing. */
function leaf(value: string, { kind }: ColumnType): string | undefined {
  if (kind === "binary") return jsonString(`to_base64(${value})`);
  return kind === "json" ? String.raw`regexp_replace(CAST(${value} AS VARCHAR), '[\r\n]', ' ', 'g')` : undefined;
}

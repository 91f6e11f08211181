import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Column, ColumnType } from "../../src/domain/column-type.js";
import { quoted } from "../../src/domain/phrases.js";
import { conformed } from "../../src/workbench/conform.js";
import { identifier, literal, parquet } from "../../src/workbench/sql.js";
import type { Workbench } from "../../src/workbench/workbench.js";
import { inexactNumber, isNested, toJson } from "./nested.js";
import { undeliverable } from "./types.js";

/** What a VARCHAR holds unless it is declared otherwise. It is also a BINARY's 8 MB as hex. */
const MAX_BYTES = 16_777_216;

/** Snowflake loads files of 100 to 250 MB best. */
const FILE_SIZE = "200MB";

/** The name of a column in the files that are uploaded, and in the table that they are loaded into. */
export function slot(at: number): string {
  return `C${at}`;
}

/**
 * Writes the rows of `paths` into the new folder `folder`, as Parquet whose columns are the text that `fromText` reads.
 * Fails with `schema` on a value that Snowflake would change or refuse.
 */
export async function writeTextFiles(
  bench: Workbench,
  paths: readonly string[],
  columns: readonly Column[],
  folder: string,
): Promise<{ readonly files: readonly string[]; readonly rows: number }> {
  const values = columns.map(({ name, type }, at) => `${encoded(`given.${identifier(name)}`, type)} AS ${slot(at)}`);
  await bench.run(
    `COPY (SELECT ${values.join(", ")} FROM ${await conformed(bench, paths, columns)} AS given)
     TO ${literal(folder)} (FORMAT parquet, FILE_SIZE_BYTES '${FILE_SIZE}')`,
  );
  const files = (await readdir(folder)).map((name) => join(folder, name));
  if (files.length === 0) return { files, rows: 0 };
  const tests = columns.map(({ type }, at) => `min(${flaw(slot(at), type)}) AS ${slot(at)}`);
  const [flaws = {}] = await bench.query<Record<string, string | null>>(
    `SELECT ${tests.join(", ")} FROM ${parquet(files)}`,
  );
  for (const [at, { name }] of columns.entries()) {
    const value = flaws[slot(at)];
    if (value) throw undeliverable(name, `the value ${quoted(value)}`);
  }
  return { files, rows: await bench.count(parquet(files)) };
}

function encoded(value: string, type: ColumnType): string {
  if (isNested(type)) return toJson(value, type);
  if (type.kind === "binary") return `hex(${value})`;
  // Snowflake's floats are all doubles. It knows no sign on NaN.
  if (type.kind === "float") return `replace(CAST(CAST(${value} AS DOUBLE) AS VARCHAR), '-nan', 'nan')`;
  // The session is in UTC.
  if (type.kind === "timestamp") return `replace(CAST(${value} AS VARCHAR), '+00', '')`;
  return `CAST(${value} AS VARCHAR)`;
}

/** The part of a text that keeps it from arriving exactly, or NULL. */
function flaw(text: string, type: ColumnType): string {
  const start = `left(${text}, 80)`;
  const when = (condition: string): string => `CASE WHEN ${condition} THEN ${start} END`;
  const flaws = [`CASE WHEN strlen(${text}) > ${MAX_BYTES} THEN ${start} || '… (too long)' END`];
  if (type.kind === "date" || type.kind === "timestamp") {
    flaws.push(when(String.raw`NOT regexp_full_match(${text}, '\d{4}-\d\d-\d\d( [\d:.]+)?')`));
  }
  if (type.kind === "time" && !type.zoned) flaws.push(when(`prefix(${text}, '24')`));
  if (type.kind === "json" || isNested(type)) flaws.push(inexactNumber(text));
  if (type.kind === "json") {
    flaws.push(when(`EXISTS (SELECT 1 FROM json_tree(${text}) GROUP BY parent, key HAVING count(*) > 1)`));
  }
  return `coalesce(${flaws.join(", ")})`;
}

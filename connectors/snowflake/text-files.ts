import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { FreshetError } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import { type Column, type ColumnType, isNested } from "../../src/domain/type-model.js";
import { conformed } from "../../src/workbench/rows/conform.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { identifier, literal, parquet } from "../../src/workbench/sql/sql.js";
import { inexactNumber, toJson } from "./nested.js";
import { undeliverable } from "./types.js";

/** The most bytes that a VARCHAR holds unless it is declared otherwise. It is also a BINARY's 8 MB as hex. */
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
  await checkValues(bench, parquet(files), columns);
  return { files, rows: await bench.count(parquet(files)) };
}

async function checkValues(bench: Workbench, from: string, columns: readonly Column[]): Promise<void> {
  const tests = columns.flatMap(({ type }, at) => [
    `min(${flaw(slot(at), type)}) AS flaw${at}`,
    `min(left(${slot(at)}, 80)) FILTER (strlen(${slot(at)}) > ${MAX_BYTES}) AS long${at}`,
  ]);
  const [found = {}] = await bench.query<Record<string, string | null>>(`SELECT ${tests.join(", ")} FROM ${from}`);
  for (const [at, { name }] of columns.entries()) {
    const [value, long] = [found[`flaw${at}`], found[`long${at}`]];
    if (value) throw undeliverable(name, `the value ${quoted(value)}`);
    if (!long) continue;
    const problem = `The column ${quoted(name)} has a value that is too long for Snowflake`;
    const nextStep = "Shorten it to 16 MB, or 8 MB if it is binary. Nothing was changed.";
    throw new FreshetError("schema", `${problem}, starting ${quoted(long)}.`, nextStep, {
      alertText: `${problem}. ${nextStep}`,
    });
  }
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

/** SQL for the part of a value's text that Snowflake wouldn't store exactly, or NULL. */
function flaw(text: string, type: ColumnType): string {
  const when = (condition: string): string => `CASE WHEN ${condition} THEN left(${text}, 80) END`;
  if (type.kind === "date" || type.kind === "timestamp") {
    return when(String.raw`NOT regexp_full_match(${text}, '\d{4}-\d\d-\d\d( [\d:.]+)?')`);
  }
  if (type.kind === "time" && !type.zoned) return when(`prefix(${text}, '24')`);
  if (type.kind === "json") {
    const repeatsKey = `EXISTS (SELECT 1 FROM json_tree(${text}) GROUP BY parent, key HAVING count(*) > 1)`;
    return `coalesce(${inexactNumber(text)}, ${when(repeatsKey)})`;
  }
  return isNested(type) ? inexactNumber(text) : "NULL";
}

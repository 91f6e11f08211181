import { rm } from "node:fs/promises";
import { FILE } from "../../src/domain/added-columns.js";
import { type FreshetError, messageOf, valueError } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import { columnNamed } from "../../src/domain/schema.js";
import type { Column } from "../../src/domain/type-model.js";
import { excerpt } from "../../src/workbench/read/bad-file.js";
import { columnNames } from "../../src/workbench/rows/conform.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { identifier, literal, parquet } from "../../src/workbench/sql/sql.js";
import { encoded, restrictionOf } from "./encode.js";
import { sqlState } from "./failures.js";
import type { Session } from "./session.js";

/**
 * The rows in each CSV file: two of DuckDB's row groups. The server waits only for the first file, and the disk holds
 * two at a time.
 */
const SLICE_ROWS = 245_760;
const REFUSED = "a value that PostgreSQL would change";

export interface LoadRequest {
  readonly table: string;
  readonly columns: readonly Column[];
  /** Parquet files that have those columns. */
  readonly paths: readonly string[];
  /** For a table made or truncated in this transaction. Its rows are then visible even to older snapshots. */
  readonly freeze?: boolean;
  /** Leaves out the rows that PostgreSQL can't hold, rather than failing. */
  readonly skipRefused?: boolean;
}

/** Copies Parquet into a table, and returns how many rows the server took. */
export async function load(session: Session, bench: Workbench, request: LoadRequest): Promise<number> {
  const { table, columns, paths, freeze = false } = request;
  if (paths.length === 0) return 0;
  const sql = `COPY ${table} (${columnNames(columns)}) FROM STDIN (FORMAT csv, FREEZE ${freeze})`;
  try {
    return await session.copyIn(sql, csvFiles(bench, request));
  } catch (error) {
    const isAboutAValue = sqlState(error)?.startsWith("22") || messageOf(error).includes(REFUSED);
    throw (isAboutAValue && (await firstRefusal(bench, request))) || error;
  }
}

/** DuckDB writes each file while the server loads the one before. */
async function* csvFiles(bench: Workbench, request: LoadRequest): AsyncGenerator<string> {
  const slices: string[] = [];
  for (const path of request.paths) slices.push(...(await slicesOf(bench, path, request.columns)));
  const start = (at: number): Promise<string> | undefined => {
    const written = slices[at] === undefined ? undefined : writeCsv(bench, slices[at], request);
    written?.catch(() => {});
    return written;
  };
  let next = start(0);
  try {
    for (let at = 1; next; at++) {
      const path = await next;
      next = start(at);
      yield path;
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
  if (rows <= SLICE_ROWS || columnNamed(columns, "file_row_number")) return [`${file} AS held`];
  return Array.from({ length: Math.ceil(rows / SLICE_ROWS) }, (_, at) => {
    const range = `BETWEEN ${at * SLICE_ROWS} AND ${(at + 1) * SLICE_ROWS - 1}`;
    return `(FROM ${file} WHERE file_row_number ${range}) AS held`;
  });
}

async function writeCsv(bench: Workbench, from: string, request: LoadRequest): Promise<string> {
  const { columns, skipRefused } = request;
  const restrictions = columns.flatMap((column) => restrictionOf(heldValue(column), column.type) ?? []);
  const checked = restrictions.filter(({ isSilent }) => isSilent || skipRefused);
  const refused = `(${["false", ...checked.map(({ condition }) => `(${condition})`)].join(" OR ")})`;
  const values = columns.map((column, at) => `${encoded(heldValue(column), column.type)} AS c${at}`);
  const path = bench.scratchPath("csv");
  // Alone on a line and without quotes, `\.` would end the COPY.
  const format = `FORMAT csv, HEADER false${columns.length === 1 ? ", FORCE_QUOTE *" : ""}`;
  const kept = skipRefused ? `${refused} IS NOT TRUE` : `CASE WHEN ${refused} THEN error('${REFUSED}') ELSE true END`;
  await bench.run(`COPY (SELECT ${values.join(", ")} FROM ${from} WHERE ${kept}) TO ${literal(path)} (${format})`);
  return path;
}

async function firstRefusal(bench: Workbench, { columns, paths }: LoadRequest): Promise<FreshetError | undefined> {
  for (const column of columns) {
    const restriction = restrictionOf(heldValue(column), column.type);
    if (!restriction) continue;
    const [found] = await bench.query<{ value: string; file: string | null }>(
      `SELECT CAST(${heldValue(column)} AS VARCHAR) AS value, ${columnNamed(columns, FILE) ? FILE : "NULL"} AS file
       FROM ${parquet(paths)} AS held WHERE ${restriction.condition} LIMIT 1`,
    );
    if (!found) continue;
    const place = `${found.file === null ? "Column" : `File ${quoted(found.file)}, column`} ${quoted(column.name)}`;
    const problem = (value: string): string =>
      `${place}: PostgreSQL can't hold ${value}, because ${restriction.reason}.`;
    const type = column.type.kind === "text" ? "binary" : "string";
    const nextStep = `Nothing was changed. Correct the value, or give the column the type ${type} under \`columns\`.`;
    return valueError("schema", excerpt(found.value), problem, nextStep);
  }
  return undefined;
}

function heldValue({ name }: Column): string {
  return `held.${identifier(name)}`;
}

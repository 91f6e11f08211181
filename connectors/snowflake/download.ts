import { randomUUID } from "node:crypto";
import { open, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { sqlType, widen } from "../../src/domain/column-type.js";
import { FreshetError, valueError, writingTo } from "../../src/domain/errors.js";
import { counted, quoted } from "../../src/domain/phrases.js";
import { type Column, type ColumnType, isNested } from "../../src/domain/type-model.js";
import type { Extract } from "../../src/ports/table-source.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { identifier, pathList } from "../../src/workbench/sql/sql.js";
import type { SnowflakeClient } from "./client.js";
import { fromJson } from "./nested.js";
import type { Session } from "./session.js";

const BUFFER_CHARACTERS = 1 << 20;
const USUAL_LINE_LIMIT = 1 << 24;

export interface DownloadRequest {
  /** Gives each of `columns`, in order, through `asText`. */
  readonly query: string;
  readonly columns: readonly Column[];
  readonly folder: string;
}

/** Runs one statement, which is one snapshot, and turns its rows into Parquet by way of a file on disk. */
export async function download(client: SnowflakeClient, request: DownloadRequest): Promise<Extract> {
  const bench = await client.bench();
  const path = bench.scratchPath("jsonl");
  try {
    const { rows, longest } = await spool(client.session, request.query, path);
    if (rows === 0) return { columns: request.columns, parts: [], rows };
    const from = `read_json(${pathList([path])}, format = 'newline_delimited', records = false,
      columns = {cells: 'VARCHAR[]'}, hive_partitioning = false,
      maximum_object_size = ${Math.max(USUAL_LINE_LIMIT, longest * 3)})`;
    const columns = await fitted(bench, from, request.columns);
    const part = join(request.folder, `${randomUUID()}.parquet`);
    const values = columns.map(({ name, type }, at) => `${decoded(cell(at), type)} AS ${identifier(name)}`);
    const written = await bench.write(`SELECT ${values.join(", ")} FROM ${from}`, part).catch(async (error) => {
      throw (await misfit(bench, from, columns)) ?? error;
    });
    if (written === rows) return { columns, parts: [part], rows };
    const problem = `Of ${counted(rows, "row")} from Snowflake, ${written} were converted.`;
    throw new FreshetError("checkFailed", problem, "Check the disk, and run again.");
  } finally {
    await rm(path, { force: true });
  }
}

async function spool(session: Session, query: string, path: string): Promise<{ rows: number; longest: number }> {
  const file = await open(path, "w");
  let buffer = "";
  let longest = 0;
  const flush = (): Promise<void> => {
    const full = buffer;
    buffer = "";
    return writingTo(dirname(path), file.appendFile(full));
  };
  try {
    const rows = await session.stream(query, (cells) => {
      const line = `${JSON.stringify(cells)}\n`;
      longest = Math.max(longest, line.length);
      buffer += line;
      return buffer.length < BUFFER_CHARACTERS ? undefined : flush();
    });
    await flush();
    return { rows, longest };
  } finally {
    await file.close();
  }
}

/** Widens each date and time to what its values need. Nanoseconds span only the years 1678 to 2261. */
async function fitted(bench: Workbench, from: string, columns: readonly Column[]): Promise<readonly Column[]> {
  const tests = columns.flatMap(({ type }, at) =>
    type.kind === "date" || type.kind === "time" || type.kind === "timestamp"
      ? [
          String.raw`min(${cell(at)}) FILTER (regexp_matches(${cell(at)}, '\.\d{9}$') AND NOT suffix(${cell(at)}, '000'))
            AS fine${at}`,
          String.raw`min(${cell(at)}) FILTER (
            TRY_CAST(regexp_extract(${cell(at)}, '^(-?\d+)-', 1) AS INTEGER) NOT BETWEEN 1678 AND 2261) AS far${at}`,
        ]
      : [],
  );
  if (tests.length === 0) return columns;
  const [found = {}] = await bench.query<Record<string, string | null>>(`SELECT ${tests.join(", ")} FROM ${from}`);
  return columns.map(({ name, type }, at) => {
    const [fine, far] = [found[`fine${at}`], found[`far${at}`]];
    const seen = { ...type, ...(fine && { unit: "ns" }), ...(far && { distant: true }) } as ColumnType;
    const fits = fine || far ? widen(seen, type) : type;
    if (fits) return { name, type: fits };
    throw new FreshetError(
      "schema",
      `The Snowflake column ${quoted(name)} has both nanoseconds${fine ? ` (${fine})` : ""} and a year outside 1678 ` +
        `to 2261${far ? ` (${far})` : ""}, and no type of Freshet's holds both.`,
      "Read the table through a view that casts that column to six digits, or to text.",
      { alertText: `The Snowflake column ${quoted(name)} has both nanoseconds and a year outside 1678 to 2261.` },
    );
  });
}

function decoded(text: string, type: ColumnType): string {
  if (isNested(type)) return fromJson(text, type);
  return type.kind === "binary" ? `unhex(${text})` : `CAST(${text} AS ${sqlType(type)})`;
}

async function misfit(bench: Workbench, from: string, columns: readonly Column[]): Promise<FreshetError | undefined> {
  for (const [at, { name, type }] of columns.entries()) {
    const [bad] = await bench.query<{ value: string }>(
      `SELECT left(${cell(at)}, 80) AS value FROM ${from}
       WHERE ${cell(at)} IS NOT NULL AND TRY(${decoded(cell(at), type)}) IS NULL LIMIT 1`,
    );
    if (!bad) continue;
    const problem = (value: string): string =>
      `The Snowflake column ${quoted(name)} holds ${value}, which isn't ${sqlType(type)}.`;
    return valueError(
      "schema",
      quoted(bad.value),
      problem,
      "Correct that value, or convert the column to text in a view.",
    );
  }
  return undefined;
}

function cell(at: number): string {
  return `cells[${at + 1}]`;
}

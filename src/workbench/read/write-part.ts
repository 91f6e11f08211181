import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { ADDED_PREFIX, FILE, FILE_MODIFIED, LOADED_AT, ROW } from "../../domain/added-columns.js";
import { sqlType } from "../../domain/column-type.js";
import { hasName } from "../../domain/entitlement.js";
import { FreshetError } from "../../domain/errors.js";
import { counted, listed } from "../../domain/phrases.js";
import { FILE_COLUMN } from "../../domain/schema.js";
import { type Column, foldName, TEXT } from "../../domain/type-model.js";
import type { Workbench } from "../session/workbench.js";
import { identifier, instant, literal, microseconds, SCRATCH_PARQUET } from "../sql/sql.js";
import { batchColumns, fileIsAmong, lookUpByFile, numberByFile, spellingSql, valueSql } from "./batch-sql.js";
import type { ScanBatch } from "./file-table.js";
import { MIB } from "./limits.js";
import type { Part, ReadRequest } from "./request.js";

const ROW_GROUP = { bytes: 64 * MIB, fewestRows: 2048, mostRows: 122_880 };

/** Where and when a call's parts are written. */
export interface PartOptions {
  readonly bench: Workbench;
  readonly folder: string;
  /** The rows' `_freshet_loaded_at`, in milliseconds since 1970. */
  readonly loadedAt: number;
}

/** Writes the rows of a batch's tables. `partial` says that its relation also has rows of other files. */
export async function writePart(
  partOptions: PartOptions,
  { relation, tables, rowBytes, isPerFile }: ScanBatch,
  settled: ReadonlyMap<string, Column>,
  partial: boolean,
): Promise<Part> {
  const columns = batchColumns(tables, settled);
  const values = [
    ...columns.map((column) => `${valueSql(column, tables.length)} AS ${identifier(column.name)}`),
    ...addedValues(
      lookUpByFile(tables.map(({ id, file }) => [id, literal(file.key)])),
      numberByFile(tables.map(({ id, file }) => [id, microseconds(file.modified)])),
      "position",
      partOptions.loadedAt,
    ),
  ];
  const filter = partial ? `WHERE ${fileIsAmong(tables.map(({ id }) => id))}` : "";
  const fitting = Math.floor(ROW_GROUP.bytes / (rowBytes ?? 1));
  const groupRows = Math.max(ROW_GROUP.fewestRows, Math.min(ROW_GROUP.mostRows, fitting));
  const query = `SELECT ${values.join(", ")} FROM ${relation} ${filter}`;
  const part = await write(partOptions, query, columns, groupRows, isPerFile);

  const expected = tables.reduce((sum, { rows }) => sum + rows, 0);
  if (part.rows === expected) return { ...part, keys: tables.map(({ file }) => file.key) };
  throw new FreshetError(
    "checkFailed",
    `${listed(tables.map(({ file }) => file.key))} held ${counted(expected, "row")}, but ${counted(part.rows, "row")} came out.`,
    "Run again, and report it if it persists.",
    { dataFree: true },
  );
}

/** The name under which `writeSpellings` gives a column's text. */
export function spellingColumn(name: string): string {
  return `${ADDED_PREFIX}spelling_${foldName(name)}`;
}

/**
 * Writes each distinct way that a batch spells the columns of `spellingsOf`: their text, their values, the keys and a
 * file.
 */
export async function writeSpellings(
  partOptions: PartOptions,
  { relation, tables }: ScanBatch,
  settled: ReadonlyMap<string, Column>,
  { spellingsOf = [], keys = [] }: ReadRequest,
): Promise<Part[]> {
  const filled = tables.filter(({ rows }) => rows > 0);
  const typed = batchColumns(filled, settled).filter(({ name }) => hasName([...spellingsOf, ...keys], name));
  const spelled = typed.filter(({ name }) => hasName(spellingsOf, name));
  if (spelled.length === 0) return [];
  const values = [
    ...typed.map((column) => `${valueSql(column, filled.length)} AS ${identifier(column.name)}`),
    ...spelled.map(
      (column) =>
        `CAST(${spellingSql(column, filled.length)} AS VARCHAR) AS ${identifier(spellingColumn(column.name))}`,
    ),
    `${lookUpByFile(filled.map(({ id, file }) => [id, literal(file.key)]))} AS ${FILE}`,
  ];
  const columns = [...typed, ...spelled.map(({ name }) => ({ name: spellingColumn(name), type: TEXT })), FILE_COLUMN];
  const rows = `SELECT ${values.join(", ")} FROM (FROM ${relation} WHERE ${fileIsAmong(filled.map(({ id }) => id))})`;
  return [await write(partOptions, `SELECT DISTINCT * FROM (${rows})`, columns, ROW_GROUP.mostRows)];
}

/** Writes a part without rows, which only declares columns. */
export function writeEmptyPart(partOptions: PartOptions, columns: readonly Column[]): Promise<Part> {
  const values = [
    ...columns.map(({ name, type }) => `CAST(NULL AS ${sqlType(type)}) AS ${identifier(name)}`),
    ...addedValues("''", "0", "0", partOptions.loadedAt),
  ];
  return write(partOptions, `SELECT ${values.join(", ")} LIMIT 0`, columns, ROW_GROUP.mostRows);
}

function addedValues(key: string, modified: string, position: string, loadedAt: number): string[] {
  return [
    `${key} AS ${FILE}`,
    `make_timestamptz(CAST(${modified} AS BIGINT)) AS ${FILE_MODIFIED}`,
    `CAST(${position} AS BIGINT) AS ${ROW}`,
    `${instant(loadedAt)} AS ${LOADED_AT}`,
  ];
}

async function write(
  partOptions: PartOptions,
  query: string,
  columns: readonly Column[],
  groupRows: number,
  unordered: boolean = false,
): Promise<Part> {
  const path = join(partOptions.folder, `${randomUUID()}.parquet`);
  // Version 2's encodings halve a segment's size, and only DuckDB reads one.
  const copy = `COPY (${query}) TO ${literal(path)} (${SCRATCH_PARQUET}, PARQUET_VERSION v2, ROW_GROUP_SIZE ${groupRows})`;
  const rows = await (unordered ? partOptions.bench.runUnordered(copy) : partOptions.bench.run(copy));
  return { path, columns: columns.map(({ name, type }) => ({ name, type })), rows, keys: [] };
}

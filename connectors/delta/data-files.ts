import { rm } from "node:fs/promises";
import pMap from "p-map";
import { sqlType, typeOfSql } from "../../src/domain/column-type.js";
import { columnNamed } from "../../src/domain/schema.js";
import type { Column } from "../../src/domain/type-model.js";
import { describe, select } from "../../src/workbench/rows/conform.js";
import { identifier, literal, pathList, SHARED_PARQUET } from "../../src/workbench/sql/sql.js";
import type { StoreFolder } from "./folder.js";
import { newName } from "./layout.js";
import { countIn, statisticsOf } from "./statistics.js";
import { storedColumns } from "./types.js";

/** The column that `rowsOf` adds on request: the name of each row's file. */
export const ORIGIN = "_freshet_origin";
const RUN: Column = { name: "_freshet_run", type: typeOfSql("BIGINT") };

/** A Parquet file, much as the log's `add` has it. */
export interface DataFile {
  /** Relative to its folder, and not encoded as a URI. */
  readonly path: string;
  readonly size: number;
  readonly modificationTime: number;
  readonly stats?: string;
  /** Only another writer's files have any. */
  readonly partitionValues?: Readonly<Record<string, string | null>>;
}

/** The rows of a table. Each file has its columns under their stored types, but may lack some. */
export interface FileSet {
  readonly folder: StoreFolder;
  readonly columns: readonly Column[];
  readonly files: readonly DataFile[];
}

/** A query, in brackets, for the rows under the table's own types. */
export async function rowsOf({ folder, columns, files }: FileSet, withOrigin = false): Promise<string> {
  const bench = await folder.session.bench();
  const partitions = new Map<string, DataFile[]>();
  for (const file of files) {
    const key = JSON.stringify(file.partitionValues ?? {});
    partitions.set(key, [...(partitions.get(key) ?? []), file]);
  }
  const selects: string[] = [];
  for (const group of partitions.values()) {
    const paths = await pMap(group, ({ path }) => folder.pathOf(path), { concurrency: folder.session.concurrency });
    const from = `read_parquet(${pathList(paths)}, union_by_name = true, hive_partitioning = false)`;
    const held = await describe(bench, from);
    const constants = new Map(Object.entries(group[0]?.partitionValues ?? {}));
    const values = columns.map(({ name, type }) => {
      const constant = constants.get(name);
      const own = columnNamed(held, name);
      const value = constant ? literal(constant) : own ? `held.${identifier(own.name)}` : "NULL";
      return `CAST(${value} AS ${sqlType(type)}) AS ${identifier(name)}`;
    });
    const names = `[${group.map(({ path }) => literal(path))}]`;
    if (withOrigin)
      values.push(`list_extract(${names}, list_position([${paths.map(literal)}], held.${ORIGIN})) AS ${ORIGIN}`);
    const source = withOrigin ? from.replace(/\)$/, `, filename = '${ORIGIN}')`) : from;
    selects.push(`SELECT ${values.join(", ")} FROM ${source} AS held`);
  }
  return `(${selects.join(" UNION ALL ") || `${select([], columns, "(VALUES (0))")} WHERE false`})`;
}

/** The same set, without the files that have been lost. */
export async function present(contents: FileSet): Promise<FileSet> {
  if (contents.files.length === 0) return contents;
  const names = new Set((await contents.folder.list()).map(({ key }) => key));
  return { ...contents, files: contents.files.filter(({ path }) => names.has(path)) };
}

/** A file that another writer gave no count of rows counts as empty. */
export function rowsIn(files: readonly DataFile[]): number {
  return files.reduce((sum, { stats }) => sum + countIn(stats ?? ""), 0);
}

/** Groups consecutive files into lists that each have at most `most` bytes and rows, or one file. */
export function bundles(
  files: readonly DataFile[],
  most: { readonly size: number; readonly rows: number },
): DataFile[][] {
  const result: DataFile[][] = [];
  let room = most;
  for (const file of files) {
    const rows = rowsIn([file]);
    if (result.length === 0 || file.size > room.size || rows > room.rows) {
      result.push([]);
      room = most;
    }
    result.at(-1)?.push(file);
    room = { size: room.size - file.size, rows: room.rows - rows };
  }
  return result;
}

/** Writes the files for one commit, and can remove them if the commit doesn't happen. */
export class Stager {
  readonly #version: number;
  readonly #made = new Map<StoreFolder, string[]>();

  /** `version` is that of the commit. A generation that isn't live has no versions, and leaves it at 0. */
  constructor(version = 0) {
    this.#version = version;
  }

  /**
   * Writes rows as data files. `from` is a query, in brackets, with `columns`. With no rows it writes no file. `run` is SQL
   * for a number: rows that differ in it go into different files, which are given in its order.
   */
  async write(folder: StoreFolder, from: string, columns: readonly Column[], run?: string): Promise<DataFile[]> {
    const bench = await folder.session.bench();
    const { fileSize } = folder.session.tuning;
    const stored = storedColumns(columns);
    const rows = run
      ? select([...columns, RUN], [...stored, RUN], `(SELECT *, ${run} AS ${RUN.name} FROM ${from})`)
      : select(columns, stored, from);
    const [result] = await bench.query<{ Files: string[] }>(
      `COPY (${rows}) TO ${literal(bench.scratchPath("parts"))} (${SHARED_PARQUET}, ${run ? `PARTITION_BY (${RUN.name}),` : ""}
         FILE_SIZE_BYTES ${fileSize}, ROW_GROUP_SIZE_BYTES ${Math.ceil(fileSize / 2)}, RETURN_FILES)`,
    );
    const inOrder = (result?.Files ?? []).toSorted((one, other) => one.localeCompare(other, "en", { numeric: true }));
    const parts: { path: string; stats: string }[] = [];
    for (const path of inOrder) {
      const stats = await statisticsOf(bench, path, stored);
      if (countIn(stats) > 0) parts.push({ path, stats });
      else await rm(path);
    }
    return this.#each(folder, parts, async ({ path, stats }, name) => ({ size: await folder.take(path, name), stats }));
  }

  /** Copies files byte for byte, under new names. */
  copy(folder: StoreFolder, from: FileSet): Promise<DataFile[]> {
    return this.#each(folder, from.files, async (file, name) => {
      await folder.copy(from.folder, file, name);
      return { size: file.size, stats: file.stats };
    });
  }

  async writeJson(folder: StoreFolder, value: unknown): Promise<string> {
    const name = this.#reserve(folder, "json");
    await folder.writeText(name, JSON.stringify(value));
    return name;
  }

  /**
   * Removes the staged files. Call it only if the commit is known not to have happened. What can't be removed now is
   * left for `tidy`.
   */
  async discard(): Promise<void> {
    for (const [folder, names] of this.#made) await folder.remove(names).catch(() => {});
  }

  /**
   * Makes files concurrently. After a failure it starts no more, and waits for those under way, so that `discard` finds
   * them all.
   */
  async #each<Item>(
    folder: StoreFolder,
    items: readonly Item[],
    make: (item: Item, name: string) => Promise<Pick<DataFile, "size" | "stats">>,
  ): Promise<DataFile[]> {
    const started: Promise<DataFile>[] = [];
    const start = (item: Item): Promise<DataFile> => {
      const path = this.#reserve(folder, "parquet");
      const file = make(item, path).then((made) => ({ path, ...made, modificationTime: Date.now() }));
      started.push(file);
      return file;
    };
    return pMap(items, start, { concurrency: folder.session.concurrency }).finally(() => Promise.allSettled(started));
  }

  #reserve(folder: StoreFolder, extension: "parquet" | "json"): string {
    const name = newName(this.#version, extension);
    const names = this.#made.get(folder) ?? [];
    this.#made.set(folder, names);
    names.push(name);
    return name;
  }
}

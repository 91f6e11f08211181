import { sqlType } from "../../src/domain/column-type.js";
import { columnNamed } from "../../src/domain/schema.js";
import { type Column, isNested, TEXT } from "../../src/domain/type-model.js";
import { type Batch, checkLoaded, type Match } from "../../src/ports/table-share.js";
import { columnNames, conformed, select } from "../../src/workbench/rows/conform.js";
import { matching } from "../../src/workbench/sql/conditions.js";
import { literal } from "../../src/workbench/sql/sql.js";
import { bundles, type DataFile, type FileSet, ORIGIN, rowsIn, rowsOf, type Stager } from "./data-files.js";
import { requireDistinctNames, requireExact } from "./exactness.js";
import { stagedVersionOf } from "./layout.js";
import { candidates } from "./skipping.js";
import { withNullColumns } from "./statistics.js";
import { rowsPerFile } from "./tuning.js";
import { storedType } from "./types.js";

export interface AfterBatch extends FileSet {
  /** Those of `files` that have the batch's own rows. */
  readonly inserted: readonly DataFile[];
}

/** Stages the files of a table after a batch. Those that the batch doesn't affect are the same objects as before. */
export async function afterBatch(stager: Stager, contents: FileSet, batch: Batch): Promise<AfterBatch> {
  const { folder } = contents;
  const { columns, insert } = batch;
  requireDistinctNames(columns);
  const fileRows = rowsPerFile(
    folder.session.tuning,
    batch.rows + (batch.remove === "all" ? 0 : rowsIn(contents.files)),
  );
  let inserted: DataFile[] = [];
  if (insert.length > 0) {
    const bench = await folder.session.bench();
    const from = await conformed(bench, insert, columns);
    await requireExact(bench, from, columns);
    inserted = await stager.write(folder, from, columns, runsByKey(batch, batch.rows, fileRows));
  }
  checkLoaded(rowsIn(inserted), batch.rows);
  return { folder, columns, files: [...(await remaining(stager, contents, batch, fileRows)), ...inserted], inserted };
}

/**
 * SQL that sorts some rows by their keys, and numbers equal runs of about `fileRows`, so that each run's files have a
 * range of keys to themselves. Undefined if the rows are one run, or have no keys.
 */
function runsByKey({ keys = [] }: Batch, rows: number, fileRows: number): string | undefined {
  const runs = Math.round(rows / fileRows);
  if (runs <= 1 || keys.length === 0) return undefined;
  return `(row_number() OVER (ORDER BY ${columnNames(keys)}) - 1) // ${Math.ceil(rows / runs)}`;
}

/** The same rows, with small files joined once there are enough of them. */
export async function compacted(stager: Stager, contents: FileSet): Promise<FileSet> {
  const { folder, columns, files } = contents;
  const joined = new Set<DataFile>();
  const fresh: DataFile[] = [];
  for (const bundle of toCompact(contents)) {
    fresh.push(...(await stager.write(folder, await rowsOf({ ...contents, files: bundle }), columns)));
    for (const file of bundle) joined.add(file);
  }
  return { ...contents, files: [...files.filter((file) => !joined.has(file)), ...fresh] };
}

/**
 * The groups of small files to join. A file larger than all smaller ones together is left out, so that a row is
 * rewritten only a few times in its life.
 */
export function toCompact({ folder, files }: FileSet): DataFile[][] {
  const { tuning } = folder.session;
  const full = { size: tuning.fileSize, rows: rowsPerFile(tuning, rowsIn(files)) };
  const small = files
    .filter((file) => file.size < full.size / 2 && rowsIn([file]) < full.rows / 2)
    .sort((one, other) => one.size - other.size);
  let total = small.reduce((sum, { size }) => sum + size, 0);
  for (let last = small.at(-1); last && last.size > total - last.size; last = small.at(-1)) {
    total -= last.size;
    small.pop();
  }
  if (small.length < tuning.smallFiles) return [];
  const byAge = small.sort((one, other) => one.modificationTime - other.modificationTime);
  return bundles(byAge, full).filter((bundle) => bundle.length > 1);
}

async function remaining(
  stager: Stager,
  contents: FileSet,
  batch: Batch,
  fileRows: number,
): Promise<readonly DataFile[]> {
  const { remove, columns } = batch;
  const { folder, files } = contents;
  if (remove === "all" || files.length === 0) return [];
  const affected = new Set(filesFit(contents.columns, columns) ? await holding(contents, columns, remove) : files);
  const added = columns.filter(({ name, type }) => !isNested(type) && !columnNamed(contents.columns, name));
  const noted = (file: DataFile): DataFile =>
    added.length > 0 && file.stats && stagedVersionOf(file.path) !== undefined
      ? {
          ...file,
          stats: withNullColumns(
            file.stats,
            added.map(({ name }) => name),
          ),
        }
      : file;
  const result = files.filter((file) => !affected.has(file)).map(noted);
  const rewrite = async (some: readonly DataFile[], run: string | undefined): Promise<void> => {
    const origin = { name: ORIGIN, type: TEXT };
    const rows = await rowsOf({ ...contents, files: some }, true);
    const widened = select([...contents.columns, origin], [...columns, origin], rows);
    const kept = `(FROM (${widened}) AS held WHERE NOT ${remove ? matching("held", remove) : "false"})`;
    result.push(...(await stager.write(folder, kept, columns, run)));
  };
  const uncut: DataFile[] = [];
  for (const file of affected) {
    const runs = runsByKey(batch, rowsIn([file]), fileRows);
    if (runs) await rewrite([file], runs);
    else uncut.push(file);
  }
  // One statement rewrites many files, on every core. Their rows stay apart, which keeps each range of keys narrow.
  for (const bundle of bundles(uncut, { size: folder.session.tuning.fileSize, rows: Infinity })) {
    const byFile = `list_position([${bundle.map(({ path }) => literal(path))}], ${ORIGIN})`;
    await rewrite(bundle, bundle.length > 1 ? byFile : undefined);
  }
  return result;
}

/**
 * Whether existing files can stay under new columns. A reader fills in a column that a file lacks, but casts nothing,
 * and no file may have a column that the table lacks.
 */
export function filesFit(before: readonly Column[], after: readonly Column[]): boolean {
  const stored = new Map(after.map(({ name, type }) => [name, sqlType(storedType(type))]));
  return before.every(({ name, type }) => stored.get(name) === sqlType(storedType(type)));
}

/** The files that have a row which matches. */
async function holding(contents: FileSet, columns: readonly Column[], match: Match | undefined): Promise<DataFile[]> {
  if (!match) return [];
  const bench = await contents.folder.session.bench();
  const files = await candidates(bench, contents, { match });
  if (files.length === 0) return [];
  const rows = await rowsOf({ ...contents, columns, files }, true);
  const found = await bench.query<{ path: string }>(
    `SELECT DISTINCT ${ORIGIN} AS path FROM ${rows} AS held WHERE ${matching("held", match)}`,
  );
  const paths = new Set(found.map(({ path }) => path));
  return files.filter(({ path }) => paths.has(path));
}

import { sqlType } from "../../src/domain/column-type.js";
import { columnNamed } from "../../src/domain/schema.js";
import { type Column, isNested } from "../../src/domain/type-model.js";
import { type Batch, checkLoaded, type Match } from "../../src/ports/table-share.js";
import { conformed, select } from "../../src/workbench/rows/conform.js";
import { matching } from "../../src/workbench/sql/conditions.js";
import {
  bundles,
  type Clustering,
  type DataFile,
  type FileSet,
  ORIGIN,
  rowsIn,
  rowsOf,
  type Stager,
} from "./data-files.js";
import { requireDistinctNames, requireExact } from "./exactness.js";
import { stagedVersionOf } from "./layout.js";
import { candidates } from "./skipping.js";
import { withNullColumns } from "./statistics.js";
import { rowsPerFile } from "./tuning.js";
import { storedType } from "./types.js";

/** Stages the files of a table after a batch. Those that the batch doesn't affect are the same objects as before. */
export async function afterBatch(stager: Stager, contents: FileSet, batch: Batch): Promise<FileSet> {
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
    inserted = await stager.write(folder, from, columns, clusteringOf(batch, batch.rows, fileRows));
  }
  checkLoaded(rowsIn(inserted), batch.rows);
  return { folder, columns, files: [...(await remaining(stager, contents, batch, fileRows)), ...inserted] };
}

/** How to cut some rows into equal runs of about `fileRows`. Undefined if they are one run, or have no keys. */
function clusteringOf({ keys = [] }: Batch, rows: number, fileRows: number): Clustering | undefined {
  const runs = Math.round(rows / fileRows);
  return runs > 1 && keys.length > 0 ? { keys, rows: Math.ceil(rows / runs) } : undefined;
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
  // Only small files are rewritten together, which keeps each file's range of keys narrow.
  for (const bundle of bundles([...affected], { size: folder.session.tuning.fileSize, rows: fileRows })) {
    const widened = select(contents.columns, columns, await rowsOf({ ...contents, files: bundle }));
    const kept = `(FROM (${widened}) AS held WHERE NOT ${remove ? matching("held", remove) : "false"})`;
    result.push(...(await stager.write(folder, kept, columns, clusteringOf(batch, rowsIn(bundle), fileRows))));
  }
  return result;
}

/**
 * Whether existing files can stay under new columns. A reader fills in a column that a file lacks, but casts nothing,
 * and no file may have a column that the table lacks.
 */
function filesFit(before: readonly Column[], after: readonly Column[]): boolean {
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

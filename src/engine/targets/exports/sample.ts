import { sqlType } from "../../../domain/column-type.js";
import type { FileOptions } from "../../../domain/file-options.js";
import { type Cell, cellOf, type Sample } from "../../../domain/sample.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import type { FileRef, ObjectStore } from "../../../ports/object-store.js";
import { parquetStart } from "../../../workbench/read/parquet-start.js";
import { firstCells } from "../../../workbench/rows/cells.js";
import { OP_COLUMN } from "../../../workbench/rows/change-rows.js";
import { describe } from "../../../workbench/rows/conform.js";
import type { Workbench } from "../../../workbench/session/workbench.js";
import { parquet } from "../../../workbench/sql/sql.js";
import { expanded } from "../../../workbench/write/count-rows.js";
import { partStart } from "../../../workbench/write/part-start.js";
import { PART, SUCCESS } from "./export-folders.js";
import { exportedColumns } from "./exported-columns.js";
import type { Manifest } from "./manifest.js";

/** How many folders are looked at. Consumers may have moved any of them. */
const MOST_FOLDERS = 20;

/**
 * The first rows of the complete folders that consumers read, from the newest back, for as long as they have the same
 * columns. The manifest says only where the folders are, and how they were written.
 */
export async function sampleOfFolders(
  bench: Workbench,
  store: ObjectStore,
  target: string,
  live: Manifest,
  limit: number,
): Promise<Sample> {
  const rows: (readonly Cell[])[] = [];
  const files: string[] = [];
  let columns: Sample["columns"] | undefined;
  for (const { folder, options, columns: own } of live.drops.slice(-MOST_FOLDERS).reverse()) {
    if (rows.length >= limit) break;
    if (!(await store.stat(`${target}${folder}/${SUCCESS}`))) continue;
    const written = own ? [OP_COLUMN, ...own] : exportedColumns(live);
    for (const part of await partsIn(store, `${target}${folder}/`)) {
      if (rows.length >= limit) break;
      const start = await startOf(bench, store, part, { options, written }, limit - rows.length);
      columns ??= start.columns;
      if (JSON.stringify(columns) !== JSON.stringify(start.columns)) return { columns, rows, files };
      rows.push(...start.rows);
      files.push(part.key.slice(target.length));
    }
  }
  return { columns: columns ?? [], rows, files };
}

async function partsIn(store: ObjectStore, prefix: string): Promise<FileRef[]> {
  const parts: FileRef[] = [];
  for await (const page of store.list(prefix))
    parts.push(...page.filter(({ key }) => PART.test(key.slice(prefix.length))));
  return parts.sort((a, b) => (a.key < b.key ? -1 : 1));
}

/** CSV and JSON have no types, so their columns get those that the folder's `_manifest` was `written` with. */
async function startOf(
  bench: Workbench,
  store: ObjectStore,
  part: FileRef,
  { options, written }: { readonly options: FileOptions; readonly written: readonly Column[] },
  limit: number,
): Promise<Sample> {
  if ((options.format ?? "parquet") === "parquet") {
    const from = parquet([await parquetStart(bench, store, part, limit)]);
    const columns = await describe(bench, from);
    const rows = await firstCells(bench, { columns, from }, limit);
    return { columns: columns.map(({ name, type }) => ({ name, type: sqlType(type) })), rows };
  }
  const { body } = await store.read(part);
  const start = await partStart(expanded(body, options), options, limit).finally(() => body.destroy());
  const columns = (start.names ?? written.map(({ name }) => name)).map((name) => {
    const type = columnNamed(written, name)?.type;
    return { name, type: type ? sqlType(type) : null };
  });
  return { columns, rows: start.rows.map((row) => columns.map((_, at) => cellOf(row[at] ?? null))) };
}

import { type Entry, hasTies } from "../../../domain/contents.js";
import type { Definition } from "../../../domain/definition.js";
import type { Generation } from "../../../domain/generation.js";
import { type Layout, sharedColumns } from "../../../domain/retention.js";
import { changesBetween } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import type { Batch, RowQuery } from "../../../ports/table-share.js";
import { countIfUnique, keptHashes } from "../../../workbench/rows/hashed-rows.js";
import { without } from "../../../workbench/rows/pairing.js";
import type { Revision } from "../../../workbench/rows/revision.js";
import { both, matchOf, type Rows, save, under } from "../../../workbench/rows/rows.js";
import { countUnique, keysOf } from "../../../workbench/rows/winners.js";
import type { Workbench } from "../../../workbench/session/workbench.js";
import { parquet } from "../../../workbench/sql/sql.js";
import { addressOf } from "./address.js";
import type { TableWrite } from "./checked.js";
import type { ShownChange } from "./measure.js";
import { rowHasher } from "./row-hasher.js";

/** A batch that only adds rows. It has the columns that the share has, and so no withheld value. */
export async function insertion(bench: Workbench, layout: Layout, rows: Rows): Promise<Batch> {
  const columns = sharedColumns(layout);
  const saved = await save(bench, under(rows, columns));
  return { columns, changes: [], insert: saved.rows > 0 ? [saved.path] : [], rows: saved.rows };
}

/** `insertion`, with the changes to the live table's columns. */
export async function insertionInto(bench: Workbench, live: Layout, layout: Layout, rows: Rows): Promise<Batch> {
  return { ...(await insertion(bench, layout, rows)), changes: emptyBatch(live, layout).changes };
}

/** A batch that at most changes the live table's columns. */
export function emptyBatch(live: Layout, layout: Layout): Batch {
  const columns = sharedColumns(layout);
  return { columns, changes: changesBetween(sharedColumns(live), columns), insert: [], rows: 0 };
}

/**
 * Fails if a merge's batch has a key twice. It reads back the file that the share will load, since keys that Parquet
 * can't hold exactly could collide there.
 */
export async function checkKeys(
  bench: Workbench,
  { insert: [path], columns }: Batch,
  definition: Definition,
  entries: readonly Entry[],
): Promise<void> {
  const keys = uniqueKeys(definition, columns, entries);
  if (path !== undefined && keys) await countUnique(bench, parquet([path]), keys);
}

/**
 * Some entries' rows as a query with the share's columns. It counts them, and fails if a merge's have a key twice. The
 * `hashes` that the receipt needs usually show that they haven't, which saves reading the rows for that alone.
 */
export async function checkedQuery(
  { job, attempt }: TableWrite,
  layout: Layout,
  rows: Rows,
  entries: readonly Entry[],
): Promise<RowQuery & Pick<ShownChange, "hashes">> {
  const bench = await job.bench();
  const { definition } = attempt.spec;
  const { columns, from } = under(rows, sharedColumns(layout));
  const keys = uniqueKeys(definition, columns, entries);
  if (!keys) return { columns, from, rows: await bench.count(from) };
  const hasher = rowHasher(job, attempt.snapshot.live, { ...layout, definition });
  const hashes = await keptHashes(bench, hasher.query(layout, rows));
  const count = hasher.basis.keys.length > 0 ? await countIfUnique(bench, hashes) : undefined;
  return { columns, from, hashes, rows: count ?? (await countUnique(bench, from, keys)) };
}

/** The key, if no two rows may have the same. Settled rows may, since they were merged under other keys. */
function uniqueKeys(
  definition: Definition,
  columns: readonly Column[],
  entries: readonly Entry[],
): Column[] | undefined {
  const keys = keysOf(definition, columns);
  const isUnique = definition.pattern === "merge" && keys.length === definition.primaryKeys.length && !hasTies(entries);
  return isUnique ? keys : undefined;
}

/**
 * A revision as one batch. A share removes rows by matching some columns, so the batch inserts again the rows that match
 * but should stay.
 */
export async function revisionBatch(
  { job, table }: Pick<TableWrite, "job" | "table">,
  live: Generation,
  layout: Layout,
  { gone, come }: Revision,
): Promise<Batch> {
  const bench = await job.bench();
  const shared = sharedColumns(layout);
  const remove = await matchOf(bench, gone, addressOf(job, live.definition, shared));
  if (remove.rows === 0) return insertionInto(bench, live, layout, come);
  const staying = without(under(await table.scan(live, { match: remove }), shared), gone, shared, "once");
  return { ...(await insertionInto(bench, live, layout, both(under(come, shared), staying))), remove };
}

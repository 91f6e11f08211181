import { FILE } from "../../../domain/added-columns.js";
import { type TypedEntries, withTerms } from "../../../domain/contents.js";
import type { Definition } from "../../../domain/definition.js";
import { partitionValues } from "../../../domain/partition-folders.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import { partitionRows } from "../../../workbench/read/partition-rows.js";
import { columnNames } from "../../../workbench/rows/conform.js";
import { entryRows, rewritten } from "../../archive/entry-rows.js";
import type { TableRun } from "../../pipeline/rows.js";

/**
 * Those of a new table's columns that kept rows lack, and that their files' folders name. They lack one if an earlier
 * release read them, or if the location lay inside the folder.
 */
export function lackedPartitionColumns({ entries, columns }: TypedEntries, wanted: readonly Column[]): Column[] {
  const named = new Set(
    entries.flatMap(({ file }) => partitionValues(file ?? "").map(({ name }) => columnNamed(wanted, name))),
  );
  return wanted.filter((column) => named.has(column) && !columnNamed(columns, column.name));
}

/** Adds the `lacked` columns to kept rows, which were delivered under `definition`. */
export async function withPartitionValues(
  { job, attempt }: TableRun,
  { entries, columns }: TypedEntries,
  definition: Definition,
  lacked: readonly Column[],
): Promise<TypedEntries> {
  if (lacked.length === 0) return { entries, columns };
  const keys = [...new Set(entries.flatMap(({ file }) => file ?? []))];
  const folders = await partitionRows(await job.bench(), keys, attempt.spec.definition, lacked);
  const rows = await entryRows(job, entries, columns, definition);
  const filled = await rewritten(job, entries, {
    columns: [...rows.columns, ...folders.columns],
    from: `(SELECT old.*, ${columnNames(folders.columns)} FROM ${rows.from} AS old LEFT JOIN ${folders.from} AS folders USING (${FILE}))`,
  });
  const names = folders.columns.map(({ name }) => name);
  return {
    entries: withTerms(filled, (terms) => ({ ...terms, columns: [...terms.columns, ...names] })),
    columns: [...columns, ...folders.columns],
  };
}

import { FreshetError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";
import { changesBetween, columnNamed, FILE_COLUMNS, isAdded, LOADED_COLUMN, unify } from "../../domain/schema.js";
import type { Column } from "../../domain/type-model.js";
import { sqlType } from "../../domain/type-sql.js";
import { type Rows, unionOf } from "../../workbench/rows/rows.js";
import { explainConflicts } from "./conflicts.js";

/**
 * The columns that can hold `base` and the parts. Columns that only the parts have are left out, unless `grows` is set.
 */
export async function columnsFor(
  run: Parameters<typeof explainConflicts>[0],
  base: readonly Column[],
  parts: readonly Rows[],
  grows = false,
): Promise<Column[]> {
  const counts = (column: Column): boolean =>
    !isAdded(column) && (grows || columnNamed(base, column.name) !== undefined);
  const own = parts.map((part) => ({ ...part, columns: part.columns.filter(counts) }));
  const { columns, conflicts } = unify(base, own);
  if (conflicts.length > 0) throw (await explainConflicts(run, conflicts, ({ from }) => from)).error;
  if (!grows) return columns;
  const added = run.job.route.source.holds === "files" ? FILE_COLUMNS : [LOADED_COLUMN];
  return [...columns.filter((column) => !isAdded(column)), ...added];
}

/**
 * Joins rows that were read outside the shadow into one set under `columns`. It fails if a column would have to widen.
 */
export async function fitToColumns(
  run: Parameters<typeof columnsFor>[0],
  parts: readonly Rows[],
  columns: readonly Column[],
): Promise<Rows> {
  const [change] = changesBetween(columns, await columnsFor(run, columns, parts));
  if (change) {
    const problem = `The column ${quoted(change.name)} must become ${sqlType(change.after)} to hold what the source has.`;
    throw new FreshetError(
      "schema",
      problem,
      `Run ${run.job.command("run")} first, or ${run.job.command("backfill", "--full")}.`,
      { dataFree: true },
    );
  }
  return unionOf(await run.job.bench(), parts, columns);
}

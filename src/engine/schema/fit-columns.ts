import { advice } from "../../domain/advice.js";
import { FreshetError } from "../../domain/errors.js";
import { FULL_BACKFILL } from "../../domain/next-step.js";
import { quoted } from "../../domain/phrases.js";
import { changesBetween, columnNamed, FILE_COLUMNS, isAdded, LOADED_COLUMN, unify } from "../../domain/schema.js";
import type { Column } from "../../domain/type-model.js";
import { sqlType } from "../../domain/type-sql.js";
import type { Rows } from "../../workbench/rows/rows.js";
import { ownColumns } from "../../workbench/rows/winners.js";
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
  const counts = (column: Column): boolean => grows || columnNamed(base, column.name) !== undefined;
  const own = parts.map((part) => ({ ...part, columns: ownColumns(part.columns).filter(counts) }));
  const { columns, conflicts } = unify(base, own);
  if (conflicts.length > 0) throw (await explainConflicts(run, conflicts, ({ from }) => from)).error;
  if (!grows) return columns;
  const added = run.job.route.source.holds === "files" ? FILE_COLUMNS : [LOADED_COLUMN];
  return [...columns.filter((column) => !isAdded(column)), ...added];
}

/** Fails if the table's `columns` would have to widen to hold rows that were read outside the shadow. */
export async function requireFit(
  run: Parameters<typeof columnsFor>[0],
  rows: Rows,
  columns: readonly Column[],
): Promise<void> {
  const [change] = changesBetween(columns, await columnsFor(run, columns, [rows]));
  if (!change) return;
  const problem = `The column ${quoted(change.name)} must become ${sqlType(change.after)} to hold what the source has.`;
  const nextStep = advice`Run ${run.job.step({ action: "run" })} first, or ${run.job.step(FULL_BACKFILL)}.`;
  throw new FreshetError("schema", problem, nextStep, { dataFree: true });
}

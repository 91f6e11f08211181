import { advice, adviceOf, option, reworded } from "../../domain/advice.js";
import { sqlType } from "../../domain/column-type.js";
import { FreshetError } from "../../domain/errors.js";
import type { Generation } from "../../domain/generation.js";
import { asInShare } from "../../domain/masks.js";
import { FULL_BACKFILL } from "../../domain/next-step.js";
import { listed, quoted } from "../../domain/phrases.js";
import { Blocked } from "../../domain/plan.js";
import { sharedColumns } from "../../domain/retention.js";
import { columnNamed } from "../../domain/schema.js";
import type { Slice, SliceRange } from "../../domain/slices.js";
import { type Column, isMoment, isShaped } from "../../domain/type-model.js";
import type { Rows } from "../../workbench/rows/rows.js";
import { byColumn, type Labeller, UNLABELLED } from "../../workbench/rows/slice-rows.js";
import { ownColumns } from "../../workbench/rows/winners.js";
import type { EntityConfig } from "../entity/job-parts.js";
import type { TableContext } from "../pipeline/rows.js";

/** The column of that name, if it is a date or a timestamp. */
export function momentNamed(name: string | null | undefined, columns: readonly Column[]): Column | undefined {
  const column = name == null ? undefined : columnNamed(columns, name);
  return column && isMoment(column.type) ? column : undefined;
}

/** Labels rows with their slice by the named column, or with none if that is no date or timestamp. */
export function labellerFor(
  { slicing }: EntityConfig,
  name: string | null | undefined,
  columns: readonly Column[],
): Labeller {
  const column = momentNamed(name, columns);
  return column ? byColumn(slicing, column) : UNLABELLED;
}

/** The column that gives rows their slices. Throws `Blocked` unless it is a date or a timestamp. */
export function sliceColumn(name: string | null | undefined, columns: readonly Column[]): Column {
  const column = name == null ? undefined : columnNamed(columns, name);
  if (column && isMoment(column.type)) return column;
  const problem = column
    ? `The column ${quoted(column.name)} is ${sqlType(column.type)}, so it gives no slices. Name a date or a timestamp in partition.column, or give it such a type with columns.`
    : name == null
      ? advice`Nothing says which slice a row is in. Set partition.column to a date or a timestamp, or use ${reworded(option("full"), "a full backfill")}.`
      : `There is no column ${quoted(name)} to slice by. Correct partition.column.`;
  throw new Blocked({ code: "range", ...adviceOf(problem) });
}

/** How many rows the live table has in each slice, or each of a `range`, if there is a table. It fails as `sliceColumn` does. */
export async function rowsBySlice(
  { job, table }: TableContext,
  live: Generation | undefined,
  name: string,
  range?: SliceRange,
): Promise<Map<Slice, number>> {
  if (!live) return new Map();
  const column = sliceColumn(name, live.columns);
  return job.slicing.count(await table.histogram(live, column, range && job.slicing.span(range, column)), column);
}

/** `rowsBySlice` for the whole table, which has no slices unless `name` is a date or a timestamp. */
export async function heldSlices(
  context: TableContext,
  live: Generation,
  name: string | null,
): Promise<Map<Slice, number>> {
  const column = momentNamed(name, live.columns);
  return column ? rowsBySlice(context, live, column.name) : new Map();
}

/** The live rows from the start of the first slice to the end of the last. The slices must be in time order. */
export function heldAround(
  { job, table }: TableContext,
  live: Generation,
  columns: readonly Column[],
  span: { name: string; slices: readonly Slice[] },
): Promise<Rows> {
  const column = sliceColumn(span.name, live.columns);
  const [first = "", last = first] = [span.slices[0], span.slices.at(-1)];
  return table.inShare(live, columns, job.slicing.span({ from: first, to: last }, column));
}

/** The columns to compare with the source: not the added ones, nor JSON that the share respells, of which it warns. */
export function comparedColumns({ table }: TableContext, columns: readonly Column[], warnings: string[]): Column[] {
  const own = ownColumns(columns);
  const respelled = table.respellsJson ? own.filter(({ type }) => isShaped(type)) : [];
  if (respelled.length > 0)
    warnings.push(`Not compared, since the share respells JSON: ${listed(respelled.map(({ name }) => name))}.`);
  return own.filter((column) => !respelled.includes(column));
}

/**
 * Fails, and records drift, if a column of the live table has been dropped or renamed by hand. Rows could then be
 * neither compared nor put back.
 */
export async function requireColumns({ job, table }: TableContext, live: Generation): Promise<void> {
  const { columns } = await table.tally();
  const lacking = sharedColumns(live)
    .map(asInShare)
    .filter(({ name }) => !columnNamed(columns, name))
    .map(({ name }) => name);
  if (lacking.length === 0) return;
  const problem = `The table in the share has lost the column ${listed(lacking)}.`;
  job.state.generations.replaceEvidence(live.id, "drift", [
    { code: "drift", summary: `the column ${listed(lacking)} missing`, slices: [] },
  ]);
  throw new FreshetError("schema", problem, advice`Rebuild it with ${job.step(FULL_BACKFILL)}.`, {
    dataFree: true,
  });
}

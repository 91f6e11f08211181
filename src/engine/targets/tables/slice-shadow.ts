import { sqlType } from "../../../domain/column-type.js";
import { FreshetError } from "../../../domain/errors.js";
import type { Generation } from "../../../domain/generation.js";
import { counted, listed, quoted } from "../../../domain/phrases.js";
import { changesBetween, columnNamed, FILE_COLUMNS, isAdded, LOADED_COLUMN, unify } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import { stamped } from "../../../workbench/rows/revision.js";
import { type Rows, rowsIn, save, under, unionOf } from "../../../workbench/rows/rows.js";
import type { StagedSlice } from "../../pipeline/slices.js";
import { explainConflicts } from "../../table-rules/conflict.js";
import { checkNamedColumns, type TableRun } from "../../table-rules/named-columns.js";

/** Gives whether the source has columns that the table lacks. A range backfill leaves those out. */
export function warnOfNewColumns({ job, attempt }: TableRun, live: Generation, parts: readonly Rows[]): boolean {
  const names = new Set<string>();
  for (const { columns } of parts) {
    const own = columns.filter((column) => !isAdded(column)).map(({ name }) => name);
    const lacked = own.filter((name) => !columnNamed(live.columns, name));
    if (lacked.length === own.length) {
      const problem = `What was read has none of the table's columns, but ${listed(own)}.`;
      throw new FreshetError(
        "schema",
        problem,
        `Correct the source, or if that is meant, run ${job.command("backfill", "--full")}.`,
        { alertText: "What was read has none of the table's columns." },
      );
    }
    for (const name of lacked) names.add(name);
  }
  if (names.size > 0)
    attempt.warn(`The table has no ${listed([...names])}, and a range backfill adds no column. A sync does.`);
  return names.size > 0;
}

/** The columns that hold `base` and the parts. Unless it `grows`, the parts' other columns are left out. */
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

/** Rows from beyond the shadow, as one set under columns that are already settled. */
export async function fitted(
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

/** The rows that were read of one slice, for a shadow. */
export interface Addition {
  readonly shadow: string;
  readonly live?: Generation;
  readonly parts: readonly Rows[];
  readonly stamp: number;
}

/** The parts as a shadow with the columns `base` would hold them: stamped, and widened where a value needs that. */
export async function shadowParts(
  run: TableRun,
  { live, parts, stamp }: Addition,
  base: readonly Column[],
): Promise<{ readonly columns: Column[]; readonly parts: Rows[] }> {
  const columns = await columnsFor(run, base, parts, !live);
  checkNamedColumns(run, columns);
  return { columns, parts: parts.map((part) => stamped(under(part, columns), stamp)) };
}

/** The shadow starts with the live table's columns. */
export async function addToShadow(run: TableRun, addition: Addition): Promise<void> {
  const { job, table } = run;
  const bench = await job.bench();
  const shadow = job.state.generations.get(addition.shadow);
  const ref = { target: table.name, generation: shadow.id };
  const isNew = shadow.columns.length === 0;
  const { columns, parts } = await shadowParts(run, addition, isNew ? (addition.live?.columns ?? []) : shadow.columns);

  const insert: string[] = [];
  let rows = 0;
  for (const part of parts) {
    const saved = await save(bench, part);
    insert.push(saved.path);
    rows += saved.rows;
  }
  const changes = isNew ? [] : changesBetween(shadow.columns, columns);
  const batch = { columns, changes, insert, rows, tombstones: [] };
  if (isNew) await table.share.create(ref, columns);
  await table.share.apply(ref, batch);
  job.state.generations.update(shadow.id, { columns });
}

/** What the shadow holds of some slices, which must be all that was read of them. */
export async function shadowRows(
  { job, table }: TableRun,
  shadow: Generation,
  staged: readonly StagedSlice[],
  columns: readonly Column[],
): Promise<Rows> {
  const bench = await job.bench();
  const stamps = staged.map(({ staging }) => `(make_timestamptz(${(staging.stamp ?? 0) * 1000}))`);
  const from = `(FROM (VALUES ${stamps.join(", ")}) AS stamps(${LOADED_COLUMN.name}))`;
  const { path } = await save(bench, { columns: [LOADED_COLUMN], from });
  const rows = await rowsIn(
    bench,
    await table.scan(shadow, "rows", { match: { path, columns: [LOADED_COLUMN] } }),
    columns,
  );
  const found = await bench.count(rows.from);
  const expected = staged.reduce((sum, { staging }) => sum + staging.rows, 0);
  if (found === expected) return rows;
  const problem = `The shadow holds ${counted(found, "row")}, and should hold ${expected}.`;
  throw new FreshetError("checkFailed", problem, "The live table is as it was. Retry the backfill.", {
    dataFree: true,
  });
}

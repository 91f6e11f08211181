import { FreshetError } from "../../../domain/errors.js";
import type { Generation } from "../../../domain/generation.js";
import { counted, listed } from "../../../domain/phrases.js";
import { changesBetween, columnNamed, isAdded, LOADED_COLUMN } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import { stamped } from "../../../workbench/rows/revision.js";
import { type Rows, rowsIn, save, under } from "../../../workbench/rows/rows.js";
import type { StagedSlice } from "../../pipeline/slices.js";
import { columnsFor } from "../../schema/fit-columns.js";
import { checkNamedColumns } from "../../schema/named-columns.js";
import type { TableWrite } from "./checked.js";

/**
 * Warns of, and gives whether there are, source columns that the table lacks, which a range backfill leaves out. It
 * fails if some part has none of the table's columns.
 */
export function warnOfNewColumns({ job, attempt }: TableWrite, live: Generation, parts: readonly Rows[]): boolean {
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

/** The rows that were read of one slice, for a shadow. */
export interface Addition {
  readonly live?: Generation;
  readonly parts: readonly Rows[];
  readonly stamp: number;
}

/** The parts as a shadow with the columns `base` would hold them: stamped, and widened where a value needs that. */
export async function shadowParts(
  run: TableWrite,
  { live, parts, stamp }: Addition,
  base: readonly Column[],
): Promise<{ readonly columns: Column[]; readonly parts: Rows[] }> {
  const columns = await columnsFor(run, base, parts, !live);
  checkNamedColumns(run.attempt, columns);
  return { columns, parts: parts.map((part) => stamped(under(part, columns), stamp)) };
}

/** Adds one slice's rows to the shadow table. The first slice creates that table, with the live table's columns. */
export async function addToShadow(run: TableWrite, generation: string, addition: Addition): Promise<void> {
  const { job, table } = run;
  const bench = await job.bench();
  const shadow = job.state.generations.get(generation);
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

/** The shadow's rows for some slices. It fails unless there are as many as were read. */
export async function shadowRows(
  { job, table }: TableWrite,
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

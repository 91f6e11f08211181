import type { Bound } from "../../../domain/bound.js";
import type { Generation } from "../../../domain/generation.js";
import { quoted } from "../../../domain/phrases.js";
import { Blocked, type Forecast, isEmpty, join, NOTHING } from "../../../domain/plan.js";
import type { EntitySnapshot, RunSpec } from "../../../domain/run-spec.js";
import { sliceAt, wallStart } from "../../../domain/slices.js";
import type { Column } from "../../../domain/type-model.js";
import type { Match } from "../../../ports/table-share.js";
import { extentOf } from "../../../workbench/rows/measures.js";
import { eachPart, type Held, saveHeld } from "../../../workbench/rows/revision.js";
import { type Rows, rowsIn, save, where, within } from "../../../workbench/rows/rows.js";
import { compared } from "../../../workbench/sql/conditions.js";
import type { EntityConfig } from "../../entity/job-parts.js";
import type { GenerationContents, TableContext, TableRun } from "../../pipeline/rows.js";
import { freezes, frozenMisfit } from "../../plan/frozen.js";
import { momentNamed } from "../../schema/slice-columns.js";
import { withHistory } from "./kept-history.js";

type Name = string | null | undefined;

/** The lowest value of a slice column that isn't frozen. Undefined when nothing is, or there is no such column. */
function unfrozenFrom({ transfer, slicing }: EntityConfig, name: Name, columns: readonly Column[]): Bound | undefined {
  const { frozenBefore } = transfer.backfill;
  const column = momentNamed(name, columns);
  return frozenBefore && column ? slicing.end(sliceAt(wallStart(frozenBefore) - 1, slicing.grain), column) : undefined;
}

/** A SQL condition, never NULL, for the rows that the named column doesn't put in a frozen slice. */
export function notFrozenSql(job: EntityConfig, name: Name, columns: readonly Column[]): string {
  const bound = unfrozenFrom(job, name, columns);
  return bound ? `coalesce(${compared(bound, ">=")}, true)` : "true";
}

/**
 * Adds a warning if `partition.column` is no date or timestamp in the share. Under `frozenBefore` it adds a blocker
 * instead, since frozen rows couldn't be told from others.
 */
export function withSliceCheck(
  job: EntityConfig,
  forecast: Forecast,
  snapshot: EntitySnapshot,
  spec: RunSpec,
): Forecast {
  const [name, { live }] = [job.route.reading.partition?.column, snapshot];
  if (name === undefined || !live?.rows || momentNamed(name, live.columns)) return forecast;
  const problem = `partition.column names ${quoted(name)}, and the share has no such date or timestamp`;
  return freezes(job, snapshot, spec)
    ? { ...forecast, blockers: [...forecast.blockers, frozenMisfit(problem)] }
    : { ...forecast, warnings: [...forecast.warnings, `${problem}, so its rows have no slices.`] };
}

/**
 * The live rows and tombstones before `frozenBefore`. Undefined if nothing is frozen, or the column gives no slices.
 */
export async function frozenHoldings(
  { job, table }: TableContext,
  live: Generation,
  name: Name,
): Promise<Held | undefined> {
  const below = unfrozenFrom(job, name, live.columns);
  return below && table.held(live, live.columns, { below });
}

/**
 * Gives a new generation its frozen rows from the live one, and not from the source, if a column gives the slices.
 * `files` limits those rows to some files, and gives the files their new keys. `setAside` has the source's rows in the
 * frozen slices, which are left out.
 */
export async function withFrozenRows(
  run: TableRun,
  contents: GenerationContents,
  name: Name,
  files?: () => Promise<Match>,
): Promise<{ readonly contents: GenerationContents; readonly forecast: Forecast; readonly setAside?: Rows }> {
  const { job, attempt, forecast } = run;
  const { snapshot, spec } = attempt;
  const { live } = snapshot;
  const all = live && freezes(job, snapshot, spec) ? await frozenHoldings(run, live, name) : undefined;
  if (!live || !all) return { contents, forecast };
  if (!unfrozenFrom(job, name, contents.columns)) {
    throw new Blocked(frozenMisfit(`the source has no date or timestamp ${quoted(name ?? "")} to tell it by`));
  }
  const bench = await job.bench();
  const match = await files?.();
  const held = match ? eachPart(all, (part) => within(part, match)) : all;
  const read = await rowsIn(bench, contents.incoming.rows, contents.columns);
  const { path } = await save(bench, where(read, notFrozenSql(job, name, contents.columns)));
  const later = { ...contents, incoming: { ...contents.incoming, rows: [path] } };
  const extent = await extentOf(bench, held.rows, momentNamed(name, live.columns), job.transfer.timezone);
  const history = { ...(await saveHeld(bench, held)), columns: live.columns, files: match };
  return {
    setAside: where(read, `NOT ${notFrozenSql(job, name, contents.columns)}`),
    contents: await withHistory(run, later, history, "frozen"),
    forecast: isEmpty(extent) ? forecast : { ...forecast, frozen: join(forecast.frozen ?? NOTHING, extent) },
  };
}

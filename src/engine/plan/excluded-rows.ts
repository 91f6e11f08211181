import type { SpillMap } from "../../../state/spill-map.js";
import { FILE } from "../../domain/added-columns.js";
import { advice, offering } from "../../domain/advice.js";
import { withColumns, withTerms } from "../../domain/contents.js";
import type { Definition } from "../../domain/definition.js";
import { isWithin, type Where } from "../../domain/entitlement.js";
import type { Generation } from "../../domain/generation.js";
import type { LedgerRecord } from "../../domain/ledger.js";
import { listed } from "../../domain/phrases.js";
import { type Blocker, type Forecast, isEmpty } from "../../domain/plan.js";
import { excludedColumns, retained, undecidable, unmaskedColumns } from "../../domain/retention.js";
import type { EntitySnapshot, RunSpec } from "../../domain/run-spec.js";
import { columnNamed } from "../../domain/schema.js";
import { shown } from "../../workbench/rows/winners.js";
import { winnersAmong } from "../archive/entry-rows.js";
import { countedOnce } from "../archive/known-counts.js";
import { isKnownAdmitted } from "../archive/lost-rows.js";
import type { EntityConfig } from "../entity/job-parts.js";
import type { TableContext } from "../pipeline/rows.js";
import { shownByFile } from "../schema/file-rows.js";
import { rowsInDoubt } from "./exposure.js";

/** How many of the live rows `where` doesn't admit, by their files. A table source's are all under the empty key. */
async function countUnadmitted(context: TableContext, live: Generation, where: Where): Promise<Map<string, number>> {
  if (Object.keys(where).length === 0) return new Map();
  const { job } = context;
  const entries = withTerms(await context.table.entries(live), (terms) => withColumns(terms, Object.keys(where)));
  return countedOnce(job, { ...live, entries, unadmittedBy: where }, async () => {
    const { from, columns } = shown(await winnersAmong(job, entries, live), live.definition);
    const isAdmitted = isKnownAdmitted(entries, where, columns, job.windows.at);
    const counts = await (await job.bench()).query<{ key: string; n: bigint }>(
      `SELECT coalesce(${columnNamed(live.columns, FILE) ? FILE : "NULL"}, '') AS key, count(*) AS n FROM ${from}
     WHERE NOT ${isAdmitted} GROUP BY 1`,
    );
    return new Map(counts.map(({ key, n }) => [key, Number(n)]));
  });
}

/** The live rows that a run takes out because `where` has narrowed. A sync takes none, unless it rereads everything. */
export async function rowsLeaving(
  context: TableContext,
  { live, definition }: EntitySnapshot,
  spec: RunSpec,
): Promise<Map<string, number>> {
  if (!live || (spec.kind === "sync" && spec.definition.pattern !== "overwrite")) return new Map();
  return countUnadmitted(context, live, rowsInDoubt(context.job, live, definition).where);
}

export function totalRows(counts: ReadonlyMap<string, number>): number {
  return [...counts.values()].reduce((sum, rows) => sum + rows, 0);
}

/** Adds to a forecast what `select` and `where` mean for it. */
export function withExclusion(
  { job }: TableContext,
  forecast: Forecast,
  leaving: ReadonlyMap<string, number>,
  { live, previous, definition }: EntitySnapshot,
  spec: RunSpec,
): Forecast {
  const excluded = { ...forecast.excluded, rows: forecast.excluded.rows + totalRows(leaving) };

  const columns = live && spec.kind !== "sync" ? excludedColumns(live, spec.definition) : [];
  if (spec.kind !== "rollback" || !previous) return { ...forecast, excluded, excludedColumns: columns };
  const warnings = [...forecast.warnings];
  if (!isWithin(previous.definition, definition)) {
    const again = advice`It stays the previous one, so after reverting the edit, ${job.step({ action: "rollback" })} brings that back.`;
    warnings.push(advice`What select and where now exclude of the previous generation won't come back. ${again}`);
  }
  if (!isEmpty(forecast.kept) && !isWithin(definition, previous.definition)) {
    warnings.push("Of the kept history, only what the previous generation's select and where allow is shared.");
  }
  const blocker = undecidedBlocker(previous, definition.where, "rollback");
  const blockers = [...forecast.blockers, ...(blocker ? [blocker] : [])];
  return { ...forecast, excluded, excludedColumns: columns, warnings, blockers };
}

/**
 * Blocks a range backfill while the table shows a column that `select` leaves out but that ranks, filters or slices
 * rows. The next run withholds it.
 */
export function shownBlocker(job: EntityConfig, live: Generation, definition: Definition): Blocker | undefined {
  const needed = retained(definition, live.columns, job.route.reading.partition?.column);
  const names = excludedColumns(live, definition).filter((name) => columnNamed(needed, name));
  if (names.length === 0) return unmaskedBlocker(job, live, definition);
  const problem = `The config leaves out ${listed(names)}, which runs need and the table still shows, so new values would be readable.`;
  return {
    code: "paused",
    ...advice`${problem} Run ${job.step({ action: "run" })} first, or ${offering("revert the edit", job.step({ action: "edit" }))}.`,
  };
}

/** Blocks writing to part of a table that still shows what the config masks. The next run masks it. */
export function unmaskedBlocker(job: EntityConfig, live: Generation, definition: Definition): Blocker | undefined {
  const names = unmaskedColumns(live, definition);
  if (names.length === 0) return undefined;
  const problem = `mask names ${listed(names)}, which the table still shows, so more values would be readable.`;
  return {
    code: "paused",
    ...advice`${problem} Run ${job.step({ action: "run" })} first, or ${offering("revert the edit", job.step({ action: "edit" }))}.`,
  };
}

/** Blocks moving rows into or out of a generation that lacks a column which `where` names. */
export function undecidedBlocker(held: Generation, where: Where, code: Blocker["code"]): Blocker | undefined {
  const unread = undecidable(held, where);
  if (unread.length === 0) return undefined;
  const problem = `where names ${listed(unread)}, which the delivered rows lack, so nothing says which of them to share.`;
  return { code, message: `${problem} Revert that edit, or run a full backfill.` };
}

/** Counts the live rows that come from `files`, or that `where` doesn't admit. */
export async function countExcludedRows(
  run: TableContext,
  live: Generation,
  files: SpillMap<LedgerRecord>,
  where: Where,
): Promise<number> {
  const counts = await countUnadmitted(run, live, where);
  const held = files.size > 0 ? await shownByFile(run, live) : undefined;
  for (const { key } of files) counts.set(key, held?.get(key) ?? 0);
  return totalRows(counts);
}

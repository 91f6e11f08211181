import { asNamedIn } from "../../../domain/changed-names.js";
import { asRebuilt, type Entry } from "../../../domain/contents.js";
import { valuesIn } from "../../../domain/criteria.js";
import { type Definition, isKeyed } from "../../../domain/definition.js";
import { filtersRows } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import { asInShare } from "../../../domain/masks.js";
import {
  type Layout,
  layoutOf,
  sharedColumns,
  unmaskedColumns,
  unselectedColumns,
  wholeColumns,
} from "../../../domain/retention.js";
import { onlyWidens } from "../../../domain/run-spec.js";
import { columnNamed } from "../../../domain/schema.js";
import { rowShrinkage } from "../../../domain/shrink.js";
import type { Batch } from "../../../ports/table-share.js";
import { DELETED, SETTLED } from "../../../workbench/rows/archived-rows.js";
import { columnDefinitions } from "../../../workbench/rows/conform.js";
import { revisionBetween, withoutLoadTime } from "../../../workbench/rows/revision.js";
import { type Rows, rowsIn, under, where } from "../../../workbench/rows/rows.js";
import { checkRankable, ownColumns, shown, tombstones } from "../../../workbench/rows/winners.js";
import { entryRows } from "../../archive/entry-rows.js";
import { rankedWinners } from "../../archive/ranked-winners.js";
import { screenedEntries } from "../../archive/screening.js";
import { publicationOf } from "../../commit/publication.js";
import type { Workspace } from "../../entity/job-parts.js";
import type { NewGeneration } from "../../pipeline/rows.js";
import type { PendingCommit } from "../../pipeline/target.js";
import { rowsByFile } from "../../schema/file-rows.js";
import { checkGuardedColumns } from "../../schema/guarded-columns.js";
import { checkNamedColumns } from "../../schema/named-columns.js";
import { done, type Stoppable } from "../../tasks/stop.js";
import { checkedQuery, checkKeys, insertion, revisionBatch } from "./batches.js";
import { carriedUndone } from "./carried-undone.js";
import { carryWithdrawnFiles } from "./carried-withdrawal.js";
import type { CheckedGeneration, CheckedRows, TableWrite } from "./checked.js";
import { usableEarlyShadow } from "./early-shadow.js";
import { winnersOfGeneration } from "./generation-winners.js";
import { schemaEvents } from "./schema-events.js";
import { batchCommit, buildShadow, queryCommit, storeShadow, switchCommit } from "./shadow.js";
import type { ShareTable } from "./share-table.js";
import { segmentsAsBatch } from "./whole-segments.js";

/** Picks the winners of a full backfill or its rollback. */
export async function checkGeneration(write: TableWrite, update: NewGeneration): Promise<CheckedRows> {
  const { job, table, attempt } = write;
  const { live } = attempt.snapshot;
  const { definition } = attempt.spec;
  const { forecast, counts, contents } = update;
  const { columns } = contents;
  const bench = await job.bench();
  checkNamedColumns(attempt, columns);
  // A rollback reads no source, and a misspelt mask would let it bring raw values back.
  if (attempt.spec.kind === "rollback") checkGuardedColumns(job, []);
  const layout = layoutOf(definition, columns);
  const names = ownColumns(columns).map(({ name }) => name);
  // A first backfill gives way to no erasure, so one may have been recorded since its rows were read.
  const read = !live && job.archive.renewScreen() ? await screenedEntries(job, contents.entries) : contents.entries;
  const entries = asRebuilt(read, names, definition.where);
  const all = await entryRows(job, entries, wholeColumns(layout), definition);
  await checkRankable(bench, definition, all, where(all, `NOT ${SETTLED}`));
  const winners = await rankedWinners(job, all, definition, entries);
  const rows = shown(winners, definition);
  const isInPlace = live && onlyWidens(attempt.snapshot, attempt.spec) && (await hasLayout(table, live, layout));
  const whole =
    table.share.takesQueries && !isInPlace
      ? await checkedQuery(write, layout, rows, entries)
      : await checkedBatch(job, layout, rows, definition, entries);
  if (whole.rows === 0 && filtersRows(definition)) {
    const hasList = Object.values(definition.where).some(valuesIn);
    const hint = hasList ? " Text must match exactly, in case and in spaces." : "";
    attempt.warn(`No row matches where, so the table is empty.${hint}`);
  }
  // Rows that a delete flag had taken before, and rows that `where` excludes, explain no shrinkage now.
  const count = (some: Rows): Promise<number> => bench.count(where(some, `NOT ${DELETED}`).from);
  const newTombstones = async (before: Generation): Promise<number> =>
    (await count(tombstones(winners, definition))) -
    (await count(tombstones(await winnersOfGeneration(write, before), before.definition))) -
    (filtersRows(definition) ? forecast.excluded.rows : 0);
  const flagged =
    live && whole.rows < live.rows && isKeyed(definition.pattern) ? Math.max(0, await newTombstones(live)) : 0;
  const size = rowShrinkage({ before: live?.rows ?? 0, after: whole.rows, flagged }, forecast);
  const checked = {
    kind: "generation",
    update,
    layout,
    entries,
    rows,
    count: whole.rows,
    size,
    forecast,
    counts,
  } as const;
  if ("from" in whole) return { ...checked, load: { kind: "query", query: whole } };
  if (!isInPlace) return { ...checked, load: { kind: "shadow", batch: whole } };
  const sides = { gone: await table.scan(live), come: await rowsIn(bench, whole.insert, whole.columns) };
  const revision = await revisionBetween(bench, sides, withoutLoadTime(whole.columns));
  return { ...checked, load: { kind: "inPlace", batch: await revisionBatch(write, live, layout, revision) } };
}

async function checkedBatch(
  job: Workspace,
  layout: Layout,
  rows: Rows,
  definition: Definition,
  entries: readonly Entry[],
): Promise<Batch> {
  const bench = await job.bench();
  const batch = (await segmentsAsBatch(job, definition, layout, entries)) ?? (await insertion(bench, layout, rows));
  await checkKeys(bench, batch, definition, entries);
  return batch;
}

/** Whether the share's table has just these columns already, so that it can take the rows that differ. */
async function hasLayout(table: ShareTable, live: Generation, layout: Layout): Promise<boolean> {
  const [before, after] = [sharedColumns(live), sharedColumns(layout)];
  if (!live.archived || columnDefinitions(before) !== columnDefinitions(after)) return false;
  const { columns } = await table.tally();
  return columns.length === after.length && after.map(asInShare).every(({ name }) => columnNamed(columns, name));
}

/** Stores the new generation, builds its shadow if it needs one, and gives the commit that makes it live. */
export async function prepareGeneration(
  write: TableWrite,
  checked: CheckedGeneration,
): Promise<Stoppable<PendingCommit>> {
  const { job, table, attempt } = write;
  const { update, layout, entries, rows, count, load } = checked;
  const { live } = attempt.snapshot;
  const { definition } = attempt.spec;
  const { columns, position = {}, keepsPrevious, fillLedger, hashes = [] } = update.contents;
  const early = load.kind === "shadow" ? await usableEarlyShadow(table, update.earlyShadow, load.batch) : undefined;
  const stored = [...entries, ...carriedUndone(write, columns), ...hashes];
  const shadow = storeShadow(job, { definition, position, ...layout, rows: count }, stored, early?.id);
  if (load.kind === "shadow" && !early) await buildShadow(table, shadow, load.batch);
  let counts: Promise<Map<string, number>> | undefined;
  await fillLedger?.(job.state.ledger(shadow.id), () => {
    counts ??= rowsByFile(job, rows);
    return counts;
  });
  await carryWithdrawnFiles(write, shadow, update.forecast);
  const halt = attempt.executor.halt();
  if (halt) return halt;
  const altered = schemaEvents(live?.columns ?? [], columns);
  const publication = publicationOf(job, attempt, update.forecast, {
    generation: shadow.id,
    replaced: live?.id,
    previous: live && !keepsPrevious ? live.id : null,
    schemaChanged: altered.length > 0,
  });
  const erase = publication.erase || (live && showsTooMuch(live, asNamedIn(live, definition)));
  const change = { ...publication, events: [...altered, ...(publication.events ?? [])], erase };
  const whole = async (): Promise<Rows> => rows;
  if (load.kind === "query") return done(queryCommit(table, load.query, change, live, whole));
  if (load.kind === "shadow") return done(switchCommit(table, change, { batch: load.batch, whole }));
  return done(
    batchCommit(table, load.batch, { change }, { gone: "all", come: under(rows, sharedColumns(layout)), whole }),
  );
}

function showsTooMuch(live: Generation, definition: Definition): boolean {
  return unselectedColumns(live, definition).length + unmaskedColumns(live, definition).length > 0;
}

import { FILE } from "../../../../domain/added-columns.js";
import { type Entry, entriesByFile } from "../../../../domain/contents.js";
import { changedFields } from "../../../../domain/definition.js";
import { isFrozen } from "../../../../domain/gate.js";
import type { Generation } from "../../../../domain/generation.js";
import { type LedgerRecord, UNKNOWN_FILE } from "../../../../domain/ledger.js";
import { listed } from "../../../../domain/phrases.js";
import { type Extent, extend, NOTHING } from "../../../../domain/plan.js";
import { consentFor, type EntitySnapshot, type RunSpec } from "../../../../domain/run-spec.js";
import { columnNamed } from "../../../../domain/schema.js";
import { undoneByKey } from "../../../../domain/undo.js";
import { shown } from "../../../../workbench/rows/winners.js";
import { winnersAmong } from "../../../archive/entry-rows.js";
import type { Job } from "../../../entity/job.js";
import { deliveredBy } from "../../../pipeline/delivered-files.js";
import type { SourcePlan } from "../../../pipeline/source-plan.js";
import { freezes } from "../../../plan/frozen.js";
import { rowsByFile } from "../../../schema/file-rows.js";
import {
  asOwn,
  blockedByHistory,
  historyPolicy,
  mayTakeHistory,
  type OthersHistory,
  othersReadingAlike,
  withHistoryKept,
  withHistoryOffered,
} from "../../rows/others-history.js";
import { findDeletedEarly } from "../deleted-early.js";
import { ListingDiff } from "../listing-diff.js";
import { fromNewestSnapshot } from "../newest-snapshot.js";
import type { FileWork } from "../plan.js";
import { findRestated } from "../restated.js";
import type { SourceFolder } from "../source-folder.js";

/** The expired files that a backfill takes from one other entity, with their records for its own ledger. */
export interface OthersFiles extends OthersHistory {
  readonly records: readonly LedgerRecord[];
}

/** The detail of a plan that reads files as rows. */
export interface FileRowWork extends FileWork {
  /** Other entities' history: what the backfill takes, or `offered` if there is some and it takes none. */
  readonly history?: readonly OthersFiles[] | "offered";
}

/** One entity's copy of an expired file. */
interface Copy {
  readonly from: Generation;
  readonly record: LedgerRecord;
  readonly entries: readonly Entry[];
  /** Whether the entries have all the file's rows, and not only those that a share had. */
  readonly isWhole: boolean;
  readonly columns: number;
}

/** Adds to a backfill's plan the expired files that other entities hold, and that this one lacks. */
export async function withOthersFiles(
  job: Job,
  source: SourceFolder,
  plan: SourcePlan<FileWork>,
  inputs: { readonly snapshot: EntitySnapshot; readonly spec: RunSpec },
): Promise<SourcePlan<FileRowWork>> {
  const { snapshot, spec } = inputs;
  const policy = historyPolicy(job, consentFor(spec, plan.circumstances));
  if (policy === "drop" || !mayTakeHistory(snapshot, spec) || !(await othersHaveUnlisted(job, source, snapshot)))
    return plan;
  const others = othersReadingAlike(job, snapshot, spec);
  if (others.length === 0) return plan;
  const isLeftAlone = (record: LedgerRecord): boolean =>
    freezes(job, snapshot, spec) &&
    (job.route.reading.partition?.column !== undefined ||
      isFrozen(job.slicing.ofFile(record), job.transfer.backfill.frozenBefore));
  const hasSameSnapshots = ({ definition }: Generation): boolean =>
    !changedFields(definition, spec.definition).includes("snapshots");
  const found = await expiredCopies(job, source, others.filter(hasSameSnapshots), snapshot);
  // Rows whose file isn't known may be the source's own, which the backfill reads anyway.
  const copies = found.filter(({ record }) => !isLeftAlone(record) && record.key !== UNKNOWN_FILE);
  if (copies.length === 0) return plan;
  const extentOf = (rows: ReadonlyMap<string, number>): Extent =>
    copies.reduce(
      (sum, { record }) => extend(sum, job.slicing.ofFile(record) ?? record.slice, rows.get(record.key) ?? 0),
      NOTHING,
    );
  const holders = others.filter((other) => copies.some(({ from }) => from === other));
  if (policy === "ask") {
    const forecast = withHistoryOffered(job, plan.forecast, holders, extentOf(new Map()));
    return { ...plan, forecast, work: { ...plan.work, history: "offered" } };
  }

  const history = holders.map((from) => {
    const own = copies.filter((copy) => copy.from === from);
    return { from, entries: own.flatMap(({ entries }) => entries), records: own.map(({ record }) => record) };
  });
  const blocked = blockedByHistory(job, plan.forecast, history, inputs);
  if (blocked) return { ...plan, forecast: blocked };
  const forecast = withHistoryKept(plan.forecast, extentOf(await shownRows(job, history, spec)));
  const partial = copies.filter(({ isWhole }) => !isWhole).map(({ record }) => record.key);
  const lack = `Of ${listed(partial)}, the archive may have only the rows that another entity's share kept.`;
  const warnings = [...forecast.warnings, ...(partial.length > 0 ? [lack] : [])];
  return { ...plan, forecast: { ...forecast, warnings, empties: false }, sizes: [], work: { ...plan.work, history } };
}

/**
 * Whether other entities have a file that neither this one nor the source has. Mostly they don't, and one query then
 * saves each of a source's many entities from going through all the others' ledgers.
 */
async function othersHaveUnlisted(
  job: Job,
  source: SourceFolder,
  { live, definition }: EntitySnapshot,
): Promise<boolean> {
  const keys = job.state.generations.othersFiles(definition.sourceLocation, job.id, live?.id);
  if (keys.length === 0) return false;
  const { files, selection } = await source.listingToReread();
  return keys.some((key) => !files.has(key) && selection.selects(key));
}

/** The best copy of each expired file. A file that any of the entities has found deleted, or has undone, has none. */
async function expiredCopies(
  job: Job,
  source: SourceFolder,
  others: readonly Generation[],
  { live, definition }: EntitySnapshot,
): Promise<Copy[]> {
  const { state } = job;
  const listing = await source.listingToReread();
  const own = live && state.ledger(live.id);
  const undone = [job.id, ...others.map(({ entity }) => entity)].flatMap((entity) => state.undoneFiles.of(entity));
  const active = undone.filter(({ hasChanged }) => !hasChanged);
  const refused = new Set(undoneByKey(active, definition.sourceLocation).keys());
  const best = new Map<string, Copy>();
  for (const from of others) {
    const delivered = deliveredBy(job, from);
    const isLacked = (key: string): boolean =>
      !listing.files.has(key) && listing.selection.selects(key) && !own?.get(key);
    const missing: LedgerRecord[] = [];
    for await (const page of delivered.pages()) missing.push(...page.filter(({ key }) => isLacked(key)));
    if (missing.length === 0) continue;

    for (const key of await findDeletedEarly(listing, delivered)) refused.add(key);
    const diff = new ListingDiff(job, { listing, live: delivered, current: definition });
    const restated = await findRestated(job, diff);
    const { isSuperseded } = await fromNewestSnapshot(job, source, {
      listing,
      live: delivered,
      current: definition,
      definition,
      rebuilds: true,
    });
    const all = state.contents(from.id).ofFiles(missing.map(({ key }) => key));
    const [files, chunks] = [entriesByFile(all), job.archive.chunksOf(all)];
    for (const { cause, record } of missing.map((one) => diff.classify(one, one.key))) {
      const entries = files.get(record.key);
      if (cause === "deleted" || restated.has(record.key) || isSuperseded?.(record)) refused.add(record.key);
      if (!entries) continue;
      const stored = entries.map(({ chunk }) => chunks.get(chunk));
      const copy = {
        from,
        record: { ...record, absence: "expired", kept: true, skipped: null } as const,
        entries,
        isWhole: stored.every((chunk) => chunk?.source) && !job.archive.hasLostRows(entries),
        columns: Math.min(...stored.map((chunk) => chunk?.stored.length ?? 0)),
      };
      const known = best.get(record.key);
      if (!known || isBetter(copy, known)) best.set(record.key, copy);
    }
  }
  return [...best.values()].filter(({ record }) => !refused.has(record.key));
}

/** The later version of a file is better, and of one version the copy with more rows, and then with more columns. */
function isBetter(a: Copy, b: Copy): boolean {
  const rankOf = ({ entries }: Copy): number => Math.max(...entries.map(({ modified }) => modified ?? 0));
  return (rankOf(a) - rankOf(b) || Number(a.isWhole) - Number(b.isWhole) || a.columns - b.columns) > 0;
}

/** How many rows of each file the entity would show, if no row from the source replaced any. */
async function shownRows(
  job: Job,
  histories: readonly OthersHistory[],
  { definition }: RunSpec,
): Promise<Map<string, number>> {
  const counts = new Map<string, number>();
  for (const history of histories) {
    const { columns, entries } = asOwn(job, history, definition);
    if (!columnNamed(columns, FILE)) continue;
    const rows = shown(await winnersAmong(job, entries, { definition, columns }), definition);
    for (const [key, count] of await rowsByFile(job, rows)) counts.set(key, count);
  }
  return counts;
}

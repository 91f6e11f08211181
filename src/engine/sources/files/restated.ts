import { deliversRows } from "../../../config/config.js";
import { readsChangeEvents } from "../../../domain/change-events.js";
import { DAY } from "../../../domain/duration.js";
import { NumberedFiles } from "../../../domain/file-series.js";
import { selectionOf } from "../../../domain/globs.js";
import { isDelivered, isSameFile, type LedgerRecord } from "../../../domain/ledger.js";
import { listed, quoted } from "../../../domain/phrases.js";
import type { Blocker } from "../../../domain/plan.js";
import type { SourceFile } from "../../../domain/source-file.js";
import { standsInFor, undoneByKey } from "../../../domain/undo.js";
import type { EntityRecords } from "../../entity/job-parts.js";
import type { ListingDiff } from "./listing-diff.js";

const NAMED_FOLDER = /(?:^|\/)[^/=]+=[^/]*\/$/;
const DATED_FOLDER = /(?<!\d)(?:19|20)\d\d(?:[-_/]?(?:[^/=]+=)?(?:0?[1-9]|1[0-2]))/;
/** How long a writer is taken to leave a folder empty, at most, while it writes that again. */
const LONGEST_REWRITE = DAY;

export function folderOf(key: string): string {
  return key.slice(0, key.lastIndexOf("/") + 1);
}

/**
 * The delivered files that others have replaced in their partition folder, as when a day is exported again. Age mustn't
 * explain that they have gone, or a late file for a day that the source has purged would replace the day. Those that
 * their writer has withdrawn count too, in any folder, and under `onDeleted: keep` only those. Files that may as well
 * have expired go to `diff.perhapsRestated`.
 */
export async function findRestated(job: EntityRecords, diff: ListingDiff): Promise<Set<string>> {
  const { listing, live } = diff;
  const restated = new Set<string>();
  if (!live || !listing.complete || !deliversRows(job.route)) return restated;
  for await (const page of listing.withdrawn.size > 0 ? live.pages() : [])
    for (const { key } of page) if (listing.withdrawn.has(key) && listing.selection.selects(key)) restated.add(key);
  // A later file of change events goes on from an earlier one, and never says the same again.
  if (readsChangeEvents(job.route.definition) || job.route.reading.onDeleted === "keep") return restated;
  const isStandIn = standInTest(job, diff);
  const missing = new Map<string, LedgerRecord[]>();
  let isAllGone = true;
  for await (const page of live.pages()) {
    isAllGone &&= !page.some(({ key, rows }) => rows > 0 && listing.files.has(key));
    for (const record of page.filter(({ key }) => !listing.files.has(key) && !listing.undone.has(key))) {
      if (record.kept && !isStandIn(record)) continue;
      const folder = folderOf(record.key);
      if (isInPartition(job, record) && !missing.get(folder)?.push(record)) missing.set(folder, [record]);
    }
  }

  let oldest: Promise<number> | undefined;
  for (const [folder, records] of missing) {
    const files = await filesIn(diff, folder);
    const fresh = files.filter(({ key }) => !wasDelivered(live.get(key)));
    const rewritten = files.filter((file) => isRewritten(live.get(file.key), file));
    if (files.length === 0 || fresh.some((file) => isStillSkipped(live.get(file.key), file))) continue;
    const numbered = {
      all: new NumberedFiles(files),
      fresh: new NumberedFiles(fresh),
      rewritten: new NumberedFiles(rewritten),
    };
    const now = job.now();
    const emptiedAt = records.reduce((at, { missedAt }) => Math.max(at, missedAt ?? now), Number.NEGATIVE_INFINITY);
    const isRefilled = files.some(({ modified }) => modified < emptiedAt + LONGEST_REWRITE);
    for (const record of records) {
      const { key, missedAt } = record;
      const { cause, isUnexplained, record: judged } = diff.classify(record, key);
      if (cause === "excluded") continue;
      // An export that is written again in fewer parts keeps the names of the first ones.
      const isReplaced = (fresh.length > 0 && !numbered.fresh.continueFrom(key)) || numbered.rewritten.startBefore(key);
      if (judged.absence === "deleted" || record.kept) {
        if (isReplaced || (!numbered.all.continueFrom(key) && cameLater(job, files, record))) restated.add(key);
      } else if (fresh.length + rewritten.length === files.length) {
        // A `ttl` that was set after the file was first missed still tells that it went early.
        const expiry = listing.expiryOf(record);
        const wentEarly = typeof expiry === "number" && (missedAt ?? now) < expiry && !listing.archived.has(key);
        if (!isUnexplained && !wentEarly) continue;
        oldest ??= oldestListed(diff);
        const [isJustMissed, hasDate] = [missedAt === null, isDated(job, record)];
        // A run may have come between a writer's deletes and its new files.
        const wasCleared = isReplaced && isRefilled && missedAt === emptiedAt && (!hasDate || isAllGone);
        if (isReplaced && (wentEarly || (isJustMissed && hasDate) || (await oldest) <= record.modified))
          restated.add(key);
        else if (!(isJustMissed || wasCleared) || record.rows === 0) continue;
        else if (job.route.reading.onDeleted === "remove") restated.add(key);
        else if (!listing.readiness.waitOf(key)) diff.perhapsRestated.add(key);
      }
    }
  }
  return restated;
}

/**
 * The files that a rollback would restore beside the kept files that have replaced them. Each has left the live generation
 * without having been found expired, and shares its partition folder with a kept file.
 */
export async function restatedByKept(job: EntityRecords, { work, listing, live }: ListingDiff): Promise<string[]> {
  if (!live || !deliversRows(job.route) || readsChangeEvents(job.route.definition)) return [];
  const folders = new Set<string>();
  for await (const page of work.carried.pages()) for (const { key } of page) folders.add(folderOf(key));
  const selected = selectionOf(live.definition.globs);
  const hasLeft = ({ key, missedAt, absence }: LedgerRecord): boolean =>
    selected.selects(key) && !live.get(key) && !listing.files.has(key) && (missedAt === null || absence === "deleted");
  const restated: string[] = [];
  for await (const page of work.restores.pages()) {
    for (const record of page)
      if (folders.has(folderOf(record.key)) && hasLeft(record) && isInPartition(job, record)) restated.push(record.key);
  }
  return restated;
}

/** Blocks a run that would keep the rows of files beside those of the new ones that may restate them. */
export function restatementBlockers({ perhapsRestated }: ListingDiff): Blocker[] {
  if (perhapsRestated.size === 0) return [];
  const keys = [...perhapsRestated];
  const message =
    `In ${listed([...new Set(keys.map(folderOf))])}, every delivered file has gone, such as ${quoted(keys[0] ?? "")}, and new ones have come. ` +
    "No TTL says whether the old files expired or were written again, so their rows might be doubled or lost. Nothing was changed. " +
    "If the new files add to the old ones, set `onDeleted: keep` on the entity. If they replace them, set `onDeleted: remove`, " +
    "and also `ttl` on the source if it purges files whose rows should stay.";
  return [{ code: "ambiguous", message }];
}

/** Tells the files that an undo has brought back to a folder, once the source no longer has what was undone there. */
function standInTest(
  { state, id }: EntityRecords,
  { listing, current }: ListingDiff,
): (record: LedgerRecord) => boolean {
  const undone = [...undoneByKey(state.undoneFiles.of(id), current.sourceLocation)];
  return (record) => {
    const replacing = undone.filter(
      ([key, versions]) => versions.some((file) => standsInFor(record, file)) && folderOf(key) === folderOf(record.key),
    );
    return replacing.length > 0 && replacing.every(([key]) => !listing.undone.has(key));
  };
}

function isRewritten(record: LedgerRecord | undefined, file: SourceFile): boolean {
  return record !== undefined && isDelivered(record) && !isSameFile(record, file);
}

function wasDelivered(record: LedgerRecord | undefined): boolean {
  return record !== undefined && isDelivered(record);
}

function isStillSkipped(record: LedgerRecord | undefined, file: SourceFile): boolean {
  return record !== undefined && isSameFile(record, file);
}

function isInPartition(job: EntityRecords, record: LedgerRecord): boolean {
  return NAMED_FOLDER.test(folderOf(record.key)) || isDated(job, record);
}

/** Whether a file's folder stands for a date, as `dt=2026-01-05/` and `2026/01/05/` do. */
function isDated({ route, slicing }: EntityRecords, record: LedgerRecord): boolean {
  const folder = folderOf(record.key);
  const hasSlice =
    route.reading.partition?.path !== undefined && slicing.ofFile({ ...record, key: `${folder}x` }) !== undefined;
  return hasSlice || DATED_FOLDER.test(folder);
}

async function filesIn({ listing }: ListingDiff, folder: string): Promise<SourceFile[]> {
  const files: SourceFile[] = [];
  for await (const page of listing.files.under(folder))
    files.push(...page.filter(({ key, size }) => size > 0 && folderOf(key) === folder));
  return files;
}

/** Whether all of a folder's files were delivered after one that has gone, as when the new ones are written first. */
function cameLater(job: EntityRecords, files: readonly SourceFile[], gone: LedgerRecord): boolean {
  const live = job.generation("live");
  const entriesOf = (keys: readonly string[]): number[] =>
    (live ? job.state.contents(live.id).ofFiles(keys) : []).map(({ loadedAt }) => loadedAt ?? 0);
  const [own = Number.POSITIVE_INFINITY] = entriesOf([gone.key]);
  const others = entriesOf(files.map(({ key }) => key));
  return others.length > 0 && others.every((loadedAt) => loadedAt > own);
}

async function oldestListed({ listing }: ListingDiff): Promise<number> {
  let oldest = Number.POSITIVE_INFINITY;
  for await (const page of listing.files.pages()) for (const { modified } of page) oldest = Math.min(oldest, modified);
  return oldest;
}

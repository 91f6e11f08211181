import { type Definition, isKeyed } from "../../../domain/definition.js";
import { filtersRows } from "../../../domain/entitlement.js";
import type { LedgerRecord, Verdict } from "../../../domain/ledger.js";
import { NOTHING } from "../../../domain/plan.js";
import { relocation } from "../../../domain/relocation.js";
import type { Survey } from "./listing-diff.js";

/**
 * Sorts the live files that a generation built under `next` won't get from the source, or from `isRestored`. A file
 * has up to three keys: its record's, `listedAs` under the config's location, and `nextKey` in that generation.
 */
export async function surveyDepartures(
  survey: Survey,
  next: Definition,
  isRestored: (nextKey: string, record: LedgerRecord) => boolean,
): Promise<void> {
  const { work, listing, live, current } = survey;
  if (!live) return;
  const toCurrent = relocation(live.definition.sourceLocation, current.sourceLocation);
  const toNext = relocation(live.definition.sourceLocation, next.sourceLocation);

  for await (const page of live.pages()) {
    for (const record of page.filter(({ pending }) => pending !== "remove")) {
      const listedAs = toCurrent.rekey(record.key);
      const nextKey = toNext.rekey(record.key);
      const isLoaded = listedAs !== undefined && work.loads.has(listedAs);
      // What had left the old location can't have moved to the new one, whatever has its name there.
      const hasNamesake = isLoaded && toCurrent.moved && record.missedAt !== null;
      if ((isLoaded && !hasNamesake) || (nextKey !== undefined && isRestored(nextKey, record))) continue;

      const rows = await live.rowsOf(record);
      const unadmitted = live.unadmittedOf?.(record) ?? 0;
      if (unadmitted > 0 && !listing.files.has(listedAs ?? ""))
        work.excluded.add({ key: record.key, extent: { ...NOTHING, rows: unadmitted } });
      if (record.skipped !== null && rows === 0) continue;
      // A file that had only others' rows is no loss. Under keys it may be, for its tombstones.
      if (rows === 0 && filtersRows(current) && !isKeyed(live.definition.pattern) && !listing.files.has(listedAs ?? ""))
        continue;
      if (listedAs === undefined || !listing.selection.selects(listedAs)) {
        work.exclude(record, rows, unadmitted);
      } else if (nextKey !== undefined && !isLoaded && survey.isFrozen?.(record, listing.files.has(listedAs))) {
        work.count("frozen", record, rows);
        work.carried.add({ ...record, key: nextKey, from: record.key });
      } else if (listing.files.has(listedAs) && !isLoaded && !work.waiting.has(listedAs)) {
        work.count("reloadable", record, rows);
      } else if (live.definition.pattern === "overwrite" && !work.holdBack(listedAs, listing.readiness)) {
        work.count("deleted", record, rows);
      } else {
        const wasLookedFor = listing.complete && !toCurrent.moved && !work.waiting.has(listedAs);
        const found = wasLookedFor ? classifyAbsent(survey, record, listedAs) : work.presumeExpired(record);
        // Until a marker vouches for a deletion, it may be half of a replacement.
        const isHeld = found.absence === "deleted" && work.holdBack(listedAs, listing.readiness);
        const verdict = isHeld ? work.presumeExpired({ ...record, absence: null }) : found;
        work.count(verdict.absence === "expired" && record.kept ? "alreadyKept" : verdict.absence, record, rows);
        if (verdict.absence === "deleted") continue;
        if (work.waiting.has(listedAs)) work.awaitingMarker++;
        if (nextKey === undefined || hasNamesake) work.unkeepable++;
        else work.expired.add({ ...verdict.record, key: nextKey, from: record.key, absence: "expired", kept: true });
      }
    }
  }
}

/** For a file that a complete listing of its location lacks. */
export function classifyAbsent(survey: Survey, record: LedgerRecord, listedAs: string): Verdict {
  // It left the source's reach by no deletion, whatever its age and whatever became of an earlier file of its key.
  if (survey.listing.archived.has(listedAs)) return survey.work.classify({ ...record, absence: null }, 0, false);
  const expiry = survey.listing.expiryOf({ ...record, key: listedAs });
  const mirror = isMirror(survey);
  // A mirror that is only edited to `append` may be a mirror again, so its verdict stays open.
  const isOpen = expiry === "never" && !mirror && survey.live?.definition.pattern === "mirror";
  return survey.work.classify(record, isOpen ? "unknown" : expiry, mirror);
}

/** While either the baseline or the edit says `append`, nothing is deleted. */
export function isMirror({ live, current }: Survey): boolean {
  return live?.definition.pattern === "mirror" && current.pattern === "mirror";
}

import type { Definition } from "../../../domain/definition.js";
import { selectionOf } from "../../../domain/globs.js";
import { isSameFile, type LedgerRecord, recordOf } from "../../../domain/ledger.js";
import { relocation } from "../../../domain/relocation.js";
import type { Slicing } from "../../../domain/slicing.js";
import type { SourceFile } from "../../../domain/source-file.js";
import type { Worklist } from "../../pipeline/worklist.js";
import { classifyAbsent, isMirror, surveyDepartures } from "./missing-files.js";
import type { Listing } from "./source-folder.js";

/** The files that a generation holds. */
export interface Delivered {
  readonly definition: Definition;
  pages(): AsyncIterable<readonly LedgerRecord[]>;
  get(key: string): LedgerRecord | undefined;
  /** Leaves out some or all of the files that it holds just as they are. */
  news(files: readonly SourceFile[]): readonly SourceFile[];
  count(): number;
  /** A file's rows in the share. */
  rowsOf(record: LedgerRecord): Promise<number>;
  /** Those of its rows in the share that `where` now excludes, and that `rowsOf` leaves out. */
  unadmittedOf?(record: LedgerRecord): number;
}

/** A comparison of a listing with what has been delivered. It fills `work`, and touches nothing else. */
export interface Survey {
  readonly work: Worklist;
  readonly listing: Listing;
  /** As the config has it now. */
  readonly current: Definition;
  readonly live: Delivered | undefined;
  /** Whether `onBadFile` is still `skip`. */
  readonly skips: boolean;
  readonly slicing: Slicing;
  /** In a full backfill: whether a file is carried forward rather than read. */
  readonly isFrozen?: (file: LedgerRecord, isListed: boolean) => boolean;
}

/** Finds the files that are new or changed, and classifies those that have gone. */
export async function surveySync(survey: Survey, live: Delivered): Promise<void> {
  const { work, listing } = survey;
  const load = loader(survey);
  let listed = 0;
  for await (const page of listing.files.pages()) {
    const news = live.news(page);
    listed += page.length - news.length;
    for (const file of news) {
      const before = live.get(file.key);
      if (before) listed++;
      const isOwed = before && (before.pending !== null || (before.skipped !== null && !survey.skips));
      if (!before || isOwed || !isSameFile(before, file)) load(file, before);
      else if (before.missedAt !== null || before.modified !== file.modified) {
        // It is back, or was uploaded again, and its TTL runs from then.
        work.findings.add({ ...before, modified: file.modified, missedAt: null, absence: null, kept: false });
      }
    }
  }
  if (listed === live.count()) return;

  const mirror = isMirror(survey);
  for await (const page of live.pages()) {
    for (const record of page.filter(({ key }) => !listing.files.has(key))) {
      if (record.pending === "remove") work.removals.add(record);
      else if (!listing.selection.selects(record.key)) work.exclude(record, record.rows);
      else if (live.definition.pattern === "overwrite") {
        // That a file was archived is no reason to rebuild the table without it.
        if (listing.archived.has(record.key)) continue;
        if (!work.holdBack(record.key, listing.readiness)) work.count("deleted", record, record.rows);
      } else if (classifyAbsent(survey, record, record.key).absence === "deleted" && mirror) {
        if (work.holdBack(record.key, listing.readiness)) continue;
        work.count("deleted", record, 0);
        work.removals.add(record);
      }
    }
  }
}

/** Adds every listed file to the loads. */
export async function surveyEverything(survey: Survey): Promise<void> {
  const { work, listing, live, current } = survey;
  const load = loader(survey);
  const back = relocation(current.sourceLocation, live?.definition.sourceLocation ?? current.sourceLocation);
  for await (const page of listing.files.pages()) {
    for (const file of page.filter(({ key }) => !work.loads.has(key))) {
      const old = back.rekey(file.key);
      const before = old === undefined ? undefined : live?.get(old);
      if (!survey.isFrozen?.(before ?? recordOf(file, survey.slicing.arrival(file.modified)), true)) load(file, before);
    }
  }
}

/** Loads everything, and decides the fate of each delivered file that the source can't give again. */
export async function surveyBackfill(survey: Survey): Promise<void> {
  await surveyEverything(survey);
  await surveyDepartures(survey, survey.current, () => false);
}

/**
 * Takes the previous generation, less what is now excluded and what `canRestore` refuses, and decides the fate of
 * each file that has been delivered since.
 */
export async function surveyRollback(
  survey: Survey,
  previous: Delivered,
  canRestore: (record: LedgerRecord) => boolean,
): Promise<void> {
  const { work, listing, current } = survey;
  const forward = relocation(previous.definition.sourceLocation, current.sourceLocation);
  for await (const page of previous.pages()) {
    for (const record of page.filter(canRestore)) {
      const key = forward.rekey(record.key);
      if (key !== undefined && listing.selection.selects(key)) work.restores.add({ ...record, from: record.key });
      else work.withheld++;
    }
  }
  await surveyDepartures(survey, previous.definition, (key, record) => {
    const restored = work.restores.get(key);
    return restored !== undefined && isSameFile(restored, record);
  });
}

/** A file that was delivered once is known to be whole, and needs no marker to be read again. */
export function loader({
  work,
  listing,
  live,
  slicing,
}: Survey): (file: SourceFile, before: LedgerRecord | undefined) => void {
  const baseline = selectionOf(live?.definition.globs ?? []);
  return (file, before) => {
    if (!(before && isSameFile(before, file)) && work.holdBack(file.key, listing.readiness)) return;
    work.loads.add({ ...file, slice: before?.slice ?? slicing.arrival(file.modified), before });
    work.bytes += file.size;
    if (!before) work.arrivals++;
    else if (!isSameFile(before, file)) work.rewrites++;
    if (!baseline.selects(file.key)) work.newlySelected++;
  };
}

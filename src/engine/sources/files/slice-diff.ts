import type { SpillMap } from "../../../../state/spill-map.js";
import { advice } from "../../../domain/advice.js";
import { decideExpired } from "../../../domain/consent.js";
import { isDelivered, type LedgerRecord } from "../../../domain/ledger.js";
import { listed } from "../../../domain/phrases.js";
import type { Blocker } from "../../../domain/plan.js";
import { extend } from "../../../domain/plan.js";
import { consentFor, type EntitySnapshot, type RunSpec } from "../../../domain/run-spec.js";
import type { Slice } from "../../../domain/slices.js";
import type { SourceFile } from "../../../domain/source-file.js";
import type { Job } from "../../entity/job.js";
import { deliveredBy } from "../../pipeline/delivered-files.js";
import { EMPTY_SLICE, type SliceEntry, type SliceTotals, type SliceWorklist } from "../../pipeline/slice-worklist.js";
import type { SlicePlan } from "../../pipeline/slices.js";
import { archivedWarnings } from "./archived.js";
import { ListingDiff } from "./listing-diff.js";
import { fromNewestSnapshot } from "./newest-snapshot.js";
import { listingNotes } from "./plan.js";
import { findRestated } from "./restated.js";
import type { SourceFolder } from "./source-folder.js";

/** A file's slice. Null for a slice that isn't wanted, and undefined for a file that has none. */
export type SliceOf = (record: LedgerRecord) => Slice | null | undefined;

/** Compares the files of some slices in the source and in the live ledger. Every listed one is read again. */
export async function diffSlices(
  job: Job,
  source: SourceFolder,
  snapshot: EntitySnapshot,
  spec: RunSpec,
  sliceOf: SliceOf,
): Promise<SlicePlan<SliceWorklist>> {
  const live = snapshot.live && deliveredBy(job, snapshot.live);
  const sides = { listing: await source.listingToReread(), live, current: snapshot.definition };
  const listing = await fromNewestSnapshot(job, source, { ...sides, definition: spec.definition, rebuilds: false });
  const diff = new ListingDiff(job, { ...sides, listing });
  diff.restated = await findRestated(job, diff);
  const slices = { entries: job.spillMap<SliceEntry>(), totals: new Map<Slice, SliceTotals>() };
  const warnings = await findLoads(diff, slices, sliceOf);
  await findMissing(diff, slices, sliceOf);
  const isInRange = (file: SourceFile): boolean =>
    sliceOf(live?.get(file.key) ?? diff.recordFor(file, undefined)) != null;

  const circumstances = { fingerprint: snapshot.fingerprint, ttl: listing.ttl, unexplained: diff.work.unexplained };
  const decision = decideExpired(job.transfer.backfill.onExpired, consentFor(spec, circumstances), false);
  return {
    circumstances,
    blockers: await snapshotBlockers(job, diff),
    warnings: [...warnings, ...archivedWarnings(listing, isInRange)],
    observations: { records: diff.work.observed, notes: listingNotes(listing) },
    work: { ...slices, all: diff.work, decision },
  };
}

/** A snapshot replaces files of every slice, so a range can't be the one to deliver it. */
async function snapshotBlockers(job: Job, { listing, live }: ListingDiff): Promise<Blocker[]> {
  for await (const page of (listing.isSuperseded && live?.pages()) || []) {
    if (page.some((record) => listing.isSuperseded?.(record)))
      return [
        {
          code: "range",
          ...advice`A newer snapshot is waiting. Deliver it first, with ${job.step({ action: "run" })}.`,
        },
      ];
  }
  return [];
}

interface BySlice {
  readonly entries: SpillMap<SliceEntry>;
  readonly totals: Map<Slice, SliceTotals>;
}

/** Adds the slices' listed files to the loads. Gives a warning if some files are in no slice. */
async function findLoads(diff: ListingDiff, { entries, totals }: BySlice, sliceOf: SliceOf): Promise<string[]> {
  const undated = { sample: [] as string[], count: 0 };
  for await (const page of diff.listing.files.pages()) {
    for (const file of page) {
      const before = diff.live?.get(file.key);
      const slice = sliceOf(diff.recordFor(file, before));
      if (slice === undefined && file.size > 0 && undated.count++ < 5) undated.sample.push(file.key);
      if (slice == null) continue;
      diff.load(file, before);
      const load = diff.work.loads.get(file.key);
      if (load) entries.add({ key: `${slice}/${file.key}`, load });
      const total = totals.get(slice) ?? EMPTY_SLICE;
      totals.set(slice, {
        ...total,
        files: total.files + (load ? 1 : 0),
        waiting: total.waiting + (load ? 0 : 1),
        bytes: total.bytes + file.size,
        rows: total.rows + (before?.rows ?? 0),
        loaded: total.loaded || (before !== undefined && isDelivered(before)),
        flawed: total.flawed || before?.skipped != null,
      });
    }
  }
  const names = listed(undated.sample, undated.count);
  return undated.count > 0 ? [`In no slice, for want of a date that partition.path finds: ${names}.`] : [];
}

async function findMissing(diff: ListingDiff, { entries, totals }: BySlice, sliceOf: SliceOf): Promise<void> {
  for await (const page of diff.live?.pages() ?? []) {
    for (const record of page.filter(({ key, pending }) => pending !== "remove" && !diff.listing.files.has(key))) {
      const slice = sliceOf(record);
      if (slice == null) continue;
      const missing = diff.classify(record, record.key);
      // A file that was only ever skipped has no rows to keep, so its record simply goes.
      const isEmpty = missing.cause !== "excluded" && !isDelivered(record);
      if (!isEmpty) diff.accept(record, missing);
      const cause = isEmpty || diff.restated.has(record.key) ? "deleted" : missing.cause;
      entries.add({ key: `${slice}/${record.key}`, record, cause });
      const total = totals.get(slice) ?? EMPTY_SLICE;
      totals.set(slice, {
        ...total,
        [cause]: extend(total[cause], diff.sliceOf(record), record.rows),
        waiting: total.waiting + (cause === "deleted" && diff.holdBack(record.key) ? 1 : 0),
        loaded: total.loaded || isDelivered(record),
      });
    }
  }
}

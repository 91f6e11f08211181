import type { Generation } from "../../../domain/generation.js";
import { isDelivered, isSameFile, recordOf } from "../../../domain/ledger.js";
import { type Extent, extend, NOTHING } from "../../../domain/plan.js";
import { keyUnder } from "../../../domain/relocation.js";
import type { Slice, SliceRange } from "../../../domain/slices.js";
import { undoableRecords } from "../../commit/revision-change.js";
import type { Job } from "../../entity/job.js";
import type { EntityConfig, EntityRecords } from "../../entity/job-parts.js";
import { deliveredBy } from "../../pipeline/delivered-files.js";
import type { SliceSource } from "../../pipeline/slices.js";
import { isUndelivered } from "./archived.js";
import { fromNewestSnapshot } from "./newest-snapshot.js";
import type { SliceOf } from "./slice-diff.js";
import type { SourceFolder } from "./source-folder.js";

/** The slices that the ledger and the source's listing have, for an entity where each file is in one slice. */
export function slicesOfFiles(job: EntityRecords, source: SourceFolder): Pick<SliceSource, "held" | "offered"> {
  const { slicing, state } = job;
  return {
    async held(live): Promise<Map<Slice, number>> {
      const slices = new Map<Slice, number>();
      for await (const page of state.ledger(live.id).pages()) {
        for (const slice of page.filter(isDelivered).flatMap((record) => slicing.ofFile(record) ?? []))
          slices.set(slice, (slices.get(slice) ?? 0) + 1);
      }
      return slices;
    },
    async offered(live): Promise<Set<Slice>> {
      const ledger = state.ledger(live.id);
      const slices = new Set<Slice>();
      for await (const page of (await source.listing()).files.pages()) {
        const records = page.map((file) => ledger.get(file.key) ?? recordOf(file, slicing.arrival(file.modified)));
        for (const slice of records.flatMap((record) => slicing.ofFile(record) ?? [])) slices.add(slice);
      }
      return slices;
    },
  };
}

/** Gives a file's slice, if that is in a range. */
export function slicesWithin({ slicing }: EntityConfig, { from, to }: SliceRange): SliceOf {
  return (record) => {
    const slice = slicing.ofFile(record);
    return slice === undefined || (from <= slice && slice <= to) ? slice : null;
  };
}

/**
 * The files that a revision delivered and the source no longer has. If the source can't be listed, all of them count.
 */
export async function lostByUndoing(
  job: EntityRecords,
  source: SourceFolder,
  live: Generation,
  displaced: Generation,
): Promise<Extent> {
  const listing = await source.listingToReread().catch(() => source.unreachable());
  const ledger = job.state.ledger(live.id);
  const keyNow = keyUnder(live.definition, job.route.definition);
  const isGone = (key: string | undefined): boolean => key !== undefined && !listing.files.has(key);
  let loss = NOTHING;
  for await (const page of undoableRecords(job, live, displaced)) {
    for (const before of page.filter(({ key }) => isGone(keyNow(key)))) {
      const now = ledger.get(before.key);
      const isUndone = now && (before.pending === "remove" || !isSameFile(now, before));
      if (isUndone) loss = extend(loss, job.slicing.ofFile(now) ?? now.slice, now.rows);
    }
  }
  return loss;
}

/** Why a repair can't mend what a file delivered. */
export const GONE = "The source no longer has what was delivered.";

/** How many files the next sync will deliver. */
export async function countUndelivered(job: Job, source: SourceFolder, live: Generation): Promise<number> {
  const ledger = job.state.ledger(live.id);
  const sides = { listing: await source.listing(), live: deliveredBy(job, live), current: job.route.definition };
  const { files } = await fromNewestSnapshot(job, source, { ...sides, definition: live.definition, rebuilds: false });
  let count = 0;
  for await (const page of files.pages()) {
    for (const file of page) if (isUndelivered(file, ledger.get(file.key))) count++;
  }
  return count;
}

import { isFrozen } from "../../../domain/gate.js";
import type { Generation } from "../../../domain/generation.js";
import { isSameFile, type LedgerRecord } from "../../../domain/ledger.js";
import type { AuditReads } from "../../../domain/plan.js";
import { isInRange, type Slice, type SliceRange } from "../../../domain/slices.js";
import type { EntityConfig, EntityRecords } from "../../entity/job-parts.js";
import type { SourceFolder } from "./source-folder.js";

/** A file's slice, unless a column gives the slices. */
export function sliceOfWholeFile({ route, slicing }: EntityConfig, record: LedgerRecord): Slice | null {
  return route.reading.partition?.column === undefined ? (slicing.ofFile(record) ?? null) : null;
}

/** Whether `verify` compares a delivered file. Where a column gives the slices, any file may have rows of a range. */
export function isCompared(job: EntityConfig, record: LedgerRecord, range: SliceRange | undefined): boolean {
  const slice = sliceOfWholeFile(job, record);
  const isOutside = range && job.route.reading.partition?.column === undefined && !isInRange(slice, range);
  return !isOutside && !isFrozen(slice, job.transfer.backfill.frozenBefore);
}

/** Counts the files that `verify` would compare, from the listing and the ledger. */
export async function countCompared(
  job: EntityRecords,
  source: SourceFolder,
  live: Generation,
  range: SliceRange | undefined,
): Promise<AuditReads> {
  const { files: listed } = await source.listingToReread();
  const reads = { files: 0, bytes: 0, unreadable: 0 };
  for await (const page of job.state.ledger(live.id).pages()) {
    for (const record of page) {
      if (record.pending !== null || record.skipped !== null || !isCompared(job, record, range)) continue;
      const file = listed.get(record.key);
      if (file && isSameFile(file, record)) {
        reads.files++;
        reads.bytes += file.size;
      } else reads.unreadable++;
    }
  }
  return reads;
}

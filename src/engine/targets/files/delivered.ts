import type { Generation } from "../../../domain/generation.js";
import { isSameFile, type LedgerRecord } from "../../../domain/ledger.js";
import type { EntitySnapshot } from "../../../domain/run-spec.js";
import type { EntityRecords } from "../../entity/job-parts.js";
import { type Delivered, type DeliveredGenerations, deliveredBy } from "../../pipeline/delivered-files.js";
import type { DeliveredFiles } from "../../pipeline/files.js";
import type { TargetStore } from "../../pipeline/target.js";
import { beforeBackfill, hasOtherLocationWrites } from "./other-location-writes.js";
import type { ShareFolder } from "./share-folder.js";

/** What a source may read of an entity's folder in a file share. */
export function deliveredFiles(job: EntityRecords, folder: ShareFolder, store: TargetStore): DeliveredFiles {
  return {
    generations: (snapshot) => deliveredGenerations(job, store, snapshot),
    list: () => folder.list(),
    stat: (key) => folder.stat(key),
    originOf: (file) => folder.originOf(file),
  };
}

function deliveredGenerations(job: EntityRecords, store: TargetStore, { live }: EntitySnapshot): DeliveredGenerations {
  const liveLedger = live && job.state.ledger(live.id);
  const outgoing = live && hasOtherLocationWrites(job, live) ? job.generation("snapshot") : undefined;
  return {
    inventory: () => store.inventory(),
    delivered(generation: Generation): Delivered {
      const delivered = deliveredBy(job, generation);
      if (!outgoing || generation.id !== live?.id) return delivered;
      // Only what the unfinished backfill hasn't written still has the baseline's keys.
      const before = (record: LedgerRecord | undefined): LedgerRecord | undefined =>
        record && beforeBackfill(job, outgoing, record);
      return {
        ...delivered,
        get: (key) => before(delivered.get(key)),
        news: (files) => files,
        async *pages(): AsyncIterable<LedgerRecord[]> {
          for await (const page of delivered.pages()) yield page.flatMap((record) => before(record) ?? []);
        },
      };
    },
    canRestore(record: LedgerRecord): boolean {
      const present = liveLedger?.get(record.key);
      return record.saved || (present !== undefined && present.pending === null && isSameFile(present, record));
    },
  };
}

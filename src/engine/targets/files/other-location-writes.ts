import type { Generation } from "../../../domain/generation.js";
import type { LedgerRecord } from "../../../domain/ledger.js";
import { beginFileReceipt } from "../../commit/file-receipts.js";
import { FilesFailed } from "../../context/failure.js";
import type { Job } from "../../entity/job.js";
import type { EntityRecords } from "../../entity/job-parts.js";
import { finishRemovals } from "./removals.js";
import type { ShareFolder } from "./share-folder.js";
import { FileWriter, type Write } from "./writer.js";

/** Whether an unfinished backfill has written files whose keys belong to another location than the baseline's. */
export function hasOtherLocationWrites(job: EntityRecords, live: Generation): boolean {
  const from = job.state.entities.note(job.id, "writingFrom");
  if (from === undefined || !job.generation("snapshot")) return false;
  return (
    from !== live.definition.sourceLocation ||
    (live.publishedAt === null && from !== job.route.definition.sourceLocation)
  );
}

/** What the share had under a record's key before any unfinished backfill. */
export function beforeBackfill(
  job: EntityRecords,
  outgoing: Generation,
  record: LedgerRecord,
): LedgerRecord | undefined {
  return record.writtenBy === null ? record : job.state.ledger(outgoing.id).get(record.key);
}

/**
 * Takes back what an unfinished backfill delivered from a location that the config no longer names. Left there, those
 * files would pass for expired history of the right one.
 */
export async function undoOtherLocationWrites(job: Job, folder: ShareFolder, live: Generation): Promise<void> {
  const { state } = job;
  const outgoing = job.generation("snapshot");
  const isWanted = state.entities.note(job.id, "writingFrom") === job.route.definition.sourceLocation;
  if (!outgoing || isWanted || !hasOtherLocationWrites(job, live)) return;
  const ledger = state.ledger(live.id);
  beginFileReceipt(job);

  for await (const page of ledger.pages()) {
    const added = page.filter((record) => !beforeBackfill(job, outgoing, record));
    ledger.put(added.map((record) => ({ ...record, pending: "remove" })));
  }
  const { failures } = await finishRemovals(folder, ledger);

  async function* restores(earlier: Generation): AsyncIterable<Write[]> {
    for await (const page of ledger.pages()) {
      const written = page.filter(({ writtenBy }) => writtenBy !== null);
      const originals = written.flatMap((record) => beforeBackfill(job, earlier, record) ?? []);
      ledger.put(originals.filter(({ saved }) => !saved));
      // Each restored file counts as a backfill's write until all are back, so that after a kill the next run goes on.
      yield originals
        .filter(({ saved }) => saved)
        .map((record) => ({
          record: { ...record, saved: false, writtenBy: earlier.id },
          origin: () => folder.require(record.key, earlier.id),
        }));
    }
  }
  const writer = new FileWriter(job, folder, { ledger, earlier: undefined });
  await writer.write(restores(outgoing));
  if (failures.length + writer.failures.length > 0) {
    throw new FilesFailed([...failures, ...writer.failures], "They are what an abandoned backfill wrote or replaced.");
  }
  state.transaction(() => {
    state.generations.setEvidence(live.id, state.generations.evidence(outgoing.id));
    state.generations.update(outgoing.id, { status: "discarded" });
    if (live.publishedAt === null) state.generations.update(live.id, { definition: job.route.definition });
    ledger.clearWriters();
    state.entities.setNote(job.id, "writingFrom", undefined);
  });
}

import type { LedgerRecord } from "../../../domain/ledger.js";
import { Blocked } from "../../../domain/plan.js";
import { FilesFailed } from "../../context/failure.js";
import type { Pruner } from "../../pipeline/delivery.js";
import { type FileRun, mark } from "./file-run.js";
import { finishRemovals } from "./removals.js";
import { hasStrayWrites } from "./stray-writes.js";

/** Prunes a file share as a mirror removes deleted files: the ledger hears of it first. */
export function filePruner(parties: Pick<FileRun, "job" | "keeper" | "folder">): Pruner {
  const { job, folder } = parties;
  return {
    countRows: async () => 0,

    async remove(live, { files }, change): Promise<void> {
      if (hasStrayWrites(job, live)) {
        const problem = "An unfinished backfill has delivered files from another location.";
        throw new Blocked({
          code: "overlap",
          message: `${problem} Finish it with ${job.command("backfill", "--full")}.`,
        });
      }
      for (const earlier of [job.generation("previous"), job.generation("snapshot")]) {
        if (earlier) for await (const page of files.pages()) await folder.preserve(earlier.id, page);
      }
      function* removing(): Iterable<LedgerRecord> {
        for (const record of files) yield { ...record, pending: "remove" };
      }
      await mark(parties, { ...change, generation: live.id, erase: true, records: removing() });
    },

    async finish(live): Promise<void> {
      const { failures } = await finishRemovals(folder, job.state.ledger(live.id));
      if (failures.length > 0) throw new FilesFailed(failures, "They are excluded, and still readable. Prune again.");
    },
  };
}

import { undoneFrom } from "../../../../state/generations.js";
import { advice } from "../../../domain/advice.js";
import { FreshetError } from "../../../domain/errors.js";
import { FULL_BACKFILL } from "../../../domain/next-step.js";
import { quoted } from "../../../domain/phrases.js";
import { Blocked } from "../../../domain/plan.js";
import { sha256Of } from "../../connections/checksum.js";
import { FilesFailed } from "../../context/failure.js";
import type { PendingCommit } from "../../pipeline/target.js";
import type { PlannedUndo, Undoer } from "../../pipeline/undoer.js";
import { undoneFile } from "../undone-file.js";
import { type FileContext, markBeforeWriting, markCommit, pendingRemoval } from "./marks.js";
import { hasOtherLocationWrites } from "./other-location-writes.js";
import { FileWriter } from "./writer.js";

/**
 * Undoes a file in a file share as a mirror removes a deleted one: the commit marks it, and then it is removed. It is
 * first copied into the archive, since the source may expire it before the undo is cleared.
 */
export function fileUndoer(context: FileContext): Undoer {
  const { job, folder } = context;

  function refuseRun(): FreshetError {
    const problem = `${job.label} copies files as they are, and keeps neither which sync copied a file nor the version that it replaced.`;
    return new FreshetError("usage", problem, advice`Take back each file with ${job.step({ action: "undo" })}.`);
  }

  return {
    async undo(live, subject, attempt): Promise<PlannedUndo | undefined> {
      if ("run" in subject) throw refuseRun();
      const ledger = job.state.ledger(live.id);
      const record = ledger.get(subject.file);
      if (!record || record.pending === "remove") return undefined;
      if (hasOtherLocationWrites(job, live)) {
        const problem = "An unfinished backfill has delivered files from another location.";
        const said = advice`${problem} Finish it with ${job.step(FULL_BACKFILL)}.`;
        throw new Blocked({ code: "overlap", ...said });
      }
      const copy = await folder.find(record.key);
      const digest = copy?.file.size === record.size ? await sha256Of(copy.store, copy.file) : null;
      const keptOut = undoneFile(job, live, { undo: attempt.id, subject, record, digest });
      const before = ledger.count();
      return {
        undoes: { keptOut: [keptOut], cleared: [], files: [record.key] },
        restored: [],
        size: { unit: "file", before, after: before - 1, removed: 1 },
        writes: true,
        async prepare(change): Promise<PendingCommit> {
          for (const earlier of [job.generation("previous"), job.generation("snapshot")])
            if (earlier) await folder.preserve(earlier.id, [record]);
          await folder.withdrawn.remove(undoneFrom(live.id), [record]);
          if (copy) {
            folder.withdrawn.ledger(undoneFrom(live.id)).put([record]);
            await folder.withdrawn.write(undoneFrom(live.id), record.key, copy);
          }
          return markCommit(folder, change, pendingRemoval([record]));
        },
      };
    },

    async clear(live, subject, cleared, attempt): Promise<PlannedUndo | undefined> {
      if ("run" in subject) throw refuseRun();
      const [undone] = cleared;
      if (!undone) return undefined;
      const { file: key } = subject;
      const ledger = job.state.ledger(live.id);
      const undoes = { keptOut: [], cleared, files: [] };
      const isTaken = !ledger.get(key) && (await folder.stat(key)) !== undefined;
      const origin = isTaken ? undefined : await folder.withdrawn.find(undoneFrom(live.id), key);
      if (!origin) {
        const cause = isTaken ? "The share has another file under the key" : "The archive has no copy of";
        attempt.warn(`${cause} ${quoted(key)}, so it is left to the next sync.`);
        return { undoes, restored: [], writes: false, prepare: async (change) => ({ change }) };
      }
      return {
        undoes,
        restored: [key],
        writes: true,
        async prepare(change): Promise<PendingCommit> {
          await markBeforeWriting(context, { generation: live.id });
          const writer = new FileWriter(job, folder, { ledger, earlier: undefined });
          await writer.write([[{ record: { ...undone.record, key, writtenBy: null }, origin: async () => origin }]]);
          if (writer.failures.length > 0) throw new FilesFailed(writer.failures, "It is still kept out. Try again.");
          return markCommit(folder, change);
        },
      };
    },
  };
}

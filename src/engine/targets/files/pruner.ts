import type { SpillMap } from "../../../../state/spill-map.js";
import { advice } from "../../../domain/advice.js";
import type { Generation } from "../../../domain/generation.js";
import type { LedgerRecord } from "../../../domain/ledger.js";
import { FULL_BACKFILL } from "../../../domain/next-step.js";
import { counted } from "../../../domain/phrases.js";
import type { Blocker } from "../../../domain/plan.js";
import { isMarker } from "../../../domain/ready-markers.js";
import { keyUnder } from "../../../domain/relocation.js";
import { inParallel } from "../../connections/parallel.js";
import { FilesFailed } from "../../context/failure.js";
import type { PendingCommit, Pruner } from "../../pipeline/target.js";
import { type FileContext, markBeforeWriting, markCommit, pendingRemoval } from "./marks.js";
import { hasOtherLocationWrites } from "./other-location-writes.js";
import { finishRemovals } from "./removals.js";
import { withdrawSavedFiles } from "./saved-files.js";
import { FileWriter, type Write } from "./writer.js";

/**
 * Prunes a file share as a mirror removes deleted files: the commit marks them in the ledger, and then they are
 * removed. A withdrawal first copies them into the archive, since the source may expire them before the edit is reverted.
 */
export function filePruner(context: FileContext): Pruner {
  const { job, folder } = context;
  return {
    countRows: async () => 0,

    countLeft: async (live, { files, withdrawal }) =>
      job.state.ledger(live.id).count() - files.size + (withdrawal?.returning.size ?? 0),

    blocker(live): Blocker | undefined {
      if (!hasOtherLocationWrites(job, live)) return undefined;
      const problem = "An unfinished backfill has delivered files from another location.";
      return { code: "overlap", ...advice`${problem} Finish it with ${job.step(FULL_BACKFILL)}.` };
    },

    async prepare(live, { files, withdrawal, isIdle }, change): Promise<PendingCommit> {
      if (!withdrawal) await forgetExcluded(context);
      if (isIdle) return { change: { ...change, generation: live.id, notice: undefined } };
      if (withdrawal) {
        await copyToArchive(context, live, files);
        await putBack(context, live, withdrawal.returning);
      }
      return markCommit(folder, { ...change, generation: live.id }, pendingRemoval(files));
    },

    async finish(live): Promise<void> {
      const { failures } = await finishRemovals(folder, job.state.ledger(live.id));
      if (failures.length > 0) throw new FilesFailed(failures, "They are excluded, and still readable. Run again.");
    },
  };
}

async function copyToArchive(
  { job, folder }: FileContext,
  live: Generation,
  files: SpillMap<LedgerRecord>,
): Promise<void> {
  const { withdrawn } = folder;
  for await (const page of files.pages()) {
    job.lease?.renew();
    // A file that is pending removal has been copied already, or is to go for good.
    const due = page.filter(({ pending }) => pending !== "remove");
    await withdrawn.remove(live.id, due);
    withdrawn.ledger(live.id).put(due.map((record) => ({ ...record, pending: null, writtenBy: null })));
    await inParallel(due, job.transfer.concurrency, async ({ key }) => {
      const origin = await folder.find(key);
      if (origin) await withdrawn.write(live.id, key, origin);
      else withdrawn.ledger(live.id).delete([key]);
    });
  }
}

/** Copies withdrawn files back. One that the archive has lost, or whose key another writer has taken, is left to the sync. */
async function putBack(context: FileContext, live: Generation, files: SpillMap<LedgerRecord>): Promise<void> {
  if (files.size === 0) return;
  const { job, folder } = context;
  const ledger = job.state.ledger(live.id);
  const { definition, reading } = job.route;
  // If this is cut off and the edit is made again, the evidence has the next run look for the files that came back.
  const evidence = [{ code: "mixedData", field: "globs", value: definition.globs }] as const;
  await markBeforeWriting(context, { generation: live.id, evidence });
  let left = 0;
  const writeOf = async (record: LedgerRecord): Promise<Write[]> => {
    const isTaken = !ledger.get(record.key) && (await folder.stat(record.key)) !== undefined;
    const origin = isTaken ? undefined : await folder.withdrawn.find(live.id, record.key);
    if (origin) return [{ record, origin: async () => origin }];
    left++;
    await folder.withdrawn.remove(live.id, [record]);
    return [];
  };
  async function* writes(markers: boolean): AsyncIterable<Write[]> {
    for await (const page of files.pages()) {
      const due = page.filter(({ key }) => isMarker(key, reading.readyWhen) === markers);
      yield (await inParallel(due, job.transfer.concurrency, writeOf)).flat();
    }
  }
  const writer = new FileWriter(job, folder, { ledger, earlier: undefined });
  for (const markers of [false, true]) {
    await writer.write(writes(markers));
    if (writer.failures.length > 0)
      throw new FilesFailed(writer.failures, "The next run tries again to put them back.");
  }
  if (left === 0) return;
  const problem = `${counted(left, "withdrawn file")} couldn't be put back: the archive lacks it, or the share has another in its place.`;
  job.record({ event: "share.withdrawn", message: `${problem} A sync delivers what the source still has.` });
}

/** Takes what the config excludes out of the earlier generations, so that no rollback brings a pruned file back. */
async function forgetExcluded(context: FileContext): Promise<void> {
  const { job, folder } = context;
  const { state, id, place, route } = job;
  await withdrawSavedFiles(job, folder);
  for (const earlier of state.generations.of(id).filter((one) => one.place === place && one.status !== "live")) {
    const keyNow = keyUnder(earlier.definition, route.definition);
    const isExcluded = ({ key }: LedgerRecord): boolean => keyNow(key) === undefined;
    const ledger = state.ledger(earlier.id);
    for await (const page of ledger.pages()) ledger.delete(page.filter(isExcluded).map(({ key }) => key));
    for await (const page of folder.withdrawn.ledger(earlier.id).pages())
      await folder.withdrawn.remove(earlier.id, page.filter(isExcluded));
  }
}

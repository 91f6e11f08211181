import { type Erasure, erasedValueMask } from "../../domain/erasure.js";
import { isErasedLogKey, withoutErasedLogKeys } from "../../workbench/rows/erased-rows.js";
import { parquet } from "../../workbench/sql/sql.js";
import { sweepOrphans, sweepTemporaries } from "../archive/orphans.js";
import { type ArchiveKeeper, rewriteSegments } from "../archive/rewrite.js";
import { openStandalone } from "../archive/standalone.js";
import { removeSweptRows } from "../archive/trim.js";
import { withClaim } from "../context/claim.js";
import type { Context } from "../context/context.js";
import { writeCopies } from "./copies.js";

/**
 * Removes what is left of erased rows once no entry has them: from the archive's files, and from the state's messages and
 * free pages. Gives what it has to wait for, if anything.
 */
export function clearTraces(context: Context, erasures: readonly Erasure[]): Promise<string | null> {
  const { state } = context;
  return withClaim(context, { subject: "erasure", name: "an erasure" }, async ({ token }) => {
    const keeper = await openStandalone(context, token);
    const { archive } = keeper;
    await archive.sweep();
    const isRewritten = (await clearLogKeys(keeper, erasures)) && (await removeSweptRows(keeper));
    await archive.sweep();
    if (state.fact("archiveLocation") !== undefined) {
      // After a restore, the files that the state doesn't know are those of the state that it replaced.
      const isRepeated = erasures.every(({ id }) => state.erasures.saved(id).wasFinished);
      await sweepOrphans(state, archive.files, { atOnce: !isRepeated });
      state.setFact("archiveSweep", "due");
      await sweepTemporaries(state, archive.files);
    }
    await writeCopies(context);
    state.trims.sweepTexts();
    state.messages.rewrite(erasedValueMask(erasures));
    if (!state.wipeDeleted())
      return "Another process is reading the state, so its write-ahead log couldn't be emptied.";
    const isInUse = !isRewritten || state.segments.unready().some(({ status }) => status === "dropped");
    return isInUse ? "Other runs are using the archive, and its old files go when they have ended." : null;
  });
}

/** Takes erased values out of the keys that have been read from sources' logs. Gives false if another run got in the way. */
async function clearLogKeys(keeper: ArchiveKeeper, erasures: readonly Erasure[]): Promise<boolean> {
  const { state, archive } = keeper;
  const batches = state.logSlots
    .all()
    .flatMap(({ name }) => state.logFeeds.of(name).flatMap(({ id }) => state.logFeeds.batches(id)));
  if (batches.length === 0) return true;
  const missing = await archive.files.missing();
  const ids = [...state.chunks.get(batches.map(({ chunk }) => chunk)).values()].map(({ segment }) => segment);
  let isDone = true;
  for (const [id, path] of await archive.files.fetch(new Set(ids.filter((one) => !missing.has(one))))) {
    const segment = state.segments.get(id);
    if (!segment || (await (await keeper.bench()).count(`${parquet([path])} WHERE ${isErasedLogKey(erasures)}`)) === 0)
      continue;
    const trim = (rows: string): string => withoutErasedLogKeys(erasures, rows);
    const parts = [{ chunks: state.chunks.inSegment(id), columns: segment.columns, trim }];
    if (!(await rewriteSegments(keeper, { segments: [segment], parts }))) isDone = false;
  }
  return isDone;
}

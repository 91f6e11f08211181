import { isDeepStrictEqual } from "node:util";
import { advice } from "../../domain/advice.js";
import type { Run } from "../../domain/run.js";
import { adviceIn, warned } from "../../domain/warnings.js";
import { undoAdoption } from "../commit/adoption.js";
import { cleanUp, forgetUnneeded } from "../commit/cleanup.js";
import type { EntityRecords } from "../entity/job-parts.js";
import { snapshotOf } from "../entity/snapshot.js";
import type { NoticeWriter } from "../pipeline/delivery.js";
import { announce, recommendationOf } from "../plan/recommendation.js";
import { announceGaps } from "./gaps.js";
import type { ObservedEntity } from "./locked-entity.js";
import { amendRun } from "./run-record.js";
import { noteShareChecked } from "./unchecked-share.js";

/** Tidies up, and adds to the last run the recommendation that still stands. Nothing here can fail the run. */
export async function conclude({ job, delivery, snapshot: before, unchecked }: ObservedEntity, run: Run): Promise<Run> {
  if (job.signal.aborted) return run;
  const { source, target, notices } = delivery;
  let concluded = run;
  const orWarn = async (step: string, work: () => Promise<void>): Promise<void> => {
    await work().catch((error: unknown) => {
      const warning = advice`${step} failed, and the next run will try again. ${job.failure(error)}`;
      concluded = { ...concluded, ...warned([...adviceIn(concluded), warning]) };
    });
  };

  await orWarn("Cleaning up", async () => {
    if (before.untracked) undoAdoption(job, before.untracked);
    const after = snapshotOf(job, before.definition, before.untracked ? await target.inspect() : "unseen");
    const found = after.reasons.length > 0 ? await recommendationOf(job, source, after) : undefined;
    if (found) concluded = { ...run, recommendation: found.recommendation };
    await announce(job, source, after, { known: found?.recommendation });
    if (after.untracked) return;
    if (unchecked && !unchecked.isOpened) return forgetUnneeded(job, target);
    await orWarn("Posting a notice", () => postNotices(job, notices));
    await orWarn("Looking for gaps", () => announceGaps(job, source.slices, after));
    await cleanUp(job, target);
    // Cleaning up counts the files that a run copied before it failed or paused.
    const delivered = job.state.receipts.deliveredBy(run.id);
    if (delivered?.files && !isDeepStrictEqual(delivered, run.delivered)) concluded = { ...concluded, delivered };
  });
  if (unchecked?.isOpened !== false)
    noteShareChecked(job, run.status === "succeeded" && concluded.warnings === run.warnings);
  if (concluded !== run) amendRun(job.context, concluded);
  return concluded;
}

export async function postNotices({ state, id, place }: EntityRecords, notices: NoticeWriter): Promise<void> {
  for (const notice of state.notices.due(id, place)) {
    await notices.post(notice);
    state.notices.delete(notice.id);
  }
  if (state.entities.note(id, "noticesAt") === place) await notices.grant?.();
}

import type { Situation } from "../domain/order.js";
import type { Run } from "../domain/run.js";
import { disown } from "./adoption.js";
import { cleanUp } from "./cleanup.js";
import type { Delivery } from "./delivery.js";
import type { Job } from "./job.js";
import { announce, recommendationOf } from "./recommendation.js";
import { amendRun } from "./run-record.js";
import { situationOf } from "./situation.js";
import { announceGaps } from "./slices/gaps.js";

/** Tidies up, and adds to the last run the recommendation that still stands. Nothing here can fail the run. */
export async function conclude(job: Job, delivery: Delivery, before: Situation, run: Run): Promise<Run> {
  if (job.signal.aborted) return run;
  let concluded = run;
  const orWarn = async (step: string, work: () => Promise<void>): Promise<void> => {
    await work().catch((error: unknown) => {
      const warning = `${step} failed, and the next run will try again. ${job.failure(error).message}`;
      concluded = { ...concluded, warnings: [...concluded.warnings, warning] };
    });
  };

  await orWarn("Cleaning up", async () => {
    if (before.stranger) disown(job, before.stranger);
    const after = situationOf(job, before.definition, before.stranger ? await delivery.keeper.inspect() : "unseen");
    const found = after.reasons.length > 0 ? await recommendationOf(job, delivery, after) : undefined;
    if (found) concluded = { ...run, recommendation: found.recommendation };
    await announce(job, delivery, after, { known: found?.recommendation });
    if (after.stranger) return;
    await orWarn("Posting a notice", () => postNotices(job, delivery));
    await orWarn("Looking for gaps", () => announceGaps(job, delivery.revisions, after));
    await cleanUp(job, delivery.keeper);
  });
  if (concluded !== run) amendRun(job.context, concluded);
  return concluded;
}

async function postNotices({ state, id, place }: Job, { noticeboard }: Delivery): Promise<void> {
  for (const notice of state.notices.due(id, place)) {
    await noticeboard.post(notice);
    state.notices.delete(notice.id);
  }
  if (state.entities.note(id, "noticesAt") === place) await noticeboard.grant?.();
}

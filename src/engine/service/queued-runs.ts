import { randomUUID } from "node:crypto";
import type { QueuedRun } from "../../../state/queued-runs.js";
import { namesOf, type Selected } from "../../config/config.js";
import { backoffOf, countsAsFailure, scheduleOf } from "../commands/schedule.js";
import type { Context } from "../context/context.js";
import { stoppageOf } from "../context/stoppage.js";
import { runEntity } from "../run/run-entity.js";
import { runOrdinary } from "../run/stored-backfills.js";

/**
 * An entity's queued runs that may start now. A scheduled run waits while its schedule is paused, and during a backoff.
 */
export function readyQueuedRuns(
  context: Pick<Context, "state" | "now">,
  selected: Selected,
  editedAt: number,
): QueuedRun[] {
  const { state } = context;
  const { transfer } = selected;
  if (stoppageOf(state, selected)) return [];
  const isOnSchedule = (): boolean =>
    transfer.schedule !== undefined &&
    !scheduleOf(context, transfer).paused &&
    backoffOf(context, selected, editedAt).until <= context.now();
  return state.queuedRuns
    .of(state.entities.find(namesOf(selected)))
    .filter((queued) => !state.claims.holder(claimOn(queued)) && (queued.kind !== "scheduled" || isOnSchedule()));
}

/**
 * Does a queued run. It stays queued if a stop, a kill or an edit cuts it short, and a scheduled run also if it fails.
 */
export async function runQueued(given: Context, selected: Selected, queued: QueuedRun): Promise<void> {
  const { queuedRuns, claims } = given.state;
  const { kind, actor, consent } = queued;
  const context = { ...given, actor };
  const token = randomUUID();
  // Another service on the same state may have got there first.
  if (claims.take(claimOn(queued), token)) return;
  try {
    if (!queuedRuns.of(queued.entity).some(({ id }) => id === queued.id)) return;
    if (kind === "rollback") {
      // Dequeue a rollback first: its own record resumes it if it is cut off, and repeating it would roll back twice.
      queuedRuns.finish(queued);
      await runEntity(context, selected, { kind, consent });
      return;
    }
    const last = (await runOrdinary(context, selected, consent)).at(-1);
    const isCutShort = context.signal.aborted || last?.error?.code === "superseded";
    if (!isCutShort && !(kind === "scheduled" && last && countsAsFailure(last))) queuedRuns.finish(queued);
  } finally {
    claims.release(token);
  }
}

/** The name of the claim on a queued run. It is stored in the state, so its prefix can't change. */
function claimOn({ id }: QueuedRun): string {
  return `errand:${id}`;
}

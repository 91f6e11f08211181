// A killed process leaves its run stored as running, until the next holder of the lease closes the record.
import type { State } from "../../../state/state.js";
import type { Run } from "../../domain/run.js";
import { isClaimed } from "./claims.js";

const CUT_OFF = "The process ended before the run did. The next run carries on from what was committed.";

function asCutOff(run: Run): Run {
  return { ...run, status: "failed", error: { code: "interrupted", message: CUT_OFF, alertText: CUT_OFF } };
}

/** A backfill that has yielded to another run is alive without the lease. */
function isOfClaimedBackfill(state: State, { backfillId }: Run): boolean {
  return backfillId !== null && isClaimed(state, backfillId);
}

/** Ends the records of runs whose processes died. Needs the lease. */
export function closeDeadRuns(state: State, entity: number): void {
  for (const run of state.history.running(entity))
    if (!isOfClaimedBackfill(state, run)) state.history.saveRun(entity, asCutOff(run));
}

/** A stored run as it is shown: one whose process has died is already as it will be closed. */
export function asShown(state: State, run: Run): Run {
  if (run.status !== "running" || state.leases.holder(state.entities.find(run)) || isOfClaimedBackfill(state, run))
    return run;
  // It may have ended, and released the lease, since it was read.
  const latest = state.history.run(run.id) ?? run;
  return latest.status === "running" ? asCutOff(latest) : latest;
}

export function lastRunOf(state: State, entity: number): Run | null {
  const run = state.history.lastRun(entity);
  return run ? asShown(state, run) : null;
}

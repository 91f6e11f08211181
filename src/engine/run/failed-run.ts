// A range backfill, a repair or a rollback may succeed after an ordinary run has failed, and become the entity's last
// run. The failed run is noted here so that `status` still reports it.
import type { State } from "../../../state/state.js";
import type { Run } from "../../domain/run.js";
import { isRevision, type Request } from "../../domain/run-spec.js";
import type { Context } from "../context/context.js";

/** Remembers an ordinary run that failed or was blocked, until one succeeds, or a full backfill does. */
export function noteFailedRun({ state, log }: Context, request: Request, run: Run): void {
  if (request.kind === "rollback" || isRevision(request)) return;
  if (run.status === "cancelled" || run.status === "paused") return;
  // An overlap or a superseded request says nothing about whether the entity can be delivered.
  if (run.blockers.some(({ code }) => code === "overlap" || code === "superseded")) return;
  const succeeded = run.status === "succeeded";
  if (!succeeded && request.kind !== "run") return;
  try {
    state.entities.setNote(state.entities.find(run), "failedRun", succeeded ? undefined : run.id);
  } catch {
    // The run's own outcome matters more than its record.
    log.warn({ run: run.id }, "could not record whether the run failed");
  }
}

/** The run that `noteFailedRun` noted. Null if there is none, or if it is still the entity's last run. */
export function earlierFailedRun(state: State, entity: number, lastRun: Run | null): Run | null {
  const id = state.entities.note(entity, "failedRun");
  return id === undefined || id === lastRun?.id ? null : (state.history.run(id) ?? null);
}

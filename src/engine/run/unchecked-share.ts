import { HOUR } from "../../domain/duration.js";
import { filtersRows } from "../../domain/entitlement.js";
import { type EntitySnapshot, type Request, runSpecsFor } from "../../domain/run-spec.js";
import type { Job } from "../entity/job.js";
import type { EntityConfig, EntityRecords } from "../entity/job-parts.js";
import type { TargetStore } from "../pipeline/target.js";
import { mayHaveAged } from "../plan/window-due.js";

/** A share that syncs have had nothing for is opened this often, to see that it still holds what was delivered. */
const CHECK_INTERVAL = HOUR;

/**
 * Whether a run may trust the state, and open the share only once it has something to deliver. That is for the routine
 * syncs of an entity that gets part of a source, since most of the source's changes are then for others.
 */
export function mayLeaveShareClosed(job: Job, request: Request, snapshot: EntitySnapshot): boolean {
  const { state, id, route, context } = job;
  const [spec] = runSpecsFor(snapshot, request);
  const isOneOfMany = filtersRows(route.definition) || context.sourceReads.readersOf(route).length > 1;
  if (!isOneOfMany || spec.kind !== "sync" || spec.refusal || snapshot.reasons.length > 0 || !snapshot.live?.archived)
    return false;
  if (mayHaveAged(state, snapshot.live, job.windows.target)) return false;
  const [place, checkedAt] = JSON.parse(state.entities.note(id, "shareChecked") ?? "[]") as [string?, number?];
  const age = job.now() - (checkedAt ?? 0);
  const isOwed = (["exposed", "eraseDue", "eraseDeletedDue", "upgradeDue", "strangersDue"] as const).some(
    (note) => state.entities.note(id, note) !== undefined,
  );
  const hasWork = state.intents.of(id).length + state.notices.due(id, job.place).length > 0;
  const last = state.history.lastRun(id);
  const isRoutine = last?.status === "succeeded" && !isOwed && !hasWork;
  return isRoutine && place === accessOf(job) && age >= 0 && age < CHECK_INTERVAL;
}

/** Records that a run has found the share as the state has it, and has left nothing to do there. */
export function noteShareChecked(job: EntityRecords, isChecked: boolean): void {
  job.state.entities.setNote(
    job.id,
    "shareChecked",
    isChecked ? JSON.stringify([accessOf(job), job.now()]) : undefined,
  );
}

/** Changes when the entity is to be read elsewhere, or by others, since a run must then let them in. */
function accessOf({ place, transfer, route: { share } }: EntityConfig): string {
  return JSON.stringify([place, transfer.shareName, share.audience]);
}

/** A share that a run hasn't opened yet. */
export class UncheckedShare {
  isOpened = false;
  readonly #target: TargetStore;
  readonly #mark: string | null | undefined;

  constructor(target: TargetStore, { live }: EntitySnapshot) {
    this.#target = target;
    this.#mark = live?.mark;
  }

  /** Opens the share, and gives whether its mark is the one that the state has. */
  async matches(): Promise<boolean> {
    this.isOpened = true;
    return (await this.#target.inspect())?.mark === this.#mark;
  }
}

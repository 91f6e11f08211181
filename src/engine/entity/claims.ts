import type { Backfill } from "../../../state/backfills.js";
import type { State } from "../../../state/state.js";

/**
 * The name of the claim held by the process that runs a backfill. Unlike the lease, it is kept while the backfill
 * yields.
 */
export function runnerClaim(backfill: string): string {
  return `backfill:${backfill}`;
}

/** The name of the claim held by the first run to wait for an entity's lease. A backfill yields to that run. */
export function nextInLineClaim(entity: number): string {
  return `next:${entity}`;
}

/** Whether a process is running the backfill. */
export function isClaimed(state: State, backfill: string): boolean {
  return state.claims.holder(runnerClaim(backfill)) !== undefined;
}

/** Whether a backfill is stored as running, although no process is running it. */
export function isCutOff(state: State, { id, status }: Backfill): boolean {
  return status === "running" && !isClaimed(state, id);
}

/** Whether a backfill yields to waiting runs. A full one doesn't until there is a live generation for them to sync. */
export function canYield(state: State, { kind, options, entity }: Backfill): boolean {
  const canSync = state.generations
    .of(entity)
    .some(({ status, publishedAt }) => status === "live" && publishedAt !== null);
  return kind === "backfill" && (options.mode === "range" || (options.mode === "full" && canSync));
}

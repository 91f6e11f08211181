import type { Backfill } from "../../../state/backfills.js";
import type { State } from "../../../state/state.js";

/** The claim of the process that runs a backfill. It lasts while that one has given way, as the lease doesn't. */
export function runnerClaim(backfill: string): string {
  return `backfill:${backfill}`;
}

/** The claim of the first run to wait for an entity. A backfill gives way to it. */
export function nextInLineClaim(entity: number): string {
  return `next:${entity}`;
}

export function isClaimed(state: State, backfill: string): boolean {
  return state.claims.holder(runnerClaim(backfill)) !== undefined;
}

export function isCutOff(state: State, { id, status }: Backfill): boolean {
  return status === "running" && !isClaimed(state, id);
}

/** Until there is a live generation, a waiting run would have nothing to sync. */
export function canYield(state: State, { kind, options, entity }: Backfill): boolean {
  const canSync = state.generations
    .of(entity)
    .some(({ status, publishedAt }) => status === "live" && publishedAt !== null);
  return kind === "backfill" && (options.mode === "range" || (options.mode === "full" && canSync));
}

import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { HEARTBEAT_INTERVAL } from "../../../state/leases.js";
import type { ProcessIdentity } from "../../../state/process-identity.js";
import type { State } from "../../../state/state.js";
import { FreshetError } from "../../domain/errors.js";
import { Blocked } from "../../domain/plan.js";
import type { Names } from "../../domain/run.js";
import type { Context } from "../context/context.js";
import { dataFree } from "../context/journal.js";
import { canYield, isClaimed, nextInLineClaim } from "./claims.js";
import { closeDeadRuns } from "./dead-runs.js";

const POLL_INTERVAL = 100;

/** The exclusive right to change an entity. A heartbeat keeps it. */
export interface Lease {
  readonly token: string;
  /** Aborts when the command is interrupted, and when the lease is lost. */
  readonly signal: AbortSignal;
  /** Fails with `superseded` if the lease has been lost. */
  renew(): void;
}

/**
 * How long to wait for a lease, in milliseconds. `last`, for a backfill that has yielded, waits until no other run is
 * in line, with no limit.
 */
export type LeaseWait = number | "last";

/** Does `work` under an entity's lease. If another run holds that for longer than `wait`, it fails with `Blocked`. */
export async function withLease<Result>(
  context: Context,
  names: Names,
  wait: LeaseWait,
  work: (lease: Lease) => Promise<Result>,
): Promise<Result> {
  const { state } = context;
  const token = await acquire(context, names, wait);
  const entity = state.entities.find(names);
  return hold(context, names, token, work, () => {
    if (state.leases.renew(token)) countLease(state, entity, "released");
  });
}

/**
 * Grows each time that `withLease` takes or releases an entity's lease. It is odd while the lease is held, and after
 * its holder was killed.
 */
export function leaseCount(state: State, entity: number): number {
  return Number(state.entities.note(entity, "leaseCount") ?? 0);
}

function countLease(state: State, entity: number, event: "taken" | "released"): void {
  const next = leaseCount(state, entity) + 1;
  const isOdd = next % 2 === 1;
  state.entities.setNote(entity, "leaseCount", String(isOdd === (event === "taken") ? next : next + 1));
}

/** Does `work` at once: with the lease if it is free, and otherwise without it. */
export async function withLeaseIfFree<Result>(
  context: Context,
  names: Names,
  work: (lease: Lease | undefined) => Promise<Result>,
): Promise<Result> {
  const { entities, leases } = context.state;
  context.signal.throwIfAborted();
  const token = randomUUID();
  const holder = leases.take(entities.register(names), token);
  return holder ? work(undefined) : hold(context, names, token, work);
}

async function hold<Result>(
  context: Context,
  names: Names,
  token: string,
  work: (lease: Lease) => Promise<Result>,
  beforeRelease?: () => void,
): Promise<Result> {
  const { leases } = context.state;
  const lost = new AbortController();
  const renew = (): void => {
    if (leases.renew(token)) return;
    const problem = "Another run has taken over this entity, so this one stopped before committing.";
    lost.abort(new FreshetError("superseded", problem, "Let that one finish."));
    throw lost.signal.reason;
  };
  const heartbeat = setInterval(() => attempt(renew), HEARTBEAT_INTERVAL).unref();
  attempt(() => closeDeadRuns(context.state, context.state.entities.find(names)));
  try {
    return await work({ token, signal: AbortSignal.any([context.signal, lost.signal]), renew });
  } finally {
    clearInterval(heartbeat);
    attempt(() =>
      context.state.transaction(() => {
        beforeRelease?.();
        leases.release(token);
      }),
    );
  }

  /** A missed heartbeat or release is made good by the check before each commit, or by this process ending. */
  function attempt(step: () => void): void {
    try {
      step();
    } catch (error) {
      context.log.debug({ ...names, error: String(error) }, "could not update the lease");
    }
  }
}

async function acquire({ state, log, signal }: Context, names: Names, wait: LeaseWait): Promise<string> {
  signal.throwIfAborted();
  const entity = state.entities.register(names);
  const token = randomUUID();
  const deadline = wait === "last" ? Number.POSITIVE_INFINITY : Date.now() + wait;
  // A backfill yields when its current slice or unit ends, so the wait for one has no deadline.
  const willYield = (): boolean =>
    wait !== 0 && state.backfills.unfinished(entity).some((one) => canYield(state, one) && isClaimed(state, one.id));
  const take = (): ProcessIdentity | undefined =>
    state.transaction(() => {
      const holder = state.leases.take(entity, token);
      if (!holder) countLease(state, entity, "taken");
      return holder;
    });
  let queuedAt: number | undefined;
  try {
    for (let tries = 0; ; tries++) {
      const holder = (wait === "last" && state.claims.holder(nextInLineClaim(entity))) || take();
      if (!holder) return token;
      if (Date.now() >= deadline && !willYield()) {
        const message = `Another run is working on this entity (process ${holder.pid} on ${holder.host}). Run again when it has ended.`;
        throw new Blocked({ code: "overlap", message });
      }
      if (tries === 0) log.info(dataFree({ ...names, holder: holder.pid }), "waiting for another run");
      if (wait !== "last" && Date.now() - (queuedAt ?? 0) > HEARTBEAT_INTERVAL) {
        const isNext = state.claims.renew(token) || !state.claims.take(nextInLineClaim(entity), token);
        queuedAt = isNext ? Date.now() : undefined;
      }
      await setTimeout(POLL_INTERVAL, undefined, { signal });
    }
  } finally {
    if (queuedAt !== undefined) state.claims.release(token);
  }
}

import { randomUUID } from "node:crypto";
import { HEARTBEAT_INTERVAL } from "../../../state/leases.js";
import { Blocked } from "../../domain/plan.js";
import type { Context } from "../context/context.js";
import { canYield, nextInLineClaim, runnerClaim } from "../entity/claims.js";
import type { StopCheck } from "../tasks/stop.js";

/** One process's claim on a backfill. Unlike the entity's lease, it lasts while the backfill has yielded to another run. */
export class BackfillLock {
  readonly #context: Context;
  readonly #token = randomUUID();
  #id: string | undefined;
  #heartbeat: NodeJS.Timeout | undefined;

  constructor(context: Context) {
    this.#context = context;
  }

  get id(): string | undefined {
    return this.#id;
  }

  /** Fails with `Blocked` if another process is running the backfill. */
  claim(id: string): void {
    if (this.#id === id) return;
    this.release();
    const { claims } = this.#context.state;
    const holder = claims.take(runnerClaim(id), this.#token);
    if (holder) {
      const problem = `The backfill ${id} is being run by process ${holder.pid} on ${holder.host}.`;
      throw new Blocked({ code: "overlap", message: `${problem} Let it finish, or cancel it.` });
    }
    this.#id = id;
    this.#heartbeat = setInterval(() => this.#orLog(() => claims.renew(this.#token)), HEARTBEAT_INTERVAL).unref();
  }

  release(): void {
    clearInterval(this.#heartbeat);
    if (this.#id !== undefined) this.#orLog(() => this.#context.state.claims.release(this.#token));
    this.#id = undefined;
  }

  /** Whether the claimed backfill has been paused or cancelled, or should yield to a run that waits. */
  readonly check: StopCheck = (mayYield) => {
    const { state } = this.#context;
    const backfill = this.#id === undefined ? undefined : state.backfills.get(this.#id);
    if (!backfill) return undefined;
    if (backfill.status === "paused") return { kind: "paused" };
    if (backfill.status === "cancelled")
      return { kind: "cancelled", message: backfill.message ?? "The backfill was cancelled." };
    const isWanted = mayYield && state.claims.holder(nextInLineClaim(backfill.entity));
    return isWanted && canYield(state, backfill) ? { kind: "yield" } : undefined;
  };

  /** Updates the claim, and only logs a failure, since a claim that can't be renewed or released lapses by itself. */
  #orLog(step: () => unknown): void {
    try {
      step();
    } catch (error) {
      this.#context.log.debug({ backfill: this.#id, error: String(error) }, "could not update the claim");
    }
  }
}

import { randomUUID } from "node:crypto";
import { HEARTBEAT_INTERVAL } from "../../../state/leases.js";
import { FreshetError } from "../../domain/errors.js";
import { Blocked } from "../../domain/plan.js";
import type { Context } from "../context/context.js";
import { givesWay, nextInLine, runnerOf } from "../entity/claims.js";
import type { Job } from "../entity/job.js";
import type { RunRecord } from "../run/run-record.js";

/** Ends a backfill's turn, so that a waiting run can have the entity. The backfill then observes and plans again. */
export class GivingWay extends Error {}

/** Ends a backfill's turn and its run, unless it has been resumed by the time that its units have ended. */
export class Paused extends Blocked {}

/** One process's hold on a backfill, across all the turns that it has with the entity. */
export class BackfillLock {
  /** The run that the turns add up to. */
  run: RunRecord | undefined;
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

  /** Throws `Blocked` if another process is running it. */
  claim(id: string): void {
    if (this.#id === id) return;
    this.release();
    const { claims } = this.#context.state;
    const holder = claims.take(runnerOf(id), this.#token);
    if (holder) {
      const problem = `The backfill ${id} is being run by process ${holder.pid} on ${holder.host}.`;
      throw new Blocked({ code: "overlap", message: `${problem} Let it finish, or cancel it.` });
    }
    this.#id = id;
    this.#heartbeat = setInterval(() => this.#attempt(() => claims.renew(this.#token)), HEARTBEAT_INTERVAL).unref();
  }

  release(): void {
    clearInterval(this.#heartbeat);
    if (this.#id !== undefined) this.#attempt(() => this.#context.state.claims.release(this.#token));
    this.#id = undefined;
  }

  /** For `Job.interruption`. */
  interruption(job: Job, mayGiveWay: boolean): Error | undefined {
    const { state } = job;
    const id = this.#id;
    const backfill = id === undefined ? undefined : state.backfills.get(id);
    if (backfill?.status === "paused") {
      return new Paused({
        code: "paused",
        message: `The backfill was paused. Go on with \`freshet backfills resume ${id}\`.`,
      });
    }
    if (backfill?.status === "cancelled") {
      return new FreshetError(
        "interrupted",
        backfill.message ?? "The backfill was cancelled.",
        "It publishes no more.",
      );
    }
    const isWanted = mayGiveWay && state.claims.holder(nextInLine(job.id));
    return isWanted && backfill && givesWay(state, backfill) ? new GivingWay() : undefined;
  }

  /** A claim that can't be renewed or released lapses by itself. */
  #attempt(step: () => unknown): void {
    try {
      step();
    } catch (error) {
      this.#context.log.debug({ backfill: this.#id, error: String(error) }, "could not update the claim");
    }
  }
}

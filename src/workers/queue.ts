import { setMaxListeners } from "node:events";
import {
  ActivityExecutionFailedError,
  ActivityNotFoundError,
  ApplicationFailure,
  Client,
  type Connection,
  TimeoutFailure,
} from "@temporalio/client";
import pRetry from "p-retry";
import type { Workers } from "../config/workers.js";
import { explain, FreshetError } from "../domain/errors.js";
import { connect, explainTemporal } from "./connection.js";
import { ACTIVITY, type Notes, type Receipt, type Ticket } from "./ticket.js";
import { Vigil } from "./vigil.js";

const RETRY = { initialInterval: "1s", backoffCoefficient: 2, maximumAttempts: 5 } as const;
/** A unit that nobody has finished by then was abandoned. Heartbeats find a dead worker long before. */
const LIFETIME = "7d";
const BRIEFLY = 3000;
const ACTIVITY_TASKS = 2;

/** Stands in for the receipt of a worker that has died. */
const SILENCE: Receipt = {
  status: "failed",
  worker: "that had the unit last",
  attempt: "",
  error: {
    code: "unreachable",
    problem: `Heartbeats stopped, and the unit has had its ${RETRY.maximumAttempts} attempts.`,
    nextStep: "See whether workers are being killed for their memory, or raise `workers.heartbeatTimeout`.",
  },
};

export interface QueueOptions {
  readonly signal: AbortSignal;
  readonly log: Notes;
}

/**
 * A coordinator's side of the task queue. Each unit is one standalone activity, so there is no workflow whose history
 * could grow, and the state alone says how far a backfill has got.
 */
export class Queue {
  readonly #workers: Workers;
  readonly #connection: Connection;
  readonly #client: Client;
  readonly #vigil: Vigil;
  readonly #closing = new AbortController();
  readonly #signal: AbortSignal;
  readonly #awaited = new Set<string>();
  readonly #cancelled = new Set<string>();

  private constructor(workers: Workers, connection: Connection, { signal, log }: QueueOptions) {
    this.#workers = workers;
    this.#connection = connection;
    this.#client = new Client({ connection, namespace: workers.namespace });
    this.#vigil = new Vigil(workers, log, () => this.#lastSignOfLife());
    this.#signal = AbortSignal.any([signal, this.#closing.signal, this.#vigil.signal]);
    setMaxListeners(0, this.#signal);
  }

  static async open(workers: Workers, options: QueueOptions): Promise<Queue> {
    return new Queue(workers, await connect(workers), options);
  }

  /** If the unit is still queued or running, this changes nothing. */
  async start(ticket: Ticket): Promise<void> {
    const { taskQueue, heartbeatTimeout } = this.#workers;
    const options = { id: activityOf(ticket.unit), taskQueue, args: [ticket], heartbeatTimeout, retry: RETRY };
    this.#cancelled.delete(ticket.unit);
    await this.#patiently(ticket.unit, () =>
      this.#client.activity.start(ACTIVITY, {
        ...options,
        scheduleToCloseTimeout: LIFETIME,
        idConflictPolicy: "USE_EXISTING",
      }),
    );
  }

  /** Waits for the receipt of a unit's last attempt. There is none if it was cancelled, or Temporal doesn't know it. */
  receipt(unit: string): Promise<Receipt | undefined> {
    return this.#patiently(unit, async () => {
      try {
        return await this.#client.activity.getHandle<Receipt>(activityOf(unit)).result();
      } catch (error) {
        if (error instanceof ActivityNotFoundError) return undefined;
        if (!(error instanceof ActivityExecutionFailedError)) throw error;
        if (error.cause instanceof ApplicationFailure) return error.cause.details?.[0] as Receipt | undefined;
        return error.cause instanceof TimeoutFailure && !this.#cancelled.has(unit) ? SILENCE : undefined;
      }
    });
  }

  /** Only asks: `receipt` tells when it has stopped. With `waiting`, a unit that a worker has begun is spared. */
  async cancel(unit: string, which: "any" | "waiting"): Promise<void> {
    if (this.#cancelled.has(unit)) return;
    const handle = this.#client.activity.getHandle(activityOf(unit));
    await this.#briefly(async () => {
      const state = await this.#stateOf(unit);
      if (state === undefined || (which === "waiting" && state !== "SCHEDULED")) return;
      this.#cancelled.add(unit);
      await handle.cancel("Withdrawn by the coordinator").catch(async (error: unknown) => {
        // It may have ended meanwhile, or have been cancelled before.
        if (![undefined, "CANCEL_REQUESTED"].includes(await this.#stateOf(unit))) throw error;
      });
    });
  }

  /** The workers that have asked for a unit in the last few minutes, each with when it last did. */
  async pollers(): Promise<{ readonly name: string; readonly at: number }[]> {
    const { namespace, taskQueue: name } = this.#workers;
    const request = { namespace, taskQueue: { name }, taskQueueType: ACTIVITY_TASKS };
    const { pollers } = await this.#briefly(() => this.#connection.workflowService.describeTaskQueue(request));
    return pollers.map((one) => ({ name: one.identity ?? "", at: Number(one.lastAccessTime?.seconds ?? 0) * 1000 }));
  }

  async close(): Promise<void> {
    this.#vigil.stop();
    this.#closing.abort();
    await this.#connection.close();
  }

  /** Undefined once it has ended. */
  async #stateOf(unit: string): Promise<string | undefined> {
    try {
      const { status, runState } = await this.#client.activity.getHandle(activityOf(unit)).describe();
      return status === "RUNNING" ? runState : undefined;
    } catch (error) {
      if (error instanceof ActivityNotFoundError) return undefined;
      throw error;
    }
  }

  /** A worker whose hands are full doesn't poll, and one that is polling may be getting other runs' units. */
  async #lastSignOfLife(): Promise<number> {
    for (const unit of this.#awaited) {
      const state = await this.#briefly(() => this.#stateOf(unit));
      if (state === "STARTED" || state === "CANCEL_REQUESTED") return Date.now();
    }
    return Math.max(0, ...(await this.pollers()).map(({ at }) => at));
  }

  /** Outlasts an outage of Temporal, for as long as the vigil does. */
  async #patiently<Result>(unit: string, call: () => Promise<Result>): Promise<Result> {
    const signal = this.#signal;
    const attempt = (): Promise<Result> =>
      this.#connection
        .withAbortSignal(signal, call)
        .catch((error) => Promise.reject(explainTemporal(error, this.#workers)));
    const shouldRetry = ({ error }: { error: Error }): boolean =>
      error instanceof FreshetError && error.code === "unreachable";
    this.#awaited.add(unit);
    this.#vigil.restart();
    try {
      return await pRetry(attempt, { retries: Number.POSITIVE_INFINITY, maxTimeout: BRIEFLY, signal, shouldRetry });
    } catch (error) {
      throw signal.aborted ? explain(signal.reason, "Waiting for workers") : error;
    } finally {
      this.#awaited.delete(unit);
      if (this.#awaited.size === 0) this.#vigil.stop();
      else this.#vigil.restart();
    }
  }

  #briefly<Result>(call: () => Promise<Result>): Promise<Result> {
    return this.#connection
      .withDeadline(Date.now() + BRIEFLY, call)
      .catch((error: unknown) => Promise.reject(explainTemporal(error, this.#workers)));
  }
}

function activityOf(unit: string): string {
  return `freshet-${unit}`;
}

import { setMaxListeners } from "node:events";
import {
  ActivityExecutionFailedError,
  ActivityNotFoundError,
  ApplicationFailure,
  CancelledFailure,
  Client,
  type Connection,
  TimeoutFailure,
} from "@temporalio/client";
import pRetry from "p-retry";
import type { Workers } from "../config/workers.js";
import { type ErrorCode, explain, FreshetError } from "../domain/errors.js";
import { connectTemporal, explainTemporal } from "./connection.js";
import { ACTIVITY, type AttemptReport, type QueueLog, type UnitMessage } from "./messages.js";
import { WorkerWatchdog } from "./watchdog.js";

const RETRY = { initialInterval: "1s", backoffCoefficient: 2, maximumAttempts: 5 } as const;
/** A unit that nobody has finished in this time counts as abandoned. Heartbeats find a dead worker long before. */
const LIFETIME = "7d";
const SHORT_TIMEOUT = 3000;
const ACTIVITY_TASKS = 2;

const MOST_ASKED = 200;

const HEARTBEATS_STOPPED = failureReport(
  "unreachable",
  `Heartbeats stopped, and the unit has had its ${RETRY.maximumAttempts} attempts.`,
  "See whether workers are being killed for their memory, or raise `workers.heartbeatTimeout`.",
);

/**
 * How a unit ended. `lost` means that it was terminated or that Temporal doesn't know it. After any other ending, no
 * worker is still within the unit's deadline.
 */
export type UnitEnding = AttemptReport | "cancelled" | "lost";

export interface QueueOptions {
  readonly signal: AbortSignal;
  readonly log: QueueLog;
}

/**
 * A coordinator's side of the task queue. Each unit is one standalone activity, so there is no workflow whose history
 * could grow, and the state alone says how far a backfill has got.
 */
export class Queue {
  readonly #workers: Workers;
  readonly #connection: Connection;
  readonly #client: Client;
  readonly #watchdog: WorkerWatchdog;
  readonly #closing = new AbortController();
  readonly #signal: AbortSignal;
  readonly #awaited = new Set<string>();
  readonly #cancelled = new Set<string>();

  private constructor(workers: Workers, connection: Connection, { signal, log }: QueueOptions) {
    this.#workers = workers;
    this.#connection = connection;
    this.#client = new Client({ connection, namespace: workers.namespace });
    this.#watchdog = new WorkerWatchdog(workers, log, () => this.#lastSignOfLife());
    this.#signal = AbortSignal.any([signal, this.#closing.signal, this.#watchdog.signal]);
    setMaxListeners(0, this.#signal);
  }

  static async open(workers: Workers, options: QueueOptions): Promise<Queue> {
    return new Queue(workers, await connectTemporal(workers), options);
  }

  /** Queues a unit. If it is still queued or running, this changes nothing. */
  async start(unitMessage: UnitMessage): Promise<void> {
    const { taskQueue, heartbeatTimeout } = this.#workers;
    const options = {
      id: activityOf(unitMessage.unit),
      taskQueue,
      args: [unitMessage],
      heartbeatTimeout,
      retry: RETRY,
    };
    this.#cancelled.delete(unitMessage.unit);
    await this.#withRetries(unitMessage.unit, () =>
      this.#client.activity.start(ACTIVITY, {
        ...options,
        scheduleToCloseTimeout: LIFETIME,
        idConflictPolicy: "USE_EXISTING",
      }),
    );
  }

  /** Waits for a unit to end, and returns the report of its last attempt if there is one. */
  waitFor(unit: string): Promise<UnitEnding> {
    return this.#withRetries(unit, async () => {
      try {
        return await this.#client.activity.getHandle<AttemptReport>(activityOf(unit)).result();
      } catch (error) {
        if (error instanceof ActivityNotFoundError) return "lost";
        if (!(error instanceof ActivityExecutionFailedError)) throw error;
        const { cause } = error;
        if (cause instanceof CancelledFailure) return "cancelled";
        if (cause instanceof TimeoutFailure) return this.#cancelled.has(unit) ? "cancelled" : HEARTBEATS_STOPPED;
        if (!(cause instanceof ApplicationFailure)) return "lost";
        return (
          (cause.details?.[0] as AttemptReport | undefined) ??
          failureReport(
            "config",
            `${cause.message}.`,
            "Check that only Freshet's workers use this task queue.",
            "A unit failed.",
          )
        );
      }
    });
  }

  /**
   * Asks for a unit to stop, without waiting: `waitFor` tells when it has. With `waiting`, a unit that a worker has
   * begun goes on.
   */
  async cancel(unit: string, which: "any" | "waiting"): Promise<void> {
    if (this.#cancelled.has(unit)) return;
    const handle = this.#client.activity.getHandle(activityOf(unit));
    await this.#withShortTimeout(async () => {
      const state = await this.#stateOf(handle.activityId);
      if (state === undefined || (which === "waiting" && state !== "SCHEDULED")) return;
      await handle.cancel("Withdrawn by the coordinator").catch(async (error: unknown) => {
        // It may have ended meanwhile, or have been cancelled before.
        if (![undefined, "CANCEL_REQUESTED"].includes(await this.#stateOf(handle.activityId))) throw error;
      });
      this.#cancelled.add(unit);
    });
  }

  /** The workers that have asked for a unit in the last few minutes, each with when it last did. */
  async pollers(): Promise<{ readonly name: string; readonly at: number }[]> {
    const { namespace, taskQueue: name } = this.#workers;
    const request = { namespace, taskQueue: { name }, taskQueueType: ACTIVITY_TASKS };
    const { pollers } = await this.#withShortTimeout(() => this.#connection.workflowService.describeTaskQueue(request));
    return pollers.map((one) => ({ name: one.identity ?? "", at: Number(one.lastAccessTime?.seconds ?? 0) * 1000 }));
  }

  async close(): Promise<void> {
    this.#watchdog.stop();
    this.#closing.abort();
    await this.#connection.close();
  }

  /** An activity's run state. Undefined once it has ended. */
  async #stateOf(activity: string): Promise<string | undefined> {
    try {
      const { status, runState } = await this.#client.activity.getHandle(activity).describe();
      return status === "RUNNING" ? runState : undefined;
    } catch (error) {
      if (error instanceof ActivityNotFoundError) return undefined;
      throw error;
    }
  }

  /**
   * When a worker was last active. A worker with no free slot doesn't poll, so running units count too, even another
   * backfill's.
   */
  async #lastSignOfLife(): Promise<number> {
    if (await this.#isAnyBegun([...this.#awaited].map(activityOf))) return Date.now();
    if (await this.#isAnyBegun(await this.#openActivities())) return Date.now();
    return Math.max(0, ...(await this.pollers()).map(({ at }) => at));
  }

  async #isAnyBegun(activities: readonly string[]): Promise<boolean> {
    for (const activity of activities) {
      const state = await this.#withShortTimeout(() => this.#stateOf(activity));
      if (state === "STARTED" || state === "CANCEL_REQUESTED") return true;
    }
    return false;
  }

  /** The ids of the task queue's unfinished activities, oldest first. */
  #openActivities(): Promise<string[]> {
    const query = `TaskQueue = ${JSON.stringify(this.#workers.taskQueue)} AND ExecutionStatus = "Running"`;
    return this.#withShortTimeout(async () => {
      const ids: string[] = [];
      for await (const { activityId } of this.#client.activity.list(query)) ids.push(activityId);
      return ids.reverse().slice(0, MOST_ASKED);
    });
  }

  /** Retries a call through an outage of Temporal, until the watchdog gives up. */
  async #withRetries<Result>(unit: string, call: () => Promise<Result>): Promise<Result> {
    const signal = this.#signal;
    const attempt = (): Promise<Result> =>
      this.#connection
        .withAbortSignal(signal, call)
        .catch((error) => Promise.reject(explainTemporal(error, this.#workers)));
    const shouldRetry = ({ error }: { error: Error }): boolean =>
      error instanceof FreshetError && error.code === "unreachable";
    this.#awaited.add(unit);
    this.#watchdog.restart();
    try {
      return await pRetry(attempt, {
        retries: Number.POSITIVE_INFINITY,
        maxTimeout: SHORT_TIMEOUT,
        signal,
        shouldRetry,
      });
    } catch (error) {
      throw signal.aborted ? explain(signal.reason, "Waiting for workers") : error;
    } finally {
      this.#awaited.delete(unit);
      if (this.#awaited.size === 0) this.#watchdog.stop();
      else this.#watchdog.restart();
    }
  }

  #withShortTimeout<Result>(call: () => Promise<Result>): Promise<Result> {
    return this.#connection
      .withDeadline(Date.now() + SHORT_TIMEOUT, call)
      .catch((error: unknown) => Promise.reject(explainTemporal(error, this.#workers)));
  }
}

/** A report of failure, for a unit that ended without one from a worker. */
function failureReport(
  code: ErrorCode,
  problem: string,
  nextStep: string,
  withoutData: string = problem,
): AttemptReport {
  const error = { code, problem, nextStep, alertText: `${withoutData} ${nextStep}` };
  return { status: "failed", worker: "that had the unit last", attempt: "", error };
}

function activityOf(unit: string): string {
  return `freshet-${unit}`;
}

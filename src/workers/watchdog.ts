import type { Workers } from "../config/workers.js";
import { advice, shell } from "../domain/advice.js";
import { explain, FreshetError } from "../domain/errors.js";
import { quoted } from "../domain/phrases.js";
import type { QueueLog } from "./messages.js";

const LONGEST_INTERVAL = 5000;

/** Aborts the wait for units when no worker has been active, or Temporal hasn't answered, for `waitForWorker`. */
export class WorkerWatchdog {
  readonly #workers: Workers;
  readonly #log: QueueLog;
  readonly #lastSignOfLife: () => Promise<number>;
  readonly #over = new AbortController();
  #since = 0;
  #hasWarned = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(workers: Workers, log: QueueLog, lastSignOfLife: () => Promise<number>) {
    this.#workers = workers;
    this.#log = log;
    this.#lastSignOfLife = lastSignOfLife;
  }

  get signal(): AbortSignal {
    return this.#over.signal;
  }

  /** Starts counting `waitForWorker` from now. */
  restart(): void {
    this.stop();
    this.#since = Date.now();
    this.#timer = setInterval(() => void this.#check(), Math.min(this.#workers.waitForWorker / 4, LONGEST_INTERVAL));
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  async #check(): Promise<void> {
    const { taskQueue, namespace, waitForWorker } = this.#workers;
    const began = Date.now();
    let cause = new FreshetError(
      "unreachable",
      `No worker has taken a unit from the task queue ${quoted(taskQueue)} in the namespace ${quoted(namespace)}.`,
      advice`Start ${shell("worker")} with this config and run again, or raise \`workers.waitForWorker\`.`,
    );
    try {
      const seen = Math.min(await this.#lastSignOfLife(), Date.now());
      this.#since = Math.max(this.#since, seen);
    } catch (error) {
      cause = explain(error, "Asking Temporal");
    }
    if (this.#since >= began) return;
    if (!this.#hasWarned) this.#log.warn({ taskQueue }, "waiting for a worker");
    this.#hasWarned = true;
    if (began - this.#since >= waitForWorker) this.#over.abort(cause);
  }
}

import { setMaxListeners } from "node:events";
import { SECOND } from "../../domain/duration.js";
import { explain } from "../../domain/errors.js";

/** How much unused time may be made up. Timers fire late, so without any, a high rate could never be reached. */
const CATCH_UP_MS = 20;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Spaces work out evenly, first come first served. Unlike a token bucket's, its waits abort and it can run a debt. */
export class Pacer {
  readonly perSecond: number;
  readonly #signal: AbortSignal;
  /** When all that has been charged is paid for, by `performance.now()`. */
  #freeAt = performance.now();

  constructor(perSecond: number, signal: AbortSignal) {
    this.perSecond = perSecond;
    // A signal of our own, because every wait listens to it.
    this.#signal = AbortSignal.any([signal]);
    setMaxListeners(0, this.#signal);
  }

  /** Waits until earlier work is paid for, and leaves `amount` for later work to wait on. Fails with `interrupted`. */
  async take(amount: number, cancel?: AbortSignal): Promise<void> {
    const signals = cancel ? [this.#signal, cancel] : [this.#signal];
    const startAt = this.#freeAt;
    this.charge(amount, performance.now() - CATCH_UP_MS);
    while (!signals.some(({ aborted }) => aborted)) {
      const left = startAt - performance.now();
      if (left <= 0) return;
      await sleep(Math.min(Math.ceil(left), LONGEST_TIMER_MS), signals);
    }
    throw explain(new DOMException("Aborted", "AbortError"), "Waiting under rateLimit");
  }

  /** For work whose size is known only afterwards. The time since it `began` counts towards it. */
  charge(amount: number, began: number): void {
    this.#freeAt = Math.max(this.#freeAt, began) + (amount * SECOND) / this.perSecond;
  }
}

/** Ends early when any of the signals aborts. */
function sleep(milliseconds: number, signals: readonly AbortSignal[]): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      for (const signal of signals) signal.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    for (const signal of signals) signal.addEventListener("abort", wake);
  });
}

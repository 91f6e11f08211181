import { setMaxListeners } from "node:events";
import { SECOND } from "../../domain/duration.js";
import { explain } from "../../domain/errors.js";

/** How much unused time may be made up. Timers fire late, so without any, a high rate could never be reached. */
const CATCH_UP_MS = 20;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * A rate limiter that spaces work evenly, in order of arrival. Unlike a token bucket, it has waits that can be aborted,
 * and it can admit work first and make later work wait for it.
 */
export class Pacer {
  readonly perSecond: number;
  readonly #signal: AbortSignal;
  /** When the work charged so far stops counting against the rate, by `performance.now()`. */
  #freeAt = performance.now();

  constructor(perSecond: number, signal: AbortSignal) {
    this.perSecond = perSecond;
    // A signal of our own, because every wait listens to it.
    this.#signal = AbortSignal.any([signal]);
    setMaxListeners(0, this.#signal);
  }

  /** Waits until the rate allows more work, and charges `amount` to it. An aborted wait fails with `interrupted`. */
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

  /** Charges work whose size is known only afterwards. The time since the work `began` is deducted from the wait. */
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

import { FreshetError } from "../../domain/errors.js";

/** The fraction of the timeout that a worker may use. The rest lets a write that is under way finish. */
const USABLE = 0.8;
const RENEWALS_PER_TIMEOUT = 5;

/**
 * The time until which a worker is sure that it still owns its unit. No other worker gets the unit until `timeout`
 * after a heartbeat, so each answered heartbeat extends the deadline, counted from when it was sent.
 */
export class Deadline {
  readonly #timeout: number;
  readonly #confirm: () => Promise<boolean>;
  readonly #lost = new AbortController();
  /** Both clocks are checked: the steady one stops while a machine is suspended, and the wall clock can be set back. */
  #until = { steady: 0, wall: 0 };
  #timer: NodeJS.Timeout | undefined;

  /** `confirm` returns false when the unit is no longer this worker's, and throws when that is unknown. */
  constructor(timeout: number, confirm: () => Promise<boolean>, stop: AbortSignal) {
    this.#timeout = timeout;
    this.#confirm = confirm;
    if (stop.aborted) this.close();
    stop.addEventListener("abort", () => this.close());
  }

  /** Aborts once the unit is lost. */
  get signal(): AbortSignal {
    return this.#lost.signal;
  }

  /** Renews the deadline now, and then regularly until `close`. */
  async start(): Promise<void> {
    await this.#renew();
    if (this.signal.aborted) return;
    const renew = (): void => void (this.#hasPassed() ? this.close() : this.#renew().catch(() => {}));
    this.#timer = setInterval(renew, this.#timeout / RENEWALS_PER_TIMEOUT);
  }

  readonly check = (): void => {
    if (this.#hasPassed()) this.close();
    this.signal.throwIfAborted();
  };

  close(): void {
    clearInterval(this.#timer);
    const nextStep = "Run again. If the worker was only slow, raise `workers.heartbeatTimeout`.";
    this.#lost.abort(new FreshetError("interrupted", "The unit was withdrawn, or its deadline passed.", nextStep));
  }

  async #renew(): Promise<void> {
    const span = this.#timeout * USABLE;
    const until = { steady: performance.now() + span, wall: Date.now() + span };
    if (!(await this.#confirm())) this.close();
    else if (until.steady > this.#until.steady) this.#until = until;
  }

  #hasPassed(): boolean {
    return performance.now() > this.#until.steady || Date.now() > this.#until.wall;
  }
}

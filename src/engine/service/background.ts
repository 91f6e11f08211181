import type { ConnectionWatch } from "../connections/connection-watch.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";

/** The work that a service has under way. None of it can fail the service, and a stop waits for all of it. */
export class Background {
  readonly #contextFor: (actor: string) => Context;
  readonly #underWay = new Set<Promise<void>>();

  constructor(contextFor: (actor: string) => Context) {
    this.#contextFor = contextFor;
  }

  /** `admit` may hold the work back. It gets the config as it is when it is let go. The promise never rejects. */
  start(
    actor: string,
    work: (context: Context) => Promise<unknown>,
    admit: (go: (watch?: ConnectionWatch) => Promise<void>) => Promise<void> = (go) => go(),
  ): Promise<void> {
    const go = async (watch?: ConnectionWatch): Promise<void> => {
      let context: Context | undefined;
      try {
        context = { ...this.#contextFor(actor), watch };
        await work(context);
      } catch (error) {
        // A state that gives no context is reported by the next tick.
        if (context && !context.signal.aborted) context.log.error(failureOf(context, error, "The service").message);
      }
    };
    const done = admit(go).finally(() => this.#underWay.delete(done));
    this.#underWay.add(done);
    return done;
  }

  async settled(): Promise<void> {
    while (this.#underWay.size > 0) await Promise.all(this.#underWay);
  }
}

import type { Config } from "../../config/config.js";
import { MINUTE } from "../../domain/duration.js";
import { labelOf } from "../../domain/run.js";
import { grantSlots, reconcileAllGrants, staleGrants, type Unrevoked } from "../access/grants.js";
import type { Context } from "../context/context.js";
import type { Background } from "./background.js";

const RETRY_INTERVAL = MINUTE;
const ACTOR = "freshet";

/** Reconciles grants after each edit to the config, without waiting for a run. Failures are retried. */
export class GrantReconciler {
  readonly #background: Background;
  #last: { readonly config: Config; readonly at: number } | undefined;
  readonly #slots = grantSlots();
  /** The entities whose grants are being reconciled. */
  readonly #busy = new Set<string>();

  constructor(background: Background) {
    this.#background = background;
  }

  tick(context: Context): void {
    const { config, now } = context;
    if (this.#last?.config === config && now() < this.#last.at + RETRY_INTERVAL) return;
    this.#last = { config, at: now() };
    const work = (own: Context): Promise<unknown> => {
      const due = staleGrants(own).filter(({ names }) => !this.#busy.has(labelOf(names)));
      return Promise.all(
        reconcileAllGrants(own, due, this.#slots).map(({ names, done }) => this.#report(own, labelOf(names), done)),
      );
    };
    void this.#background.start(ACTOR, work);
  }

  async #report(
    { config, latestConfig, log, signal }: Context,
    label: string,
    done: Promise<Unrevoked[]>,
  ): Promise<void> {
    this.#busy.add(label);
    try {
      for (const { error, ...where } of await done)
        if (!signal.aborted) log.error(where, `Access couldn't be made to follow the config. ${error.message}`);
    } finally {
      this.#busy.delete(label);
      // An edit made meanwhile skipped this entity because it was busy, so the next tick starts again.
      if (latestConfig() !== config) this.#last = undefined;
    }
  }
}

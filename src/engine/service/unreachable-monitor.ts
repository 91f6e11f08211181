import { type Config, namesOf, select } from "../../config/config.js";
import { MINUTE } from "../../domain/duration.js";
import { snapshotRecordsOf } from "../commands/standing.js";
import { statusByTransfer } from "../commands/status-checks.js";
import type { Context } from "../context/context.js";
import { stoppageOf } from "../context/stoppage.js";
import { recordedObservations } from "../entity/observations.js";
import type { Background } from "./background.js";

const INTERVAL = MINUTE;
const ACTOR = "freshet";

/**
 * Checks again the entities that were found unreachable, after each edit and once a minute, so that their standing
 * recovers with no run and no visitor.
 */
export class UnreachableMonitor {
  readonly #background: Background;
  #isBusy = false;
  #last: { readonly config: Config; readonly at: number } | undefined;

  constructor(background: Background) {
    this.#background = background;
  }

  tick(context: Context): void {
    const { config, state, now } = context;
    if (this.#isBusy || (this.#last?.config === config && now() < this.#last.at + INTERVAL)) return;
    this.#last = { config, at: now() };
    if (state.entities.withNote("observed").length === 0) return;
    const due = select(config, {}).filter((selected) => {
      const records = snapshotRecordsOf(context, selected);
      return records && !stoppageOf(state, selected) && recordedObservations(records).unreachable;
    });
    this.#isBusy = true;
    void this.#background
      .start(ACTOR, (own) => statusByTransfer(own, due.map(namesOf)))
      .then(() => {
        this.#isBusy = false;
      });
  }
}

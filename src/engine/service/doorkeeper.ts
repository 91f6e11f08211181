import type { Config } from "../../config/config.js";
import { MINUTE } from "../../domain/duration.js";
import type { Context } from "../context.js";
import { followAllAccess } from "../lifecycle/access.js";
import type { Background } from "./background.js";

const RETRY_INTERVAL = MINUTE;
const ACTOR = "freshet";

/** Has access follow each edit to the config, without waiting for a run. What fails is tried again. */
export class Doorkeeper {
  readonly #background: Background;
  #last: { readonly config: Config; readonly at: number } | undefined;
  #isBusy = false;

  constructor(background: Background) {
    this.#background = background;
  }

  tick({ config, now }: Context): void {
    if (this.#isBusy || (this.#last?.config === config && now() < this.#last.at + RETRY_INTERVAL)) return;
    this.#last = { config, at: now() };
    this.#isBusy = true;
    const work = async (context: Context): Promise<void> => {
      for (const { error, ...where } of await followAllAccess(context)) {
        if (!context.signal.aborted)
          context.log.error(where, `Access couldn't be made to follow the config. ${error.message}`);
      }
    };
    void this.#background.start(ACTOR, work).then(() => {
      this.#isBusy = false;
    });
  }
}

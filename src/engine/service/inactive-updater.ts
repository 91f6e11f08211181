import type { Config } from "../../config/config.js";
import { advice, shell } from "../../domain/advice.js";
import { MINUTE } from "../../domain/duration.js";
import type { Context } from "../context/context.js";
import { selectKnown } from "../context/known-entities.js";
import { finishErasures } from "../erasure/finish.js";
import { updateInactivePlaces } from "../lifecycle/update-inactive.js";
import type { Background } from "./background.js";

const INTERVAL = 5 * MINUTE;
const ACTOR = "freshet";

/** Brings leftovers and stopped entities' places up to date, and finishes erasures, since no schedule does: after each edit, and now and then. */
export class InactiveUpdater {
  readonly #background: Background;
  #last: { readonly config: Config; readonly at: number } | undefined;
  #isBusy = false;

  constructor(background: Background) {
    this.#background = background;
  }

  tick({ config, now }: Context): void {
    if (this.#isBusy || (this.#last?.config === config && now() < this.#last.at + INTERVAL)) return;
    this.#last = { config, at: now() };
    this.#isBusy = true;
    const work = async (context: Context): Promise<void> => {
      for (const { transfer, entity, place, blockers, error } of await updateInactivePlaces(
        context,
        selectKnown(context, {}),
      )) {
        const why = (error ?? blockers[0])?.message;
        if (why && !context.signal.aborted)
          context.log.warn({ transfer, entity, place }, `An inactive place couldn't be brought up to date. ${why}`);
      }
      for (const { id, finishedAt } of await finishErasures(context, { waits: false }))
        if (finishedAt === null && !context.signal.aborted)
          context.log.warn(
            { erasure: id },
            advice`An erasure is unfinished. ${shell("erase --list")} says why.`.message,
          );
    };
    void this.#background.start(ACTOR, work).finally(() => {
      this.#isBusy = false;
    });
  }
}

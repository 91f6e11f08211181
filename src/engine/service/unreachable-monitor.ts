import { type Config, namesOf, type Scope, type Selected, select } from "../../config/config.js";
import { MINUTE } from "../../domain/duration.js";
import { FreshetError } from "../../domain/errors.js";
import { groupBy } from "../../domain/grouping.js";
import { snapshotRecordsOf } from "../commands/standing.js";
import { statusByTransfer } from "../commands/status-checks.js";
import type { Context } from "../context/context.js";
import { stoppageOf } from "../context/stoppage.js";
import { recordedObservations } from "../entity/observations.js";
import type { Background } from "./background.js";

const INTERVAL = MINUTE;
const ACTOR = "freshet";

/**
 * Keeps the record of which entities are unreachable up to date. Those that were found so are checked again after each
 * edit and once a minute, so that their standing recovers with no run and no visitor.
 */
export class UnreachableMonitor {
  readonly #background: Background;
  #isBusy = false;
  /** The source locations that `checkSources` is checking. */
  readonly #checking = new Set<string>();
  #last: { readonly config: Config; readonly at: number } | undefined;

  constructor(background: Background) {
    this.#background = background;
  }

  tick(context: Context): void {
    const { config, state, now } = context;
    if (this.#isBusy || (this.#last?.config === config && now() < this.#last.at + INTERVAL)) return;
    this.#last = { config, at: now() };
    if (state.entities.withNote("observed").length === 0) return;
    const due = select(config, {}).filter((one) => !stoppageOf(state, one) && isUnreachable(context, one));
    this.#isBusy = true;
    void this.#background
      .start(ACTOR, (own) => statusByTransfer(own, due.map(namesOf)))
      .then(() => {
        this.#isBusy = false;
      });
  }

  /** Checks one entity of each source location in the background, and the others there only if that one is unreachable. */
  checkSources({ config, state }: Context, scope: Scope): void {
    const active = select(config, scope).filter((one) => !stoppageOf(state, one));
    const groups = [...groupBy(active, sourceLocationOf)].filter(([location]) => !this.#checking.has(location));
    for (const [location] of groups) this.#checking.add(location);
    const work = async (context: Context): Promise<void> => {
      await statusByTransfer(
        context,
        groups.flatMap(([, [first]]) => (first ? namesOf(first) : [])),
      );
      const rest = groups.flatMap(([, [first, ...others]]) => (first && isUnreachable(context, first) ? others : []));
      await statusByTransfer(context, rest.map(namesOf));
    };
    void this.#background.start(ACTOR, work).then(() => {
      for (const [location] of groups) this.#checking.delete(location);
    });
  }
}

function sourceLocationOf({ entity: { route } }: Selected): string {
  return route instanceof FreshetError ? "" : route.definition.sourceLocation;
}

function isUnreachable(context: Context, selected: Selected): boolean {
  const records = snapshotRecordsOf(context, selected);
  return records !== undefined && recordedObservations(records).unreachable !== undefined;
}

import { type Selected, select } from "../../config/config.js";
import { fingerprintOf } from "../../domain/definition.js";
import { MINUTE } from "../../domain/duration.js";
import { FreshetError } from "../../domain/errors.js";
import type { Context } from "../context.js";
import { failureOf } from "../failure.js";
import { labelOf, namesOf } from "../job.js";
import { inspecting, sight } from "../observe.js";
import { announce } from "../recommendation.js";
import { situationOf } from "../situation.js";
import type { Background } from "./background.js";

/** A view can change with no edit and no run. Asking doesn't start a Snowflake warehouse. */
const VIEW_INTERVAL = 5 * MINUTE;
const AT_ONCE = 4;

/** Raises and clears recommendations as soon as their causes appear, without waiting for a run. */
export class Lookout {
  readonly #background: Background;
  /** By entity, all that its recommendation depended on when it was last looked at. */
  readonly #seen = new Map<number, string>();
  readonly #busy = new Set<number>();

  constructor(background: Background) {
    this.#background = background;
  }

  tick(context: Context): void {
    const changed = select(context.config, {}).flatMap((selected) => {
      const id = context.state.entities.find(namesOf(selected));
      const causes = causesOf(context, selected, id);
      const before = this.#seen.get(id);
      return causes === undefined || causes === before || this.#busy.has(id)
        ? []
        : { selected, id, causes, isFirst: before === undefined };
    });
    // An edit shouldn't wait behind the first look at hundreds of entities.
    const due = changed
      .sort((a, b) => Number(a.isFirst) - Number(b.isFirst))
      .slice(0, Math.max(0, AT_ONCE - this.#busy.size));
    for (const { selected, id, causes } of due) {
      this.#busy.add(id);
      this.#seen.set(id, causes);
      void this.#background.start("freshet", (own) => look(own, selected)).then(() => this.#busy.delete(id));
    }
  }
}

/** Undefined for an entity that has delivered nothing, and so can need no backfill. */
function causesOf({ state, now }: Context, { transfer, entity: { route } }: Selected, id: number): string | undefined {
  const lives = state.generations.of(id).filter(({ status }) => status === "live");
  if (lives.length === 0 || route instanceof FreshetError) return undefined;
  return JSON.stringify([
    fingerprintOf(route.definition),
    transfer.backfill.ignoreIdenticalView,
    lives.map(({ id: generation, definition }) => [generation, definition, state.generations.evidence(generation)]),
    lives.some(({ definition }) => definition.view) && Math.floor(now() / VIEW_INTERVAL),
  ]);
}

async function look(context: Context, selected: Selected): Promise<void> {
  await inspecting(context, selected, async (job, delivery) => {
    const { definition } = await delivery.define();
    const sighting = await sight(job, delivery.keeper).catch(() => "unseen" as const);
    await announce(job, delivery, situationOf(job, definition, sighting), { unseen: sighting === "unseen" });
  }).catch((error: unknown) => {
    const names = namesOf(selected);
    if (!context.signal.aborted) context.log.warn(names, failureOf(context, error, labelOf(names)).message);
  });
}

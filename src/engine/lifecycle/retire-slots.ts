import type { LogSlot } from "../../../state/log-slots.js";
import { advice, shell, withMessage } from "../../domain/advice.js";
import { FreshetError } from "../../domain/errors.js";
import { quoted } from "../../domain/phrases.js";
import { labelOf, type Names } from "../../domain/run.js";
import { keepSlot } from "../change-log/upkeep.js";
import { logPlaceOf, usersOf } from "../change-log/users.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";
import { configured } from "../context/known-entities.js";
import type { Retiring } from "./retire.js";

/** The slots that an entity uses, or that are on a database which it has delivered from. Ask before it is purged. */
export function slotsNear({ state, config }: Pick<Context, "state" | "config">, names: Names): LogSlot[] {
  const route = configured(config, names)?.entity.route;
  const locations = state.generations.of(state.entities.find(names)).map(({ definition }) => definition.sourceLocation);
  return state.logSlots
    .all()
    .filter(
      ({ database }) =>
        (route && logPlaceOf(route)?.database === database) || locations.some((one) => one.startsWith(`${database}/`)),
    );
}

/**
 * Drops the slots that some retirements leave without a user, or in a dry run says which it would. Each is reported with the
 * last retirement that was `near` it. A slot that can't be dropped fails that retirement, which is safe to repeat.
 */
export async function retireSlots(
  context: Context,
  retirements: readonly (readonly [retiring: Retiring, near: readonly LogSlot[]])[],
  dryRun: boolean,
): Promise<Retiring[]> {
  const results = retirements.map(([retiring]) => retiring);
  const leaving = new Set(results.filter(({ retired }) => retired).map(labelOf));
  for (const slot of context.state.logSlots.all()) {
    const at = retirements.findLastIndex(([, near]) => near.some(({ name }) => name === slot.name));
    const own = results[at];
    if (!own) continue;
    const isLast = usersOf(context, slot).every(({ transfer, entity }) =>
      leaving.has(labelOf({ transfer: transfer.name, entity: entity.name })),
    );
    try {
      if (dryRun ? isLast : await keepSlot(context, slot))
        results[at] = { ...own, droppedSlots: [...(own.droppedSlots ?? []), slot.name] };
    } catch (thrown) {
      const error = failureOf(context, thrown, slot.database);
      const warning = `The replication slot ${quoted(slot.name)} still keeps the log of ${slot.database}. ${error.message}`;
      results[at] =
        isLast && !own.error
          ? { ...own, status: "failed", error: { ...error, ...withMessage(error, warning) } }
          : { ...own, warnings: [...own.warnings, warning] };
    }
  }
  return results;
}

/** Takes an unused slot out of the state, without contacting its server. */
export function forgetSlot(context: Pick<Context, "state" | "config">, name: string): void {
  const slot = context.state.logSlots.all().find((one) => one.name === name);
  if (!slot || usersOf(context, slot).length > 0) {
    const problem = `The state has no unused replication slot ${quoted(name)}.`;
    throw new FreshetError("usage", problem, advice`${shell("status")} lists those that it has.`);
  }
  context.state.logSlots.delete(name);
}

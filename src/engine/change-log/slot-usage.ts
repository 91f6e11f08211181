import type { State } from "../../../state/state.js";
import type { Selected } from "../../config/config.js";
import { advice, shell } from "../../domain/advice.js";
import { quoted, sizeOf } from "../../domain/phrases.js";
import type { ChangeLog } from "../../ports/change-log.js";
import type { LogPlace } from "../../ports/connector.js";
import type { Context } from "../context/context.js";
import { dropStatement, sourcesOf } from "./upkeep.js";
import { logPlaceOf, usersOf } from "./users.js";

/** From this size, `status` warns of a slot. */
const LARGE_BYTES = 1e9;

/** The replication slot that an entity reads the log through. */
export interface SlotUsage {
  readonly slot: string;
  /** How much write-ahead log the server keeps for the slot. */
  readonly retainedBytes: number;
  /** The slot has been dropped or invalidated. The next run makes another. */
  readonly lost: boolean;
}

/** A slot that no entity uses any more, and that hasn't been dropped. `retainedBytes` is as last measured. */
export interface UnusedSlot extends Omit<SlotUsage, "lost"> {
  readonly database: string;
  readonly message: string;
}

/** An entity's slot as it was last measured. Null if it has none. */
export function recordedSlotUsage(state: State, { entity }: Selected): SlotUsage | null {
  const place = logPlaceOf(entity.route);
  const slot = place && state.logSlots.find(place);
  return slot ? { slot: slot.name, retainedBytes: slot.retainedBytes ?? 0, lost: slot.isLost } : null;
}

/** Asks the server about a log's slot, and about the large ones of other states. It changes nothing. */
export async function currentSlotUsage(
  state: State,
  log: ChangeLog,
  place: LogPlace,
): Promise<{ readonly usage: SlotUsage | null; readonly warnings: string[] }> {
  const slots = await log.slots();
  const [known, own] = [state.logSlots.find(place), state.logSlots.all().map(({ name }) => name)];
  const found = slots.find(({ name }) => name === known?.name);
  const warnings = slots.flatMap(({ name, retainedBytes }) => {
    const fact = `The replication slot ${quoted(name)} keeps ${sizeOf(retainedBytes)} of log on its server`;
    if (retainedBytes < LARGE_BYTES) return [];
    if (name === known?.name) return `${fact}. Run more often, or end the transaction that has been open longest.`;
    return own.includes(name) ? [] : `${fact}, for another Freshet state. If that is gone, run ${dropStatement(name)}.`;
  });
  if (!known || (!known.progress && !found)) return { usage: null, warnings };
  const lost = known.progress !== undefined && found?.position === undefined;
  return { usage: { slot: known.name, retainedBytes: found?.retainedBytes ?? 0, lost }, warnings };
}

export function unusedSlots(context: Pick<Context, "state" | "config">): UnusedSlot[] {
  const unused = context.state.logSlots.all().filter((slot) => usersOf(context, slot).length === 0);
  return unused.map((slot) => {
    const { name, database, retainedBytes } = slot;
    const step =
      sourcesOf(context.config, slot).length > 0
        ? "The next run drops it."
        : advice`Put its source back in the config and run, or run ${dropStatement(name)} there and then ${shell(`state forget-slot ${name}`)}.`;
    const { message } =
      advice`No entity uses the replication slot ${quoted(name)}, for which ${database} keeps its log without end. ${step}`;
    return { slot: name, database, retainedBytes: retainedBytes ?? 0, message };
  });
}

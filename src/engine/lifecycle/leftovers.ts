import { advice, offering, option, reworded } from "../../domain/advice.js";
import { FreshetError } from "../../domain/errors.js";
import { type Advice, stepFor } from "../../domain/next-step.js";
import { counted } from "../../domain/phrases.js";
import { labelOf, type Names } from "../../domain/run.js";
import { commandOf } from "../../domain/step-wording.js";
import type { Context } from "../context/context.js";
import { configured } from "../context/known-entities.js";
import { isRetired } from "../context/stoppage.js";
import { laterOwnerOf, type Placement, placementsOf } from "../entity/placements.js";
import { mayHoldExcluded } from "./inactive-places.js";

/** Data that an entity has left at a place where it no longer delivers. Runs withdraw what the config excludes, and the rest is removed only on request. */
export interface Leftover extends Advice, Names, Amount {
  /** The entity has been `removed` from the config, or has `moved` to another place. */
  readonly cause: "removed" | "moved";
  readonly place: string;
  /** Who had a grant from Freshet there when the share was last asked. */
  readonly readers: readonly string[];
  /** Whether it may hold data that the config now excludes, which no run has withdrawn yet. */
  readonly exposed: boolean;
  readonly command: string;
}

/** The size of a live generation, according to the state. `rows` is null where files are copied as they are. */
export interface Amount {
  readonly files: number;
  readonly rows: number | null;
}

/** The leftovers of the entities in `among`, or of all. It reads only the state, so it is cheap. */
export function leftoversOf(context: Pick<Context, "state" | "config">, among?: readonly Names[]): Leftover[] {
  const { state, config } = context;
  const wanted = among && new Set(among.map((names) => state.entities.find(names)));
  return state.entities
    .all()
    .filter(
      ({ id, places, ...names }) => (wanted?.has(id) ?? true) && places.length > (configured(config, names) ? 1 : 0),
    )
    .flatMap(({ transfer, entity }) => leftPlacements(context, { transfer, entity }))
    .map((placement) => describe(context, placement));
}

/**
 * The placements that an entity has left behind. An old place counts only once the entity has delivered to its new one,
 * since until then the share may just have been moved.
 */
export function leftPlacements({ state, config }: Pick<Context, "state" | "config">, names: Names): Placement[] {
  const placements = placementsOf(state, config, names);
  if (!configured(config, names)) return placements;
  const hasMoved = placements.some(({ isCurrent, generations }) => isCurrent && generations.length > 0);
  return hasMoved ? placements.filter(({ isCurrent }) => !isCurrent) : [];
}

export function amountAt({ state }: Pick<Context, "state">, { live }: Placement): Amount {
  return { files: live ? state.ledger(live.id).count() : 0, rows: live?.columns.length ? live.rows : null };
}

export function describeAmount({ files, rows }: Amount): string {
  return rows === null ? counted(files, "file") : counted(rows, "row");
}

function describe(context: Pick<Context, "state" | "config">, placement: Placement): Leftover {
  const { state, config } = context;
  const { names, place, stored, shareTarget, live } = placement;
  const cause = configured(config, names) ? "moved" : "removed";
  const amount = amountAt(context, placement);
  const readers = stored.readers?.granted ?? [];
  const isTakenOver = laterOwnerOf(state, placement) !== undefined;
  const purge = stepFor(names, { action: "retire", leftovers: true, purge: true });
  const forget = offering(
    reworded(advice`use ${option("forget")} in place of ${option("purge")}`, "forget it instead"),
    stepFor(names, { action: "retire", leftovers: true, forget: true }),
  );

  const gone = `${labelOf(names)} ${cause === "moved" ? "now delivers elsewhere" : "is no longer in the config"}`;
  const held = live ? describeAmount(amount) : "an unfinished build";
  const open = readers.length > 0 ? `, granted to ${readers.join(", ")}` : "";
  const left = isTakenOver
    ? `has left only its state: another entity has taken over ${place}`
    : `has left ${held} in ${place}${open}`;
  const steps =
    shareTarget instanceof FreshetError && !isTakenOver
      ? advice`${shareTarget} Then remove it with ${purge}. If the share has gone for good, ${forget}.`
      : advice`Remove it with ${purge}.`;
  const mayBeRenamed = cause === "removed" && !isTakenOver && !isRetired(state, names);
  const hint = mayBeRenamed ? " If it was renamed, set `renamedFrom` instead." : "";
  const exposed = !isTakenOver && mayHoldExcluded(context, placement);
  const excluded = exposed ? " The config may exclude some of that, which the next run withdraws." : "";
  return {
    ...names,
    cause,
    place,
    ...amount,
    readers: isTakenOver ? [] : readers,
    exposed,
    ...advice`${gone}, and ${left}.${excluded} ${steps}${hint}`,
    command: commandOf(purge),
  };
}

import type { Erasure } from "../../domain/erasure.js";
import type { Names } from "../../domain/run.js";
import type { Context } from "../context/context.js";
import { erasuresOf } from "../context/erasure-scope.js";
import type { Lease } from "../entity/lease.js";
import { type Placement, placementsOf } from "../entity/placements.js";
import { eraseAt } from "./place.js";

/** One of an entity's places, and the erasures that have yet to go through it. */
export interface DuePlace {
  readonly placement: Placement;
  readonly erasures: readonly Erasure[];
}

export function duePlaces(context: Context, names: Names): DuePlace[] {
  const { state, config } = context;
  const erasures = erasuresOf(
    context,
    names,
    state.erasures.list("unfinished").map(({ erasure }) => erasure),
  );
  if (erasures.length === 0) return [];
  const entity = state.entities.find(names);
  return placementsOf(state, config, names).flatMap((placement) => {
    const due = erasures.filter(
      ({ id }) => (state.erasures.progress(id, entity, placement.place)?.status ?? "pending") === "pending",
    );
    return due.length > 0 ? { placement, erasures: due } : [];
  });
}

/**
 * Takes the unfinished erasures through an entity's places, or with `current` only through the one that it delivers to.
 * A command tries each once. It fails if erased rows may be left in the contents of that place, from where a run could
 * deliver them.
 */
export async function eraseDue(context: Context, names: Names, lease: Lease, which: "all" | "current"): Promise<void> {
  for (const { placement, erasures } of duePlaces(context, names)) {
    if (which === "current" && !placement.isCurrent) continue;
    // A run may have rebuilt or recovered what stopped the last try.
    const { place, live } = placement;
    const key = JSON.stringify(["erasure", names, place, live?.mark, erasures.map(({ id }) => id)]);
    const error = await context.sourceReads.once(key, () => eraseAt(context, placement, erasures, lease));
    if (error && which === "current") throw error;
  }
}

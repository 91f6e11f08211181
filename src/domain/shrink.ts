import { advice } from "./advice.js";
import type { Consent } from "./consent.js";
import { counted } from "./phrases.js";
import type { Blocker, Forecast } from "./plan.js";

/** Below these, a removal is too small for its share of the whole to mean anything. */
const NEGLIGIBLE = { file: 10, row: 100 } as const;

export interface Shrinkage {
  readonly unit: keyof typeof NEGLIGIBLE;
  /** Default: the entity. */
  readonly of?: "slice";
  readonly before: number;
  readonly after: number;
  /** What goes, beyond excluded data and accepted loss. */
  readonly removed: number;
  /** How many of `removed` go by a delete flag. */
  readonly flagged?: number;
}

/** A table's change in size. Rows that an edit excludes, or whose loss has been accepted, are no shrinkage. */
export function rowShrinkage(
  rows: Pick<Shrinkage, "of" | "before" | "after" | "flagged">,
  explained?: Pick<Forecast, "excluded" | "loss">,
): Shrinkage {
  const accounted = explained ? explained.excluded.rows + explained.loss.rows : 0;
  return { unit: "row", ...rows, removed: Math.max(0, rows.before - rows.after - accounted) };
}

/** The shrink guard. Plans, slices and commits each measure their change in size, and all are judged here. */
export function guardShrink(
  sizes: readonly Shrinkage[],
  { maxShrink }: { readonly maxShrink: number },
  { allowShrink }: Consent,
): Blocker | undefined {
  return allowShrink ? undefined : sizes.map((size) => shrinkBlocker(size, maxShrink)).find(Boolean);
}

export function shrinkBlocker(shrinkage: Shrinkage, maxShrink: number): Blocker | undefined {
  const { unit, before, after, flagged = 0, of = "entity" } = shrinkage;
  const removed = shrinkage.removed - flagged;
  const ways = advice`Check the source and the settings; if this is right, run again with ${{ action: "amend", allowShrink: true }}.`;
  if (after === 0 && before > 0 && (flagged === 0 || removed > 0)) {
    return { code: "shrink", ...advice`This would empty the ${of}, which holds ${counted(before, unit)}. ${ways}` };
  }
  if (removed > NEGLIGIBLE[unit] && removed > before * maxShrink) {
    const size = `${removed.toLocaleString("en-US")} of ${counted(before, unit)}`;
    return { code: "shrink", ...advice`This would remove ${size}, more than maxShrink (${maxShrink}). ${ways}` };
  }
  return undefined;
}

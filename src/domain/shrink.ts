import { counted } from "./phrases.js";
import type { Blocker } from "./plan.js";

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

export function shrinkBlocker(shrinkage: Shrinkage, maxShrink: number): Blocker | undefined {
  const { unit, before, after, flagged = 0, of = "entity" } = shrinkage;
  const removed = shrinkage.removed - flagged;
  const advice = "Check the source and the settings; if this is right, run again with --allow-shrink.";
  if (after === 0 && before > 0 && (flagged === 0 || removed > 0)) {
    return { code: "shrink", message: `This would empty the ${of}, which holds ${counted(before, unit)}. ${advice}` };
  }
  if (removed > NEGLIGIBLE[unit] && removed > before * maxShrink) {
    const size = `${removed.toLocaleString("en-US")} of ${counted(before, unit)}`;
    return { code: "shrink", message: `This would remove ${size}, more than maxShrink (${maxShrink}). ${advice}` };
  }
  return undefined;
}

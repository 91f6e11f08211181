import type { Extent } from "../../domain/plan.js";
import type { Names } from "../../domain/run.js";
import type { Grain, Slice } from "../../domain/slices.js";

/**
 * - `expired`: the share has it, and the source no longer has all of it.
 * - `wouldBeLost`: the same, and the backfill that is recommended or flagged would drop it.
 * - `running`: an unfinished backfill has yet to publish it.
 * - `failed`: the latest backfill of it failed, and it has its old data, if any.
 */
export type SliceStanding = "present" | "gap" | "dismissedGap" | "expired" | "wouldBeLost" | "running" | "failed";

/** An entity's history, slice by slice, against what its source still holds. */
export interface Calendar extends Names {
  readonly grain: Grain;
  readonly timezone: string;
  /** The slice that it is now. */
  readonly current: Slice;
  /** In time order; the latest 5,000. Empty where nothing gives rows a date. */
  readonly slices: readonly { readonly slice: Slice; readonly standing: SliceStanding }[];
  /** The source's TTL in milliseconds, the shortest if there are several. Null without one, and for a table. */
  readonly ttl: number | null;
  /** Where the source's history begins: by its TTL, or else after the last expired slice. Null if nothing says. */
  readonly windowStart: Slice | null;
  /** What a full backfill can't reload, whatever is decided about it. Null while the source can't be read. */
  readonly expired: Extent | null;
  /** What couldn't be observed, and why. */
  readonly unknown: readonly string[];
}

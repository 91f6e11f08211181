import { loadsNothing } from "../../domain/slice-state.js";
import { describeRange } from "../../domain/slices.js";
import type { BackfillSummary } from "../../index.js";
import type { BadgeStyle } from "../ui/badge.js";
import { NOTHING_TO_LOAD, STATUS_BADGES } from "../ui/status-badges.js";

const MODES = { full: "All history", range: "A range", repair: "Repair", rollback: "Rollback" } as const;

export function scopeOf({ mode, from, to }: BackfillSummary): string {
  if (from === null || to === null) return MODES[mode];
  return `${mode === "repair" ? "Repair of " : ""}${describeRange({ from, to })}`;
}

export function backfillMark({ status, interrupted, deletedAt, sliceCounts }: BackfillSummary): BadgeStyle {
  if (interrupted) return { label: "Waiting to run", tone: "neutral", icon: "clock" };
  const mark =
    status === "succeeded" && loadsNothing(Object.keys(sliceCounts)) ? NOTHING_TO_LOAD : STATUS_BADGES[status];
  return deletedAt ? { ...mark, label: `${mark.label}, deleted` } : mark;
}

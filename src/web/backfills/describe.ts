import { describeRange } from "../../domain/slices.js";
import type { BackfillSummary } from "../../index.js";
import type { BadgeStyle } from "../ui/badge.js";
import { STATUS_BADGES } from "../ui/status-badges.js";

const MODES = { full: "All history", range: "A range", repair: "Repair", rollback: "Rollback" } as const;

export function scopeOf({ mode, from, to }: BackfillSummary): string {
  return mode === "range" && from !== null && to !== null ? describeRange({ from, to }) : MODES[mode];
}

export function backfillMark({ status, interrupted, deletedAt }: BackfillSummary): BadgeStyle {
  if (interrupted) return { label: "Waiting to run", tone: "neutral", icon: "clock" };
  const mark = STATUS_BADGES[status];
  return deletedAt ? { ...mark, label: `${mark.label}, deleted` } : mark;
}

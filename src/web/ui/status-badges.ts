import type { BackfillStatus, Run, SliceState } from "../../index.js";
import type { BadgeStyle } from "./badge.js";

/** How each status of a run, a backfill or one of its slices is shown. */
export const STATUS_BADGES: Readonly<Record<Run["status"] | BackfillStatus | SliceState["status"], BadgeStyle>> = {
  scheduled: { label: "Scheduled", tone: "neutral", icon: "clock" },
  queued: { label: "Queued", tone: "neutral", icon: "clock" },
  running: { label: "Running", tone: "accent", icon: "spinner" },
  staged: { label: "Staged", tone: "accent", icon: "ring" },
  paused: { label: "Paused", tone: "warning", icon: "pause" },
  succeeded: { label: "Succeeded", tone: "success", icon: "check" },
  failed: { label: "Failed", tone: "danger", icon: "cross" },
  blocked: { label: "Blocked", tone: "warning", icon: "blocked" },
  cancelled: { label: "Cancelled", tone: "neutral", icon: "blocked" },
  expired: { label: "Expired", tone: "warning", icon: "hourglass" },
  empty: { label: "Empty", tone: "neutral", icon: "dash" },
  skipped: { label: "Skipped", tone: "neutral", icon: "dash" },
};

export const NOTHING_TO_LOAD: BadgeStyle = { label: "Nothing to load", tone: "neutral", icon: "dash" };
export const RECOMMENDED: BadgeStyle = { label: "Backfill recommended", tone: "warning", icon: "warning" };
export const FLAGGED: BadgeStyle = { label: "Backfills on next run", tone: "accent", icon: "flag" };

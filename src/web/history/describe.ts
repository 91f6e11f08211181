import { isIdleRange } from "../../domain/slice-state.js";
import type { Run } from "../../index.js";
import type { BadgeStyle } from "../ui/badge.js";
import { NOTHING_TO_LOAD, STATUS_BADGES } from "../ui/status-badges.js";
import { capitalised } from "../wording/messages.js";

const TRIGGERS: Readonly<Record<NonNullable<Run["trigger"]>, string>> = {
  firstRun: "first run",
  newPlace: "new place",
  requested: "requested",
  flagged: "flagged",
  auto: "automatic",
  resumed: "resumed",
};

export function kindOf({ kind, trigger }: Run): string {
  return capitalised(kind === "backfill" && trigger ? `${kind} (${TRIGGERS[trigger]})` : kind);
}

export function runMark(run: Run): BadgeStyle {
  return run.status === "succeeded" && isIdleRange(run) ? NOTHING_TO_LOAD : STATUS_BADGES[run.status];
}

/** Undefined until it has finished. */
export function durationOf({ startedAt, finishedAt }: Run): number | undefined {
  return finishedAt === null ? undefined : Date.parse(finishedAt) - Date.parse(startedAt);
}

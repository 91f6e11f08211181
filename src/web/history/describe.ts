import type { Run } from "../../index.js";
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

/** Undefined until it has finished. */
export function durationOf({ startedAt, finishedAt }: Run): number | undefined {
  return finishedAt === null ? undefined : Date.parse(finishedAt) - Date.parse(startedAt);
}

import type { Amendment, NextStep, StepConsent } from "../../domain/next-step.js";
import { absoluteTime } from "../wording/times.js";

/** What a step's button says. */
export function labelOf(step: NextStep): string {
  switch (step.action) {
    case "run":
      return step.allowShrink || step.adopt ? "Run anyway" : "Run it now";
    case "backfill":
      if (step.mode === "range") return step.from ? "Backfill those dates" : "Choose dates to backfill";
      return choiceLabel(step) ?? (step.mode === "full" ? "Backfill now" : "Backfill on next run");
    case "rollback":
      return step.acceptLoss || step.keepExpired ? `${choiceLabel(step)} and roll back` : "Roll back";
    case "verify":
      return step.repair ? "Repair" : "Verify";
    case "dismiss":
      return step.gap ? "Dismiss gap" : "Dismiss";
    case "undo":
      return step.clear ? "Clear the undo" : step.run ? "Undo the run" : "Undo a file";
    case "retire":
      return step.forget ? "Forget it" : step.purge ? "Purge" : "Retire";
    case "edit":
      return step.setting ? `Edit ${step.setting}` : "Edit the config";
    case "amend":
      return amendmentLabel(step);
    case "shell":
      return step.words;
    default:
      return LABELS[step.action];
  }
}

const LABELS = {
  prune: "Prune",
  rebuild: "Backfill now",
  unflag: "Clear the flag",
  reinstate: "Reinstate",
  status: "See its status",
  history: "See its history",
  resume: "Resume the backfill",
  cancel: "Cancel the backfill",
  retry: "Retry the backfill",
  show: "See the backfill",
} as const;

function choiceLabel({ keepExpired, acceptLoss, adopt }: StepConsent): string | undefined {
  if (keepExpired) return "Keep the history";
  if (acceptLoss) return "Drop the history";
  return adopt ? "Adopt and backfill" : undefined;
}

function amendmentLabel(amendment: Amendment): string {
  const { at, from, to, set, ignoreOverlap, ignoreSchedule } = amendment;
  if (at) return `Start at ${absoluteTime(at)}`;
  if (to) return from ? `Use ${from} to ${to}` : `End at ${to}`;
  if (ignoreSchedule) return "Ignore the schedule";
  if (ignoreOverlap) return "Ignore overlap";
  if (set?.keepPreviousFor) return "Keep the previous data for a day";
  return amendment.adopt ? "Run anyway" : (choiceLabel(amendment) ?? "Run anyway");
}

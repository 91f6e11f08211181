import { commandFor, counted } from "../../domain/phrases.js";
import { describeExtent, isEmpty } from "../../domain/plan.js";
import type { Names } from "../../domain/run.js";
import type { Blocker, Failure, Reason, Recommendation } from "../../index.js";
import { timeOf } from "./text.js";

export interface Outcome {
  readonly blockers?: readonly Blocker[];
  readonly warnings: readonly string[];
  readonly error?: Failure;
}

export function outcomeLines({ blockers = [], warnings, error }: Outcome): string[] {
  return [
    ...(error ? [`Failed: ${error.message}`] : []),
    ...blockers.map(({ code, message }) => `Blocked (${code}): ${message}`),
    ...warnings.map((warning) => `Warning: ${warning}`),
  ];
}

export function recommendationLines(names: Names, recommendation: Recommendation | undefined): string[] {
  if (!recommendation || recommendation.reasons.length === 0) return [];
  const { reasons } = recommendation;
  return [
    "Backfill recommended:",
    ...reasons.map(({ message }) => `  - ${message.replaceAll("\n", "\n      ")}`),
    ...forecastLines(recommendation),
    `Next: ${nextStep(names, reasons)}`,
  ];
}

function nextStep(names: Names, reasons: readonly Reason[]): string {
  const backfill = (flags: string): string => commandFor("backfill", names, flags);
  if (reasons.some(({ code }) => code === "stateMissing"))
    return `\`freshet state restore FILE\`, or ${backfill("--full --adopt")}.`;
  if (reasons.every(({ code }) => code === "drift"))
    return `${commandFor("verify", names, "--repair")}, or ${backfill("--full")}.`;
  const slices = reasons.every(({ code, slices }) => code === "upstream" && slices)
    ? reasons.flatMap((one) => one.slices ?? []).sort()
    : [];
  const range =
    slices.length > 0 ? ` For those dates alone: ${backfill(`--from ${slices[0]} --to ${slices.at(-1)}`)}.` : "";
  return `${backfill("--next-run")}, or --full to run it now.${range}`;
}

export function forecastLines({ loss, kept, nextExpiry }: Omit<Recommendation, "reasons" | "load">): string[] {
  const lines: string[] = [];
  if (loss && !isEmpty(loss)) {
    lines.push(`The source has expired ${describeExtent(loss)}, which a backfill can't reload.`);
  }
  if (kept && !isEmpty(kept)) lines.push(`A backfill keeps ${describeExtent(kept)} that the source has expired.`);
  if (nextExpiry) {
    lines.push(`Next to expire: ${counted(nextExpiry.files, "file")}, from ${timeOf(nextExpiry.at)} UTC.`);
  }
  return lines;
}

import { sentenceOf } from "../../domain/forecast.js";
import { resolutionOf } from "../../domain/recommended-steps.js";
import type { Names } from "../../domain/run.js";
import type { Blocker, Failure, Recommendation } from "../../index.js";
import { notes } from "./text.js";

export interface EntityOutcome {
  readonly status?: string;
  readonly blockers?: readonly Blocker[];
  readonly warnings: readonly string[];
  readonly error?: Failure;
}

/** A paragraph for each entity that has anything to say: its own lines, and then how it ended. */
export function outcomesView<One extends Names & EntityOutcome>(
  outcomes: readonly One[],
  linesOf: (one: One) => string[],
): string[] {
  return outcomes.flatMap((one) => notes(one, [...linesOf(one), ...outcomeLines(one)])).slice(1);
}

export function outcomeLines({ status, blockers = [], warnings, error }: EntityOutcome): string[] {
  return [
    ...(error ? [status === "cancelled" ? error.message : `Failed: ${error.message}`] : []),
    ...blockers.map(({ code, message }) => (status === "paused" ? message : `Blocked (${code}): ${message}`)),
    ...warnings.map((warning) => `Warning: ${warning}`),
  ];
}

export function recommendationLines(names: Names, recommendation: Recommendation | undefined): string[] {
  if (!recommendation || recommendation.reasons.length === 0) return [];
  const { reasons } = recommendation;
  return [
    "Backfill recommended:",
    ...reasons.map(({ message }) => `  - ${message.replaceAll("\n", "\n      ")}`),
    ...outlookLines(recommendation),
    `Next: ${resolutionOf(names, reasons).message}`,
  ];
}

/** What a backfill that is recommended or flagged would do, if it ran now. */
export function outlookLines({ forecast }: Pick<Recommendation, "forecast">): string[] {
  return forecast.length > 0 ? ["A backfill now:", ...forecast.map((line) => `  ${sentenceOf(line)}`)] : [];
}

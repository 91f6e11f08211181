import { advice } from "../../domain/advice.js";
import { type ErrorData, FreshetError } from "../../domain/errors.js";
import type { AttemptReport } from "../../workers/messages.js";
import { errorOf } from "../context/failure.js";
import type { Scratch } from "./scratch.js";
import type { ResultOf, Unit } from "./unit.js";

/** Errors that may come from one worker's own config, credentials or disks. */
const ACCESS_ERRORS: readonly string[] = [
  "unreachable",
  "accessDenied",
  "notFound",
  "fileChanged",
  "archived",
  "unsetVariable",
];
const ACCESS_ADVICE =
  "A worker uses its own config, credentials and disks: check that this one reaches the same places.";

/** Reads a unit's result from the scratch store. If the unit failed, throws its error with the worker's name. */
export async function fetchResult<Work extends Unit>(
  scratch: Scratch,
  id: string,
  report: AttemptReport,
): Promise<ResultOf<Work>> {
  const named = ({ code, problem, nextStep, alertText }: ErrorData): ErrorData => {
    const [where, check] = [
      `On the worker ${report.worker}: `,
      ACCESS_ERRORS.includes(code) ? ` ${ACCESS_ADVICE}` : "",
    ];
    return {
      code,
      problem: advice`${where}${problem}`,
      nextStep: advice`${nextStep}${check}`,
      alertText: where + alertText + check,
    };
  };
  const outcome = report.error ? { error: report.error } : await scratch.outcome(id, report.attempt);
  if (!outcome) throw scratch.lost();
  if ("error" in outcome) throw errorOf(named(outcome.error));
  const { result } = outcome;
  const failures = "failures" in result && result.failures.map(({ key, error }) => ({ key, error: named(error) }));
  return { ...result, ...(failures && { failures }) } as ResultOf<Work>;
}

export function cancelledUnit(): FreshetError {
  return new FreshetError("interrupted", "A unit was cancelled in Temporal.", "Run again to carry on.");
}

export function lostUnit(): FreshetError {
  return new FreshetError(
    "interrupted",
    "A unit was terminated in Temporal, or Temporal has lost it.",
    "Run again to carry on.",
  );
}

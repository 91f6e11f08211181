import type { State } from "../../../state/state.js";
import { joinAdvice, mapAdvice, withMessage } from "../../domain/advice.js";
import { type Erasure, erasedValueMask } from "../../domain/erasure.js";
import { type ErrorData, explain, FreshetError } from "../../domain/errors.js";
import type { Failure } from "../../domain/failure.js";
import type { Advice } from "../../domain/next-step.js";
import { counted, quoted } from "../../domain/phrases.js";
import { redacted } from "../../domain/redaction.js";
import type { KeyFailure } from "../../ports/object-store.js";
import type { Context } from "./context.js";

const MOST_KEPT = 1000;
const MOST_SHOWN = 100;

/** Some files of a file share weren't delivered, or weren't removed. */
export class FilesFailed extends FreshetError {
  readonly failures: readonly KeyFailure[];

  constructor(failures: readonly KeyFailure[], outcome: string) {
    const shown = failures.slice(0, MOST_SHOWN);
    const problem = (part: "problem" | "alertText"): string => {
      const lines = shown.map(({ key, error }) => `\n  ${quoted(key)}: ${error[part]}`);
      if (failures.length > shown.length) lines.push(`\n  … and ${failures.length - shown.length} more.`);
      return `${counted(failures.length, "file")} failed:${lines.join("")}\n${outcome}`;
    };
    const steps = new Map(shown.map(({ error }) => [error.nextStep, error.parts.nextStep]));
    const dataFree = shown.every(({ error }) => error.alertText === error.message);
    const options = dataFree ? { dataFree } : { alertText: problem("alertText") };
    super("filesFailed", problem("problem"), joinAdvice([...steps.values()]), options);
    this.failures = failures.slice(0, MOST_KEPT);
  }
}

/** Turns any thrown value into a failure that is safe to show and store. Every error leaves the engine through here. */
export function failureOf(
  { config, log, state }: Pick<Context, "config" | "log"> & Partial<Pick<Context, "state">>,
  thrown: unknown,
  place: string,
): Failure {
  const error = explain(thrown, place);
  const origin = error.cause instanceof Error ? error.cause : error;
  const mask = erasedValueMask(readableErasures(state));
  log.debug({ stack: mask(redacted(origin.stack ?? "", config.secrets)) }, "the cause of a failure");
  const clean = (words: string): string => mask(redacted(words, config.secrets));
  return toFailure(error, (one) => ({ ...mapAdvice(one, clean), alertText: clean(one.alertText) }));
}

/** The failure may be the state's own. */
function readableErasures(state: State | undefined): Erasure[] {
  try {
    return state?.erasures.all() ?? [];
  } catch {
    return [];
  }
}

/** As `failureOf`, for an alert: the message quotes no value from the data. */
export function alertFailureOf({ config }: Pick<Context, "config">, thrown: unknown, place: string): Failure {
  return toFailure(explain(thrown, place), (error) =>
    mapAdvice(withMessage(error, error.alertText), (words) => redacted(words, config.secrets)),
  );
}

function toFailure(error: FreshetError, texts: (error: FreshetError) => Advice & Pick<Failure, "alertText">): Failure {
  const failure = { code: error.code, ...texts(error) };
  if (!(error instanceof FilesFailed)) return failure;
  return {
    ...failure,
    files: error.failures.map((file) => ({ key: file.key, ...toFailure(file.error, texts) })),
  };
}

/**
 * The error of a run that Freshet didn't stop, with `interrupted` changed to `io`. A connector can't tell who cancelled
 * its work, and `interrupted` raises no alert, so that code is kept for Freshet's own signal and for a cancelled
 * backfill.
 */
export function asUnrequestedFailure(thrown: unknown, place: string): FreshetError {
  const error = explain(thrown, place);
  if (error.code !== "interrupted") return error;
  return new FreshetError("io", `${error.problem} Freshet didn't ask for that.`, error.parts.nextStep, {
    cause: error,
  });
}

/** A thrown value as plain data without secrets, for another process to throw with `errorOf`. */
export function errorDataOf(context: Pick<Context, "config" | "log">, thrown: unknown, place: string): ErrorData {
  const { code } = failureOf(context, thrown, place);
  const { parts, alertText } = explain(thrown, place);
  const redact = (text: string): string => redacted(text, context.config.secrets);
  return {
    code,
    problem: mapAdvice(parts.problem, redact),
    nextStep: mapAdvice(parts.nextStep, redact),
    alertText: redact(alertText),
  };
}

export function errorOf({ code, problem, nextStep, alertText }: ErrorData): FreshetError {
  return new FreshetError(code, problem, nextStep, { alertText });
}

export function hasCode(error: unknown, ...codes: readonly FreshetError["code"][]): error is FreshetError {
  return error instanceof FreshetError && codes.includes(error.code);
}

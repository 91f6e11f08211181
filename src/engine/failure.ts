import { type ErrorData, explain, FreshetError } from "../domain/errors.js";
import { counted, quoted } from "../domain/phrases.js";
import { redacted } from "../domain/redaction.js";
import type { Failure, FileFailure } from "../domain/run.js";
import type { KeyFailure } from "../ports/object-store.js";
import type { Context } from "./context.js";

const MOST_KEPT = 1000;
const MOST_SHOWN = 100;

/** Some files of a file share weren't delivered, or weren't removed. */
export class FilesFailed extends FreshetError {
  readonly files: readonly FileFailure[];

  constructor(failures: readonly KeyFailure[], outcome: string) {
    const shown = failures.slice(0, MOST_SHOWN);
    const lines = shown.map(({ key, error }) => `\n  ${quoted(key)}: ${error.problem}`);
    if (failures.length > shown.length) lines.push(`\n  … and ${failures.length - shown.length} more.`);
    const steps = new Set(shown.map(({ error }) => error.nextStep));
    super(
      "filesFailed",
      `${counted(failures.length, "file")} failed:${lines.join("")}\n${outcome}`,
      [...steps].join(" "),
    );
    this.files = failures
      .slice(0, MOST_KEPT)
      .map(({ key, error }) => ({ key, code: error.code, message: error.message }));
  }
}

/** Any thrown value as it may be shown and stored. Every error leaves the engine through here. */
export function failureOf({ config, log }: Pick<Context, "config" | "log">, thrown: unknown, place: string): Failure {
  const redact = (text: string): string => redacted(text, config.secrets);
  const error = explain(thrown, place);
  const origin = error.cause instanceof Error ? error.cause : error;
  log.debug({ stack: redact(origin.stack ?? "") }, "the cause of a failure");
  const failure = { code: error.code, message: redact(error.message) };
  if (!(error instanceof FilesFailed)) return failure;
  return { ...failure, files: error.files.map((file) => ({ ...file, message: redact(file.message) })) };
}

/** The same for an error that another process is to throw. */
export function errorDataOf(context: Pick<Context, "config" | "log">, thrown: unknown, place: string): ErrorData {
  const { code } = failureOf(context, thrown, place);
  const { problem, nextStep } = explain(thrown, place);
  const { secrets } = context.config;
  return { code, problem: redacted(problem, secrets), nextStep: redacted(nextStep, secrets) };
}

export function errorOf({ code, problem, nextStep }: ErrorData): FreshetError {
  return new FreshetError(code, problem, nextStep);
}

export function hasCode(error: unknown, ...codes: readonly FreshetError["code"][]): error is FreshetError {
  return error instanceof FreshetError && codes.includes(error.code);
}

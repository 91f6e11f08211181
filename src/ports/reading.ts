import pRetry from "p-retry";
import { FreshetError } from "../domain/errors.js";
import type { Body, FileRef, ObjectStore } from "./object-store.js";

const ATTEMPTS = 4;
const FIRST_WAIT = 100;

/**
 * Gives a whole file's bytes to `consume`, and starts over if they break off or fail their checksum. That may show only
 * at their end, so `consume` must replace whatever an earlier call has made.
 */
export async function consumeFile<Result>(
  store: ObjectStore,
  file: FileRef,
  consume: (body: Body) => Promise<Result>,
): Promise<Result> {
  const attempt = async (): Promise<Result> => consume((await store.read(file)).body);
  try {
    return await pRetry(attempt, {
      retries: ATTEMPTS - 1,
      minTimeout: FIRST_WAIT,
      shouldRetry: ({ error }) => isTransient(error),
    });
  } catch (error) {
    if (!isTransient(error)) throw error;
    const problem = `${error.problem} Gave up after ${ATTEMPTS} attempts.`;
    throw new FreshetError(error.code, problem, error.parts.nextStep, { cause: error });
  }
}

function isTransient(error: unknown): error is FreshetError {
  return error instanceof FreshetError && error.transient;
}

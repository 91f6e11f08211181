import { type RequestScope, requestScope } from "./driver.js";
import { DeadlineError } from "./errors.js";

/**
 * Sets the deadline to `milliseconds` from now. After that the work fails, with a message that starts with `missing`.
 */
export type SetDeadline = (milliseconds: number, missing: string) => void;

/**
 * Runs calls to the driver until they finish, `signal` aborts, or the deadline that they set has passed. None of their
 * requests outlives this call.
 */
export async function withDeadline<Result>(
  signal: AbortSignal | undefined,
  work: (setDeadline: SetDeadline, ended: AbortSignal) => Promise<Result>,
): Promise<Result> {
  signal?.throwIfAborted();
  const end = new AbortController();
  const own: RequestScope = { signal: end.signal };
  const interrupt = (): void => end.abort(signal?.reason);
  let timer: NodeJS.Timeout | undefined;
  const setDeadline: SetDeadline = (milliseconds, missing) => {
    clearTimeout(timer);
    if (end.signal.aborted) return;
    timer = setTimeout(() => {
      const cause = own.lastFailure ? ` (${own.lastFailure})` : "";
      end.abort(new DeadlineError(`${missing} in ${milliseconds / 1000} s${cause}`));
    }, milliseconds);
  };
  signal?.addEventListener("abort", interrupt);
  try {
    return await new Promise<Result>((resolve, reject) => {
      end.signal.addEventListener("abort", () => reject(end.signal.reason));
      requestScope.run(own, () => work(setDeadline, end.signal)).then(resolve, reject);
    });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", interrupt);
    end.abort();
  }
}

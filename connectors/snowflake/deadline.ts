import { type Traffic, traffic } from "./driver.js";
import { Overdue } from "./errors.js";

/** Gives the work another `milliseconds` from now, after which it fails saying that `missing` didn't come. */
export type Allow = (milliseconds: number, missing: string) => void;

/**
 * Runs calls to the driver until they finish, `signal` aborts, or the time that they allow themselves has passed.
 * None of their requests outlives this.
 */
export async function bounded<Result>(
  signal: AbortSignal | undefined,
  work: (allow: Allow, ended: AbortSignal) => Promise<Result>,
): Promise<Result> {
  signal?.throwIfAborted();
  const end = new AbortController();
  const own: Traffic = { signal: end.signal };
  const interrupt = (): void => end.abort(signal?.reason);
  let timer: NodeJS.Timeout | undefined;
  const allow: Allow = (milliseconds, missing) => {
    clearTimeout(timer);
    if (end.signal.aborted) return;
    timer = setTimeout(() => {
      const cause = own.lastFailure ? ` (${own.lastFailure})` : "";
      end.abort(new Overdue(`${missing} in ${milliseconds / 1000} s${cause}`));
    }, milliseconds);
  };
  signal?.addEventListener("abort", interrupt);
  try {
    return await new Promise<Result>((resolve, reject) => {
      end.signal.addEventListener("abort", () => reject(end.signal.reason));
      traffic.run(own, () => work(allow, end.signal)).then(resolve, reject);
    });
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", interrupt);
    end.abort();
  }
}

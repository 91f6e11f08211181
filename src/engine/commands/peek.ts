import { namesOf, type Selected } from "../../config/config.js";
import type { FreshetError } from "../../domain/errors.js";
import type { Context } from "../context/context.js";
import { NO_LOG } from "../context/engine-options.js";
import { Job } from "../entity/job.js";
import { duePlaces } from "../erasure/due.js";

// To *peek* is to read an entity's rows for a person to look at. It takes no lease, and logs nothing, since even an error
// may quote a value.

export const ERASURE_DUE = "No rows are shown until an erasure that covers this entity has finished.";

/** Does `work` in a job without a lease. Once `signal` aborts, it fails with `late` without waiting for the work to stop. */
export async function peek<Result>(
  context: Context,
  selected: Selected,
  { signal: deadline, late }: { readonly signal: AbortSignal; readonly late: FreshetError },
  work: (job: Job) => Promise<Result>,
): Promise<Result> {
  const signal = AbortSignal.any([context.signal, deadline]);
  let giveUp = (): void => {};
  const ended = new Promise<never>((_resolve, reject) => {
    giveUp = () => reject(late);
  });
  if (deadline.aborted) throw late;
  deadline.addEventListener("abort", giveUp);
  try {
    return await Promise.race([ended, Job.with({ ...context, signal, log: NO_LOG }, selected, undefined, work)]);
  } finally {
    deadline.removeEventListener("abort", giveUp);
  }
}

/** What `read` gives, or undefined if it may have rows that an erasure has yet to take out of the entity's place. */
export async function unlessErasing<Result>(job: Job, read: () => Promise<Result>): Promise<Result | undefined> {
  const { context } = job;
  const isDue = (): boolean => duePlaces(context, namesOf(job)).some(({ placement }) => placement.isCurrent);
  const recorded = context.state.erasures.all().length;
  if (isDue()) return undefined;
  const result = await read();
  return context.state.erasures.all().length > recorded ? undefined : result;
}

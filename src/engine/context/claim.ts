import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { HEARTBEAT_INTERVAL } from "../../../state/leases.js";
import { FreshetError } from "../../domain/errors.js";
import type { Context } from "./context.js";

const POLL_INTERVAL = 25;

/** The right to change something that belongs to no entity. One holder has it at a time, among all processes. */
export interface Claim {
  readonly token: string;
  /** Changes the state in one transaction, and fails if the claim has been lost. */
  record<Result>(change: () => Result): Result;
}

/** Waits for the claim on a subject, and holds it during `work`. `name` is the subject in a message. */
export async function withClaim<Result>(
  { state, signal }: Pick<Context, "state" | "signal">,
  { subject, name }: { readonly subject: string; readonly name: string },
  work: (claim: Claim) => Promise<Result>,
): Promise<Result> {
  const token = randomUUID();
  while (state.claims.take(subject, token)) {
    await setTimeout(POLL_INTERVAL);
    if (signal.aborted) throw new FreshetError("interrupted", `The wait for ${name} was interrupted.`, "Run again.");
  }
  const heartbeat = setInterval(() => {
    try {
      state.claims.renew(token);
    } catch {
      // If the state stays unwritable, `record` fails.
    }
  }, HEARTBEAT_INTERVAL).unref();
  const record = <Value>(change: () => Value): Value =>
    state.transaction(() => {
      if (state.claims.renew(token)) return change();
      throw new FreshetError("superseded", `Another run has taken over ${name}.`, "Run again.");
    });
  try {
    return await work({ token, record });
  } finally {
    clearInterval(heartbeat);
    state.claims.release(token);
  }
}

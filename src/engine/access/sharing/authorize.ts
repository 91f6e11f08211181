import type { RecipientRecord } from "../../../../state/recipients.js";
import { DAY, MINUTE } from "../../../domain/duration.js";
import { type AccessRequest, hasExpired } from "../../../domain/recipient.js";
import type { Context } from "../../context/context.js";
import { Denial } from "./denial.js";
import { RecipientSession } from "./recipient-session.js";

const KEPT_FOR = 90 * DAY;
const LONGEST_SUBJECT = 800;

export type RequestDetails = Pick<AccessRequest, "action" | "subject" | "address">;

export interface Served<Result> extends Pick<AccessRequest, "version" | "files" | "bytes"> {
  readonly result: Result;
  /** Requests with the same key share one line of the access log. */
  readonly once?: string;
}

/**
 * Does `work` in a `RecipientSession`, which nothing else creates. It refuses a revoked or expired recipient, and
 * returns no result until the request is in the access log.
 */
export async function authorize<Result>(
  context: Context,
  recipient: RecipientRecord,
  details: RequestDetails,
  work: (session: RecipientSession) => Promise<Served<Result>>,
): Promise<Result> {
  const { state, now } = context;
  const subject = details.subject.slice(0, LONGEST_SUBJECT);
  try {
    requireValidToken(recipient, now());
    const { result, once, ...facts } = await work(new RecipientSession(context, recipient));
    state.transaction(() => {
      state.accesses.deleteBefore(now() - KEPT_FOR);
      state.accesses.add(recipient.id, now(), { ...details, subject, outcome: "served", ...facts }, once);
    });
    return result;
  } catch (error) {
    const outcome = error instanceof Denial && error.reason !== "unknown" ? error.reason : "failed";
    // A revoked or expired recipient can keep asking, so it gets one line a minute and can't fill the disk.
    const isInvalidToken = outcome === "revoked" || outcome === "expired";
    const once = isInvalidToken ? `${recipient.id} ${outcome} ${Math.floor(now() / MINUTE)}` : undefined;
    state.accesses.add(recipient.id, now(), { ...details, subject, outcome }, once);
    throw error;
  }
}

function requireValidToken(recipient: RecipientRecord, now: number): void {
  const step = "Ask the provider for a new profile.";
  if (recipient.isRevoked) throw new Denial("revoked", `The token has been revoked. ${step}`);
  if (hasExpired(recipient, now)) throw new Denial("expired", `The token expired at ${recipient.expiresAt}. ${step}`);
}

import type { StepConsent } from "./next-step.js";
import type { Blocker } from "./plan.js";
import type { Ttl } from "./ttl.js";

export const EXPIRED_POLICIES = ["ask", "drop", "keep"] as const;
export type ExpiredPolicy = (typeof EXPIRED_POLICIES)[number];

/** The definitions that a user was shown when they made a decision. */
export interface Seen {
  /** Their fingerprints, whole or as the first 12 characters. The decision is refused for any other definition. */
  readonly fingerprint?: string | readonly string[];
}

/** What a user has agreed to, by `--accept-loss` or `--keep-expired`, `--allow-shrink`, `--adopt` and `--forget-erasures`. */
export interface Consent extends Seen {
  readonly onExpired?: "drop" | "keep";
  readonly allowShrink?: boolean;
  readonly adopt?: boolean;
  /** It counts only for the command that gives it, and is never taken from stored consent. */
  readonly forgetErasures?: boolean;
}

/** Consent as the command line and the API take it. */
export interface ConsentOptions extends Omit<Consent, "onExpired"> {
  readonly acceptLoss?: boolean;
  readonly keepExpired?: boolean;
}

export function consentOf(options: ConsentOptions): Consent {
  const { acceptLoss, keepExpired, allowShrink, adopt, forgetErasures, fingerprint } = options;
  const onExpired = acceptLoss ? "drop" : keepExpired ? "keep" : undefined;
  return { onExpired, allowShrink, adopt, forgetErasures, fingerprint };
}

const SHORT_FINGERPRINT = 12;

/** Matches a whole fingerprint, or at least its first 12 characters. */
export const FINGERPRINT: RegExp = new RegExp(`^[0-9a-f]{${SHORT_FINGERPRINT},64}$`);

export function shortFingerprint(fingerprint: string): string {
  return fingerprint.slice(0, SHORT_FINGERPRINT);
}

/** Refuses a decision that names fingerprints, unless one of them is `current`. */
export function supersededBlocker({ fingerprint }: Seen, current: string): Blocker | undefined {
  const isCurrent = (seen: string): boolean => FINGERPRINT.test(seen) && current.startsWith(seen);
  if (fingerprint === undefined || [fingerprint].flat().some(isCurrent)) return undefined;
  const problem = `The definition has changed since you saw it, and its fingerprint is now ${shortFingerprint(current)}.`;
  return { code: "superseded", message: `${problem} Nothing was done. Review the change, and decide again.` };
}

/** The consent as a step offers it. It has only what was given. */
export function offeredConsent({ onExpired, allowShrink, adopt }: Consent): StepConsent {
  return {
    ...(onExpired === "drop" && { acceptLoss: true }),
    ...(onExpired === "keep" && { keepExpired: true }),
    ...(allowShrink && { allowShrink }),
    ...(adopt && { adopt }),
  };
}

/** What a consent agrees to, to follow "agreed to". Empty if it agrees to nothing. */
export function describeConsent({ onExpired, allowShrink, adopt }: Consent): string {
  return [
    onExpired && `${onExpired} the expired history`,
    allowShrink && "let the share shrink",
    adopt && "replace data that the state has no record of",
  ]
    .filter(Boolean)
    .join(", and to ");
}

/** Merges consents, given oldest first. The last `onExpired` wins, and the other flags hold if any consent has them. */
export function joinConsents(all: readonly Consent[]): Consent {
  return {
    onExpired: all.findLast(({ onExpired }) => onExpired !== undefined)?.onExpired,
    allowShrink: all.some(({ allowShrink }) => allowShrink),
    adopt: all.some(({ adopt }) => adopt),
  };
}

/** The facts that decide whether stored consent still applies: as they were when it was given, or as they are now. */
export interface Circumstances {
  readonly fingerprint: string;
  readonly ttl: Ttl;
  /** How many files are gone from the source although no TTL accounts for it. */
  readonly unexplained: number;
}

/**
 * For a run that doesn't look for missing files. The TTL is `none` for a table source or a revision, and `unknown` for
 * a source that hasn't been read.
 */
export function plainCircumstances(fingerprint: string, ttl: "none" | "unknown" = "none"): Circumstances {
  return { fingerprint, ttl: { kind: ttl }, unexplained: 0 };
}

/** Consent that is stored with a flag or an unfinished backfill, for a later run to use. */
export interface StoredConsent extends Circumstances {
  readonly consent: Consent;
  /**
   * Set if the flag was given with a fingerprint: that definition's `contentFingerprint`. The flag then starts no
   * backfill under any other definition.
   */
  readonly confirmed?: string;
  /** For a flag: who gave the consent. Flagging again keeps what was agreed to before, so there may be several. */
  readonly givenBy?: readonly string[];
}

/**
 * The part of stored consent that still applies. If you flag a backfill with `--accept-loss` on Monday, it also accepts
 * what the same TTL expires before it runs on Tuesday. It doesn't accept loss under another TTL, or further unexplained
 * deletions. Editing the definition cancels all of the consent.
 */
export function consentInForce(stored: StoredConsent | undefined, now: Circumstances): Consent {
  if (stored?.fingerprint !== now.fingerprint) return {};
  const covered = JSON.stringify(stored.ttl) === JSON.stringify(now.ttl) && now.unexplained <= stored.unexplained;
  const { onExpired, ...rest } = stored.consent;
  return onExpired === "drop" && !covered ? rest : stored.consent;
}

export interface ExpiredDecision {
  /** The policy for expired files that no backfill has kept yet. */
  readonly fresh: ExpiredPolicy;
  /** The policy for expired files that an earlier backfill kept. They stay kept until someone says otherwise. */
  readonly kept: ExpiredPolicy;
}

/**
 * Combines the `onExpired` setting with a user's consent, which outranks it. After a change of source, the new
 * definition might exclude the old rows, so keeping them takes explicit consent.
 */
export function decideExpired(policy: ExpiredPolicy, consent: Consent, sourceChanged: boolean): ExpiredDecision {
  if (consent.onExpired) return { fresh: consent.onExpired, kept: consent.onExpired };
  if (policy === "drop") return { fresh: "drop", kept: "drop" };
  return sourceChanged ? { fresh: "ask", kept: "ask" } : { fresh: policy, kept: "keep" };
}

/** Whether expired data may be dropped, in a run that has no way to keep it. */
export function acceptsLoss(policy: ExpiredPolicy, consent: Consent): boolean {
  return decideExpired(policy, consent, false).fresh === "drop";
}

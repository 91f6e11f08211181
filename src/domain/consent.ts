import type { Ttl } from "./ttl.js";

export const EXPIRED_POLICIES = ["ask", "drop", "keep"] as const;
export type ExpiredPolicy = (typeof EXPIRED_POLICIES)[number];

/** What a user has agreed to, by `--accept-loss` or `--keep-expired`, `--allow-shrink` and `--adopt`. */
export interface Consent {
  readonly onExpired?: "drop" | "keep";
  readonly allowShrink?: boolean;
  readonly adopt?: boolean;
}

/** Consent as the command line and the API take it. */
export interface ConsentOptions {
  readonly acceptLoss?: boolean;
  readonly keepExpired?: boolean;
  readonly allowShrink?: boolean;
  readonly adopt?: boolean;
}

export function consentOf({ acceptLoss, keepExpired, allowShrink, adopt }: ConsentOptions): Consent {
  return { onExpired: acceptLoss ? "drop" : keepExpired ? "keep" : undefined, allowShrink, adopt };
}

/** The consent as it is written on the command line. */
export function flagsOf({ onExpired, allowShrink, adopt }: Consent): string {
  const expired = { drop: "--accept-loss", keep: "--keep-expired" };
  return [onExpired && expired[onExpired], allowShrink && "--allow-shrink", adopt && "--adopt"]
    .filter(Boolean)
    .join(" ");
}

/** What was said last counts. */
export function joinConsents(all: readonly Consent[]): Consent {
  return {
    onExpired: all.findLast(({ onExpired }) => onExpired !== undefined)?.onExpired,
    allowShrink: all.some(({ allowShrink }) => allowShrink),
    adopt: all.some(({ adopt }) => adopt),
  };
}

/** The facts under which consent was given, or under which it would be used. */
export interface Circumstances {
  readonly fingerprint: string;
  readonly ttl: Ttl;
  /** Files that are gone although no TTL accounts for it. */
  readonly unexplained: number;
}

/** Where no file is looked for: a table source or a revision has no TTL, and an unread source an `unknown` one. */
export function plainCircumstances(fingerprint: string, ttl: "none" | "unknown" = "none"): Circumstances {
  return { fingerprint, ttl: { kind: ttl }, unexplained: 0 };
}

/** Consent that waits, with a flag or an unfinished backfill, to be used later. */
export interface StoredConsent extends Circumstances {
  readonly consent: Consent;
}

/** Consent holds for its fingerprint. Accepted loss also covers what the same TTL has expired since, and no more. */
export function consentInForce(stored: StoredConsent | undefined, now: Circumstances): Consent {
  if (stored?.fingerprint !== now.fingerprint) return {};
  const covered = JSON.stringify(stored.ttl) === JSON.stringify(now.ttl) && now.unexplained <= stored.unexplained;
  const { onExpired, ...rest } = stored.consent;
  return onExpired === "drop" && !covered ? rest : stored.consent;
}

export interface ExpiredDecision {
  /** For expired files that no backfill has kept yet. */
  readonly fresh: ExpiredPolicy;
  /** For those that one has: they stay kept until someone says otherwise. */
  readonly kept: ExpiredPolicy;
}

/** After a change of source the new definition might not share the old rows, so only a person may keep them. */
export function decideExpired(policy: ExpiredPolicy, consent: Consent, sourceChanged: boolean): ExpiredDecision {
  if (consent.onExpired) return { fresh: consent.onExpired, kept: consent.onExpired };
  if (policy === "drop") return { fresh: "drop", kept: "drop" };
  return sourceChanged ? { fresh: "ask", kept: "ask" } : { fresh: policy, kept: "keep" };
}

/** For loss that can't be kept, so that dropping it is the only decision there is. */
export function acceptsLoss(policy: ExpiredPolicy, consent: Consent): boolean {
  return decideExpired(policy, consent, false).fresh === "drop";
}

// The page imports this module, so it takes only types from the planner.
import type { Consent } from "./consent.js";
import type { Failure } from "./failure.js";
import type { Advice } from "./next-step.js";
import type { Blocker } from "./plan.js";
import type { UpcomingRun } from "./upcoming-run.js";

/** The concerns that need attention, the most urgent first. */
export const URGENT_CODES = [
  "failed",
  "blocked",
  "checkFailed",
  "stale",
  "drifted",
  "exposed",
  "undecided",
  "erasureUnfinished",
  "unreachable",
  "recommended",
] as const;
export const CONCERN_CODES = [...URGENT_CODES, "backfillPaused", "backfillCancelled", "quiet"] as const;
export const STANDING_CODES = ["running", ...CONCERN_CODES, "live", "new", "disabled", "retired"] as const;
export type ConcernCode = (typeof CONCERN_CODES)[number];
export type StandingCode = (typeof STANDING_CODES)[number];

/** Something about an entity that its operator should know. */
export interface Concern {
  readonly code: ConcernCode;
  /** A few words, for a badge or a column. */
  readonly label: string;
  readonly needsAttention: boolean;
  /** One sentence without its full stop. The fields below give the causes. */
  readonly summary: string;
  /** Which run a failure or a blocker is of. `backfill` is the one that a run starts for a flag or `auto`. */
  readonly of?: "run" | "backfill";
  /** The id of the past run that it is about. */
  readonly run?: string;
  readonly error?: Failure;
  readonly blockers: readonly Blocker[];
  /** What couldn't be checked, and why. */
  readonly unknown: readonly Advice[];
  /** More about it, in names and counts. */
  readonly explanation?: string;
}

/** The consent that a flag holds for its backfill. */
export interface FlagConsent extends Pick<Consent, "onExpired" | "allowShrink" | "adopt"> {
  /** Who gave it. Empty for a flag that an earlier version stored. */
  readonly givenBy: readonly string[];
  /** False once the definition has been edited, which cancels it. */
  readonly inForce: boolean;
  readonly message: string;
}

/** How an entity is doing. Every view of an entity shows this, and decides nothing itself. */
export interface Standing {
  /** `running` while a run holds the entity, and otherwise its first concern, if it has any. */
  readonly code: StandingCode;
  readonly label: string;
  readonly needsAttention: boolean;
  /** The most urgent first. */
  readonly concerns: readonly Concern[];
  readonly nextRun: UpcomingRun;
  readonly consent: FlagConsent | null;
}

export const STANDING_LABELS: Readonly<Record<StandingCode, string>> = {
  running: "Running",
  failed: "Failed",
  blocked: "Blocked",
  checkFailed: "Check failed",
  stale: "Stale",
  drifted: "Drifted",
  exposed: "Excluded data readable",
  undecided: "Rows undecided",
  erasureUnfinished: "Erasure unfinished",
  unreachable: "Unreachable",
  recommended: "Backfill recommended",
  backfillPaused: "Backfill paused",
  backfillCancelled: "Backfill cancelled",
  quiet: "Quiet",
  live: "Live",
  new: "Not run yet",
  disabled: "Disabled",
  retired: "Retired",
};

/** Of a transfer that only the state still has. */
const OF_NO_ENTITY: Standing = {
  code: "disabled",
  label: STANDING_LABELS.disabled,
  needsAttention: false,
  concerns: [],
  nextRun: { action: "nothing", message: "The config has no entity to run." },
  consent: null,
};

/** The standing of some entities together, such as a transfer's: that of the most urgent. */
export function mostUrgent(standings: readonly Standing[]): Standing {
  const urgencyOf = ({ code, needsAttention, concerns: [first] }: Standing): number =>
    needsAttention && first ? rankOf(first.code) - STANDING_CODES.length : rankOf(code);
  return standings.slice().sort((a, b) => urgencyOf(a) - urgencyOf(b))[0] ?? OF_NO_ENTITY;
}

export function hasConcern({ concerns }: Pick<Standing, "concerns">, ...codes: readonly ConcernCode[]): boolean {
  return concerns.some(({ code }) => codes.includes(code));
}

export function rankOf(code: StandingCode): number {
  return STANDING_CODES.indexOf(code);
}

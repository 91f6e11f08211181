import { describeConsent } from "./consent.js";
import type { Freshness } from "./freshness.js";
import type { Advice } from "./next-step.js";
import { counted } from "./phrases.js";
import type { Blocker } from "./plan.js";
import type { Run } from "./run.js";
import { type EntitySnapshot, ownershipBlocker } from "./run-spec.js";
import {
  type Concern,
  type ConcernCode,
  type FlagConsent,
  rankOf,
  STANDING_LABELS,
  type Standing,
  URGENT_CODES,
} from "./standing.js";
import { type UpcomingRun, upcomingRunOf, upcomingSpecs } from "./upcoming-run.js";

export interface StandingFacts {
  readonly stopped: "disabled" | "retired" | null;
  readonly running: boolean;
  readonly schedulePaused: boolean;
  /** Undefined while the entity's config can't be used, as when it lacks a variable. */
  readonly snapshot: EntitySnapshot | undefined;
  readonly lastRun: Run | null;
  /** An earlier ordinary run that failed or was blocked, and that `lastRun` doesn't resolve. */
  readonly failedRun: Run | null;
  /** What blocked the backfill that the last run tried for a flag or `auto`. */
  readonly backfillBlockers: readonly Blocker[];
  /** What the plan of that backfill has since been found to be blocked by. */
  readonly foreseenBlockers: readonly Blocker[];
  readonly hasPausedBackfill: boolean;
  /** The last run was part of a backfill that has been cancelled. */
  readonly wasCancelled: boolean;
  readonly freshness: Freshness;
  readonly isExposed: boolean;
  /** Describes the rows that the source may have deleted. */
  readonly undecided: string | null;
  readonly unfinishedErasures: number;
  /** What couldn't be checked, and why. */
  readonly unreachable: readonly Advice[];
}

/** The decision that a blocker waits for. */
const DECISIONS: Partial<Record<Blocker["code"], string>> = {
  loss: "Blocked: keep or drop?",
  ambiguous: "Blocked: expired or deleted?",
  shrink: "Blocked: let it shrink?",
  foreignData: "Blocked: adopt the share?",
  superseded: "Blocked: flag it again?",
  paused: "Syncs paused",
};

/** These blockers of a past run say only how things were at that moment. */
const PASSING: readonly Blocker["code"][] = ["overlap", "superseded", "paused"];

export function standingOf(facts: StandingFacts): Standing {
  const { stopped, running, snapshot } = facts;
  const ofRuns = stopped ? [] : runConcerns(facts);
  const concerns = [...ofRuns, ...shareConcerns(facts), ...(stopped ? [] : deliveryConcerns(facts))].sort(
    (a, b) => rankOf(a.code) - rankOf(b.code),
  );
  const [first] = running ? [] : concerns;
  const isBuilt = snapshot?.live?.publishedAt != null;
  const code = first?.code ?? (running ? "running" : (stopped ?? (isBuilt ? "live" : "new")));
  return {
    code,
    label: first?.label ?? STANDING_LABELS[code],
    needsAttention: concerns.some(({ needsAttention }) => needsAttention),
    concerns,
    nextRun: nextRunOf(facts, ofRuns),
    consent: snapshot ? flagConsentOf(snapshot) : null,
  };
}

function concern(code: ConcernCode, summary: string, more: Partial<Concern> = {}): Concern {
  const needsAttention = URGENT_CODES.some((one) => one === code);
  return { code, label: STANDING_LABELS[code], needsAttention, summary, blockers: [], unknown: [], ...more };
}

function blockedBy(blockers: readonly Blocker[], of: Concern["of"], summary: string): Concern[] {
  if (blockers.length === 0) return [];
  if (blockers.every(({ code }) => code === "check")) return [concern("checkFailed", summary, { of, blockers })];
  const label = blockers.map(({ code }) => DECISIONS[code]).find((one) => one !== undefined) ?? STANDING_LABELS.blocked;
  return [concern("blocked", summary, { of, label, blockers })];
}

/** How past runs ended, and what will block the next. */
function runConcerns(facts: StandingFacts): Concern[] {
  const { lastRun, failedRun, snapshot, backfillBlockers, foreseenBlockers } = facts;
  const past = [...outcomeConcerns(lastRun, "The last run"), ...outcomeConcerns(failedRun, "The last ordinary run")];
  if (!snapshot) return past;
  const told = new Set(ofOrdinaryRuns(past, lastRun).map(({ code }) => code));
  const untold = (blockers: readonly (Blocker | undefined)[]): Blocker[] =>
    blockers.filter((one): one is Blocker => one !== undefined && !told.has(one.code) && !!told.add(one.code));

  const [{ kind, refusal, stored }, fallback] = upcomingSpecs(snapshot);
  if (kind === "sync") return [...past, ...blockedBy(untold([refusal]), "run", "Syncs are paused")];
  // A backfill that is running ends by itself. One that is paused holds the first build up until someone acts.
  const awaited = refusal?.code === "overlap" && snapshot.underWay?.status !== "paused" ? undefined : refusal;
  const adopts = stored.some(({ fingerprint, consent }) => consent.adopt && fingerprint === snapshot.fingerprint);
  const known = snapshot.underWay ? [] : [...foreseenBlockers, ...backfillBlockers];
  const all = untold([adopts ? undefined : ownershipBlocker(snapshot), awaited, ...known]);
  return [...past, ...blockedBy(all, "backfill", `The backfill is blocked${fallback ? ", so runs only sync" : ""}`)];
}

function outcomeConcerns(run: Run | null, which: string): Concern[] {
  if (run?.status === "blocked") {
    const blockers = run.blockers.filter(({ code }) => !PASSING.includes(code));
    return blockedBy(blockers, "run", `${which} was blocked`).map((one) => ({ ...one, run: run.id }));
  }
  if (run?.status !== "failed") return [];
  const { error } = run;
  return error?.code === "interrupted"
    ? [concern("failed", `${which} was interrupted`, { of: "run", run: run.id, label: "Interrupted", error })]
    : [concern("failed", `${which} failed`, { of: "run", run: run.id, error })];
}

/** What consumers can read and shouldn't. It matters whether or not the entity still runs. */
function shareConcerns({ isExposed, unfinishedErasures }: StandingFacts): Concern[] {
  return [
    isExposed && concern("exposed", "Consumers can read data that the config excludes"),
    unfinishedErasures > 0 &&
      concern("erasureUnfinished", `It is waiting for ${counted(unfinishedErasures, "erasure")} to finish`),
  ].filter((one) => one !== false);
}

function deliveryConcerns(facts: StandingFacts): Concern[] {
  const { freshness, undecided, unreachable } = facts;
  const reasons = facts.snapshot?.reasons ?? [];
  const drift = reasons.filter(({ code }) => code === "drift").map(({ message }) => message);
  const silence = { explanation: freshness.message ?? undefined };
  return [
    freshness.stale && concern("stale", "New data is overdue", silence),
    freshness.quiet && concern("quiet", "A regular feed has stopped", silence),
    drift.length > 0 && concern("drifted", "The share has drifted from its source", { explanation: drift.join(" ") }),
    undecided !== null && concern("undecided", "Some rows may have been deleted", { explanation: undecided }),
    unreachable.length > 0 &&
      concern("unreachable", "Not everything could be checked, so it may have changed", { unknown: unreachable }),
    reasons.length > 0 && concern("recommended", "A backfill is recommended"),
    facts.hasPausedBackfill && concern("backfillPaused", "A backfill is paused"),
    facts.wasCancelled && concern("backfillCancelled", "The last backfill was cancelled"),
  ].filter((one) => one !== false);
}

function nextRunOf(
  { stopped, snapshot, schedulePaused, lastRun }: StandingFacts,
  ofRuns: readonly Concern[],
): UpcomingRun {
  if (stopped) return { action: "nothing", message: `Nothing runs it, since it is ${stopped}.` };
  if (!snapshot) return { action: "nothing", message: "The next run will fail, since its config can't be used." };
  const past = ofOrdinaryRuns(ofRuns, lastRun);
  const wasSync = (lastRun?.kind ?? "sync") === "sync" || lastRun?.trigger === "requested";
  const consent = flagConsentOf(snapshot);
  const undecided = past.filter(({ code }) => !(consent?.inForce && decides(consent, code)));
  const upcoming = upcomingRunOf(snapshot, {
    ofSync: wasSync ? past : [],
    ofBackfill: [
      ...ofRuns.flatMap(({ of, blockers }) => (of === "backfill" ? blockers : [])),
      ...(wasSync ? [] : undecided),
    ],
  });
  const message = `${upcoming.message} The schedule is paused, so someone must start it.`;
  return schedulePaused ? { ...upcoming, message } : upcoming;
}

/** The blockers of ordinary runs. A backfill or a rollback that someone asked for may be blocked by what stops none. */
function ofOrdinaryRuns(concerns: readonly Concern[], lastRun: Run | null): Blocker[] {
  const requested = lastRun?.trigger === "requested" ? lastRun.id : null;
  return concerns.flatMap(({ of, run, blockers }) => (of === "run" && run !== requested ? blockers : []));
}

function decides({ onExpired, allowShrink, adopt }: FlagConsent, code: Blocker["code"]): boolean {
  const given: Partial<Record<Blocker["code"], unknown>> = {
    loss: onExpired,
    ambiguous: onExpired,
    shrink: allowShrink,
    foreignData: adopt,
  };
  return Boolean(given[code]);
}

function flagConsentOf(snapshot: EntitySnapshot): FlagConsent | null {
  const stored = snapshot.flag?.consent;
  const what = stored && describeConsent(stored.consent);
  if (!stored || !what) return null;
  const { consent, givenBy = [] } = stored;
  const inForce = stored.fingerprint === snapshot.fingerprint;
  const given = `${givenBy.join(" and ") || "Whoever flagged the backfill"} agreed to ${what}.`;
  const message = inForce ? given : `${given} The definition has changed since, so that no longer counts.`;
  const { onExpired, allowShrink, adopt } = consent;
  return { onExpired, allowShrink, adopt, givenBy, inForce, message };
}

import { advice } from "./advice.js";
import { type Consent, decideExpired, type ExpiredPolicy, offeredConsent, shortFingerprint } from "./consent.js";
import type { Definition } from "./definition.js";
import type { Generation } from "./generation.js";
import { type NextStep, stepFor } from "./next-step.js";
import { listed } from "./phrases.js";
import {
  type Blocker,
  describeExtent,
  describeWaiting,
  type Extent,
  isEmpty,
  join,
  NOTHING,
  type Waiting,
} from "./plan.js";
import { missingKeys, undecidable } from "./retention.js";
import { type EntitySnapshot, ownershipBlocker, type RunSpec } from "./run-spec.js";

/** The data in the share that a rebuild can't get from the source, and the facts that decide whether it is kept. */
export interface Expired {
  readonly fresh: Extent;
  /** Expired data that an earlier backfill has carried over. */
  readonly alreadyKept: Extent;
  readonly waiting?: Waiting;
  /** The generation that holds the expired data. */
  readonly held: Pick<Generation, "definition" | "columns">;
  /** The source has changed, so the new definition might exclude the expired data. */
  readonly sourceChanged: boolean;
  /** Why the expired data can't be kept, if the caller knows of a reason. */
  readonly obstacle?: string;
}

export interface ExpiredOutcome {
  readonly keeps: boolean;
  readonly loss: Extent;
  readonly kept: Extent;
  readonly blockers: readonly Blocker[];
  readonly warnings: readonly string[];
}

/** Applies `onExpired` and any consent. Unless it is blocked, a rebuild keeps all of the expired data or none. */
export function applyExpiredPolicy(
  expired: Expired,
  {
    snapshot,
    spec,
    policy,
    consent,
  }: { snapshot: EntitySnapshot; spec: RunSpec; policy: ExpiredPolicy; consent: Consent },
): ExpiredOutcome {
  const decision = decideExpired(policy, consent, expired.sourceChanged);
  const under = (...policies: ExpiredPolicy[]): Extent =>
    join(
      policies.includes(decision.fresh) ? expired.fresh : NOTHING,
      policies.includes(decision.kept) ? expired.alreadyKept : NOTHING,
    );
  const [undecided, kept] = [under("ask"), under("keep")];
  const blockers: Blocker[] = [];
  const warnings: string[] = [];
  const choosing = (onExpired: "keep" | "drop"): NextStep => consentStep(snapshot, spec, onExpired);

  const obstacle = expired.obstacle ?? obstacleToKeeping(expired.held, spec.definition);
  if (!isEmpty(undecided)) {
    const waits = describeWaiting(undecided, expired.waiting);
    const cause = waits ? `. ${waits}. Try again after that, or decide now.` : " that the source can't give again.";
    const problem = `This ${spec.kind} would lose ${describeExtent(undecided)}${cause}`;
    const ways = advice`Keep that history with ${choosing("keep")}, or give it up with ${choosing("drop")}.`;
    blockers.push({
      code: "loss",
      ...advice`${problem} ${obstacle ? misfitBlocker(snapshot, spec, obstacle) : ways}`,
    });
    if (expired.sourceChanged && (policy === "keep" || !isEmpty(expired.alreadyKept))) {
      warnings.push(
        "The source has changed, and the new definition might not share the old rows, so keep acts as ask.",
      );
    }
  }
  if (!isEmpty(kept) && obstacle) blockers.push(misfitBlocker(snapshot, spec, obstacle));
  const loss = under("ask", "drop");
  // Expired rows that the share doesn't show count for nothing here, and are kept too.
  const keeps = !isEmpty(kept) || (decision.fresh === "keep" && isEmpty(loss) && !obstacle);
  return { keeps, loss, kept, blockers, warnings };
}

export function misfitBlocker(snapshot: EntitySnapshot, spec: RunSpec, obstacle: string): Blocker {
  const giveUp = consentStep(snapshot, spec, "drop");
  return {
    code: "loss",
    ...advice`The expired history can't be kept: ${obstacle}. Change that, or give it up with ${giveUp}.`,
  };
}

/**
 * The step that chooses `onExpired`. It repeats the other consent that has been given or will be needed, so that
 * the next run isn't blocked on that. It names the fingerprint, since it may be copied from an alert days later.
 */
function consentStep(
  snapshot: EntitySnapshot,
  { kind, trigger, given }: RunSpec,
  onExpired: "keep" | "drop",
): NextStep {
  const consent = {
    ...offeredConsent({ ...given, onExpired, adopt: ownershipBlocker(snapshot) !== undefined || given.adopt }),
    fingerprint: shortFingerprint(snapshot.fingerprint),
  };
  if (kind === "rollback") return stepFor(snapshot.names, { action: "rollback", ...consent });
  const mode = trigger === "flagged" || trigger === "auto" ? "next-run" : "full";
  return stepFor(snapshot.names, { action: "backfill", mode, ...consent });
}

export function obstacleToKeeping(held: Expired["held"], next: Definition): string | undefined {
  if (next.pattern === "overwrite") return "the overwrite pattern keeps no history";
  const lacking = missingKeys(next, held.columns);
  if (lacking.length > 0) return `its rows lack the key column ${listed(lacking)}`;
  const unread = undecidable(held, next.where);
  return unread.length > 0 ? `its rows lack ${listed(unread)}, which where names` : undefined;
}

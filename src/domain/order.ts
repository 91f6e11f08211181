import { type Circumstances, type Consent, consentInForce, flagsOf, type StoredConsent } from "./consent.js";
import { type Definition, syncDefinition } from "./definition.js";
import type { Generation } from "./generation.js";
import { commandFor } from "./phrases.js";
import type { Blocker, RunKind, Trigger } from "./plan.js";
import { isOfView, type Reason } from "./reasons.js";
import type { Names } from "./run.js";

/** Where an entity stands, by its config, its state and its share's mark. */
export interface Situation {
  readonly names: Names;
  readonly definition: Definition;
  readonly fingerprint: string;
  /** The generation that the share holds. */
  readonly live: Generation | undefined;
  readonly previous: Generation | undefined;
  /** What the share holds instead, if this state can't account for it. Only Freshet leaves a mark. */
  readonly stranger: Stranger | undefined;
  readonly reasons: readonly Reason[];
  readonly onChange: "recommend" | "pause" | "auto";
  readonly autoSuspended: boolean;
  readonly flag: { readonly id: string; readonly consent: StoredConsent | undefined } | undefined;
  /** The `backfillOnNextRun` labels that wait to be honoured. */
  readonly labels: readonly string[];
  /** A backfill or rollback of this definition that was cut off. */
  readonly cutOff: { readonly kind: "backfill" | "rollback"; readonly consent: StoredConsent } | undefined;
  readonly warnings: readonly string[];
}

export interface Stranger {
  readonly mark?: string;
  /** The best guess at what built it. */
  readonly definition: Definition;
}

/** What a command asks for. */
export interface Request {
  readonly kind: "run" | "backfill" | "rollback";
  readonly consent: Consent;
}

/** One run to plan. */
export interface Order {
  readonly kind: RunKind;
  readonly trigger: Trigger | null;
  /** What the data is delivered under. */
  readonly definition: Definition;
  /** Set when there is nothing to plan. */
  readonly refusal?: Blocker;
  readonly given: Consent;
  readonly stored: readonly StoredConsent[];
}

export function hasReason({ reasons }: Pick<Situation, "reasons">, code: Reason["code"]): boolean {
  return reasons.some((reason) => reason.code === code);
}

export function isFlagged({ flag, labels }: Pick<Situation, "flag" | "labels">): boolean {
  return flag !== undefined || labels.length > 0;
}

/** The run that a request leads to, and the sync that it falls through to if that one is blocked. */
export function ordersFor(situation: Situation, request: Request): readonly [Order, Order?] {
  const trigger = request.kind === "run" ? triggerOf(situation) : "requested";
  if (trigger === undefined) return [syncOrder(situation, request)];

  const { cutOff, flag, previous, stranger, definition } = situation;
  const kind = request.kind === "run" ? (cutOff?.kind ?? "backfill") : request.kind;
  const stored = [kind === "backfill" ? flag?.consent : undefined, cutOff?.kind === kind ? cutOff.consent : undefined];
  const order: Order = {
    kind,
    trigger,
    definition:
      kind === "rollback" && previous
        ? { ...previous.definition, shareLocation: definition.shareLocation }
        : definition,
    refusal: kind === "rollback" ? rollbackRefusal(situation) : undefined,
    given: request.consent,
    // Consent in a state that has fallen behind its share was given to something else.
    stored: stranger?.mark === undefined ? stored.filter((consent) => consent !== undefined) : [],
  };
  const canSync = situation.live?.publishedAt != null && !hasReason(situation, "stateMissing");
  const sync = request.kind === "run" && canSync ? syncOrder(situation, request) : undefined;
  return sync && !sync.refusal ? [order, sync] : [order];
}

/** What was said last counts. */
export function consentFor({ stored, given }: Order, circumstances: Circumstances): Consent {
  const all = [...stored.map((one) => consentInForce(one, circumstances)), given];
  return {
    onExpired: all.findLast(({ onExpired }) => onExpired !== undefined)?.onExpired,
    allowShrink: all.some(({ allowShrink }) => allowShrink),
    adopt: all.some(({ adopt }) => adopt),
  };
}

/** Stands in the way of everything but a backfill with `--adopt`, while the state can't vouch for the share. */
export function ownershipBlocker(situation: Situation, given: Consent = {}): Blocker | undefined {
  const adopt = commandFor("backfill", situation.names, `--full ${flagsOf({ ...given, adopt: true })}`);
  const missing = situation.reasons.find(({ code }) => code === "stateMissing");
  if (missing) {
    const ways = `Bring the state back with \`freshet state restore FILE\`, or rebuild from the share with ${adopt}.`;
    return { code: "foreignData", message: `stateMissing: ${missing.message} ${ways}` };
  }
  if (!situation.stranger) return undefined;
  const place = situation.definition.shareLocation;
  return {
    code: "foreignData",
    message: `${place} holds data that Freshet didn't write. Choose another target, or replace it with ${adopt}.`,
  };
}

function triggerOf(situation: Situation): Trigger | undefined {
  const { live, reasons, onChange, autoSuspended } = situation;
  if (situation.cutOff && !situation.stranger) return "resumed";
  if (hasReason(situation, "shareLocation")) return "newPlace";
  if (live?.publishedAt == null || hasReason(situation, "stateMissing")) return "firstRun";
  if (isFlagged(situation)) return "flagged";
  return reasons.length > 0 && onChange === "auto" && !autoSuspended ? "auto" : undefined;
}

function syncOrder(situation: Situation, { consent }: Request): Order {
  const definition = syncDefinition(situation.live?.definition ?? situation.definition, situation.definition);
  return { kind: "sync", trigger: null, definition, refusal: pauseBlocker(situation), given: consent, stored: [] };
}

export function pauseBlocker(situation: Situation): Blocker | undefined {
  const cause = hasReason(situation, "sourceLocation")
    ? "The source location has changed, and a sync would mix data from both."
    : situation.onChange === "pause" && situation.reasons.length > 0
      ? `A backfill is recommended, and ${situation.reasons.every(isOfView) ? "onViewChange" : "onChange"} is pause.`
      : undefined;
  const backfill = commandFor("backfill", situation.names, "--full");
  return cause ? { code: "paused", message: `${cause} Run ${backfill}, revert the edit, or dismiss it.` } : undefined;
}

function rollbackRefusal(situation: Situation): Blocker | undefined {
  if (situation.previous) return ownershipBlocker(situation);
  const message = "There is no previous generation. One is kept after each full backfill, until keepPreviousFor ends.";
  return ownershipBlocker(situation) ?? { code: "rollback", message };
}

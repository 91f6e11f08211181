import { advice, offering, option, reworded, shell } from "./advice.js";
import type { BackfillOptions } from "./backfill.js";
import { asNamedIn, changesNames } from "./changed-names.js";
import {
  type Circumstances,
  type Consent,
  consentInForce,
  joinConsents,
  offeredConsent,
  type StoredConsent,
  supersededBlocker,
} from "./consent.js";
import { contentFingerprint, type Definition, syncDefinition } from "./definition.js";
import { isWhereWithin, narrowest } from "./entitlement.js";
import { type Expectations, hasChecks } from "./expectations.js";
import type { Generation } from "./generation.js";
import { areGlobsWithin } from "./globs.js";
import { strongestMasks } from "./masks.js";
import { FULL_BACKFILL, stepFor } from "./next-step.js";
import type { Blocker, RunKind, Trigger } from "./plan.js";
import { isOfView, type Reason } from "./reasons.js";
import type { Names } from "./run.js";

/** An entity's current condition, as read from its config, its state and its share's mark. */
export interface EntitySnapshot {
  readonly names: Names;
  readonly definition: Definition;
  readonly fingerprint: string;
  /** The generation that the share holds. */
  readonly live: Generation | undefined;
  readonly previous: Generation | undefined;
  /**
   * What the latest range backfill or repair took out of the live generation, the last publication first. A rollback
   * restores these before `previous`.
   */
  readonly displaced: readonly Generation[];
  /** Set if the share holds data that this state has no record of. */
  readonly untracked: UntrackedData | undefined;
  readonly reasons: readonly Reason[];
  readonly onChange: "recommend" | "pause" | "auto";
  readonly autoSuspended: boolean;
  readonly flag: Flag | undefined;
  /** The `backfillOnNextRun` labels that no backfill has used up yet. */
  readonly labels: readonly string[];
  /** A backfill or rollback of this definition that was cut off. */
  readonly cutOff: (StoredBackfill & { readonly kind: "backfill" | "rollback" }) | undefined;
  /** A full backfill that is paused, or has released the entity's lease so that this run can go first. */
  readonly underWay: { readonly id: string; readonly status: string } | undefined;
  readonly warnings: readonly string[];
}

/**
 * "Backfill on next run". Setting the flag again gives it a new id, so that a backfill already under way won't clear
 * it.
 */
export interface Flag {
  readonly id: string;
  readonly consent: StoredConsent | undefined;
  /** The description for the backfill that the flag starts. */
  readonly description: string | null;
}

/** A backfill that is already stored in the state. */
export interface StoredBackfill {
  readonly id: string;
  readonly fingerprint: string;
  readonly consent: StoredConsent;
}

export interface UntrackedData {
  readonly mark?: string;
  /** The best guess at the definition that built the data. */
  readonly definition: Definition;
}

/** What a command asks for. */
export interface Request {
  readonly kind: "run" | "backfill" | "rollback";
  readonly consent: Consent;
  /** Set for a backfill that someone has asked for. */
  readonly options?: BackfillOptions;
  readonly record?: StoredBackfill;
}

/** One run to plan. */
export interface RunSpec extends Pick<Request, "options" | "record"> {
  readonly kind: RunKind;
  readonly trigger: Trigger | null;
  /** The definition that the data is delivered under. */
  readonly definition: Definition;
  /** Set when the run is blocked before any planning. */
  readonly refusal?: Blocker;
  /** The plan is only to be shown, so it also works out what the run would read and write. */
  readonly isPreview?: boolean;
  readonly given: Consent;
  readonly stored: readonly StoredConsent[];
}

export function hasReason({ reasons }: Pick<EntitySnapshot, "reasons">, code: Reason["code"]): boolean {
  return reasons.some((reason) => reason.code === code);
}

export function isFlagged({ flag, labels }: Pick<EntitySnapshot, "flag" | "labels">): boolean {
  return flag !== undefined || labels.length > 0;
}

/** The run that a request leads to, and the sync to run instead if that run is blocked. */
export function runSpecsFor(snapshot: EntitySnapshot, request: Request): readonly [RunSpec, RunSpec?] {
  const specs = requestedSpecs(snapshot, request);
  const refusal = supersededBlocker(request.consent, snapshot.fingerprint);
  // The refused run doesn't take over the backfill that it would have resumed, so that one stays as it is.
  return refusal ? [{ ...specs[0], record: request.record, refusal }] : specs;
}

/**
 * Whether a request first withdraws what the config excludes. A backfill that is asked for leaves that out by
 * itself, unless a check may block it.
 */
export function withdrawsFirst(
  { fingerprint }: EntitySnapshot,
  { kind, consent }: Request,
  expect: Expectations,
): boolean {
  const withdraws = kind === "run" || (kind === "backfill" && hasChecks(expect));
  return withdraws && supersededBlocker(consent, fingerprint) === undefined;
}

/** With a `blocker`, refuses the sync among some runs. A backfill goes ahead, and has guards of its own. */
export function refusedBy(
  blocker: Blocker | undefined,
  specs: readonly [RunSpec, RunSpec?],
): readonly [RunSpec, RunSpec?] {
  const [first, fallback] = specs;
  if (!blocker) return specs;
  if (first.kind === "sync") return [{ ...first, refusal: blocker }];
  return fallback ? [first, { ...fallback, refusal: blocker }] : [first];
}

function requestedSpecs(snapshot: EntitySnapshot, request: Request): readonly [RunSpec, RunSpec?] {
  const { options, record } = request;
  if (options && options.mode !== "full") return [revisionSpec(snapshot, request)];
  const trigger = request.kind === "run" ? triggerOf(snapshot) : (options?.trigger ?? "requested");
  if (trigger === undefined) return [syncSpec(snapshot, request)];

  const { cutOff, flag, untracked } = snapshot;
  const kind = request.kind === "run" ? (cutOff?.kind ?? "backfill") : request.kind;
  const resumed = record ?? (cutOff?.kind === kind ? cutOff : undefined);
  const stored = [kind === "backfill" ? flag?.consent : undefined, resumed?.consent];
  const spec: RunSpec = {
    kind,
    trigger,
    options,
    record: request.kind === "run" ? resumed : record,
    definition: kind === "rollback" ? rollbackDefinition(snapshot) : snapshot.definition,
    refusal:
      kind === "rollback"
        ? rollbackRefusal(snapshot)
        : request.kind === "run"
          ? (waitFor(snapshot) ?? outdatedFlag(snapshot, trigger))
          : undefined,
    given: request.consent,
    // If the share has a mark that this state doesn't know, the stored consent was given for other data.
    stored: untracked?.mark === undefined ? stored.filter((consent) => consent !== undefined) : [],
  };
  const sync = request.kind === "run" && canSync(snapshot) ? syncSpec(snapshot, request) : undefined;
  return sync && !sync.refusal ? [spec, sync] : [spec];
}

/** Whether a full backfill is recommended only because `where` or `globs` select more than they did. */
export function onlyWidens({ live, reasons }: EntitySnapshot, { kind, definition }: RunSpec): boolean {
  const isOfSelection = ({ code }: Reason): boolean => code === "where" || code === "globs";
  if (kind !== "backfill" || !live || reasons.length === 0 || !reasons.every(isOfSelection)) return false;
  return (
    isWhereWithin(live.definition.where, definition.where) && areGlobsWithin(live.definition.globs, definition.globs)
  );
}

/** Whether a run changes part of the live generation, as a range backfill or a repair does. */
export function isRevision({ options }: Pick<RunSpec, "options">): boolean {
  return options !== undefined && options.mode !== "full";
}

export function consentFor({ stored, given }: RunSpec, circumstances: Circumstances): Consent {
  return joinConsents([...stored.map((one) => consentInForce(one, circumstances)), given]);
}

/** Blocks every run but a backfill with `--adopt`, while the share holds data that the state has no record of. */
export function ownershipBlocker(snapshot: EntitySnapshot, given: Consent = {}): Blocker | undefined {
  const adopt = stepFor(snapshot.names, { ...FULL_BACKFILL, ...offeredConsent({ ...given, adopt: true }) });
  const missing = snapshot.reasons.find(({ code }) => code === "stateMissing");
  if (missing) {
    const ways = advice`Bring the state back with ${shell("state restore FILE")}, or rebuild from the share with ${adopt}.`;
    return { code: "foreignData", ...advice`stateMissing: ${missing.message} ${ways}` };
  }
  if (!snapshot.untracked) return undefined;
  const place = snapshot.definition.shareLocation;
  return {
    code: "foreignData",
    ...advice`${place} holds data that Freshet didn't write. Choose another target, or replace it with ${adopt}.`,
  };
}

/** Blocks a decision, whatever its consent, while the state has lost track of the share. */
export function lostStateBlocker(snapshot: EntitySnapshot): Blocker | undefined {
  return hasReason(snapshot, "stateMissing") ? ownershipBlocker(snapshot) : undefined;
}

function triggerOf(snapshot: EntitySnapshot): Trigger | undefined {
  const { live, reasons, onChange, autoSuspended } = snapshot;
  if (snapshot.cutOff && !snapshot.untracked) return "resumed";
  if (snapshot.underWay && canSync(snapshot)) return undefined;
  if (hasReason(snapshot, "shareLocation")) return "newPlace";
  if (live?.publishedAt == null || hasReason(snapshot, "stateMissing")) return "firstRun";
  if (isFlagged(snapshot)) return "flagged";
  return reasons.length > 0 && onChange === "auto" && !autoSuspended ? "auto" : undefined;
}

function canSync(snapshot: EntitySnapshot): boolean {
  return snapshot.live?.publishedAt != null && !hasReason(snapshot, "stateMissing");
}

/**
 * Blocks a flagged backfill if the definition has changed since the flag was confirmed, unless something else would
 * trigger a backfill anyway.
 */
function outdatedFlag(snapshot: EntitySnapshot, trigger: Trigger): Blocker | undefined {
  const confirmed = trigger === "flagged" ? snapshot.flag?.consent?.confirmed : undefined;
  if (confirmed === undefined || confirmed === contentFingerprint(snapshot.definition)) return undefined;
  if (triggerOf({ ...snapshot, flag: undefined }) !== undefined) return undefined;
  const again = stepFor(snapshot.names, { action: "backfill", mode: "next-run" });
  const problem = "The definition has changed since the backfill was flagged.";
  return { code: "superseded", ...advice`${problem} Review the change, and flag it again with ${again}.` };
}

function waitFor({ underWay }: EntitySnapshot): Blocker | undefined {
  if (!underWay) return undefined;
  const { id, status } = underWay;
  const next =
    status === "paused"
      ? advice`Go on with ${{ action: "resume", backfillId: id }}, or ${offering("cancel it", { action: "cancel", backfillId: id })}.`
      : "Let it finish.";
  return { code: "overlap", ...advice`The backfill ${id} that builds this entity is ${status}. ${next}` };
}

/**
 * A range backfill or a repair. Slices are delivered as a sync would deliver them. `onChange: pause` doesn't block it
 * for the reasons that it can itself resolve.
 */
function revisionSpec(snapshot: EntitySnapshot, request: Request): RunSpec {
  const { options, record, consent } = request;
  const reasons = snapshot.reasons.filter(
    ({ code }) => !["drift", "upstream", "fileRewritten", "fileUndone", "fileDeleted"].includes(code),
  );
  const paused = options?.mode === "range" && snapshot.live ? pauseBlocker({ ...snapshot, reasons }) : undefined;
  return {
    ...syncSpec(snapshot, request),
    ...(options?.mode === "repair" && snapshot.live && { definition: snapshot.live.definition }),
    kind: "backfill",
    trigger: "requested",
    options,
    record,
    refusal: ownershipBlocker(snapshot) ?? paused,
    given: consent,
    stored: record ? [record.consent] : [],
  };
}

function syncSpec(snapshot: EntitySnapshot, { consent }: Request): RunSpec {
  const definition = syncDefinition(snapshot.live?.definition ?? snapshot.definition, snapshot.definition);
  return { kind: "sync", trigger: null, definition, refusal: pauseBlocker(snapshot), given: consent, stored: [] };
}

export function pauseBlocker(snapshot: EntitySnapshot): Blocker | undefined {
  const undone = snapshot.reasons.find(({ code }) => code === "undoLost");
  if (undone) {
    const dismiss = stepFor(snapshot.names, { action: "dismiss" });
    return {
      code: "paused",
      ...advice`${undone.message} Correct the source, and then ${reworded(advice`run ${dismiss}`, "dismiss this")}.`,
    };
  }
  const lost = snapshot.reasons.find(({ code }) => code === "valuesLost");
  if (lost) {
    const keep = stepFor(snapshot.names, { ...FULL_BACKFILL, keepExpired: true });
    const drop = stepFor(snapshot.names, { ...FULL_BACKFILL, acceptLoss: true });
    const ways = reworded(
      offering(
        advice`Run ${keep} to keep those that the source lacks and accept that, or with ${option("acceptLoss")} to drop them.`,
        drop,
      ),
      "Backfill it, and either keep those that the source lacks and accept that, or drop them.",
    );
    return { code: "paused", ...advice`${lost.message} So syncs have stopped. ${ways}` };
  }
  const backfill = stepFor(snapshot.names, FULL_BACKFILL);
  const revert = offering("revert the edit", stepFor(snapshot.names, { action: "edit" }));
  if (snapshot.live && changesNames(snapshot.live, snapshot.definition.rename)) {
    const problem = "rename has changed, and a sync would deliver some columns under two names.";
    return { code: "paused", ...advice`${problem} Run ${backfill}, or ${revert}.` };
  }
  // A refused file stops each sync by itself, and only a sync can find that it has been corrected.
  const pausing = snapshot.reasons.filter(({ refusedFile }) => refusedFile === undefined);
  const cause = hasReason(snapshot, "sourceLocation")
    ? "The source location has changed, and a sync would mix data from both."
    : snapshot.onChange === "pause" && pausing.length > 0
      ? `A backfill is recommended, and ${pausing.every(isOfView) ? "onViewChange" : "onChange"} is pause.`
      : undefined;
  const dismiss = offering("dismiss it", stepFor(snapshot.names, { action: "dismiss" }));
  return cause ? { code: "paused", ...advice`${cause} Run ${backfill}, ${revert}, or ${dismiss}.` } : undefined;
}

function rollbackDefinition({ live, displaced, previous, definition: config }: EntitySnapshot): Definition {
  const restored = displaced.length > 0 ? live : previous;
  if (!restored) return config;
  const definition = asNamedIn(restored, config);
  // A rollback brings back no row, column or raw value that the config now excludes.
  return {
    ...restored.definition,
    ...narrowest(restored.definition, definition),
    mask: strongestMasks(restored.definition.mask, definition.mask),
    rename: definition.rename,
    shareLocation: definition.shareLocation,
  };
}

function rollbackRefusal(snapshot: EntitySnapshot): Blocker | undefined {
  if (snapshot.previous || snapshot.displaced.length > 0) return ownershipBlocker(snapshot);
  const message = "There is no previous generation. One is kept after each backfill, until keepPreviousFor ends.";
  return ownershipBlocker(snapshot) ?? { code: "rollback", message };
}

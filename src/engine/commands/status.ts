import { deliversRows, namesOf, type Selected } from "../../config/config.js";
import { advice, adviceOf, type Wording } from "../../domain/advice.js";
import { asWritten, type WrittenDefinition } from "../../domain/definition.js";
import { FreshetError } from "../../domain/errors.js";
import { type Exposure, stoppedExposure } from "../../domain/exposure.js";
import type { Failure } from "../../domain/failure.js";
import { recommendationFrom } from "../../domain/forecast.js";
import type { Freshness } from "../../domain/freshness.js";
import { type NextStep, stepFor } from "../../domain/next-step.js";
import type { Blocker, Extent } from "../../domain/plan.js";
import { resolutionOf } from "../../domain/recommended-steps.js";
import { labelOf, type Recommendation, type Run } from "../../domain/run.js";
import { type EntitySnapshot, hasReason, isFlagged, pauseBlocker } from "../../domain/run-spec.js";
import type { Standing } from "../../domain/standing.js";
import { upcomingSpecs } from "../../domain/upcoming-run.js";
import { describeUndecided } from "../../domain/verdicts.js";
import { type Warned, warned } from "../../domain/warnings.js";
import { type Revertible, revertibleOf, withdrawalInForce } from "../../domain/withdrawal.js";
import { overdueReaders } from "../access/revoke.js";
import { damageWarnings } from "../archive/lost-entries.js";
import { backfillBlockers } from "../backfills/blocked.js";
import { type BackfillSummary, summaryOf } from "../backfills/summary.js";
import { currentSlotUsage, recordedSlotUsage, type SlotUsage } from "../change-log/slot-usage.js";
import { logPlaceOf } from "../change-log/users.js";
import { keptUntil } from "../commit/cleanup.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";
import { renameWarnings } from "../context/rename-warnings.js";
import { type Stoppage, stoppageOf } from "../context/stoppage.js";
import { lastRunOf } from "../entity/dead-runs.js";
import type { Job } from "../entity/job.js";
import type { EntityRecords } from "../entity/job-parts.js";
import { type Bases, basesOf, type Observations, recordObservations, shareIn, viewIn } from "../entity/observations.js";
import { type Placement, placementsOf } from "../entity/placements.js";
import { type ProvedEqual, provedEqualOf } from "../entity/proved-equal.js";
import { snapshotOf } from "../entity/snapshot.js";
import { amountAt } from "../lifecycle/leftovers.js";
import type { Delivery } from "../pipeline/delivery.js";
import { findExposure } from "../plan/exposure.js";
import { recommendationOf } from "../plan/recommendation.js";
import { earlierFailedRun } from "../run/failed-run.js";
import { entityFreshness } from "../run/freshness.js";
import { findGaps, frozenGapWarnings, type Gap } from "../run/gaps.js";
import { snapshotWithoutLease, withUnlockedEntity } from "../run/inspect.js";
import { columnsSeenEarlier } from "../schema/guarded-columns.js";
import { describeMissing, missingColumns } from "../schema/missing-columns.js";
import { ledgerImprovements } from "../sources/files/ledger-improvements.js";
import { entityStanding, snapshotRecordsOf } from "./standing.js";
import { type KeptOut, keptOutOf } from "./undone-status.js";

export type EntityState =
  "new" | "live" | "running" | "paused" | "foreignData" | "stateMissing" | "unknown" | Stoppage["state"];

export interface EntityStatus extends Warned {
  readonly name: string;
  readonly standing: Standing;
  /** What the share holds, in a word. `standing` says how the entity is doing. */
  readonly state: EntityState;
  /** While the entity is disabled or retired: says so, and how to start it again. */
  readonly stopped: string | null;
  readonly fingerprint: string | null;
  readonly definition: WrittenDefinition | null;
  /** The forecast is filled in while a backfill is recommended or flagged. */
  readonly backfill: Recommendation & {
    readonly recommended: boolean;
    readonly onNextRun: boolean;
    /** What blocked the backfill that the last run tried for a flag or `auto`, before it synced instead. */
    readonly blockers: readonly Blocker[];
    /** What resolves the recommendation, the usual way first. */
    readonly steps?: readonly NextStep[];
  };
  /** Set while consumers can read data that the config excludes, dismissed or not. */
  readonly exposed: Exposure | null;
  /** Set while reverting an edit puts back what runs have withdrawn. */
  readonly withdrawn: Revertible | null;
  readonly gaps: readonly Gap[];
  readonly dismissedGaps: readonly { readonly slice: string; readonly note: string }[];
  /** The backfills that are scheduled, running or paused. */
  readonly backfills: readonly BackfillSummary[];
  /** `rows` is null where files are copied as they are. */
  readonly live: { readonly since: string; readonly files: number; readonly rows: number | null } | null;
  /** From a table: when the share was last proved to have all that the source had. */
  readonly reconciledAt: string | null;
  readonly provedEqual: ProvedEqual | null;
  /** The rows that the share keeps, though the source may have deleted them. A `ttl` decides. */
  readonly undecided: (Extent & { readonly message: string }) | null;
  readonly freshness: Freshness;
  /** Under `changes: log`, once a run has created the slot. If the source doesn't answer, it is as last measured. */
  readonly log: SlotUsage | null;
  /** What a backfill would read better than the share holds it. None of it makes a backfill recommended. */
  readonly improvements: readonly string[];
  /** Until when `rollback` is possible. */
  readonly previous: { readonly until: string } | null;
  readonly lastRun: Run | null;
  /** The last ordinary run, if it failed or was blocked, and `lastRun` is a later run that doesn't resolve that. */
  readonly failedRun: Run | null;
  /** Up to a thousand of the files that `onBadFile: skip` has left out. */
  readonly skipped: readonly { readonly key: string; readonly message: string }[];
  /** What `undo` has taken back, and runs leave out. */
  readonly undone: readonly KeptOut[];
  /** False when the source or the share was needed, and didn't answer. */
  readonly reachable: boolean;
  /** What couldn't be checked, and why. Any of it may have changed. */
  readonly unknown: readonly string[];
  readonly error?: Failure;
}

export interface TransferStatus {
  readonly name: string;
  /** That of its most urgent entity. */
  readonly standing: Standing;
  readonly entities: readonly EntityStatus[];
}

const MOST_SKIPPED = 1000;
const NO_RECOMMENDATION: Recommendation = { ...recommendationFrom({ reasons: [], fingerprint: null }), forecast: [] };

type Observed = Omit<
  EntityStatus,
  | "name"
  | "standing"
  | "lastRun"
  | "failedRun"
  | "dismissedGaps"
  | "backfills"
  | "stopped"
  | "undone"
  | "withdrawn"
  | "reconciledAt"
  | "provedEqual"
  | "undecided"
  | "freshness"
  | "unknown"
> & { readonly unknown: readonly Wording[]; readonly seen: Observations };

/**
 * How much of a check to believe. One that was refused its connections has seen nothing: at most, it knows that one of
 * them is `silent`.
 */
export type Asked = "asked" | "silent" | "unasked";

/**
 * One entity's status, from the state, its source and its share. It takes no lease, and changes nothing but the record
 * of what it has found amiss.
 */
export async function statusOf(context: Context, selected: Selected, asked: Asked = "asked"): Promise<EntityStatus> {
  const { state, config } = context;
  const names = namesOf(selected);
  const id = state.entities.find(names);
  const stoppage = stoppageOf(state, selected);
  const lastRun = lastRunOf(state, id);
  const records = snapshotRecordsOf(context, selected);
  const bases = records && basesOf(records);
  const placements = placementsOf(state, config, names);
  const live = placements.find(({ isCurrent }) => isCurrent)?.live;
  const { keepUnusedFor } = config.archive;
  const withdrawal = live && withdrawalInForce(live, context.now(), keepUnusedFor);
  const forGood =
    stoppage?.state === "retired"
      ? stepFor(names, { action: "retire", purge: true })
      : stepFor(names, { action: "prune" });
  const { reconciled, missing, improvements: found = [] } = live?.position ?? {};
  const common = {
    reconciledAt: reconciled ? new Date(reconciled.at).toISOString() : null,
    provedEqual: live ? provedEqualOf(state, live) : null,
    undecided: missing?.undecided ? { ...missing.undecided, message: describeUndecided(missing.undecided) } : null,
    withdrawn: withdrawal ? revertibleOf(withdrawal, keepUnusedFor, forGood) : null,
    freshness: entityFreshness(context, selected),
    name: names.entity,
    stopped: stoppage?.message ?? null,
    lastRun,
    undone: keptOutOf(context, id),
    failedRun: earlierFailedRun(state, id, lastRun),
    dismissedGaps: [...state.gaps.dismissed(id)].map(([slice, note]) => ({ slice, note })),
    backfills: state.backfills.unfinished(id).map((backfill) => summaryOf(state, backfill)),
  };
  const { seen: all, ...observed } = await (stoppage?.state === "retired"
    ? retiredStatus(context, selected)
    : withUnlockedEntity(context, selected, observedStatus).catch((thrown: unknown): Observed => {
        const error = failureOf(context, thrown, labelOf(names));
        // A disabled entity may well lack its variables, so its error is listed as unknown, not as a failure.
        const seen = { unreachable: [adviceOf(error)] };
        return { ...unobserved(context, id), seen, ...(stoppage ? { unknown: [error] } : { error }) };
      }));
  const overdue = placements.flatMap((placement) => {
    const readers = overdueReaders(state, placement).join(", ");
    return readers ? `${placement.place} is still granted to ${readers}. The next run revokes that.` : [];
  });
  const warnings = [...observed.warnings, ...renameWarnings(context, selected), ...overdue];
  const exposed =
    observed.exposed && stoppage?.state === "disabled"
      ? stoppedExposure(names, observed.exposed, { isRetired: false })
      : observed.exposed;
  const log = observed.reachable || observed.log ? observed.log : recordedSlotUsage(state, selected);
  const ofLedger = live ? ledgerImprovements(context, live) : [];
  const improvements = [...new Set([...found, ...ofLedger, ...observed.improvements])];
  const seen = asked === "asked" ? all : asked === "silent" ? { unreachable: all.unreachable } : {};
  if (bases) keepObservations(context, selected, seen, bases);
  // Observations that a run has overtaken are left out, as they are for every later reader.
  const isOvertaken = records && JSON.stringify(basesOf(records)) !== JSON.stringify(bases);
  const standing = entityStanding(context, selected, isOvertaken ? { unreachable: seen.unreachable } : seen);
  return {
    ...common,
    standing,
    ...observed,
    log,
    exposed,
    state: stoppage?.state ?? observed.state,
    unknown: observed.unknown.map((one) => adviceOf(one).message),
    ...warned(warnings, [...observed.unknown, stoppage ?? ""]),
    improvements,
  };
}

function keepObservations(context: Context, selected: Selected, seen: Observations, bases: Bases): void {
  const { state, signal, isDraft, log } = context;
  const names = namesOf(selected);
  // A check that was cancelled has found only that.
  if (isDraft || signal.aborted) return;
  try {
    const isAmiss = Object.values(seen).some((one) => one !== undefined);
    const id = isAmiss ? state.entities.register(names) : state.entities.find(names);
    recordObservations({ state, id }, seen, bases);
  } catch (error) {
    log.debug({ ...names, error: String(error) }, "could not record what the check found");
  }
}

function unobserved({ state }: Pick<Context, "state">, id: number): Observed {
  return {
    seen: {},
    state: "unknown",
    fingerprint: null,
    definition: null,
    backfill: { recommended: false, onNextRun: state.flags.get(id) !== undefined, blockers: [], ...NO_RECOMMENDATION },
    exposed: null,
    gaps: [],
    live: null,
    log: null,
    previous: null,
    skipped: [],
    reachable: false,
    unknown: [],
    warnings: [],
    improvements: [],
  };
}

/**
 * A retired entity's status. Its source and share may be gone, so the share is asked only to count rows that an edit
 * has excluded.
 */
async function retiredStatus(context: Context, selected: Selected): Promise<Observed> {
  const names = namesOf(selected);
  const placement = placementsOf(context.state, context.config, names).find(({ live }) => live?.publishedAt);
  const since = placement?.live?.publishedAt;
  const exposed =
    placement?.isCurrent && isStillReadable(placement)
      ? await withUnlockedEntity(context, selected, (job, delivery) =>
          findExposure(job, delivery.target.pruner, snapshotOf(job, job.route.definition, "unseen")),
        ).catch(() => null)
      : null;
  const share = placement?.shareTarget instanceof FreshetError ? undefined : placement?.shareTarget.share;
  const hasAudience = !!share?.audience?.length;
  return {
    ...unobserved(context, context.state.entities.find(names)),
    seen: { exposed: exposed ? true : undefined },
    exposed: exposed && stoppedExposure(names, exposed, { isRetired: true, wouldGrant: hasAudience }),
    live: placement && since ? { since: new Date(since).toISOString(), ...amountAt(context, placement) } : null,
    reachable: true,
  };
}

/**
 * Whether retired data is still readable: the share has no grants to revoke, or some remained when it was last asked.
 */
function isStillReadable({ shareTarget, stored: { readers } }: Placement): boolean {
  if (shareTarget instanceof FreshetError) return false;
  return shareTarget.share.audience === undefined || !readers || readers.granted.length + readers.others.length > 0;
}

async function observedStatus(job: Job, delivery: Delivery): Promise<Observed> {
  const { definition, unreachable, hidden, improvements = [] } = await delivery.source.define();
  const unknown: Wording[] = unreachable === undefined ? [] : [unreachable];
  let isShareSeen = !job.state.leases.holder(job.id);
  const snapshot = await snapshotWithoutLease(job, delivery.target, definition).catch((error: unknown) => {
    isShareSeen = false;
    unknown.push(advice`Whether the share matches the state is unknown. ${job.failure(error)}`);
    return snapshotOf(job, definition, "unseen");
  });
  const { live, reasons, fingerprint } = snapshot;
  const previous = snapshot.displaced.at(-1) ?? snapshot.previous;
  const recommended = reasons.length > 0;
  const onNextRun = isFlagged(snapshot);
  const found = recommended || onNextRun ? await recommendationOf(job, delivery.source, snapshot) : undefined;
  if (found?.unknown && unreachable === undefined) unknown.push(found.unknown);
  if (!found && unreachable === undefined) {
    await delivery.source
      .probe()
      .catch((error: unknown) => unknown.push(advice`The source can't be read. ${job.failure(error)}`));
  }

  const gaps = await findGaps(job, delivery.source.slices, live).catch((error: unknown) => {
    unknown.push(advice`Whether there are gaps is unknown. ${job.failure(error)}`);
    return [];
  });

  const damage = await damageWarnings(job).catch((error: unknown) => {
    unknown.push(advice`Whether the archive is whole is unknown. ${job.failure(error)}`);
    return [];
  });

  const logged = await (unreachable === undefined ? slotUsageOf(job) : undefined)?.catch((error: unknown) => {
    unknown.push(advice`How much log the source retains is unknown. ${job.failure(error)}`);
  });

  // A source table is checked as it is planned or probed. Files are checked only as a run reads them.
  const columns = recommended && job.route.source.holds === "files" ? await delivery.source.columns?.() : undefined;
  const missing = columns ? missingColumns(job.route, job.entity, columns, columnsSeenEarlier(job)) : [];

  // A run has replaced files of the archive meanwhile, which may be why something is unknown. This has it asked again.
  if (unknown.length > 0 && job.archive.isOutdated())
    throw new FreshetError("superseded", "A run changed the archive while it was being read.", "Run again.");

  const iso = (instant: number): string => new Date(instant).toISOString();
  const rows = deliversRows(job.route) ? (live?.rows ?? null) : null;
  const exposed = await findExposure(job, delivery.target.pruner, snapshot);
  const isNoted = job.state.entities.note(job.id, "exposed") !== undefined;
  const blockers = found?.blockers?.filter(({ code }) => code !== "foreignData");
  return {
    seen: {
      ...(unreachable === undefined && viewIn(job, snapshot)),
      ...(isShareSeen && shareIn(job, snapshot)),
      unreachable: unknown.length > 0 ? unknown.map(adviceOf) : undefined,
      exposed: exposed !== null || (isNoted ? false : undefined),
      blockers: blockers?.length && upcomingSpecs(snapshot)[0].kind === "backfill" ? blockers : undefined,
    },
    state: stateOf(job, snapshot),
    fingerprint,
    definition: asWritten(definition),
    backfill: {
      recommended,
      onNextRun,
      blockers: backfillBlockers(job.state, job.id, { recommended, onNextRun }),
      ...(recommended && { steps: resolutionOf(job.names, reasons).steps }),
      ...(found?.recommendation ?? NO_RECOMMENDATION),
    },
    exposed,
    gaps,
    live: live?.publishedAt ? { since: iso(live.publishedAt), files: job.state.ledger(live.id).count(), rows } : null,
    log: logged?.usage ?? null,
    previous: previous ? { until: iso(keptUntil(job, previous)) } : null,
    skipped: skippedOf(job, snapshot),
    reachable: unknown.length === 0,
    unknown: hidden === undefined ? unknown : [...unknown, hidden],
    warnings: [
      ...damage,
      ...snapshot.warnings,
      ...frozenGapWarnings(job, gaps),
      ...(logged?.warnings ?? []),
      ...missing.map(describeMissing),
    ],
    improvements,
  };
}

async function slotUsageOf(job: Job): Promise<Awaited<ReturnType<typeof currentSlotUsage>> | undefined> {
  const place = logPlaceOf(job.route);
  const log = place && (await job.sourceTables()).log;
  return log && currentSlotUsage(job.state, log, place);
}

function skippedOf({ state }: EntityRecords, { live }: EntitySnapshot): EntityStatus["skipped"] {
  const records = live ? state.ledger(live.id).skipped(MOST_SKIPPED) : [];
  return records.map(({ key, skipped }) => ({ key, message: skipped ?? "" }));
}

function stateOf(job: EntityRecords, snapshot: EntitySnapshot): EntityState {
  if (job.state.leases.holder(job.id)) return "running";
  if (hasReason(snapshot, "stateMissing")) return "stateMissing";
  if (snapshot.untracked) return "foreignData";
  if (snapshot.live?.publishedAt == null) return "new";
  return pauseBlocker(snapshot) ? "paused" : "live";
}

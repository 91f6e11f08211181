import { advice, shell } from "../../domain/advice.js";
import type { Consent } from "../../domain/consent.js";
import { FreshetError } from "../../domain/errors.js";
import { removedBy } from "../../domain/exposure.js";
import type { Failure } from "../../domain/failure.js";
import type { Generation } from "../../domain/generation.js";
import { Blocked, type Blocker } from "../../domain/plan.js";
import { labelOf, type Names } from "../../domain/run.js";
import type { WithdrawalReport } from "../../domain/withdrawal.js";
import { withPlaceJob } from "../access/place-job.js";
import { withOwnNotes } from "../access/place-notes.js";
import { raise } from "../alerts/raise.js";
import { cleanUp } from "../commit/cleanup.js";
import { recover } from "../commit/commit.js";
import { shareConnection } from "../connections/connection-watch.js";
import { Slots } from "../connections/slots.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";
import { configured } from "../context/known-entities.js";
import { isRetired, retirementOf, stoppageOf } from "../context/stoppage.js";
import type { Job } from "../entity/job.js";
import type { EntityRecords } from "../entity/job-parts.js";
import { type Lease, withLeaseIfFree } from "../entity/lease.js";
import { laterOwnerOf, type Placement, placementRecord, placementsOf, updatePlacement } from "../entity/placements.js";
import { snapshotOf } from "../entity/snapshot.js";
import type { RecoverySource } from "../pipeline/recovery.js";
import type { Pruner } from "../pipeline/target.js";
import { findExposure } from "../plan/exposure.js";
import { withdraw } from "../run/withdraw.js";
import { openTarget } from "../wiring.js";
import {
  appliedKey,
  excludingDefinition,
  isTable,
  isUpdateDue,
  mayHoldExcluded,
  needsUpgrade,
  UNFINISHED,
} from "./inactive-places.js";
import { leftPlacements } from "./leftovers.js";

const AT_ONCE = 4;

const FROM_SHARE_ONLY: RecoverySource = { readAgain: async () => [], candidates: async () => [] };

/** What a run has done at a leftover, or at a disabled or retired entity's place. In a dry run, what it would. */
export interface InactivePlace extends Names {
  readonly place: string;
  /** Whether an earlier release's tombstones and withheld values were moved from there into the archive. */
  readonly upgraded: boolean;
  readonly withdrawal?: WithdrawalReport;
  readonly blockers: readonly Blocker[];
  readonly warnings: readonly string[];
  readonly error?: Failure;
}

export interface UpdateRequest extends Pick<Consent, "allowShrink"> {
  readonly dryRun?: boolean;
}

type Outcome = Partial<Pick<InactivePlace, "upgraded" | "withdrawal" | "blockers" | "warnings" | "error">>;

/**
 * Upgrades some entities' inactive places, and withdraws from them what the config excludes. It opens a share only if the
 * state says that something is due there, and never throws for one that fails.
 */
export async function updateInactivePlaces(
  context: Context,
  entities: readonly Names[],
  request: UpdateRequest = {},
): Promise<InactivePlace[]> {
  const slots = new Slots(AT_ONCE);
  const updateAll = async (own: Context, names: Names, lease?: Lease): Promise<InactivePlace[]> => {
    const outcomes: InactivePlace[] = [];
    for (const placement of duePlacements(own, names)) outcomes.push(await updatePlace(own, placement, request, lease));
    return outcomes;
  };
  const updates = entities.map((names) => {
    const due = duePlacements(context, names);
    if (due.length === 0) return [];
    const connections = due.flatMap(({ shareTarget }) =>
      shareTarget instanceof FreshetError ? [] : shareConnection(shareTarget.shareName),
    );
    return slots.run({ connections }, async (watch) => {
      const own = { ...context, watch };
      if (context.signal.aborted) return [];
      if (request.dryRun) return updateAll(own, names);
      // While another process has the entity, the places stay due.
      return withLeaseIfFree(own, names, async (lease) => (lease ? updateAll(own, names, lease) : []));
    });
  });
  const hasNews = (one: InactivePlace): boolean =>
    one.upgraded || !!(one.withdrawal ?? one.blockers[0] ?? one.warnings[0] ?? one.error);
  return (await Promise.all(updates)).flat().filter(hasNews);
}

function duePlacements(context: Context, names: Names): Placement[] {
  const { state, config } = context;
  if (retirementOf(state, names)?.purge === "begun") return [];
  const selected = configured(config, names);
  const isStopped = selected !== undefined && stoppageOf(state, selected) !== undefined;
  const isUnknown = selected?.entity.route instanceof FreshetError;
  const own = isStopped ? placementsOf(state, config, names).filter(({ isCurrent }) => isCurrent || isUnknown) : [];
  return [...own, ...leftPlacements(context, names)].filter(
    (placement) => isUpdateDue(context, placement) && !laterOwnerOf(state, placement),
  );
}

async function updatePlace(
  context: Context,
  placement: Placement,
  request: UpdateRequest,
  lease: Lease | undefined,
): Promise<InactivePlace> {
  const { names, place, shareTarget, live } = placement;
  const outcome: { -readonly [Key in keyof Outcome]: Outcome[Key] } = {};
  try {
    if (shareTarget instanceof FreshetError) throw shareTarget;
    const definition = excludingDefinition(context, placement);
    const work = (job: Job): Promise<void> =>
      withOwnNotes(job, placement, async () => {
        if (live) await update(job, placement, live, request, (more) => Object.assign(outcome, more));
      });
    await withPlaceJob(context, placement, shareTarget, lease, work, { definition });
  } catch (error) {
    if (error instanceof Blocked) outcome.blockers = [error.blocker];
    else outcome.error = failureOf(context, error, labelOf(names));
  }
  const result = { ...names, place, upgraded: false, blockers: [], warnings: [], ...outcome };
  if (lease && !context.signal.aborted) alertOnce(context, result);
  return result;
}

async function update(
  job: Job,
  placement: Placement,
  live: Generation,
  { allowShrink }: UpdateRequest,
  report: (outcome: Outcome) => void,
): Promise<void> {
  const { state, names, place, route, context, lease } = job;
  const { stored, isCurrent } = placement;
  const excluding = excludingDefinition(context, placement);
  const setApplied = (applied: string): void =>
    lease && updatePlacement(state, names, place, (record) => ({ ...record, applied }));
  const [upgraded, mayBeExposed] = [needsUpgrade(context, placement), mayHoldExcluded(context, placement)];
  const target = await openTarget(job, isTable(live));
  if (lease) await recover(job, target);
  const found = await target.inspect();
  const held = job.generation("live");
  if (!found || !held) return setApplied(appliedKey(excluding));
  if (found.mark !== (held.mark ?? undefined)) throw new Blocked(unknownCommit(job, isCurrent));

  const warnings: string[] = [];
  if (lease) {
    // What was withdrawn before the entity moved on mustn't come back because of an edit that is meant for its new place.
    if (!isCurrent && stored.applied === undefined && held.withdrawal && mayBeExposed)
      state.generations.update(held.id, { withdrawal: { ...held.withdrawal, at: 0 } });
    if (stored.applied === UNFINISHED) state.entities.setNote(job.id, "eraseDue", held.id);
    if (stored.applied === UNFINISHED && isTable(held)) state.entities.setNote(job.id, "upgradeDue", place);
    setApplied(UNFINISHED);
    await target.archive?.((warning) => warnings.push(warning));
    // A disabled entity's rows wait for the run that can ask its source.
    if (mayBeExposed && (!isCurrent || isRetired(state, names)))
      warnings.push(...((await target.recoverArchive?.(FROM_SHARE_ONLY)) ?? []));
    await target.reconcile?.(held);
  }
  report({ upgraded, warnings });
  const mayWithdraw = mayBeExposed || isCurrent || stored.applied !== undefined;
  if (excluding && mayWithdraw && !isShutOff(job, placement)) {
    const pruner = withoutGranting(job, target.pruner, isCurrent);
    const withdrawn = await withdraw(job, target, pruner, snapshotOf(job, route.definition, "unseen"), { allowShrink });
    if (withdrawn.blocker) throw new Blocked(withdrawn.blocker);
    report({ withdrawal: withdrawn.report });
    const exposed = await findExposure(job, pruner, withdrawn.snapshot);
    if (exposed && removedBy(exposed) === "backfill")
      throw new Blocked(onlyPurge(job, isCurrent, "Its rows lack what it takes to tell which of them where admits."));
  } else {
    const snapshot = snapshotOf(job, route.definition, "unseen");
    report({ withdrawal: (await withdraw(job, target, target.pruner, snapshot, undefined)).report });
  }
  if (lease) await cleanUp(job, target);
  setApplied(appliedKey(excluding));
}

/** Whether nobody can read a retired entity's table. Publishing a new one would grant it again. */
function isShutOff({ state, names, route }: EntityRecords, { stored: { readers } }: Placement): boolean {
  const isRevoked = readers !== undefined && readers.granted.length + readers.others.length === 0;
  return isRetired(state, names) && !!route.share.audience?.length && isRevoked;
}

/** A pruner that lets in no reader who can't read the place already. */
function withoutGranting(job: EntityRecords, pruner: Pruner, isCurrent: boolean): Pruner {
  const { share } = job.route;
  if (share.holds === "files") return pruner;
  const grants = pruner.admitsReaders?.() || (isRetired(job.state, job.names) && !!share.audience?.length);
  const problem = "Nothing was withdrawn, since publishing the rest would grant it to readers who can't read it now.";
  return {
    ...pruner,
    blocker: () => (grants ? onlyPurge(job, isCurrent, problem) : undefined),
    async finish(): Promise<void> {},
  };
}

function onlyPurge(job: EntityRecords, isCurrent: boolean, problem: string): Blocker {
  const purge = job.step({ action: "retire", ...(!isCurrent && { leftovers: true }), purge: true });
  const other = isCurrent ? ", or put the entity back in service" : "";
  return { code: "paused", ...advice`${problem} Remove all of its data with ${purge}${other}.` };
}

function unknownCommit(job: EntityRecords, isCurrent: boolean): Blocker {
  const purge = job.step({ action: "retire", ...(!isCurrent && { leftovers: true }), purge: true, adopt: true });
  const problem = "Its last commit isn't the one that the state recorded, so it was left as it is.";
  return {
    code: "foreignData",
    ...advice`${problem} Restore the state with ${shell("state restore")}, or remove it with ${purge}.`,
  };
}

/** Raises an alert when a place's update first fails or is blocked, and again only if the cause changes. */
function alertOnce(context: Context, { transfer, entity, place, blockers, error }: InactivePlace): void {
  const { state } = context;
  const names = { transfer, entity };
  const failing = error?.code ?? blockers[0]?.code;
  if (placementRecord(state, names, place).failing === failing) return;
  updatePlacement(state, names, place, (record) => ({ ...record, failing }));
  const why = blockers[0] ?? advice`${shell("run")} says why.`;
  if (failing)
    raise(context, names, "run.failed", advice`The old place ${place} couldn't be brought up to date. ${why}`, {
      place,
      blockers,
    });
}

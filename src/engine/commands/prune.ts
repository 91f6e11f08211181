import type { Change } from "../../../state/intents.js";
import type { Selected } from "../../config/config.js";
import { advice, offering, type Wording } from "../../domain/advice.js";
import { asNamedIn } from "../../domain/changed-names.js";
import type { Seen } from "../../domain/consent.js";
import { columnSelection, type Entitlement, isSelected } from "../../domain/entitlement.js";
import { FreshetError } from "../../domain/errors.js";
import { describeExcluded, type Excluded, isAnyExcluded } from "../../domain/excluded.js";
import { recommendationFrom } from "../../domain/forecast.js";
import type { Generation } from "../../domain/generation.js";
import { type Advice, FULL_BACKFILL } from "../../domain/next-step.js";
import { listed } from "../../domain/phrases.js";
import { Blocked, type Blocker } from "../../domain/plan.js";
import { afterPrune, type BaselineWithEvidence, baselineOf } from "../../domain/pruning.js";
import { type ReasonCode, reasonsFor } from "../../domain/reasons.js";
import { decidable, deselectedDetails, hiddenColumns } from "../../domain/retention.js";
import { type EntitySnapshot, ownershipBlocker } from "../../domain/run-spec.js";
import { columnNamed } from "../../domain/schema.js";
import { misfitLimit } from "../../domain/typed-limits.js";
import { delayedRemoval } from "../archive/upkeep.js";
import { abandonBackfill, cleanUp } from "../commit/cleanup.js";
import { commit } from "../commit/commit.js";
import { pruneRollbacks } from "../commit/prune-rollbacks.js";
import { removalChange } from "../commit/removal.js";
import type { Context } from "../context/context.js";
import type { Job } from "../entity/job.js";
import type { EntityConfig } from "../entity/job-parts.js";
import { snapshotOf } from "../entity/snapshot.js";
import type { Delivery } from "../pipeline/delivery.js";
import { findExcluded } from "../plan/exposure.js";
import { newReadersBlocker, wouldEmpty } from "../plan/plan-withdrawal.js";
import { announce } from "../plan/recommendation.js";
import { type Decision, decide } from "../run/decisions.js";
import { snapshotWithoutLease, withUnlockedEntity } from "../run/inspect.js";
import { type LockedEntity, withLockedEntity } from "../run/locked-entity.js";
import { observe } from "../run/observe.js";
import { withdraw } from "../run/withdraw.js";
import { requireSameFingerprint, withoutSource } from "../run/without-source.js";
import { unseenColumns } from "../schema/guarded-columns.js";

export interface PruneRequest extends Seen {
  readonly dryRun?: boolean;
  /** Allows a prune that would empty the entity. */
  readonly allowShrink?: boolean;
}

export interface Pruning extends Decision {
  /** The fingerprint of the definition that says what is excluded. */
  readonly fingerprint?: string;
  /** What was removed, or in a dry run what would be. */
  readonly removed?: Excluded;
  /** Whether it also removes for good what runs had withdrawn. */
  readonly endsWithdrawal?: boolean;
  readonly cleared?: readonly ReasonCode[];
  /** The reasons for which a backfill is still recommended. */
  readonly remaining?: readonly ReasonCode[];
}

type PruneResult = Omit<Pruning, keyof Decision> &
  Partial<Pick<Decision, "status" | "blockers">> & { readonly warnings: readonly Wording[] };

const NOTHING_EXCLUDED: Excluded = { files: 0, rows: 0, columns: [] };

/** Removes from the live data whatever the globs, the location, `select` and `where` exclude. It never asks the source. */
export function prune(
  context: Context,
  selected: Selected,
  { dryRun, allowShrink = false, ...seen }: PruneRequest,
): Promise<Pruning> {
  const preview = async (job: Job, opened: Delivery): Promise<PruneResult> => {
    await requireSameFingerprint(job, opened, seen);
    const delivery = withoutSource(job, opened);
    return pruneIn(
      job,
      delivery,
      await snapshotWithoutLease(job, delivery.target, (await delivery.source.define()).definition),
      allowShrink,
    );
  };
  const perform = async ({ job, delivery: opened }: LockedEntity): Promise<PruneResult> => {
    await requireSameFingerprint(job, opened, seen);
    const delivery = withoutSource(job, opened);
    const snapshot = await observe(job, delivery);
    const result = await pruneIn(job, delivery, snapshot, allowShrink);
    return { ...result, warnings: [...(snapshot.live ? snapshot.warnings : []), ...result.warnings] };
  };
  return decide(context, selected, () =>
    dryRun ? withUnlockedEntity(context, selected, preview) : withLockedEntity(context, selected, perform),
  );
}

async function pruneIn(
  job: Job,
  delivery: Delivery,
  given: EntitySnapshot,
  allowShrink: boolean,
): Promise<PruneResult> {
  const { snapshot } = await withdraw(job, delivery.target, delivery.target.pruner, given, undefined);
  const { live, reasons } = snapshot;
  const refusal = ownershipBlocker(snapshot);
  if (refusal) throw new Blocked(refusal);
  if (!live) return { removed: NOTHING_EXCLUDED, cleared: [], remaining: codesOf(reasons), warnings: [] };

  const definition = asNamedIn(live, snapshot.definition);
  // Once a prune has removed an excluded column, only this record says that its name is no typo.
  unseenColumns(job, live.columns);
  const { pruner } = delivery.target;
  const { records, obstacle, held, ...removed } = await findExcluded(job, live, definition, pruner.countRows);
  const misfit = misfitLimit(definition.where, held.columns);
  if (misfit) throw misfit;
  const removes = records.size > 0 || isAnyExcluded(removed) || deselectedDetails(live, definition).length > 0;
  if (obstacle && removes && pruner.admitsReaders?.()) throw new Blocked(newReadersBlocker(job, obstacle));
  const blocker = removes ? pruner.blocker?.(live) : undefined;
  if (blocker) throw new Blocked(blocker);
  const withdrawn = hiddenColumns(live).filter((name) => live.withdrawal && isSelected(live.withdrawal, name));
  const leaving = [...removed.columns, ...withdrawn];
  const absent = leaving.length > 0 ? absentColumns(job, live, definition.select) : [];
  const pruneSpec = {
    files: records,
    select: definition.select?.filter((name) => !absent.includes(name)) ?? null,
    exclude: definition.exclude,
    spared: absent.length > 0 ? leaving : [],
    where: obstacle ? decidable(held, definition.where) : definition.where,
    isIdle: !removes,
  };
  if (!allowShrink && (await wouldEmpty(job, pruner, held, pruneSpec, removed)))
    throw new Blocked(emptyingBlocker(job, removed));
  const before = { baseline: baselineOf(live), evidence: job.state.generations.evidence(live.id) };
  const leavesKeys = removed.files > 0 && (await pruner.lacksLosers?.(live)) === true;
  const after = afterPrune(before, definition, pruneSpec, leavesKeys);
  const remaining = codesOf(reasonsFor(after.baseline, snapshot.definition, after.evidence, { columns: live.columns }));
  const cleared = codesOf(reasons).filter((code) => !remaining.includes(code));
  const blockers = obstacle
    ? [{ code: "paused", ...advice`${obstacle} Run ${job.step(FULL_BACKFILL)}.` } as const]
    : [];
  const outcome = {
    fingerprint: snapshot.fingerprint,
    removed,
    cleared,
    remaining,
    endsWithdrawal: live.withdrawal !== null,
    warnings: absent.length > 0 ? [misspellingWarning(job, absent)] : [],
    ...(obstacle && { status: "blocked" as const, blockers }),
  };
  if (!job.lease) return outcome;

  const change = changeOf(job, after, { removed, cleared }, live.withdrawal !== null);
  const isNews = removes || cleared.length > 0 || live.withdrawal !== null;
  job.purpose = { kind: "prune" };
  const pending = await pruner.prepare(held, pruneSpec, isNews ? change : { ...change, events: [] });
  // The chunks are listed before the commit too, since after a kill nothing would say which the prune had let go.
  const chunks = job.state.trims.chunksOf(job.id);
  job.state.trims.add(chunks, "removed");
  await commit(job, delivery.target, pending);
  await pruneRollbacks(job, { ...definition, ...columnSelection(pruneSpec) }, pruneSpec);
  if (chunks.length > 0 && (removes || live.withdrawal)) abandonBackfill(job, "what it had read was pruned");
  job.state.trims.add(chunks, "removed");
  await finishPrune(job, delivery, snapshot);
  return { ...outcome, warnings: [...outcome.warnings, ...delayedRemoval(job.state, chunks)] };
}

/** An edit that excludes everything is more likely a typo, and a prune can't be rolled back. */
function emptyingBlocker(job: EntityConfig, removed: Excluded): Blocker {
  const problem = `This would empty the share for good, removing ${describeExcluded(removed)}. Check globs, location and where.`;
  return {
    code: "shrink",
    ...advice`${offering(problem, job.step({ action: "edit" }))} If they are right, run ${job.step({ action: "prune", allowShrink: true })}.`,
  };
}

/** The selected columns that the table lacks. Only the source can tell a new one from a misspelt one. */
function absentColumns(job: EntityConfig, live: Generation, select: Entitlement["select"]): string[] {
  const absent = select?.filter((name) => !columnNamed(live.columns, name)) ?? [];
  if (absent.length === 0 || absent.length !== select?.length) return absent;
  const problem = `select names only ${listed(absent)}, which the table lacks, so a prune would leave it no column.`;
  throw new FreshetError(
    "schema",
    problem,
    advice`${offering("Correct select", job.step({ action: "edit", setting: "select" }))}, or run ${job.step(FULL_BACKFILL)}.`,
  );
}

function misspellingWarning(job: EntityConfig, absent: readonly string[]): Advice {
  const kept = "In case that is misspelt, the removed columns stay in the archive until the next full backfill";
  const restore = job.step({ ...FULL_BACKFILL, keepExpired: true });
  return advice`select names ${listed(absent)}, which the table lacks. ${kept}: correct it, and run ${restore}.`;
}

function changeOf(
  job: EntityConfig,
  after: BaselineWithEvidence,
  details: { readonly removed: Excluded; readonly cleared: readonly ReasonCode[] },
  endsWithdrawal: boolean,
): Omit<Change, "generation"> {
  const { removed } = details;
  const message = isAnyExcluded(removed)
    ? `Removed as excluded: ${describeExcluded(removed)}.`
    : endsWithdrawal
      ? "What runs had withdrawn was removed for good."
      : "The share held nothing that is excluded.";
  const occurrence = { event: "share.pruned", message, details } as const;
  return removalChange(job, after, null, {
    occurrence,
    notice: "Some data was withdrawn.",
    schemaChanged: removed.columns.length > 0 || removed.unmasked !== undefined,
  });
}

/**
 * Cleans up after a prune's commit. Until then the share's files may still hold excluded data, so a failure here fails
 * the prune.
 */
async function finishPrune(job: Job, delivery: Delivery, { definition }: EntitySnapshot): Promise<void> {
  const after = snapshotOf(job, definition, "unseen");
  if (after.live) await delivery.target.pruner.finish(after.live);
  job.state.entities.setNote(job.id, "exposed", undefined);
  await announce(job, delivery.source, after, { known: recommendationFrom(after) });
  await cleanUp(job, delivery.target);
}

function codesOf(reasons: EntitySnapshot["reasons"]): ReasonCode[] {
  return [...new Set(reasons.map(({ code }) => code))];
}

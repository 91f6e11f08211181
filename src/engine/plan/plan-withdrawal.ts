import { withdrawnFrom } from "../../../state/generations.js";
import type { SpillMap } from "../../../state/spill-map.js";
import { advice, offering } from "../../domain/advice.js";
import { asNamedIn } from "../../domain/changed-names.js";
import type { Consent } from "../../domain/consent.js";
import { changedFields, type Definition } from "../../domain/definition.js";
import { columnSelection, isWithin, narrowest, selector } from "../../domain/entitlement.js";
import { describeExcluded, type Excluded, isAnyExcluded } from "../../domain/excluded.js";
import type { Generation, Withdrawal } from "../../domain/generation.js";
import { selectionOf } from "../../domain/globs.js";
import { type LedgerRecord, UNKNOWN_VERSION } from "../../domain/ledger.js";
import { FULL_BACKFILL } from "../../domain/next-step.js";
import type { Blocker } from "../../domain/plan.js";
import { type BaselineWithEvidence, baselineOf } from "../../domain/pruning.js";
import { type Evidence, reasonsFor } from "../../domain/reasons.js";
import { decidable, deselectedDetails, undecidable } from "../../domain/retention.js";
import { type EntitySnapshot, ownershipBlocker } from "../../domain/run-spec.js";
import { isAdded } from "../../domain/schema.js";
import { misfitLimit } from "../../domain/typed-limits.js";
import {
  afterWithdrawal,
  exclusions,
  isWithdrawn,
  newWithdrawal,
  type WithdrawalReport,
  withdrawalInForce,
  withdrawalReport,
  withdrawnBy,
} from "../../domain/withdrawal.js";
import type { Job } from "../entity/job.js";
import type { EntityConfig } from "../entity/job-parts.js";
import type { Pruner, PruneSpec } from "../pipeline/target.js";
import { mayBeMisspelt } from "../schema/guarded-columns.js";
import { findExcluded } from "./exposure.js";

/** What the next run takes out of the live generation, and puts back, before it syncs. */
export interface WithdrawalPlan {
  /** The live generation, with any columns that only the archive has for deciding `where`. */
  readonly held: Generation;
  readonly spec: PruneSpec;
  readonly after: BaselineWithEvidence;
  /** What the state stores of the withdrawal afterwards. Null once nothing is left to put back. */
  readonly withdrawal: Withdrawal | null;
  /** Absent if consumers would notice nothing. */
  readonly report?: WithdrawalReport;
  readonly blocker?: Blocker;
}

/** Plans a withdrawal, from the state and the archive alone. Undefined if no edit calls for one. */
export async function planWithdrawal(
  job: Job,
  pruner: Pruner,
  snapshot: EntitySnapshot,
  { allowShrink }: Consent,
): Promise<WithdrawalPlan | undefined> {
  const { state, now, keepUnusedFor } = job;
  if (snapshot.live?.publishedAt == null || ownershipBlocker(snapshot)) return undefined;
  const definition = definitionToApply(job, snapshot.live, snapshot.definition);
  const live = { ...snapshot.live, withdrawal: withdrawalInForce(snapshot.live, now(), keepUnusedFor) };
  const excluding = { ...definition, globs: exclusions(definition.globs) };
  const isExcluded = withdrawnBy(live.definition, definition);
  const { records, obstacle, held, ...removed } = await findExcluded(
    job,
    live,
    excluding,
    pruner.countRows,
    isExcluded,
  );
  const { returning, staying } = await sortWithdrawnFiles(job, live, definition);

  const standing = { baseline: baselineOf(live), evidence: state.generations.evidence(live.id) };
  const before = live.withdrawal ?? newWithdrawal(standing, now());
  const applied = { ...columnSelection(definition), where: decidable(held, definition.where) };
  const restoresRows =
    live.withdrawal !== null && Object.keys(applied.where).length === Object.keys(definition.where).length;
  const leavesKeys = removed.files > 0 && (await pruner.lacksLosers?.(live)) === true;
  const keepsFiles = staying + records.size > 0;
  const { baseline, evidence } = afterWithdrawal(standing, definition, {
    before,
    applied,
    restoresRows,
    leavesKeys,
    keepsFiles,
  });
  const restored = returning.size > 0 || !isWithin(baseline, live.definition);
  const removes = records.size > 0 || isAnyExcluded(removed) || deselectedDetails(live, definition).length > 0;
  const isEdited = changedFields(live.definition, baseline).length > 0 || evidence.length < standing.evidence.length;
  if (!removes && !restored && !isEdited) return undefined;

  const at = removes || !isWithin(live.definition, baseline) ? now() : before.at;
  const withdrawal = keepsFiles || isWithdrawn(baseline, before) ? { ...before, at } : null;
  const until = withdrawal && new Date(at + keepUnusedFor).toISOString();
  const isIdle = !removes && !restored;
  const spec = { ...applied, files: records, spared: [], isIdle, withdrawal: { before, restoresRows, returning } };
  const findBlocker = async (): Promise<Blocker | undefined> => {
    if (obstacle && pruner.admitsReaders?.()) return newReadersBlocker(job, obstacle);
    const empties =
      !allowShrink && (leavesNoColumn(live, definition) || (await wouldEmpty(job, pruner, held, spec, removed)));
    return pruner.blocker?.(live) ?? (empties ? emptyingBlocker(job, removed) : undefined);
  };
  // This blocks only syncs, since a backfill may give the column a type that the limit fits.
  const misfit = misfitLimit(definition.where, held.columns);
  return {
    held,
    spec,
    after: { baseline, evidence: [...evidence, ...beyondBaseline(returning, baseline, definition)] },
    withdrawal,
    report: withdrawalReport({ removed, restored, until }, !job.lease),
    blocker: misfit ? { code: "paused", message: misfit.message } : isIdle ? undefined : await findBlocker(),
  };
}

/** The config's definition in a generation's names. While those differ, or a name may be a typo, it may take data out, but puts none back. */
function definitionToApply(job: Job, live: Generation, config: Definition): Definition {
  const named = asNamedIn(live, config);
  return !mayBeMisspelt(job) && named === config ? config : { ...named, ...narrowest(live.definition, named) };
}

/** Whether a prune or a withdrawal would leave nothing of a share that has something. */
export async function wouldEmpty(
  { state }: Pick<Job, "state">,
  pruner: Pruner,
  live: Generation,
  spec: PruneSpec,
  { rows }: Excluded,
): Promise<boolean> {
  const [going, all] = live.columns.length > 0 ? [rows, live.rows] : [spec.files.size, state.ledger(live.id).count()];
  // Rows that had lost to those of an excluded file may take their places.
  return all > 0 && going === all && (await pruner.countLeft(live, spec)) === 0;
}

function leavesNoColumn({ columns }: Generation, definition: Definition): boolean {
  const candidates = definition.select ? columns : columns.filter((column) => !isAdded(column));
  return candidates.length > 0 && !candidates.map(({ name }) => name).some(selector(definition));
}

/** The withdrawn files that the config selects again, and how many others there are. */
async function sortWithdrawnFiles(
  job: Job,
  live: Generation,
  current: Definition,
): Promise<{ readonly returning: SpillMap<LedgerRecord>; readonly staying: number }> {
  const returning = job.spillMap<LedgerRecord>();
  let staying = 0;
  if (!live.withdrawal) return { returning, staying };
  const { selects } = selectionOf(current.globs);
  const isSamePlace = live.definition.sourceLocation === current.sourceLocation;
  const ledger = job.state.ledger(live.id);
  for await (const page of job.state.ledger(withdrawnFrom(live.id)).pages()) {
    for (const record of page) {
      // A range backfill may have delivered the file again.
      const present = ledger.get(record.key);
      if (present && present.pending === null && present.version !== UNKNOWN_VERSION) continue;
      if (isSamePlace && selects(record.key)) returning.add(record);
      else staying++;
    }
  }
  return { returning, staying };
}

/** The evidence for files that come back although the baseline doesn't select them: a sync under other globs had loaded them. */
function beyondBaseline(files: Iterable<LedgerRecord>, baseline: Definition, { globs }: Definition): Evidence[] {
  const { selects } = selectionOf(baseline.globs);
  for (const { key } of files) if (!selects(key)) return [{ code: "mixedData", field: "globs", value: globs }];
  return [];
}

/** A snapshot as it will be after a withdrawal, as far as planning the run needs. */
export function snapshotAfter(snapshot: EntitySnapshot, { held, after, withdrawal }: WithdrawalPlan): EntitySnapshot {
  return {
    ...snapshot,
    live: { ...held, definition: after.baseline, withdrawal },
    reasons: reasonsFor(after.baseline, snapshot.definition, after.evidence, {
      lacked: undecidable(held, asNamedIn(held, snapshot.definition).where),
      columns: held.columns,
    }),
  };
}

function emptyingBlocker(job: EntityConfig, removed: Excluded): Blocker {
  const problem = `This would empty the share, withdrawing ${describeExcluded(removed)}. Check globs, select and where.`;
  return {
    code: "shrink",
    ...advice`${offering(problem, job.step({ action: "edit" }))} If they are right, run ${job.step({ action: "run", allowShrink: true })}.`,
  };
}

export function newReadersBlocker(job: EntityConfig, obstacle: string): Blocker {
  const problem = "Nothing was removed, since publishing the rest would let the share's new readers see those rows.";
  const ways = advice`Run ${job.step(FULL_BACKFILL)}, or take the new readers out of the config for now.`;
  return { code: "paused", ...advice`${obstacle} ${problem} ${ways}` };
}

import { advice } from "./advice.js";
import { canonicalValue, type Definition, isOfColumns } from "./definition.js";
import { columnSelection, type Entitlement, isSelectWithin, isWhereWithin, isWithin } from "./entitlement.js";
import { describeExcluded, type Excluded, isAnyExcluded } from "./excluded.js";
import type { Generation, Withdrawal } from "./generation.js";
import { areGlobsWithin, canonicalGlobs, selectionOf } from "./globs.js";
import type { Advice, NextStep } from "./next-step.js";
import { counted, timeOf } from "./phrases.js";
import { type Forecast, isEmpty } from "./plan.js";
import { afterPrune, type BaselineWithEvidence } from "./pruning.js";
import { type Evidence, mixedData, subjectOf } from "./reasons.js";
import { relocation } from "./relocation.js";

// What an edit of `where`, `select`, `exclude` or a `!` glob excludes is *withdrawn* from the share by the next run. It stays in the
// archive for `keepUnusedFor`, so that reverting the edit puts it back.

/** What a run has withdrawn and put back before anything else, or in a dry run would. */
export interface WithdrawalReport {
  readonly removed: Excluded;
  /** Whether it put back data that an earlier run had withdrawn. */
  readonly restored: boolean;
  /** Until when reverting the edit puts back what is withdrawn. Null if there is nothing to put back. */
  readonly until: string | null;
  readonly message: string;
}

/** Data that runs have withdrawn from a share, and that reverting the edit still puts back. */
export interface Revertible extends Advice {
  readonly until: string;
  /** The settings to go back to. */
  readonly before: Pick<Definition, "select" | "exclude" | "where" | "globs">;
}

/** One step of a withdrawal, as far as the baseline and the evidence depend on it. */
export interface WithdrawalStep {
  readonly before: Withdrawal;
  /** The config's `select`, and as much of its `where` as the archived rows can decide. */
  readonly applied: Entitlement;
  /** Whether withdrawn rows come back if `where` admits them. */
  readonly restoresRows: boolean;
  /** Files go whose rows may have beaten rows that the archive lacks. */
  readonly leavesKeys: boolean;
  /** Whether any file is withdrawn afterwards. */
  readonly keepsFiles: boolean;
}

/** The globs that exclude files. Any other may be edited only to stop loading some files, so it withdraws nothing. */
export function exclusions(globs: readonly string[]): string[] {
  return canonicalGlobs(globs).filter((glob) => glob.startsWith("!"));
}

/** Tells whether one of the config's `!` globs excludes a file that was delivered under `baseline`. */
export function withdrawnBy(baseline: Definition, current: Definition): (key: string) => boolean {
  const { rekey } = relocation(baseline.sourceLocation, current.sourceLocation);
  const { selects } = selectionOf(exclusions(current.globs));
  return (key) => {
    const keyNow = rekey(key);
    return keyNow !== undefined && !selects(keyNow);
  };
}

/** A generation's withdrawal, unless `keepUnusedFor` has passed since. */
export function withdrawalInForce(
  { withdrawal }: Pick<Generation, "withdrawal">,
  now: number,
  keepUnusedFor: number,
): Withdrawal | null {
  return withdrawal && now <= withdrawal.at + keepUnusedFor ? withdrawal : null;
}

/** The record of a withdrawal that begins with a generation as it is. */
export function newWithdrawal({ baseline, evidence }: BaselineWithEvidence, at: number): Withdrawal {
  const { select, exclude, where, globs } = baseline;
  return {
    select,
    exclude,
    where,
    globs,
    at,
    evidence: evidence.filter((item) => isOfEntitlement(item) || item.code === "globs"),
  };
}

/** A withdrawal after a range backfill or a repair under `used`, which reads nothing of what is withdrawn. */
export function withRevision(withdrawal: Withdrawal | null, used: Definition): Withdrawal | null {
  if (!withdrawal) return null;
  const mixed = mixedData({ ...used, ...columnSelection(withdrawal), where: withdrawal.where }, used, 0);
  return { ...withdrawal, evidence: distinct([...withdrawal.evidence, ...mixed]) };
}

/**
 * What is left of a withdrawal after a full backfill or a rollback under `next`: its files. One that drops expired data
 * drops those too, and at another location their keys mean nothing.
 */
export function withdrawalAfterRebuild(
  { withdrawal, definition }: Pick<Generation, "withdrawal" | "definition">,
  { select, exclude, where, sourceLocation }: Definition,
  { loss }: Pick<Forecast, "loss">,
): Withdrawal | null {
  if (!withdrawal || !isEmpty(loss) || definition.sourceLocation !== sourceLocation) return null;
  return { ...withdrawal, select, exclude, where, evidence: [] };
}

/** A generation's baseline and evidence once it shows what it did before the withdrawal, less what is excluded now. */
export function afterWithdrawal(
  { baseline, evidence }: BaselineWithEvidence,
  current: Definition,
  { before, applied, restoresRows, leavesKeys, keepsFiles }: WithdrawalStep,
): BaselineWithEvidence {
  const globs = globsAfter(baseline, before, current);
  const isOfGlobs = (item: Evidence): boolean => item.code === "mixedData" && item.field === "globs";
  // Syncs archive what the earlier settings admit too, so going back to those leaves no trace of the edit.
  const isUndone = (item: Evidence): boolean => {
    if (item.code !== "mixedData") return item.code === "globs" && !keepsFiles;
    if (isOfColumns(item.field)) return isSelectWithin(current, before);
    if (item.field === "where") return restoresRows && isWhereWithin(current.where, before.where);
    return item.field === "globs" && areGlobsWithin([...(item.value as string[]), ...exclusions(current.globs)], globs);
  };
  const standing = distinct([...before.evidence, ...evidence.filter((item) => !isUndone(item))]);
  // An `overwrite` sync may have moved the baseline beyond the earlier settings.
  const whole = {
    ...baseline,
    ...columnSelection(isSelectWithin(applied, baseline) ? baseline : before),
    where: !restoresRows || isWhereWithin(applied.where, baseline.where) ? baseline.where : before.where,
  };
  const others = afterPrune(
    { baseline: whole, evidence: standing.filter((item) => !isOfGlobs(item)) },
    { ...current, globs: baseline.globs },
    applied,
    leavesKeys,
  );
  return {
    baseline: { ...others.baseline, globs },
    evidence: distinct([...others.evidence, ...standing.filter(isOfGlobs)]),
  };
}

/** The baseline's globs with the config's `!` globs, and without those that a withdrawal added and the config has dropped. */
function globsAfter(baseline: Definition, before: Withdrawal, current: Definition): readonly string[] {
  if (baseline.sourceLocation !== current.sourceLocation) return baseline.globs;
  const earlier = exclusions(before.globs);
  const lasting = canonicalGlobs(baseline.globs).filter((glob) => !glob.startsWith("!") || earlier.includes(glob));
  const globs = [...lasting, ...exclusions(current.globs)];
  const isSame = (others: readonly string[]): boolean =>
    canonicalValue("globs", others) === canonicalValue("globs", globs);
  return [current.globs, baseline.globs].find(isSame) ?? canonicalGlobs(globs);
}

/** Whether a baseline lacks some of what it had before a withdrawal. */
export function isWithdrawn(baseline: Definition, before: Omit<Withdrawal, "at" | "evidence">): boolean {
  const earlier = exclusions(before.globs);
  return !isWithin(before, baseline) || exclusions(baseline.globs).some((glob) => !earlier.includes(glob));
}

/** Puts a withdrawal into words. Undefined if it changes nothing that consumers would notice. */
export function withdrawalReport(
  { removed, restored, until }: Omit<WithdrawalReport, "message">,
  isDryRun: boolean,
): WithdrawalReport | undefined {
  const removes = isAnyExcluded(removed);
  if (!removes && !restored) return undefined;
  const sentences = [
    removes && `${isDryRun ? "Would withdraw" : "Withdrawn"} as excluded: ${describeExcluded(removed)}.`,
    restored && `${isDryRun ? "Would put" : "Put"} back what a reverted edit had withdrawn.`,
    isAnyExcluded({ ...removed, unmasked: undefined }) &&
      until &&
      `Reverting the edit by ${timeOf(until)} UTC puts that back.`,
  ];
  return { removed, restored, until, message: sentences.filter(Boolean).join(" ") };
}

/** A report that also tells of the rows that have aged out of a `last` window. */
export function withAgedRows(
  report: WithdrawalReport | undefined,
  rows: number,
  isDryRun: boolean,
): WithdrawalReport | undefined {
  if (rows === 0) return report;
  const { removed = { files: 0, rows: 0, columns: [] }, restored = false, until = null, message } = report ?? {};
  const aged = `${isDryRun ? "Would remove" : "Removed"} as older than last allows: ${counted(rows, "row")}.`;
  return {
    removed: { ...removed, rows: (removed.rows ?? 0) + rows },
    restored,
    until,
    message: message ? `${aged} ${message}` : aged,
  };
}

/** `prune` is the step that removes the withdrawn data for good. */
export function revertibleOf(
  { select, exclude, where, globs, at }: Withdrawal,
  keepUnusedFor: number,
  prune: NextStep,
): Revertible {
  const until = new Date(at + keepUnusedFor).toISOString();
  const revert = `Reverting the edit by ${timeOf(until)} UTC puts it back, on the next run.`;
  const said = advice`What the config excludes has been withdrawn. ${revert} To remove it for good now, run ${prune}.`;
  return { until, before: { select, exclude, where, globs }, ...said };
}

function isOfEntitlement(item: Evidence): boolean {
  return item.code === "mixedData" && (item.field === "where" || isOfColumns(item.field));
}

function distinct(evidence: readonly Evidence[]): Evidence[] {
  return [...new Map(evidence.map((item) => [subjectOf(item), item])).values()];
}

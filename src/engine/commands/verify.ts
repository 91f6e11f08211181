import type { Selected } from "../../config/config.js";
import { type BackfillRequest, rangeOf } from "../../domain/backfill.js";
import type { Consent } from "../../domain/consent.js";
import { countDifferences, type Difference, type DifferenceCounts, isDrift } from "../../domain/drift.js";
import { Blocked } from "../../domain/plan.js";
import { describeDifferences } from "../../domain/recorded-drift.js";
import type { Run } from "../../domain/run.js";
import { runSpecsFor } from "../../domain/run-spec.js";
import type { SliceRange } from "../../domain/slices.js";
import { BackfillLock } from "../backfills/lock.js";
import { repairOptions } from "../backfills/options.js";
import type { Context } from "../context/context.js";
import { recordDrift } from "../entity/drift-record.js";
import { noteProvedEqual, provedAt } from "../entity/proved-equal.js";
import { snapshotOf } from "../entity/snapshot.js";
import type { Audit } from "../pipeline/source.js";
import { comparableGeneration, isRepairable } from "../plan/plan-repair.js";
import { announce } from "../plan/recommendation.js";
import { type Decision, decide } from "../run/decisions.js";
import { type ObservedEntity, observeForRun, withLockedEntity } from "../run/locked-entity.js";
import { runRequest } from "../run/run-entity.js";
import { type Withdrawn, withdraw } from "../run/withdraw.js";

const MOST_LISTED = 1000;

/** With a `range`, only those slices are compared and repaired. */
export interface VerifyRequest extends Consent, Pick<BackfillRequest, "range"> {
  readonly repair?: boolean;
}

interface DriftReport extends Pick<Audit, "pending" | "warnings"> {
  /** The slices that were compared, unless all were. */
  readonly range?: SliceRange;
  /** Whether the share differs from the source, after any repair. */
  readonly drift: boolean;
  /** What was found, before any repair. Up to a thousand differences are listed, drift first. */
  readonly counts: DifferenceCounts;
  readonly summary: string;
  readonly differences: readonly Difference[];
  readonly repair?: Run;
}

export interface Verification extends Decision, Partial<Omit<DriftReport, "warnings">> {}

/** Compares the source, the ledger and the share. It holds the lease, so that no sync changes them meanwhile. */
export function verify(context: Context, selected: Selected, request: VerifyRequest): Promise<Verification> {
  return decide(context, selected, async () => {
    const lock = new BackfillLock(context);
    return withLockedEntity(context, selected, async (entity) =>
      verifyIn(await observeForRun(entity), request, lock),
    ).finally(() => {
      lock.release();
      context.progress.stop();
    });
  });
}

async function verifyIn(
  given: ObservedEntity,
  { repair, range: asked, ...consent }: VerifyRequest,
  lock: BackfillLock,
): Promise<DriftReport & Partial<Decision>> {
  const { job, delivery } = given;
  const { target } = delivery;
  const startedAt = job.now();
  const options = repairOptions(job.context, job, asked);
  const range = rangeOf(options);
  // A repair is a run, and moves the windows. They must not move between the audit and the repair.
  const { snapshot, report }: Withdrawn = repair
    ? await withdraw(job, target, target.pruner, given.snapshot, undefined)
    : given;
  const entity = { ...given, snapshot };
  const request = { kind: "backfill", consent, options } as const;
  const [spec] = runSpecsFor(snapshot, request);
  if (spec.refusal) throw new Blocked(spec.refusal);
  const live = comparableGeneration(job, snapshot);
  const audit = await delivery.source.audit(live, spec);
  const { differences, pending } = audit;
  const { frozenBefore } = job.transfer.backfill;
  const warnings = [
    ...snapshot.warnings,
    ...(report ? [report.message] : []),
    ...audit.warnings,
    ...(audit.isLag && !repair
      ? ["The source has changed these rows. The next sync that reconciles delivers that."]
      : []),
    ...(frozenBefore ? [`Slices before ${frozenBefore} are frozen, and weren't compared.`] : []),
  ];
  const drift = differences.filter(isDrift);
  const findings = {
    range,
    drift: drift.length > 0,
    counts: countDifferences(differences),
    summary: describeDifferences(differences),
    differences: [...drift, ...differences.filter((one) => !isDrift(one))].slice(0, MOST_LISTED),
    pending,
    warnings,
  };

  const noteIfEqual = (left: readonly Difference[]): void => {
    if (!range && left.length === 0 && findings.counts.undecided === 0)
      noteProvedEqual(job, provedAt(startedAt, "verify"));
  };

  recordDrift(job, live, audit.isLag ? [] : differences, range);
  noteIfEqual(drift);
  if (findings.drift)
    job.record({ event: "drift.found", message: `${describeDifferences(drift)}.`, details: findings.counts });
  if (!repair || !drift.some(isRepairable)) {
    await announce(job, delivery.source, snapshotOf(job, snapshot.definition, "unseen"));
    return findings;
  }
  // The repair reuses this audit, so that the source isn't read twice.
  const source = { ...delivery.source, audit: async () => audit };
  const step = await runRequest({ ...entity, delivery: { ...delivery, source } }, request, lock);
  const [run] = step.kind === "done" ? step.runs : [];
  if (run?.status === "succeeded") {
    const left = drift.filter((one) => !isRepairable(one));
    noteIfEqual(left);
    return { ...findings, drift: left.length > 0, repair: run };
  }
  return {
    ...findings,
    repair: run,
    status: run?.error ? "failed" : "blocked",
    blockers: run?.blockers,
    error: run?.error,
  };
}

import type { Consent } from "../../domain/consent.js";
import { type ColumnSelection, EVERY_COLUMN, isSelectWithin } from "../../domain/entitlement.js";
import type { Blocker } from "../../domain/plan.js";
import type { EntitySnapshot } from "../../domain/run-spec.js";
import { type WithdrawalReport, withAgedRows } from "../../domain/withdrawal.js";
import { cleanUp } from "../commit/cleanup.js";
import { commit } from "../commit/commit.js";
import { removalChange } from "../commit/removal.js";
import { forgetWithdrawn } from "../commit/withdrawn.js";
import type { Job } from "../entity/job.js";
import { snapshotOf } from "../entity/snapshot.js";
import type { Pruner, TargetStore } from "../pipeline/target.js";
import { findExposure } from "../plan/exposure.js";
import { planWithdrawal, snapshotAfter } from "../plan/plan-withdrawal.js";
import { ageOut } from "./age-out.js";

/** A withdrawal's outcome: the entity as it is afterwards, and what to tell of it. */
export interface Withdrawn {
  readonly snapshot: EntitySnapshot;
  readonly report?: WithdrawalReport;
  readonly blocker?: Blocker;
}

/**
 * Takes out of the share what has aged out of a window. With `consent` it also takes out what an edit has excluded, and
 * puts back what reverting one admits again. It reads no source. Without a lease it is a dry run. Its receipts belong to `run`.
 */
export async function withdraw(
  job: Job,
  target: TargetStore,
  pruner: Pruner,
  given: EntitySnapshot,
  consent: Consent | undefined,
  run?: string,
): Promise<Withdrawn> {
  job.purpose = { kind: "window", run };
  const { snapshot, rows } = await ageOut(job, target, pruner, given);
  job.purpose = { kind: "withdrawal", run };
  const withdrawn: Withdrawn = consent ? await withdrawEdited(job, target, pruner, snapshot, consent) : { snapshot };
  return { ...withdrawn, report: withAgedRows(withdrawn.report, rows, !job.lease) };
}

async function withdrawEdited(
  job: Job,
  target: TargetStore,
  pruner: Pruner,
  snapshot: EntitySnapshot,
  consent: Consent,
): Promise<Withdrawn> {
  const plan = await planWithdrawal(job, pruner, snapshot, consent);
  if (!plan || plan.blocker) return { snapshot, blocker: plan?.blocker };
  const { held, spec, after, withdrawal, report } = plan;
  if (!job.lease) return { snapshot: snapshotAfter(snapshot, plan), report };

  await forgetWithdrawn(job);
  const { message = "The columns that name the source's files were withdrawn.", ...details } = report ?? {};
  const change = removalChange(job, after, withdrawal, {
    occurrence: spec.isIdle
      ? undefined
      : { event: "share.withdrawn", message, details: { ...details, place: job.place } },
    notice: report?.restored ? "Some data was put back." : "Some data was withdrawn.",
    schemaChanged:
      !isSameSelect(after.baseline, snapshot.live?.definition ?? EVERY_COLUMN) ||
      !!report?.removed.columns.length ||
      !!report?.removed.unmasked,
  });
  await commit(job, target, await pruner.prepare(held, spec, change));
  const now = snapshotOf(job, snapshot.definition, "unseen");
  if (now.live) await pruner.finish(now.live);
  await cleanUp(job, target);
  const isDismissed = job.state.entities.note(job.id, "exposed") !== undefined;
  if (isDismissed && !(await findExposure(job, pruner, now))) job.state.entities.setNote(job.id, "exposed", undefined);
  return { snapshot: { ...snapshotOf(job, snapshot.definition, "unseen"), warnings: snapshot.warnings }, report };
}

function isSameSelect(a: ColumnSelection, b: ColumnSelection): boolean {
  return isSelectWithin(a, b) && isSelectWithin(b, a);
}

import { rm } from "node:fs/promises";
import { namesOf, type Selected } from "../../config/config.js";
import type { EntitySnapshot, Request } from "../../domain/run-spec.js";
import { rememberPlacement } from "../access/grants.js";
import { lostEntries } from "../archive/lost-entries.js";
import { releaseChunks } from "../commit/cleanup.js";
import type { Context } from "../context/context.js";
import { renameWarnings } from "../context/rename-warnings.js";
import { refuseStopped } from "../context/stoppage.js";
import { Job } from "../entity/job.js";
import { type Lease, type LeaseWait, withLease } from "../entity/lease.js";
import { snapshotOf } from "../entity/snapshot.js";
import { eraseDue } from "../erasure/due.js";
import type { Delivery } from "../pipeline/delivery.js";
import { openDelivery } from "../wiring.js";
import { observeShare, recoverAndDefine } from "./observe.js";
import { mayLeaveShareClosed, UncheckedShare } from "./unchecked-share.js";

/** An entity while a command holds its lease. */
export interface LockedEntity {
  readonly job: Job;
  readonly delivery: Delivery;
}

export interface ObservedEntity extends LockedEntity {
  readonly snapshot: EntitySnapshot;
  /** Set if the snapshot assumes that the share matches the state. */
  readonly unchecked?: UncheckedShare;
}

/** Takes the entity's lease, opens its source and target, and does `work`. Unfinished erasures come first. The work folder is emptied before and after. */
export function withLockedEntity<Result>(
  context: Context,
  selected: Selected,
  work: (entity: LockedEntity) => Promise<Result>,
  wait: LeaseWait = context.leaseWait,
): Promise<Result> {
  const names = namesOf(selected);
  const withJob = (lease: Lease): Promise<Result> =>
    Job.with(context, selected, lease, async (job) => {
      const clear = (): Promise<void> => rm(job.workFolder, { recursive: true, force: true });
      await clear();
      job.own({ close: clear });
      const { share, target } = job.route;
      job.own({ close: () => context.sourceReads.noteChange(share.locate(target).address) });
      try {
        return await work({ job, delivery: await openDelivery(job) });
      } finally {
        await releaseChunks(job).catch((error: unknown) => job.failure(error));
      }
    });
  return withLease(context, names, wait, async (lease) => {
    await eraseDue(context, names, lease, "current");
    try {
      return await withJob(lease);
    } finally {
      // An erasure that was recorded meanwhile may have given up waiting for the lease. Its record has any failure.
      if (!lease.signal.aborted) await eraseDue(context, names, lease, "current").catch(() => {});
    }
  });
}

/**
 * Observes an entity that is about to be written to. It fails with `Blocked` if the entity has been retired. Given
 * the `request`, it may leave the share closed for now.
 */
export async function observeForRun({ job, delivery }: LockedEntity, request?: Request): Promise<ObservedEntity> {
  refuseStopped(job.state, job, "retired");
  const definition = await recoverAndDefine(job, delivery);
  const assumed = snapshotOf(job, definition, "unseen");
  const unchecked =
    request && mayLeaveShareClosed(job, request, assumed) && (await lostEntries(job)).size === 0
      ? new UncheckedShare(delivery.target, assumed)
      : undefined;
  const observed = unchecked ? assumed : await observeShare(job, delivery, definition);
  rememberPlacement(job, observed);
  return {
    job,
    delivery,
    unchecked,
    snapshot: { ...observed, warnings: [...observed.warnings, ...renameWarnings(job, job)] },
  };
}

import type { EntitySnapshot } from "../../domain/run-spec.js";
import { followMove } from "../commit/adoption.js";
import { recover } from "../commit/commit.js";
import type { Job } from "../entity/job.js";
import { snapshotOf } from "../entity/snapshot.js";
import type { Delivery } from "../pipeline/delivery.js";
import { settleUnits } from "../tasks/abandoned-units.js";
import { closeDeadRuns } from "./run-record.js";

/** Recovers from any run that was cut off, and takes a snapshot of the entity. It needs the lease. */
export async function observe(job: Job, { source, target }: Delivery): Promise<EntitySnapshot> {
  closeDeadRuns(job.context, job.id);
  // Version 0.1.0 stored places without their endpoint. From this run on, a place that begins with s3:// is at AWS.
  job.state.entities.setNote(job.id, "endpointUnrecorded", undefined);
  await recover(job, target);
  await settleUnits(job);
  const { definition } = await source.define();
  const observed = await target.inspect();
  const first = snapshotOf(job, definition, observed);
  const snapshot = followMove(job, first) ? snapshotOf(job, definition, observed) : first;
  if (snapshot.live) await target.reconcile?.(snapshot.live);
  return snapshot;
}

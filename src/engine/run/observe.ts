import type { Definition } from "../../domain/definition.js";
import type { EntitySnapshot } from "../../domain/run-spec.js";
import { followMove } from "../commit/adoption.js";
import { recover } from "../commit/commit.js";
import type { Job } from "../entity/job.js";
import { snapshotOf } from "../entity/snapshot.js";
import type { Delivery } from "../pipeline/delivery.js";
import { settleUnits } from "../tasks/abandoned-units.js";

/** Recovers from any run that was cut off, and takes a snapshot of the entity. It needs the lease. */
export async function observe(job: Job, delivery: Delivery): Promise<EntitySnapshot> {
  return observeShare(job, delivery, await recoverAndDefine(job, delivery));
}

/** The first half of `observe`, which opens the share only to recover a commit. */
export async function recoverAndDefine(job: Job, { source, target }: Delivery): Promise<Definition> {
  // Version 0.1.0 stored places without their endpoint. From this run on, a place that begins with s3:// is at AWS.
  job.state.entities.setNote(job.id, "endpointUnrecorded", undefined);
  await recover(job, target);
  await settleUnits(job);
  return (await source.define()).definition;
}

/** The second half of `observe`, which reads the share's mark, and makes up for what the archive lacks. */
export async function observeShare(
  job: Job,
  { source, target }: Delivery,
  definition: Definition,
): Promise<EntitySnapshot> {
  const observed = await target.inspect();
  const first = snapshotOf(job, definition, observed);
  const warnings: string[] = [];
  const changes = [followMove(job, first), first.live && (await target.archive?.((one) => warnings.push(one)))];
  if (first.live && source.recovery) warnings.push(...((await target.recoverArchive?.(source.recovery)) ?? []));
  const snapshot = changes.includes(true) || warnings.length > 0 ? snapshotOf(job, definition, observed) : first;
  if (snapshot.live) await target.reconcile?.(snapshot.live);
  return { ...snapshot, warnings: [...warnings, ...snapshot.warnings] };
}

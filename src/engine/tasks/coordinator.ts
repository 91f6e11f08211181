import { deliversRows } from "../../config/config.js";
import { type ScratchPlace, scratchPlaceOf } from "../../config/scratch-place.js";
import type { Workers } from "../../config/workers.js";
import { FreshetError } from "../../domain/errors.js";
import { openQueue } from "../../workers/open.js";
import type { Queue } from "../../workers/queue.js";
import type { EntityConnections } from "../connections/entity-connections.js";
import type { Job } from "../entity/job.js";
import type { EntityRecords, Monitoring } from "../entity/job-parts.js";
import { LOCAL_POOL, type Pool } from "./pool.js";
import { RemotePool, type WorkerBackfill } from "./remote-pool.js";
import { Scratch } from "./scratch.js";
import type { Stop } from "./stop.js";

/** Does a backfill's work with a pool of the config's workers, or with the local pool if it has none. */
export async function withWorkers<Result>(
  job: Job,
  backfill: WorkerBackfill,
  work: (pool: Pool) => Promise<Result>,
): Promise<Result | Stop> {
  const { workers } = job.context.config;
  if (workers === undefined) return work(LOCAL_POOL);
  if (workers instanceof FreshetError) throw workers;
  const scratch = await openScratch(job);
  const queue = await connectQueue(job, workers);
  job.state.entities.setNote(job.id, "unitsAt", job.place);
  const pool = new RemotePool(job, backfill, {
    workers,
    queue,
    scratch,
    outstanding: new Set(await scratch.assigned()),
  });
  try {
    return await work(pool);
  } catch (error) {
    // Withdrawn units fail, but the backfill has only been stopped.
    if (pool.stopped) return pool.stopped;
    throw error;
  } finally {
    // A worker that died may have left an upload unfinished, although its unit was done in the end.
    if (job.route.share.holds === "files") job.state.entities.setNote(job.id, "sweepDue", "due");
    await pool.close();
    if (!pool.hasUnaccountedUnit) await tryClearScratch(job, scratch);
  }
}

/** Opens the entity's folder in the scratch place that the config gives it now. */
export async function openScratch(job: Job): Promise<Scratch> {
  const { config } = job.context;
  const scratch = await Scratch.open(job, config, scratchPlaceOf(config, job.route));
  if (!scratch) throw new Error("The entity's scratch place isn't in the config");
  return scratch;
}

/**
 * Empties the entity's folder in the places that it doesn't use now. An earlier release or an earlier config may have left
 * rows in the share's private place that the customer may not see.
 */
export async function clearFormerScratch(job: Job, places: readonly ScratchPlace[]): Promise<void> {
  if (!deliversRows(job.route)) return;
  for (const place of places) {
    const scratch = await Scratch.open(job, job.context.config, place);
    await scratch?.clear();
    await scratch?.eraseOldVersions();
  }
}

/** As `clearScratch`, but a failure is only logged: with no unit under way, leftover files do no harm. */
export function tryClearScratch(job: EntityRecords & Monitoring, scratch: Scratch): Promise<void> {
  return clearScratch(job, scratch).catch((error: unknown) => warnUnsettled(job, error));
}

/** Empties an entity's scratch folder, and records that the workers have none of its units. */
export async function clearScratch(job: EntityRecords, scratch: Scratch): Promise<void> {
  await scratch.clear();
  if (job.state.entities.note(job.id, "unitsAt") === job.place)
    job.state.entities.setNote(job.id, "unitsAt", undefined);
  await scratch.eraseOldVersions();
}

/** Opens the workers' queue, which closes with the job. */
export async function connectQueue(job: EntityConnections & Monitoring, workers: Workers): Promise<Queue> {
  return job.own(await openQueue(workers, { signal: job.signal, log: job.log }));
}

/** Logs a failure to clean up after workers, unless the run was interrupted. */
export function warnUnsettled(job: Monitoring, error: unknown): void {
  if (job.signal.aborted) return;
  job.log.warn({ ...job.names, cause: job.failure(error).message }, "could not settle the workers' units");
}

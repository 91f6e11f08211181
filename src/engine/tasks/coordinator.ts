import { setTimeout } from "node:timers/promises";
import type { Workers } from "../../config/workers.js";
import { FreshetError } from "../../domain/errors.js";
import { openQueue } from "../../workers/open.js";
import type { Queue } from "../../workers/queue.js";
import type { Job } from "../entity/job.js";
import type { EntityRecords, Monitoring } from "../entity/job-parts.js";
import type { CopyUnit } from "./copy.js";
import { LOCAL_POOL, type Pool } from "./pool.js";
import { lostUnit, resultOf } from "./receipts.js";
import { RemotePool, type WorkerBackfill } from "./remote-pool.js";
import { type Assignment, Scratch } from "./scratch.js";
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
  const scratch = await Scratch.open(job, workers);
  if (!scratch) throw new Error("The config's check has let a share without a scratch store through");
  const queue = await connect(job, workers);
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
    // Units that were withdrawn fail, and the backfill hasn't.
    if (pool.stopped) return pool.stopped;
    throw error;
  } finally {
    // A worker that died may have left an upload unfinished, although its unit was done in the end.
    if (job.route.share.holds === "files") job.state.entities.setNote(job.id, "sweepDue", "due");
    await pool.close();
    if (!pool.astray) await tidy(job, scratch);
  }
}

/**
 * Deals with the units that a coordinator left with workers when it was cut off. Afterwards no worker is writing to the
 * share. Files that are being read for a backfill that will go on are left for that one to reattach to.
 */
export async function settleUnits(job: Job): Promise<void> {
  if (job.state.entities.note(job.id, "unitsAt") !== job.place) return;
  const goesOn = (backfill: string): boolean =>
    ["running", "scheduled"].includes(job.state.backfills.get(backfill)?.status ?? "");
  const settling = Scratch.open(job, workersOf(job)).then(async (scratch) => {
    if (scratch && (await settle(job, scratch, goesOn)) === 0) await tidy(job, scratch);
  });
  // Only the coordinator changes a table, so a scratch store that can't be reached holds up nothing else.
  await (job.route.share.holds === "files" ? settling : settling.catch((error: unknown) => warn(job, error)));
}

/** For a purge: stops every unit, and removes all that workers have left. */
export async function dropUnits(job: Job): Promise<void> {
  const isDue = job.state.entities.note(job.id, "unitsAt") === job.place || workersOf(job) !== undefined;
  const scratch = isDue ? await Scratch.open(job, workersOf(job)) : undefined;
  if (!scratch) return;
  await settle(job, scratch, () => false);
  await clear(job, scratch);
}

/** Gives how many units it has left for backfills that will go on. */
async function settle(job: Job, scratch: Scratch, goesOn: (backfill: string) => boolean): Promise<number> {
  const copies = new Map<string, Assignment>();
  let awaited = 0;
  for (const id of await scratch.assigned()) {
    const assignment = await scratch.assignment(id);
    if (assignment?.unit.kind === "copy") copies.set(id, assignment);
    else if (assignment?.unit.kind === "read" && goesOn(assignment.backfill) && workersOf(job)) awaited++;
    else await scratch.remove(id);
  }
  if (copies.size > 0) await endCopies(job, scratch, copies, goesOn);
  return awaited;
}

/** Waits for the copies that workers have begun, and keeps their work. Without Temporal it outwaits their deadlines. */
async function endCopies(
  job: Job,
  scratch: Scratch,
  copies: ReadonlyMap<string, Assignment>,
  goesOn: (backfill: string) => boolean,
): Promise<void> {
  const workers = workersOf(job);
  async function end(queue: Queue, id: string, { backfill, unit }: Assignment): Promise<void> {
    await queue.cancel(id, goesOn(backfill) ? "waiting" : "any");
    const receipt = await queue.receipt(id);
    if (receipt === "lost") throw lostUnit();
    if (receipt === "cancelled" || receipt.status !== "done" || unit.kind !== "copy" || unit.generation !== undefined)
      return;
    const { failures } = await resultOf<CopyUnit>(scratch, id, receipt);
    confirmCopies(job, backfill, unit, new Set(failures.map(({ key }) => key)));
    job.log.info({ ...job.names, unit: id, worker: receipt.worker }, "reattached to a unit");
  }
  try {
    if (workers) {
      const queue = await connect(job, workers);
      await Promise.all([...copies].map(([id, assignment]) => end(queue, id, assignment)));
      return;
    }
  } catch (error) {
    job.signal.throwIfAborted();
    warn(job, error);
  }
  for (const id of copies.keys()) await scratch.remove(id);
  const longest = Math.max(...[...copies.values()].map(({ heartbeatTimeout }) => heartbeatTimeout));
  job.log.info({ ...job.names, milliseconds: longest }, "waiting for the deadlines of workers to pass");
  await setTimeout(longest, undefined, { signal: job.signal });
}

function confirmCopies(job: EntityRecords, backfill: string, { files }: CopyUnit, failed: ReadonlySet<string>): void {
  const live = job.generation("live");
  if (!live) return;
  const ledger = job.state.ledger(live.id);
  const confirmed = files.flatMap((file) => {
    const record = failed.has(file.key) ? undefined : ledger.get(file.key);
    return record?.pending === "write" ? { ...record, ...file, pending: null, writtenBy: backfill } : [];
  });
  ledger.put(confirmed);
}

/** No unit is under way any more, so what can't be removed now is in nobody's way. */
function tidy(job: EntityRecords & Monitoring, scratch: Scratch): Promise<void> {
  return clear(job, scratch).catch((error: unknown) => warn(job, error));
}

async function clear(job: EntityRecords, scratch: Scratch): Promise<void> {
  await scratch.clear();
  if (job.state.entities.note(job.id, "unitsAt") === job.place)
    job.state.entities.setNote(job.id, "unitsAt", undefined);
  await scratch.eraseOldVersions();
}

async function connect(job: Job, workers: Workers): Promise<Queue> {
  return job.own(await openQueue(workers, { signal: job.signal, log: job.log }));
}

function workersOf({ context }: Job): Workers | undefined {
  return context.config.workers instanceof FreshetError ? undefined : context.config.workers;
}

function warn(job: Monitoring, error: unknown): void {
  if (job.signal.aborted) return;
  job.log.warn({ ...job.names, cause: job.failure(error).message }, "could not settle the workers' units");
}

import { setTimeout } from "node:timers/promises";
import { type ScratchPlace, scratchPlaceOf } from "../../config/scratch-place.js";
import type { Workers } from "../../config/workers.js";
import { FreshetError } from "../../domain/errors.js";
import type { Queue } from "../../workers/queue.js";
import { dataFree } from "../context/journal.js";
import type { Job } from "../entity/job.js";
import type { EntityRecords } from "../entity/job-parts.js";
import {
  clearFormerScratch,
  clearScratch,
  connectQueue,
  openScratch,
  tryClearScratch,
  warnUnsettled,
} from "./coordinator.js";
import type { CopyUnit } from "./copy.js";
import type { Assignment, Scratch } from "./scratch.js";
import { fetchResult, lostUnit } from "./worker-results.js";

/**
 * Settles the units that a coordinator left with workers when it was cut off. Afterwards no worker is writing to the
 * share. Read units are kept if their backfill will resume, so that it can reattach to them.
 */
export async function settleUnits(job: Job): Promise<void> {
  if (job.state.entities.note(job.id, "unitsAt") !== job.place) {
    // An earlier release's worker may have written to the private place after its backfill had ended.
    if (job.generation("live")?.archived === false) await clearFormerScratch(job, ["share"]);
    return;
  }
  await clearFormerScratch(job, unusedPlaces(job));
  const willResume = (backfill: string): boolean =>
    ["running", "scheduled"].includes(job.state.backfills.get(backfill)?.status ?? "");
  const settling = openScratch(job).then(async (scratch) => {
    if ((await settle(job, scratch, willResume)) === 0) await tryClearScratch(job, scratch);
  });
  // Only the coordinator writes to a table, so an unreachable scratch store needn't fail the run.
  await (job.route.share.holds === "files" ? settling : settling.catch((error: unknown) => warnUnsettled(job, error)));
}

/** For a purge: stops every unit, and removes all that workers have left. */
export async function dropUnits(job: Job): Promise<void> {
  const isDue = job.state.entities.note(job.id, "unitsAt") === job.place || workersOf(job) !== undefined;
  if (!isDue) return;
  await clearFormerScratch(job, unusedPlaces(job));
  const scratch = await openScratch(job);
  await settle(job, scratch, () => false);
  await clearScratch(job, scratch);
}

function unusedPlaces({ context: { config }, route }: Job): ScratchPlace[] {
  return (["share", "archive"] as const).filter((place) => place !== scratchPlaceOf(config, route));
}

/** Ends or removes each assigned unit, and returns how many it has kept for backfills that will resume. */
async function settle(job: Job, scratch: Scratch, willResume: (backfill: string) => boolean): Promise<number> {
  const copies = new Map<string, Assignment>();
  let awaited = 0;
  for (const id of await scratch.assigned()) {
    const assignment = await scratch.assignment(id);
    if (assignment?.unit.kind === "copy") copies.set(id, assignment);
    else if (assignment?.unit.kind === "read" && willResume(assignment.backfill) && workersOf(job)) awaited++;
    else await scratch.remove(id);
  }
  if (copies.size > 0) await endCopies(job, scratch, copies, willResume);
  return awaited;
}

/**
 * Waits for the copy units that workers have started, and records their files. If Temporal can't be reached, it waits
 * until their deadlines have passed.
 */
async function endCopies(
  job: Job,
  scratch: Scratch,
  copies: ReadonlyMap<string, Assignment>,
  willResume: (backfill: string) => boolean,
): Promise<void> {
  const workers = workersOf(job);
  async function end(queue: Queue, id: string, { backfill, unit }: Assignment): Promise<void> {
    await queue.cancel(id, willResume(backfill) ? "waiting" : "any");
    const report = await queue.waitFor(id);
    if (report === "lost") throw lostUnit();
    if (report === "cancelled" || report.status !== "done" || unit.kind !== "copy" || unit.generation !== undefined)
      return;
    const { failures } = await fetchResult<CopyUnit>(scratch, id, report);
    confirmCopies(job, backfill, unit, new Set(failures.map(({ key }) => key)));
    job.log.info(dataFree({ ...job.names, unit: id, worker: report.worker }), "reattached to a unit");
  }
  try {
    if (workers) {
      const queue = await connectQueue(job, workers);
      // One unit that Temporal has lost mustn't cost the finished copies of the others.
      const ends = await Promise.allSettled([...copies].map(([id, assignment]) => end(queue, id, assignment)));
      for (const one of ends) if (one.status === "rejected") throw one.reason;
      return;
    }
  } catch (error) {
    job.signal.throwIfAborted();
    warnUnsettled(job, error);
  }
  for (const id of copies.keys()) await scratch.remove(id);
  const longest = Math.max(...[...copies.values()].map(({ heartbeatTimeout }) => heartbeatTimeout));
  job.log.info(dataFree({ ...job.names, milliseconds: longest }), "waiting for the deadlines of workers to pass");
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

function workersOf({ context }: Pick<Job, "context">): Workers | undefined {
  return context.config.workers instanceof FreshetError ? undefined : context.config.workers;
}

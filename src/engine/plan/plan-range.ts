import { type BackfillOptions, rangeOf } from "../../domain/backfill.js";
import { plainCircumstances } from "../../domain/consent.js";
import { Blocked, type Forecast, NO_WORK } from "../../domain/plan.js";
import type { EntitySnapshot, RunSpec } from "../../domain/run-spec.js";
import { PENDING, type SliceState } from "../../domain/slice-state.js";
import { type Slice, slicesIn } from "../../domain/slices.js";
import { expiredWarnings, RangeRun } from "../backfills/range-run.js";
import { sliceStates } from "../backfills/records.js";
import { progressInMemory, storedProgress } from "../backfills/slice-progress.js";
import type { Job } from "../entity/job.js";
import type { Planned } from "../pipeline/delivery.js";
import { fateOf, type RangeWork, type Revisions, type SliceEstimate } from "../pipeline/slices.js";

const FIRST = "Nothing has been delivered here yet, so these slices start the entity. The next sync loads the rest.";

/** Decides which slices of a range are read. One that has begun goes on with those that it has left. */
export async function planRange(
  job: Job,
  revisions: Revisions,
  snapshot: EntitySnapshot,
  spec: RunSpec & { readonly options: BackfillOptions },
): Promise<Planned> {
  const { options, record } = spec;
  const range = rangeOf(options);
  if (!range) throw new Error("The gate lets no range through without both ends");
  let work: RangeWork;
  try {
    work = await revisions.range(snapshot, spec, range);
  } catch (error) {
    if (!(error instanceof Blocked)) throw error;
    const circumstances = plainCircumstances(snapshot.fingerprint, "unknown");
    return { forecast: { ...NO_WORK, blockers: [error.blocker] }, circumstances, execute: () => Promise.reject(error) };
  }

  const hasBegun = record && job.state.backfills.get(record.id)?.startedAt != null;
  const failed = job.state.slices.lastFailed(job.id);
  const slices: SliceState[] = hasBegun
    ? sliceStates(job.state, record.id)
    : [...slicesIn(range)].map((slice) => stateOf(slice, work.estimate(slice), options, failed.has(slice)));
  const due = slices.filter(({ status }) => PENDING.includes(status)).map(({ slice }) => slice);
  const forecast = await forecastOf(work, slices, due);
  return {
    forecast: {
      ...forecast,
      warnings: [...(snapshot.live?.publishedAt == null ? [FIRST] : []), ...forecast.warnings],
    },
    circumstances: work.circumstances,
    remember: work.remember,
    execute: (attempt) => new RangeRun(job, work, attempt, options, storedProgress(job, work, attempt)).run(),
    dryRun: (attempt) => new RangeRun(job, work, attempt, { ...options, maxActive: 1 }, progressInMemory(due)).run(),
  };
}

function stateOf(
  slice: Slice,
  { loaded, flawed, leftAlone }: SliceEstimate,
  { reprocess }: BackfillOptions,
  failed: boolean,
): SliceState {
  if (leftAlone) return { slice, ...leftAlone };
  const isDue = reprocess === "completed" || !loaded || (reprocess === "failed" && (failed || flawed));
  return isDue ? { slice, status: "queued" } : { slice, status: "skipped", message: "It has been loaded." };
}

async function forecastOf(
  work: RangeWork,
  slices: readonly SliceState[],
  pending: readonly Slice[],
): Promise<Forecast> {
  const due = pending.map((slice) => work.estimate(slice));
  const sum = (measure: "files" | "bytes" | "rows"): number => due.reduce((total, one) => total + one[measure], 0);
  const [loss, excluded, deleted] = [fateOf(due, "loss"), fateOf(due, "excluded"), fateOf(due, "deleted")];
  const overhead = due.length > 0 ? work.overhead : undefined;
  return {
    ...NO_WORK,
    files: { toLoad: sum("files") + (overhead?.files ?? 0), toRemove: loss.files + excluded.files + deleted.files },
    bytes: { toLoad: sum("bytes") + (overhead?.bytes ?? 0) },
    rowsToRead: sum("rows"),
    loss,
    kept: fateOf(due, "kept"),
    excluded,
    excludedAndGone: await work.excludedAndGone?.(pending),
    deleted,
    slices,
    blockers: work.blockers,
    warnings: [...work.warnings, ...expiredWarnings(slices)],
  };
}

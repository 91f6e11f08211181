import { advice } from "../../domain/advice.js";
import { type BackfillOptions, rangeOf } from "../../domain/backfill.js";
import { plainCircumstances } from "../../domain/consent.js";
import { groupBy } from "../../domain/grouping.js";
import type { Advice } from "../../domain/next-step.js";
import { counted } from "../../domain/phrases.js";
import { Blocked, type Blocker, type Forecast, NO_WORK } from "../../domain/plan.js";
import type { EntitySnapshot, RunSpec } from "../../domain/run-spec.js";
import { loadsNothing, PENDING, type SliceState } from "../../domain/slice-state.js";
import { describeSlices, type Slice, slicesIn } from "../../domain/slices.js";
import type { EntityRecords } from "../entity/job-parts.js";
import { sliceStates } from "../entity/slicing.js";
import { fateOf, type SliceEstimate, type SlicePlan, type SliceSource } from "../pipeline/slices.js";
import type { RunPlan } from "./run-plan.js";

const FIRST = "Nothing has been delivered here yet, so these slices start the entity. The next sync loads the rest.";

const NEVER_EMPTIED = "Accepting the loss drops none of it: only a full backfill empties a slice.";

/** Decides which slices of a range are read. A backfill that has begun goes on with the slices that it has left. */
export async function planRange(
  job: EntityRecords,
  source: SliceSource,
  snapshot: EntitySnapshot,
  spec: RunSpec & { readonly options: BackfillOptions },
): Promise<RunPlan> {
  const { options, record } = spec;
  const range = rangeOf(options);
  if (!range) throw new Error("The gate lets no range through without both ends");
  const plan = await orBlocker(source.plan(snapshot, spec, range));
  if ("code" in plan) {
    const circumstances = plainCircumstances(snapshot.fingerprint, "unknown");
    return { forecast: { ...NO_WORK, blockers: [plan] }, circumstances, work: { kind: "none" } };
  }
  const { work, circumstances, observations } = plan;
  const hasBegun = record && job.state.backfills.get(record.id)?.startedAt != null;
  const failed = job.state.slices.lastFailed(job.id);
  const slices: SliceState[] = hasBegun
    ? sliceStates(job.state, record.id)
    : [...slicesIn(range)].map((slice) => firstState(slice, source.estimate(work, slice), options, failed.has(slice)));
  const due = slices.filter(({ status }) => PENDING.includes(status)).map(({ slice }) => slice);
  const first = snapshot.live?.publishedAt == null ? [FIRST] : [];
  const forecast = {
    ...totalOf(
      due.map((slice) => source.estimate(work, slice)),
      plan,
    ),
    excludedAndGone: await source.excludedAndGone?.(work, due),
    repair:
      spec.isPreview && due.length > 0
        ? { unarchived: await source.countUnarchived?.(work, due, spec, snapshot.live), writes: "differences" as const }
        : undefined,
    slices,
    blockers: plan.blockers,
    warnings: [...first, ...plan.warnings, ...expiredWarnings(slices, spec), ...idleWarnings(slices)],
  };
  return { forecast, circumstances, observations, work: { kind: "slices", work, pace: options, due } };
}

/** Whether a slice of a new backfill is queued, skipped under `reprocess`, or left alone. */
export function firstState(
  slice: Slice,
  { loaded, flawed, leftAlone }: SliceEstimate,
  { reprocess }: BackfillOptions,
  failed: boolean,
): SliceState {
  if (leftAlone) return { slice, ...leftAlone };
  const isDue = reprocess === "completed" || !loaded || (reprocess === "failed" && (failed || flawed));
  return isDue ? { slice, status: "queued" } : { slice, status: "skipped", message: "It has been loaded." };
}

function totalOf(due: readonly SliceEstimate[], plan: SlicePlan): Forecast {
  const sum = (measure: "files" | "bytes" | "rows"): number => due.reduce((total, one) => total + one[measure], 0);
  const [loss, excluded, deleted] = [fateOf(due, "loss"), fateOf(due, "excluded"), fateOf(due, "deleted")];
  const overhead = due.length > 0 ? plan.overhead : undefined;
  return {
    ...NO_WORK,
    files: { toLoad: sum("files") + (overhead?.files ?? 0), toRemove: loss.files + excluded.files + deleted.files },
    bytes: { toLoad: sum("bytes") + (overhead?.bytes ?? 0) },
    rowsToRead: sum("rows"),
    loss,
    kept: fateOf(due, "kept"),
    excluded,
    deleted,
  };
}

function orBlocker(planning: Promise<SlicePlan>): Promise<SlicePlan | Blocker> {
  return planning.catch((error: unknown) => (error instanceof Blocked ? error.blocker : Promise.reject(error)));
}

/** Warns of the slices that are left alone as expired, once for each cause. */
export function expiredWarnings(slices: readonly SliceState[], { given }: RunSpec): Advice[] {
  const expired = slices.filter(({ status }) => status === "expired");
  return [...new Map(expired.map(({ message = "", text }) => [message, text]))].map(([message, text]) => {
    const dates = describeSlices(expired.filter((one) => one.message === message).map(({ slice }) => slice));
    return advice`Left alone: ${dates}. ${{ message, text }}${given.onExpired === "drop" ? ` ${NEVER_EMPTIED}` : ""}`;
  });
}

/** Warns if all of a range's slices are left alone. */
export function idleWarnings(slices: readonly SliceState[]): string[] {
  const statuses = slices.map(({ status }) => status);
  if (!loadsNothing(statuses)) return [];
  const counts = [...groupBy(statuses, (status) => status)].map(
    ([status, some]) => `${counted(some.length, "slice")} ${status}`,
  );
  return [`There is nothing to load, so the share stays as it is: ${counts.join(", ")}.`];
}

/** A range's forecast, once reading has shown that some more slices are left alone. */
export function withoutSlices(
  forecast: Forecast,
  source: SliceSource,
  work: unknown,
  leftAlone: readonly SliceState[],
): Forecast {
  if (leftAlone.length === 0) return forecast;
  const found = new Map(leftAlone.map((one) => [one.slice, one]));
  const slices = (forecast.slices ?? []).map((one) => found.get(one.slice) ?? one);
  const due = slices.filter(({ status }) => PENDING.includes(status)).map(({ slice }) => source.estimate(work, slice));
  return { ...forecast, slices, loss: fateOf(due, "loss"), kept: fateOf(due, "kept") };
}

import type { Backfill } from "../../../state/backfills.js";
import { namesOf, type Selected } from "../../config/config.js";
import type { UNFINISHED } from "../../domain/backfill.js";
import type { Failure } from "../../domain/failure.js";
import { isFrozen } from "../../domain/gate.js";
import type { Generation } from "../../domain/generation.js";
import { type Extent, type Forecast, join, type SliceFate } from "../../domain/plan.js";
import { driftedSlices } from "../../domain/recorded-drift.js";
import { labelOf, type Names } from "../../domain/run.js";
import { isFlagged, runSpecsFor } from "../../domain/run-spec.js";
import { PENDING } from "../../domain/slice-state.js";
import { type Grain, parseSlice, rangesMeet, type Slice, sliceAt, wallEnd } from "../../domain/slices.js";
import { shortestTtl } from "../../domain/ttl.js";
import { type Advised, advised, plainMessages } from "../../domain/warnings.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";
import { driftOf } from "../entity/drift-record.js";
import type { EntityConfig, EntityRecords, Monitoring } from "../entity/job-parts.js";
import { slicingOf } from "../entity/slicing.js";
import type { Delivery } from "../pipeline/delivery.js";
import type { SliceSource } from "../pipeline/slices.js";
import { missingSlices } from "../run/gaps.js";
import { snapshotWithoutLease, withUnlockedEntity } from "../run/inspect.js";

const MOST_SLICES = 5000;

/**
 * - `expired`: the share has it, and the source no longer has all of it.
 * - `wouldBeLost`: the backfill that is recommended or flagged would drop data of it, for the reason in `fate`.
 * - `drifted`: `verify` has found that it differs from the source, and nothing has rewritten it since.
 * - `scheduled`, `running`, `paused`: a backfill with that status has yet to publish it.
 * - `failed`: the latest backfill of it failed, and it has its old data, if any.
 */
export type SliceCondition =
  "present" | "gap" | "dismissedGap" | "expired" | "wouldBeLost" | "drifted" | "failed" | (typeof UNFINISHED)[number];

export interface CalendarSlice {
  readonly slice: Slice;
  readonly standing: SliceCondition;
  readonly fate?: SliceFate;
  /** What `verify` has found there, such as `2 rows missing`, whatever the standing. */
  readonly drift?: string;
  /** The unfinished backfill that has yet to publish it. `startAt` is set while that waits for its time. */
  readonly backfill?: { readonly id: string; readonly startAt: string | null };
}

/** An entity's history, slice by slice, against what its source still holds. */
export interface Calendar extends Names, Advised {
  readonly grain: Grain;
  readonly timezone: string;
  /** The slice that contains the present moment. */
  readonly current: Slice;
  /** In time order; the latest 5,000. Empty where nothing gives rows a date. */
  readonly slices: readonly CalendarSlice[];
  /** The source's TTL in milliseconds, the shortest if there are several. Null without one, and for a table. */
  readonly ttl: number | null;
  /** Where the source's history begins: by its TTL, or else after the last expired slice. Null if nothing says. */
  readonly windowStart: Slice | null;
  /** The data that a full backfill can't reload, whether it would be kept or lost. Null where that isn't known. */
  readonly expired: Extent | null;
  /** What couldn't be observed, and why. */
  readonly unknown: readonly string[];
}

type CalendarData = Pick<Calendar, "slices" | "ttl" | "windowStart" | "expired"> & {
  readonly unknown: readonly Failure[];
};

/** Builds an entity's calendar. A failure is reported in `unknown`, and isn't thrown. */
export async function calendarOf(context: Context, selected: Selected): Promise<Calendar> {
  const names = namesOf(selected);
  const slicing = slicingOf(selected);
  const { unknown, ...findings } = await withUnlockedEntity(context, selected, readCalendar).catch(
    (error: unknown): CalendarData => {
      const failure = failureOf(context, error, labelOf(names));
      return { slices: [], ttl: null, windowStart: null, expired: null, unknown: [failure] };
    },
  );
  return {
    ...names,
    grain: slicing.grain,
    timezone: selected.transfer.timezone,
    current: slicing.at(context.now()),
    ...findings,
    unknown: plainMessages(unknown),
    ...advised(unknown),
  };
}

async function readCalendar(job: EntityRecords & Monitoring, delivery: Delivery): Promise<CalendarData> {
  const { state, slicing } = job;
  const snapshot = await snapshotWithoutLease(job, delivery.target, (await delivery.source.define()).definition);
  const { live } = snapshot;
  const held = new Set(live?.publishedAt == null ? [] : (await delivery.source.slices.held(live)).keys());
  const unknown: Failure[] = [];
  const [spec] = runSpecsFor(snapshot, { kind: "backfill", consent: {} });
  const planned = await delivery.source
    .plan(snapshot, spec)
    .catch((error: unknown) => void unknown.push(job.failure(error)));
  const expired =
    planned && planned.forecast.uncounted === undefined ? join(planned.forecast.loss, planned.forecast.kept) : null;
  // Use exact dates where there are any: one missing file doesn't mean that every earlier slice has expired.
  const exact = planned?.forecast.dates?.expired;
  const isIn = (slice: Slice, { from, to }: Pick<Extent, "from" | "to">): boolean =>
    parseSlice(from ?? "") !== undefined &&
    rangesMeet({ from: from ?? "", to: to ?? "" }, { from: slice, to: slice }) &&
    (exact?.has(slice) ?? true);
  const atRisk = snapshot.reasons.length > 0 || isFlagged(snapshot) ? planned?.forecast.loss : undefined;

  const standings = new Map<Slice, SliceCondition>();
  const set = (slices: Iterable<Slice>, standing: SliceCondition): void => {
    for (const slice of slices) standings.set(slice, standing);
  };
  const gone = [...held].filter((slice) => expired && isIn(slice, expired)).sort();
  const expiredSlices = new Set(gone);
  const fateOf =
    live && planned && expired ? await fates(job, delivery.source.slices, live, planned.forecast) : undefined;
  const isRemoved = (slice: Slice): boolean => ["excluded", "deleted"].includes(fateOf?.(slice) ?? "");
  set(state.gaps.dismissed(job.id).keys(), "dismissedGap");
  set(missingSlices(job, held), "gap");
  set(held, "present");
  set(state.slices.lastFailed(job.id), "failed");
  set(gone, "expired");
  set(
    [...held].filter((slice) => atRisk && (isIn(slice, atRisk) || isRemoved(slice))),
    "wouldBeLost",
  );
  const drifted = driftedSlices(live && driftOf(state, live.id));
  set(drifted.keys(), "drifted");
  const backfills = new Map<Slice, CalendarSlice["backfill"]>();
  for (const { id, options, standing, startAt } of unfinishedBackfills(job)) {
    const due =
      options.mode === "full" && standing === "running"
        ? [...held].filter((slice) => !expiredSlices.has(slice))
        : state.slices.of(id, PENDING).map(({ slice }) => slice);
    set(due, standing);
    for (const slice of due) backfills.set(slice, { id, startAt });
  }

  const ttl = planned ? shortestTtl(planned.circumstances.ttl) : null;
  const last = gone.at(-1);
  const byExpiry = last === undefined ? null : sliceAt(wallEnd(last), slicing.grain);
  const slices = [...standings]
    .map(([slice, standing]) => ({
      slice,
      standing,
      ...(drifted.has(slice) && { drift: drifted.get(slice) }),
      ...(backfills.has(slice) && { backfill: backfills.get(slice) }),
      ...(held.has(slice) && {
        fate: expiredSlices.has(slice) ? ("expired" as const) : (fateOf?.(slice) ?? "unknown"),
      }),
    }))
    .sort((a, b) => (a.slice < b.slice ? -1 : 1));
  return {
    slices: slices.slice(-MOST_SLICES),
    ttl,
    windowStart: ttl === null ? byExpiry : slicing.at(job.now() - ttl),
    expired,
    unknown,
  };
}

/** An entity's unfinished backfills, the running ones last, so that those decide a slice that several have. */
function unfinishedBackfills({ state, id, now }: EntityRecords): (Pick<Backfill, "id" | "options"> & {
  readonly standing: SliceCondition;
  readonly startAt: string | null;
})[] {
  const unfinished = state.backfills.unfinished(id);
  return (["paused", "scheduled", "running"] as const).flatMap((standing) =>
    unfinished
      .filter(({ status }) => status === standing)
      .map(({ id, options }) => {
        const at = standing === "scheduled" ? (options.startAt ?? 0) : 0;
        return { id, options, standing, startAt: at > now() ? new Date(at).toISOString() : null };
      }),
  );
}

/** Returns a function that says what a full backfill would do to a slice that hasn't expired. */
async function fates(
  job: EntityConfig,
  source: SliceSource,
  live: Generation,
  { dates, excluded, deleted }: Forecast,
): Promise<(slice: Slice) => SliceFate> {
  // If slices come from a column, it isn't known which of them hold rows of a file that would be removed.
  const isKnown = dates !== undefined || excluded.files + deleted.files === 0;
  const offered = job.route.source.holds === "tables" ? await source.offered(live).catch(() => null) : undefined;
  return (slice) => {
    if (!isKnown || offered === null) return "unknown";
    if (dates?.excluded?.has(slice)) return "excluded";
    if (isFrozen(slice, job.transfer.backfill.frozenBefore)) return "frozen";
    return dates?.deleted?.has(slice) || offered?.has(slice) === false ? "deleted" : "reloaded";
  };
}

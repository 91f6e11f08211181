import type { SliceRecord, Staging } from "../../../state/slices.js";
import type { Generation } from "../../domain/generation.js";
import { type Blocker, type Extent, type Forecast, join, NOTHING } from "../../domain/plan.js";
import type { EntitySnapshot, RunSpec } from "../../domain/run-spec.js";
import type { SliceState } from "../../domain/slice-state.js";
import type { Slice, SliceRange } from "../../domain/slices.js";
import { type Attempt, addCounts, NO_COUNTS, type RunCounts } from "./attempt.js";
import type { SourcePlan } from "./source-plan.js";

/** A source's part in range backfills. `Work` is the detail of its own plan. */
export interface SliceSource<Update = unknown, Shadow = unknown, Work = unknown> {
  /** The slices that the share has data of, each with its number of rows, or of files where those give the slices. */
  held(live: Generation): Promise<ReadonlyMap<Slice, number>>;
  /** The slices that the source has data of, at least within `range`. Undefined where only reading every file would tell. */
  offered(live: Generation, range?: SliceRange): Promise<ReadonlySet<Slice> | undefined>;
  /** Plans a range backfill, and changes nothing. It fails with `Blocked` if nothing says which slice a row is in. */
  plan(snapshot: EntitySnapshot, spec: RunSpec, range: SliceRange): Promise<SlicePlan<Work>>;
  estimate(work: Work, slice: Slice): SliceEstimate;
  /** Of the excluded data in some slices, what the source no longer has. Undefined if that can't be found out. */
  excludedAndGone?(work: Work, slices: readonly Slice[]): Promise<Extent | undefined>;
  /** Of the files that some slices need, how many the archive lacks. Undefined if it can't be asked. */
  countUnarchived?(work: Work, slices: readonly Slice[], spec: RunSpec, live?: Generation): Promise<number | undefined>;
  reader(work: Work, shadow: Shadow, attempt: Attempt): SliceReader<Update>;
}

/** A source's plan for a range backfill. */
export interface SlicePlan<Work = unknown> extends Pick<SourcePlan<Work>, "circumstances" | "observations" | "work"> {
  readonly blockers: readonly Blocker[];
  readonly warnings: readonly string[];
  /** What is read once, however many slices there are. */
  readonly overhead?: { readonly files: number; readonly bytes: number };
}

/** Reads one attempt's slices into a shadow. */
export interface SliceReader<Update = unknown> {
  /** Whether reading several small slices at once costs much less than reading each. Otherwise `stage` gets one. */
  readonly readsTogether: boolean;
  /**
   * Reads some slices, given in time order, into the shadow. It fails with `Blocked` if one fails its checks. After any
   * failure of several, each is tried alone. Calls may overlap.
   */
  stage(slices: readonly Slice[]): Promise<Stagings>;
  /** Which of an earlier attempt's slices have changed since, in the source or by a sync, and must be read again. */
  outdated(staged: readonly StagedSlice[]): Promise<Slice[]>;
  /** The update that puts these slices in place of the live ones. */
  update(staged: readonly StagedSlice[]): Promise<Update>;
}

export type Stagings = ReadonlyMap<Slice, Staging | LeftAlone>;

/** Why a slice isn't read. */
export interface LeftAlone extends Pick<SliceState, "message" | "text" | "undecided"> {
  readonly status: "expired" | "empty";
}

export const EXPIRED: LeftAlone = { status: "expired", message: "The source has expired it." };

/** What can be told of a slice without reading it. */
export interface SliceEstimate {
  /** The share has data of the slice. */
  readonly loaded: boolean;
  /** `onBadFile: skip` has left out one of the slice's files. */
  readonly flawed?: boolean;
  readonly leftAlone?: LeftAlone;
  /** How much there is to read. Where a column of files gives the slices, `rows` is how many the share has. */
  readonly files: number;
  readonly bytes: number;
  readonly rows: number;
  /** What becomes of the delivered files that aren't read again. */
  readonly fates?: Readonly<Record<"loss" | "kept" | "excluded" | "deleted", Extent>>;
}

/** The total, over some slices, of the delivered files that have one fate. */
export function fateOf(estimates: readonly SliceEstimate[], fate: keyof NonNullable<SliceEstimate["fates"]>): Extent {
  return estimates.reduce((all, { fates }) => join(all, fates?.[fate] ?? NOTHING), NOTHING);
}

/** What some slices lose with consent or by an edit, which doesn't count as shrinkage. */
export function explainedBy(estimates: readonly SliceEstimate[]): Pick<Forecast, "loss" | "excluded"> {
  return { loss: fateOf(estimates, "loss"), excluded: fateOf(estimates, "excluded") };
}

/** A slice that has been read into the shadow, and not yet published. */
export interface StagedSlice extends SliceRecord {
  readonly staging: Staging;
}

/** The files, bytes and rows that publishing some staged slices delivers. */
export function stagedCounts(staged: readonly StagedSlice[]): RunCounts {
  return staged.reduce(
    (total, { staging: { files, bytes, rows } }) => addCounts(total, { filesLoaded: files, bytes, rows }),
    NO_COUNTS,
  );
}

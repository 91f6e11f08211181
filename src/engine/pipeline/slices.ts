import type { SliceRecord, Staging } from "../../../state/slices.js";
import type { Circumstances } from "../../domain/consent.js";
import type { Difference } from "../../domain/drift.js";
import type { Generation } from "../../domain/generation.js";
import { type Blocker, type Extent, join, NOTHING } from "../../domain/plan.js";
import type { EntitySnapshot, RunSpec } from "../../domain/run-spec.js";
import type { SliceState } from "../../domain/slice-state.js";
import type { Slice, SliceRange } from "../../domain/slices.js";
import type { Attempt, Planned } from "./delivery.js";

/** How a delivery finds and changes parts of its live generation. Until a method is given an attempt, it only looks. */
export interface Revisions {
  /** The slices that the share has data of. */
  held(live: Generation): Promise<ReadonlySet<Slice>>;
  /** Those that the source has data of, or undefined where only reading every file would tell. */
  offered(live: Generation): Promise<ReadonlySet<Slice> | undefined>;
  /** Throws `Blocked` if the entity has no slices. */
  range(snapshot: EntitySnapshot, spec: RunSpec, range: SliceRange): Promise<RangeWork>;
  audit(snapshot: EntitySnapshot, live: Generation, spec: RunSpec): Promise<Audit>;
  /** Plans putting back what `situation.displaced` holds. */
  undo(snapshot: EntitySnapshot, spec: RunSpec): Promise<Planned>;
}

/** Why a slice isn't read. */
export interface LeftAlone extends Pick<SliceState, "message"> {
  readonly status: "expired" | "empty";
}

export const EXPIRED: LeftAlone = { status: "expired", message: "The source has expired it." };

/** What can be told of a slice without reading it. */
export interface SliceEstimate {
  /** The share has data of it. */
  readonly loaded: boolean;
  /** `onBadFile: skip` has left out one of its files. */
  readonly flawed?: boolean;
  readonly leftAlone?: LeftAlone;
  /** To read. From a table, `rows` is how many the share has. */
  readonly files: number;
  readonly bytes: number;
  readonly rows: number;
  /** The fate of delivered files that aren't read again. */
  readonly fates?: Readonly<Record<"loss" | "kept" | "excluded" | "deleted", Extent>>;
}

export function fateOf(estimates: readonly SliceEstimate[], fate: keyof NonNullable<SliceEstimate["fates"]>): Extent {
  return estimates.reduce((all, { fates }) => join(all, fates?.[fate] ?? NOTHING), NOTHING);
}

/** What goes with consent or by an edit, and so doesn't count as shrinkage. */
export function explainedBy(estimates: readonly SliceEstimate[]): Readonly<Record<"loss" | "excluded", Extent>> {
  return { loss: fateOf(estimates, "loss"), excluded: fateOf(estimates, "excluded") };
}

export interface StagedSlice extends SliceRecord {
  readonly staging: Staging;
}

/** In a dry run, `stage` and `publish` read and check as they would, and write nothing. */
export interface RangeWork {
  readonly circumstances: Circumstances;
  readonly blockers: readonly Blocker[];
  readonly warnings: readonly string[];
  /** What is read once, whichever slices there are. */
  readonly overhead?: { readonly files: number; readonly bytes: number };
  remember?(): void;
  estimate(slice: Slice): SliceEstimate;
  /** Of the excluded data in some slices, what the source no longer has. Undefined if that can't be found out. */
  excludedAndGone?(slices: readonly Slice[]): Promise<Extent | undefined>;
  /** False when the shadow of an earlier turn no longer suits the live generation. */
  suits(shadow: Generation): boolean;
  /** Reads a slice into the shadow, beside any others being read. Throws `Blocked` if what it loaded fails the checks. */
  stage(attempt: Attempt, shadow: string, slice: Slice): Promise<Staging | LeftAlone>;
  /** Those of an earlier turn's slices that the source or a sync has overtaken. */
  outdated(attempt: Attempt, shadow: string, staged: readonly StagedSlice[]): Promise<Slice[]>;
  /** Compares the slices with the live data, replaces what differs, and records how each has fared. */
  publish(attempt: Attempt, shadow: string, staged: readonly StagedSlice[]): Promise<void>;
}

/** A comparison of the source, the ledger and the share. */
export interface Audit {
  readonly differences: readonly Difference[];
  /** What the source has that the next sync will deliver, which is no drift. */
  readonly pending: { readonly files: number; readonly rows: number };
  readonly warnings: readonly string[];
  /** Removes the differences that have no obstacle. */
  repair(attempt: Attempt): Promise<void>;
}

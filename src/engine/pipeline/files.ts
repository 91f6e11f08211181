import type { SpillMap } from "../../../state/spill-map.js";
import type { Impact } from "../../domain/backfill.js";
import type { Generation } from "../../domain/generation.js";
import type { LedgerRecord } from "../../domain/ledger.js";
import type { Forecast } from "../../domain/plan.js";
import type { EntitySnapshot } from "../../domain/run-spec.js";
import type { Slice } from "../../domain/slices.js";
import type { SourceFile } from "../../domain/source-file.js";
import type { Origin } from "../connections/store-files.js";
import type { DeliveredGenerations } from "./delivered-files.js";
import type { SliceWorklist } from "./slice-worklist.js";
import type { StagedSlice } from "./slices.js";
import type { UndoStep } from "./source.js";
import type { Load, Worklist } from "./worklist.js";

// What a source and a target exchange when files are copied byte for byte.

/** Which files to copy and to remove. The target does the copying, since the bytes go straight into the share. */
export type FileUpdate = FileLoad | FileSlices | FileRepair | FileUndo;

/** A sync, or a `rebuild`: a full backfill or the rollback of one. */
export interface FileLoad {
  readonly kind: "sync" | "rebuild";
  readonly source: SourceFiles;
  readonly work: Worklist;
  readonly forecast: Forecast;
  /** Files in the share that the ledger doesn't know, and that the run may replace under `--adopt`. */
  readonly collisions: SpillMap<SourceFile>;
}

/** Slices that a range backfill has copied into a shadow, to replace the live ones. */
export interface FileSlices {
  readonly kind: "slices";
  readonly work: SliceWorklist;
  readonly collisions: SpillMap<SourceFile>;
  /** The generation that the slices have been copied into. */
  readonly shadow: string;
  readonly staged: readonly StagedSlice[];
  /** How many of the slices' delivered files go because they were deleted from the source. */
  readonly deleted: number;
}

interface FileRevision {
  readonly live: Generation;
  /** The ledger records to store. The file of a record that is pending removal leaves the share. */
  readonly records: SpillMap<LedgerRecord>;
  readonly impact: Impact;
}

/** The files that a repair copies again or removes. */
export interface FileRepair extends FileRevision {
  readonly kind: "repair";
  readonly source: SourceFiles;
  /** The files among `records` that Freshet didn't write. */
  readonly extras: SpillMap<SourceFile>;
}

/** The files that the rollback of a range backfill or a repair puts back or removes. */
export interface FileUndo extends FileRevision, Pick<UndoStep, "displaced" | "finishes"> {
  readonly kind: "undo";
}

/** What a target needs of the source while it copies. Keys are relative to the entity's location. */
export interface SourceFiles {
  /** Undefined for a file that has gone, or is archived. */
  stat(key: string): Promise<SourceFile | undefined>;
  originOf(file: SourceFile): Origin;
}

/** What a source may read of a file share. Keys are relative to the target. */
export interface DeliveredFiles {
  generations(snapshot: EntitySnapshot): DeliveredGenerations;
  list(): AsyncIterable<SourceFile[]>;
  stat(key: string): Promise<SourceFile | undefined>;
  /** Where to read the bytes of a file that `list` or `stat` gave. */
  originOf(file: SourceFile): Origin;
}

/** Where a range backfill copies each slice whole, before any of it is replaced. */
export interface FileShadow {
  readonly generation: string;
  add(
    slice: Slice,
    loads: AsyncIterable<Load[]>,
    total: { readonly files: number; readonly bytes: number },
  ): Promise<void>;
}

import type { Revising } from "../../../state/intents.js";
import type { Ledger } from "../../../state/ledger.js";
import type { Staging } from "../../../state/slices.js";
import type { TimeHistogram } from "../../domain/bound.js";
import type { ContentsChange, Entry, Span } from "../../domain/contents.js";
import type { Generation, Position } from "../../domain/generation.js";
import type { LedgerRecord } from "../../domain/ledger.js";
import type { Forecast } from "../../domain/plan.js";
import type { Evidence } from "../../domain/reasons.js";
import type { Slice } from "../../domain/slices.js";
import type { Column } from "../../domain/type-model.js";
import type { Damage, Match, Scan, Tally } from "../../ports/table-share.js";
import type { Revision } from "../../workbench/rows/revision.js";
import type { Rows } from "../../workbench/rows/rows.js";
import type { Labeller, Sum } from "../../workbench/rows/slice-rows.js";
import type { Job } from "../entity/job.js";
import type { EntityRecords, Workspace } from "../entity/job-parts.js";
import type { Attempt, RunCounts } from "./attempt.js";
import type { LeftAlone, StagedSlice, Stagings } from "./slices.js";
import type { TargetInventory } from "./target.js";

// What a source and a target exchange when rows are delivered. A source puts what it reads in the archive, and names it
// by its entries. The target brings the share to what those give.

/** Rows that have been read, with what to make of them. The target picks the winners. */
export type TableUpdate = Increment | NewGeneration | TableRevision | NoRows;

interface UpdateBase {
  /** What the run counts as delivered after the commit. Default for an increment: the rows that it writes. */
  readonly counts?: Partial<RunCounts>;
  /** The exported files that a repair writes again, or removes. */
  readonly damage?: readonly Damage[];
}

/** All the rows that the live entries have of some keys, as `entryRows` gives them. */
export interface KeyedRows {
  readonly keys: Match;
  readonly rows: Rows;
}

/** What a sync has read, to add to the live table. */
export interface Increment extends UpdateBase {
  readonly kind: "increment";
  readonly live: Generation;
  readonly forecast: Forecast;
  /** The table's columns afterwards. */
  readonly columns: readonly Column[];
  /** The source's columns in the rows that were read. Absent if none was. */
  readonly read?: readonly Column[];
  readonly change: ContentsChange;
  /** Entries that aren't live, as they are to be stored, such as undone rows and hashes. */
  readonly stored?: readonly Entry[];
  /** Only from a table source, to save the target a scan of the archive. */
  readonly archived?: KeyedRows;
  /** Only from a table source: why what it has read calls for a backfill. */
  readonly evidence?: readonly Evidence[];
  /** The generation's position afterwards. From a table source, the next sync reads on from there. */
  readonly position?: Position;
  /** Only from a source of files: what the ledger must record of them. */
  readonly files?: {
    readonly records: Iterable<LedgerRecord>;

    readonly evidence: readonly Evidence[];
    /** How many of the files the baseline's globs don't select. */
    readonly newlySelected: number;
  };
}

/** What a full backfill or its rollback has read, to replace the live table. */
export interface NewGeneration extends UpdateBase {
  readonly kind: "generation";
  readonly forecast: Forecast;
  readonly contents: GenerationContents;
  readonly earlyShadow?: EarlyShadow;
}

/** A shadow that was filled from segments while later files were read. It is used only if those are the whole table. */
export interface EarlyShadow {
  readonly id: string;
  readonly columns: readonly Column[];
  readonly paths: readonly string[];
}

/** A segment of whole files that this attempt has read. `columns` are the files' own. */
export interface NewSegment {
  readonly id: string;
  readonly columns: readonly Column[];
}

/**
 * Fills an early shadow from segments as they come. It never fails, and gives undefined if that wouldn't be sound, if
 * anything goes wrong, or if `segments` throws. Until it has ended, nothing else may use the share.
 */
export type FillEarly = (attempt: Attempt, segments: AsyncIterable<NewSegment>) => Promise<EarlyShadow | undefined>;

/** All that goes into a new generation of a table. */
export interface GenerationContents {
  readonly columns: readonly Column[];
  readonly entries: readonly Entry[];
  readonly position?: Position;
  /** Only from a table source: the entries that have the hashes of its rows. */
  readonly hashes?: readonly Entry[];
  /** A rollback leaves out some of the previous generation, which therefore stays the previous one. */
  readonly keepsPrevious?: boolean;
  /** Writes the new generation's ledger. `countRows` says how many of each file's rows it shows. */
  fillLedger?(ledger: Ledger, countRows: () => Promise<ReadonlyMap<string, number>>): Promise<void>;
}

/** The rows that the share loses and gains, and the change to the contents from which that follows. */
export interface RevisedRows extends Revision {
  readonly change: ContentsChange;
  /** How many of the rows that go have a tombstone in their place. */
  readonly flagged: number;
  /** In the part that is revised, the share has as many rows as the contents gave it. */
  readonly isCountIntact?: boolean;
  /** There, it also has the values that the contents gave it. */
  readonly isIntact?: boolean;
}

/** A range backfill, a repair or the rollback of either. Its rows have the table's `wholeColumns`. */
export interface TableRevision extends UpdateBase, RevisedRows, Pick<Revising, "restored" | "finishes"> {
  readonly kind: "revision";
  readonly live: Generation;
  readonly forecast: Forecast;
  readonly label: Labeller;
  /** The ledger records that change. One that is pending removal leaves the ledger. */
  readonly records?: Iterable<LedgerRecord>;
  readonly newlySelected?: number;
  readonly position?: Position;
  /** The slices that the revision publishes, each with what the table holds of that slice now. */
  readonly slices?: ReadonlyMap<Slice, Sum | undefined>;
}

/** There are no rows to write. */
export interface NoRows extends UpdateBase {
  readonly kind: "none";
  /** A full backfill has found no data to make a table from, and so is given up. */
  readonly abandons?: true;
  readonly unchanged?: UnchangedTable;
}

/** A sync has found a source table's rows as the last sync did. */
export interface UnchangedTable {
  readonly live: Generation;
  /** The source's columns that the entity reads. */
  readonly columns: readonly Column[];
  /** Set if the generation's position changes all the same. */
  readonly position?: Position;
}

export type Filters = Pick<Scan, "match" | "from" | "below">;

/** What a source may read of the delivered table: its contents in any generation, and what the share really holds. */
export interface DeliveredRows {
  /** JSON and nested values come back from the share equal, but perhaps not spelled alike. */
  readonly respellsJson: boolean;
  /** A generation's live entries, or those of some of its files. */
  entries(generation: Generation, files?: Iterable<string>): Promise<Entry[]>;
  inventory(): Promise<TargetInventory>;
  /** The columns that the share has, and how many rows. */
  tally(): Promise<Tally>;
  histogram(live: Generation, column: Column, span?: Span): Promise<TimeHistogram>;
  /**
   * The rows that the share has, with their withheld values from the archive. They have `columns`, which are at least as
   * wide as the generation's own, and `_freshet_id` if the table has that. A match is sent to the customer's
   * system, so it must have no value from another tenant's rows.
   */
  inShare(live: Generation, columns: readonly Column[], filters?: Filters): Promise<Rows>;
  /** The exported files that aren't as they were written. A table in a database has none. */
  damage(): Promise<Damage[]>;
}

/** What it takes to query the delivered table. */
export interface TableContext {
  readonly job: EntityRecords & Workspace;
  readonly table: DeliveredRows;
}

/** A `TableContext` with the connections for reading the source. */
export interface RowSourceContext extends TableContext {
  readonly job: Job;
}

/** One attempt at delivering rows, from any source. */
export interface TableRun extends RowSourceContext {
  readonly attempt: Attempt;
  readonly forecast: Forecast;
}

/** What a source has read of one slice. */
export interface SliceRows extends Omit<Staging, "stamp" | "rows" | "trimmed"> {
  readonly entries: readonly Entry[];
  /** How many rows the same data gave when it was delivered. */
  readonly before: number;
}

/** Reads some slices together, in a job of their own. `columns` are the live table's, if there is one. */
export type ReadSlices = (job: Job, columns: readonly Column[]) => Promise<SlicesRead>;

export interface SlicesRead {
  /** The source's columns as they were read. */
  readonly columns: readonly Column[];
  readonly bySlice: ReadonlyMap<Slice, SliceRows | LeftAlone>;
}

/** Some slices' entries, and the columns that hold their rows. */
export interface ShadowRows {
  readonly columns: readonly Column[];
  readonly bySlice: ReadonlyMap<Slice, readonly Entry[]>;
}

/** The live table, and some slices under the columns that it will have. */
export interface ShadowAgainstLive extends ShadowRows {
  readonly live: Generation;
}

/** Where a range backfill collects the rows of its slices, in the archive. */
export interface RowShadow {
  /** Checks what `read` gives, and adds all of it or none. It fails with `Blocked` if a slice would shrink too much. */
  add(read: ReadSlices): Promise<Stagings>;
  rows(staged: readonly StagedSlice[]): ShadowRows;
  /**
   * The live table and some slices' rows. If there is no live table yet, a real run publishes an empty one for the
   * slices to go into, and a dry run gets undefined.
   */
  against(staged: readonly StagedSlice[]): Promise<ShadowAgainstLive | undefined>;
}

/**
 * The `_freshet_loaded_at` of the rows that took a displaced generation's place, by which a rollback finds them. It has
 * one microsecond added, since a sync's times are whole milliseconds.
 */
export function stampOf({ createdAt }: Generation): number {
  return createdAt + 0.001;
}

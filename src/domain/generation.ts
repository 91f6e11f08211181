import type { LogPosition } from "./change-log.js";
import type { Renames } from "./column-renames.js";
import type { Definition } from "./definition.js";
import type { Digest } from "./hashing.js";
import type { Masks } from "./masks.js";
import type { Extent } from "./plan.js";
import type { Evidence } from "./reasons.js";
import type { Column } from "./type-model.js";

/**
 * - `snapshot`: what a file share's unfinished backfill is replacing. It becomes `previous` on publication.
 * - `sliceShadow`: the slices that a range backfill has read, and not yet published.
 * - `displaced`: what one publication of slices took out of the live generation. `rollback` puts it back.
 * - `discarded`: of no more use, but the private place may still hold some of it.
 */
export type GenerationStatus = "shadow" | "live" | "previous" | "snapshot" | "sliceShadow" | "displaced" | "discarded";

/** A value of a column, written as in a `Bound`. */
export interface ColumnValue {
  readonly column: string;
  readonly value: string;
}

/** The last time that a generation was compared with the whole of its source table. */
export interface Reconciliation {
  readonly at: number;
  /** Identifies the settings and the columns under which it was compared. */
  readonly basis: string;
  /** The source's `changeToken` just before. */
  readonly token?: string;
  /** Of the extract that was compared. */
  readonly readToken?: string;
  /** The archive has every needed row as the source had it. An `append` that leaves out an update ends that, as `undo` does. */
  readonly isExact?: boolean;
  /** Of the rows that the source had. Absent if their hashes weren't kept. */
  readonly digest?: Digest;
  /** The highest id among the generation's entries, and a hash of all their ids. They show what has changed since. */
  readonly entries?: { readonly upTo: number; readonly hash: string };
  /** Under `changes: log`. Each sync that follows the log moves it on, with `digest` and `entries`, and leaves `at` alone. */
  readonly log?: LogPosition;
}

/** How far a generation has read a table source. */
export interface Position {
  /** The highest cursor value delivered. */
  readonly cursor?: ColumnValue;
  /**
   * A digest of the rows that the next sync reads again. If that sync gets the same digest, the source has nothing new.
   */
  readonly digest?: string;
  /** Columns that some delivered rows lack, in the order in which they were added. */
  readonly partial?: readonly string[];
  /** Identifies the view and the `columns` setting under which the last rows were read. */
  readonly values?: string;
  /**
   * Rows up to this cursor value were delivered under another view or `columns` setting, so the source may now give
   * other values for them.
   */
  readonly outdatedUpTo?: ColumnValue;
  /** Rows up to this cursor value had expired when a backfill carried them over. */
  readonly keptUpTo?: ColumnValue;
  readonly reconciled?: Reconciliation;
  /** The table keeps rows that a sync has found the source to lack. */
  readonly missing?: {
    /** Those of them that are shown, and may have been deleted. */
    readonly undecided?: Extent;
    /** The age of the youngest, if no `ttl` judged them. */
    readonly upTo?: ColumnValue;
  };
  /** From any source: the backfill left out expired history that other entities hold, and nobody has decided against it. */
  readonly lacksHistory?: true;
  /** From files: the `READER_VERSION` that decided the table's columns. Absent for the first. */
  readonly readerVersion?: number;
  /** From files: how many fields those without a header have. */
  readonly headerlessWidth?: number;
  /** From files: what syncs have found that a backfill would read better, in sentences that quote no data. */
  readonly improvements?: readonly string[];
}

/** Data has been taken out of a generation because an edit excludes it, and reverting that edit puts it back. */
export interface Withdrawal extends Pick<Definition, "select" | "exclude" | "where" | "globs"> {
  /** When data was last withdrawn. The settings beside it are the baseline's before any was. */
  readonly at: number;
  /** The reasons to backfill that reverting doesn't repair, and so brings back. */
  readonly evidence: readonly Evidence[];
}

/** One full build of an entity, in one place. */
export interface Generation {
  readonly id: string;
  readonly entity: number;
  readonly place: string;
  readonly status: GenerationStatus;
  /** The definition that it was built under. The live generation's is the baseline. */
  readonly definition: Definition;
  /** A table's columns, the added ones included. */
  readonly columns: readonly Column[];
  /** The columns that runs need although `select` or `exclude` leaves them out, and the masked ones. Consumers don't get their values. */
  readonly withheld: readonly string[];
  /** The withheld columns of which consumers get a stand-in. */
  readonly masked: Masks;
  /** How many rows a table has. */
  readonly rows: number;
  readonly position: Position;
  /** The last commit to the share that this state knows of. */
  readonly mark: string | null;
  readonly createdAt: number;
  readonly publishedAt: number | null;
  readonly retiredAt: number | null;
  /** The id of the backfill that is filling this generation, or that took it out of use. */
  readonly backfill: string | null;
  /** Whether the archive has the table's rows. It lacks those of an adopted table, and of an earlier release's, at first. */
  readonly archived: boolean;
  readonly withdrawal: Withdrawal | null;
  /** Set only by `renamedGeneration`: the columns as the state has them, and the names that some of those have here. */
  readonly storedAs?: { readonly columns: readonly Column[]; readonly changed: Renames };
}

export function newGeneration(
  fields: Pick<Generation, "id" | "entity" | "place" | "status" | "definition" | "createdAt"> & Partial<Generation>,
): Generation {
  return {
    columns: [],
    withheld: [],
    masked: {},
    rows: 0,
    position: {},
    mark: null,
    publishedAt: null,
    retiredAt: null,
    backfill: null,
    archived: false,
    withdrawal: null,
    ...fields,
  };
}

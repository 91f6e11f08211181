import { advice, seeing } from "../domain/advice.js";
import type { Bound, TimeHistogram } from "../domain/bound.js";
import type { Span } from "../domain/contents.js";
import { FreshetError } from "../domain/errors.js";
import { counted } from "../domain/phrases.js";
import type { Sample } from "../domain/sample.js";
import type { ColumnChange } from "../domain/schema.js";
import type { Column } from "../domain/type-model.js";
import type { ByteRange, Content, FileRef } from "./object-store.js";
import type { CommitTime, PublishedChanges, PublishedTable } from "./published-table.js";

/** A target's live table, or with `generation` a shadow or previous one in the private place. */
export interface TableRef {
  readonly target: string;
  /** At most 24 lower-case letters, digits and underscores. */
  readonly generation?: string;
}

/**
 * The rows whose `columns` equal those of some row in a Parquet file. NULL equals NULL. The file's types may be
 * wider than the table's, and it may have other columns too.
 */
export interface Match {
  readonly path: string;
  readonly columns: readonly Column[];
  /** False if the file is known to have no NULL in `columns`, so that `=` can compare them. */
  readonly hasNulls?: boolean;
}

/** Changes a target's mark from `base` to `mark`. If its mark is not `base`, the commit fails with `superseded`. */
export interface Commit {
  readonly base: string | undefined;
  readonly mark: string;
  /** The commit takes out excluded data, and `storage.erase` will follow. */
  readonly erases?: boolean;
}

/** One atomic change to a table: columns to alter, rows to remove and rows to insert. Winners are already picked. */
export interface Batch {
  /** Every column of the table afterwards. Each file of `insert` has exactly these, in this order. */
  readonly columns: readonly Column[];
  readonly changes: readonly ColumnChange[];
  /** The rows to remove, before anything is inserted. */
  readonly remove?: Match | "all";
  readonly insert: readonly string[];
  /** How many rows `insert` holds. A share that loads any other number commits nothing. */
  readonly rows: number;
  /** The columns by which batches usually remove rows. A share may arrange or index the table by them. */
  readonly keys?: readonly Column[];
  /** For a range backfill: the column by which it has read the table, and how many rows that gave. A share may index it. */
  readonly range?: { readonly column: string; readonly rows: number };
}

export interface Tally {
  readonly columns: readonly Column[];
  readonly rows: number;
}

export interface Scan {
  /** The table's columns as Freshet wrote them, for a share whose own types are less exact. */
  readonly columns: readonly Column[];
  readonly match?: Match;
  /** Only the rows whose value is at least this, and so not NULL. */
  readonly from?: Bound;
  /** Only the rows whose value is less than this, and so not NULL. */
  readonly below?: Bound;
  /** Where Parquet may be written. */
  readonly folder: string;
}

/** A whole table, as a DuckDB query over local Parquet files. */
export interface RowQuery {
  readonly columns: readonly Column[];
  /** In brackets. It has exactly `columns`, in this order. */
  readonly from: string;
  /** How many rows it gives. A share that loads any other number commits nothing. */
  readonly rows: number;
}

export interface Publication extends Commit {
  readonly target: string;
  readonly shadow: string;
  /** For a share that `takesQueries`: the new table's rows. The shadow then doesn't exist. */
  readonly query?: RowQuery;
  /**
   * The generation id under which to keep the table that is live now. Absent when there is no live table, and with a
   * `query` when the archive has the live one.
   */
  readonly previous?: string;
}

/** Where tables are delivered. It knows nothing of loading patterns. Every method fails with a `FreshetError`. */
export interface TableShare {
  /** JSON and nested values come back from a scan equal, but perhaps not spelled alike. */
  readonly respellsJson?: true;
  /** `publish` can load a query, which saves writing its rows to a shadow first. */
  readonly takesQueries?: true;

  readonly access?: AccessCapability;
  readonly sharing?: SharingCapability;
  readonly storage?: StorageCapability;
  readonly exports?: ExportsCapability;
  readonly legacy?: LegacyCapability;

  /**
   * Reads a target's mark. Undefined when the target has no table, and without a mark when Freshet didn't write it.
   * Recovery relies on the answer, so no commit that a dead process began may take effect after it. It creates nothing.
   */
  inspect(target: string): Promise<{ readonly mark?: string } | undefined>;

  tally(table: TableRef): Promise<Tally>;

  /** The live table's columns as they are now, and up to `limit` of its rows. It doesn't read the rest. */
  sample(target: string, limit: number): Promise<Sample>;

  /** Counts the live table's rows over time, or only those in a `span` of the column. `column` is as Freshet wrote it. */
  histogram(target: string, column: Column, span?: Span): Promise<TimeHistogram>;

  /** Makes an empty shadow, replacing any of that generation. */
  create(shadow: Required<TableRef>, columns: readonly Column[]): Promise<void>;

  /**
   * For a share that loads on a server of its own, and so can while later files are read. Fills a new shadow from
   * Parquet files as they come, each with exactly `columns`. If `paths` throws, the shadow stays empty. Other calls may
   * wait until it has ended.
   */
  fill?(shadow: Required<TableRef>, columns: readonly Column[], paths: AsyncIterable<string>): Promise<void>;

  /** Gives Parquet files that stay readable until the table next changes. Their columns cast to the table's, by name. */
  scan(table: TableRef, scan: Scan): Promise<string[]>;

  /**
   * For a share whose tables DuckDB reads in place, which saves a scan from copying them. Writes the result of a query over
   * the live table to `path`, as Parquet. `query` is given the table as SQL.
   */
  project?(target: string, query: (from: string) => string, path: string): Promise<void>;

  /** Applies all of a batch or none. For a live table, `commit` is given, and the mark changes in the same step. */
  apply(table: TableRef, batch: Batch, commit?: Commit): Promise<void>;

  /**
   * Makes a shadow live and sets the mark, in one step. Readers see the old table or the new, and keep their grants. It
   * may also do what `access.grant` does.
   */
  publish(publication: Publication): Promise<void>;

  /** For a share that keeps deleted rows until it is asked: frees the live table's, and renews its statistics, if it may. */
  vacuum?(target: string): Promise<void>;

  /**
   * For a share whose storage keeps the values that former statistics sampled: wipes them. If it can't, it gives a
   * message that says where they remain, why, and how to remove them.
   */
  wipeStatistics?(target: string): Promise<string | undefined>;

  /** Removes what the private place holds under a generation's name, if anything. It never touches the live table. */
  drop(table: Required<TableRef>): Promise<void>;

  /**
   * Removes a target's live table and its mark. Fails with `superseded` unless the mark is `base`.
   * Calling it again is harmless, and finishes a call that was cut off. Other generations stay.
   */
  remove(target: string, base: string): Promise<void>;

  /**
   * The ids of a target's generations in the private place, so that those of a lost state can be dropped. Other names
   * may be among them.
   */
  generations(target: string): Promise<string[]>;

  close(): Promise<void>;
}

/** For a share whose consumers read its tables by grants. */
export interface AccessCapability {
  /**
   * Lets the share's consumers read a live table, if they can't yet. It is called after every run, so it must be cheap.
   */
  grant(target: string): Promise<void>;

  /**
   * Takes back grants that Freshet made on a table, and no others: those that the share's settings no longer ask for,
   * or all. The share itself records which they are. Doing it again is harmless.
   */
  revoke(target: string, which: "unwanted" | "all"): Promise<void>;

  /** Who can read a live table by a grant. It changes nothing. */
  readers(target: string): Promise<Readers>;
}

/** For a share that `publishes`: its tables as the files that Delta Sharing serves. */
export interface SharingCapability {
  /**
   * A live table's latest version, or an earlier one whose files are all still there. Undefined if there is no such
   * version, or `inspect` would give no mark.
   */
  table(target: string, version?: number): Promise<PublishedTable | undefined>;

  /**
   * A live table's newest commits, back to the first that isn't wanted, or whose changes weren't kept or have been
   * removed. Undefined if `inspect` would give no mark. Their files are read as those of `table` are.
   */
  changes(target: string, isWanted: (commit: CommitTime) => boolean): Promise<PublishedChanges | undefined>;

  /** A URL from which anyone can GET a file that `table` has listed, for `lifetime` milliseconds, if the store has such URLs. */
  presign(target: string, key: string, lifetime: number): Promise<string | undefined>;

  /** All or part of a file that `table` has listed. Fails with `fileChanged` once `storage.tidy` has removed it. */
  read(target: string, file: FileRef, range?: ByteRange): Promise<Content>;
}

/** For a share whose consumers can read its storage. */
export interface StorageCapability {
  /** Removes what killed writes have left, and any old versions of a table that were replaced before an instant. */
  tidy(table?: { readonly target: string; readonly replacedBefore: number }): Promise<void>;

  /** Wipes what remains in storage of the rows removed from `targets`. */
  erase(targets: readonly string[]): Promise<void>;

  /**
   * For a share that would keep deleted rows readable without limit, and not as history: wipes them. It follows every
   * commit that may have deleted rows, unless `erase` does.
   */
  eraseDeleted?(): Promise<void>;
}

/** For a share whose consumers read exported copies of its tables. */
export interface ExportsCapability {
  /** Fails if it can tell, without writing, that the live table would refuse a sync's batch. Dry runs call it too. */
  check(target: string, batch: Batch): Promise<void>;

  /** Brings the copies into line with the last commit. It is called after every run, so it must be cheap. */
  write(target: string): Promise<void>;

  /** Lists the copies that are missing, changed or extra. */
  audit(target: string): Promise<Damage[]>;

  /** Writes again the copies that `audit` found missing or changed. */
  mend(target: string, damage: readonly Damage[]): Promise<void>;
}

/**
 * For a share in which version 0.1.0 stored tombstones or withheld columns. Migrate a table, with `read` and then
 * `remove`, before applying a batch to it, publishing it or publishing over it. `TableShare.drop` and
 * `TableShare.remove` need no migration.
 */
export interface LegacyCapability {
  /**
   * Gives what a release stored beside a table's rows: nothing if the table doesn't exist, and none of what has been
   * lost. It changes nothing. `columns`, `folder` and the files are as for a scan.
   */
  read(table: TableRef, columns: readonly Column[], folder: string): Promise<LegacyFiles>;

  /**
   * Deletes what `read` gives, and keeps the rows and the mark. After a kill, `read` gives all of it or none, and another
   * call finishes the work. It is harmless on a table that doesn't exist. `storage` then wipes what remains.
   */
  remove(table: TableRef): Promise<void>;
}

/** Paths of Parquet files. */
export interface LegacyFiles {
  readonly tombstones: string[];
  /**
   * Only from an unload that withheld columns: those columns and `_freshet_id`, for each row. Before `remove` and after,
   * that table's scans and tallies have the same `_freshet_id`, and no withheld column.
   */
  readonly withheld: string[];
}

/** Who can read a live table. Each name is spelled as in the share's `audience` or `channel`. */
export interface Readers {
  /** Readers whose grant Freshet made. */
  readonly granted: readonly string[];
  /** Readers whose grant someone else made. */
  readonly others: readonly string[];
}

/**
 * A fault in a file that consumers read, by its key within the target. An `extra` file lies among Freshet's, but
 * Freshet didn't write it.
 */
export interface Damage {
  readonly key: string;
  readonly kind: "missing" | "changed" | "extra";
}

/** The error for a commit whose `base` is not the target's mark. */
export function markMoved(place: string): FreshetError {
  const problem = `Something else has written to ${place} during this run.`;
  return new FreshetError(
    "superseded",
    problem,
    advice`Nothing was changed. See ${seeing("status", "the entity's status")}.`,
  );
}

/** Fails unless a share has loaded as many rows as the batch holds. Call it before committing. */
export function checkLoaded(loaded: number, expected: number): void {
  if (loaded === expected) return;
  const problem = `The share would have loaded ${counted(loaded, "row")} of a batch of ${expected}.`;
  throw new FreshetError("checkFailed", problem, "Nothing was changed. Run again.", { dataFree: true });
}

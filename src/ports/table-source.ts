import type { Bound, TimeHistogram } from "../domain/bound.js";
import type { Span } from "../domain/contents.js";
import type { Digest, Hashing } from "../domain/hashing.js";
import type { RowFilter } from "../domain/row-filter.js";
import type { Column } from "../domain/type-model.js";
import type { View } from "../domain/view.js";
import type { ChangeLog, ReadMoment } from "./change-log.js";

export interface Description {
  /** The columns, with the types that an extract gives them. */
  readonly columns: readonly Column[];
  /** The columns whose types can't hold every value that the source can, such as a decimal's NaN. */
  readonly mayMisfit?: readonly string[];
  /** The number columns that version 0.1.0 gave as text. */
  readonly formerlyText?: readonly string[];
  /** Absent for a table, unless row security or a dynamic table's query chooses its rows. */
  readonly view?: View;
  /**
   * The tables and views of this database that it reads, at any depth, each as a location with its schema. They come from
   * the catalog or a parser.
   */
  readonly reads?: readonly string[];
}

/** Some of a table's rows. */
export interface RowRange {
  /** Only the rows whose value is at least this, or NULL. */
  readonly from?: Bound;
  /** Only the rows whose value is less than this, and so not NULL. */
  readonly below?: Bound;
  readonly filter?: RowFilter;
}

export interface ExtractRequest extends RowRange {
  /**
   * Some or all of what `describe` gave. They include the columns that the range names. One of `mayMisfit` or
   * `formerlyText` may be asked for as text, which holds all its values.
   */
  readonly columns: readonly Column[];
  /** Only a random sample: each row has one chance in this many. */
  readonly oneIn?: number;
  /** Adds `hashColumns` to the extract's columns. */
  readonly hashing?: Hashing;
  /** Where Parquet may be written. */
  readonly folder: string;
}

/** How to tell which of a table's rows may differ from those that the caller has. */
export interface Comparison {
  /** The index of the key, among those of the request's `hashing`, whose hash puts a row in its bucket. */
  readonly key: number;
  /** A power of two. A row's bucket is its key's hash modulo this. */
  readonly buckets: number;
  /** If the requested rows have this digest, none is read, and `pick` isn't called. */
  readonly expected?: Digest;
  /** The `readToken` of the extract at which the rows had that digest. With it, a source may ignore `expected`. */
  readonly since?: string;
  /**
   * Says which buckets to read. `sums` are Parquet files of `BUCKET` and `BUCKET_SUM`, with a row for each bucket that has
   * any of the requested rows. A source whose rows have changed meanwhile may call it again, and the last answer counts.
   */
  pick(sums: readonly string[]): Promise<readonly number[] | "all">;
  /**
   * As `pick`, for a source that can tell from `since` which rows it has written, and so needn't hash them. A bucket's sum
   * is its count of rows, or if any has been written, a number that is too large for a count. Undefined asks for `pick`.
   */
  pickByCount?(counts: readonly string[]): Promise<readonly number[] | undefined>;
  /** Whether the caller knows each of its rows' keys as one integer, as `pickWritten` needs. */
  hasIntegerKeys?(): Promise<boolean>;
  /**
   * In place of `pickByCount`, if no key is NULL. `bitmaps` are Parquet files of `KEY_RANGE`, `PRESENT_KEYS` and `WRITTEN_KEYS`,
   * with a row for each range that has any of the requested rows. True asks for just the written keys' rows. False, which is
   * likely if keys repeat, asks for `pick`.
   */
  pickWritten?(bitmaps: readonly string[]): Promise<boolean>;
}

/** How to tell which of a table's keys have changed. */
export interface KeyChanges {
  readonly key: readonly string[];
  /** A JSON list of keys as the source's log gave them. Undefined calls the read off. */
  keysAt(moment: ReadMoment): Promise<string | undefined>;
}

export interface Extract {
  /**
   * The requested columns. Where the source's type is incomplete, such as a decimal without a precision, the values
   * decide it.
   */
  readonly columns: readonly Column[];
  /**
   * Parquet files, each with `columns` in that order, stored as their `sqlType`. There may be none if there are no
   * rows.
   */
  readonly parts: readonly string[];
  /** How many rows the source counted. */
  readonly rows: number;
  /** With `hashing`, a source may give this for a later `Comparison`. Only the source knows what it means. */
  readonly readToken?: string;
}

/**
 * A database whose tables and views are read. A `name` is an entity's location, which `parseTableName` accepts.
 * It changes no table, and every method fails with a `FreshetError`.
 */
export interface TableSource {
  /**
   * Reads a table's columns, and a view's definition, without caching and without reading rows. Fails with `notFound`.
   */
  describe(name: string): Promise<Description>;

  /** Up to `limit` of its tables and views, in order, each as a location. They are only offered as choices. */
  locations?(limit: number): Promise<string[]>;

  /** Reads one consistent snapshot, in bounded memory. Every value arrives exactly, or it fails naming the column. */
  extract(name: string, request: ExtractRequest): Promise<Extract>;

  /** As `extract`, for the rows that a comparison picks. The sums and the rows come from one snapshot. */
  extractDiffering(
    name: string,
    request: ExtractRequest & { hashing: Hashing },
    comparison: Comparison,
  ): Promise<Extract>;

  /** For `changes: log`. A source that has this has `extractChanged` too. */
  readonly log?: ChangeLog;

  /** As `extract`, for the rows of some keys, which it chooses once its snapshot is open. `keys` has those keys' values. */
  extractChanged?(
    name: string,
    request: ExtractRequest,
    changes: KeyChanges,
  ): Promise<(Extract & { readonly keys: Extract }) | undefined>;

  /**
   * A text that the source never gives again once the table's rows may have changed. It reads no row. Undefined if the
   * source can't promise that, as for a view.
   */
  changeToken(name: string): Promise<string | undefined>;

  /** A column's lowest value, spelled and ordered as a `Bound` is. Undefined when it has none. */
  lowest(name: string, column: Column): Promise<string | undefined>;

  /** As `lowest`, for the highest value. With `below`, for the highest that is less than that. */
  highest(name: string, column: Column, below?: Bound): Promise<string | undefined>;

  /** How many rows an extract of this range would give. */
  count(name: string, range: RowRange): Promise<number>;

  /** Counts a table's rows over time, or only those in a `span` of the column. `column` is as `describe` gave it. */
  histogram(name: string, column: Column, span?: Span): Promise<TimeHistogram>;

  /**
   * For a source whose place differs from machine to machine, as a path does: a value that is equal only for the same
   * database.
   */
  identity?(): Promise<string | undefined>;

  close(): Promise<void>;
}

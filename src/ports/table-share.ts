import type { Column, ColumnType } from "../domain/column-type.js";

/** A target's live table, or with `generation` a shadow or previous one in the private place. */
export interface TableRef {
  readonly target: string;
  readonly generation?: string;
}

/** The rows whose `columns` equal those of some row in a Parquet file. NULL equals NULL. */
export interface Match {
  readonly path: string;
  readonly columns: readonly Column[];
}

/** A column to add, or with `before` to widen. One that was of unknown type holds only NULL. */
export interface ColumnChange {
  readonly name: string;
  readonly before?: ColumnType;
  readonly after: ColumnType;
}

/** One step of a table's life, with its winners already picked. */
export interface Batch {
  readonly id: string;
  /** Every column of the table afterwards. The Parquet may lack some, or hold narrower types. */
  readonly columns: readonly Column[];
  readonly changes: readonly ColumnChange[];
  /** Taken from the rows and the tombstones alike, before anything is inserted. */
  readonly remove?: Match | "all";
  readonly insert: readonly string[];
  /** How many rows `insert` holds. A share that loads any other number commits nothing. */
  readonly rows: number;
  readonly tombstones: readonly string[];
}

export interface Tally {
  readonly columns: readonly Column[];
  readonly rows: number;
  /** By `_freshet_file`; empty for a table without that column. Files with only tombstones have 0 rows. */
  readonly files: ReadonlyMap<string, { readonly rows: number; readonly modified: number }>;
}

export interface Publication {
  readonly target: string;
  readonly shadow: string;
  /** The generation under which to keep what is live now, if anything is. */
  readonly previous?: string;
  readonly mark: string;
  /** Data is leaving that consumers must not read: leave no trace of it in what they are handed. */
  readonly erase: boolean;
}

/** Where tables are delivered. It knows nothing of loading patterns. Every method fails with a `FreshetError`. */
export interface TableShare {
  /** Undefined when the target has no table. `mark` is the id of the last batch or publication committed to it. */
  inspect(target: string): Promise<{ readonly mark?: string } | undefined>;

  tally(table: TableRef): Promise<Tally>;

  /** Makes an empty shadow, replacing any of that generation. */
  create(shadow: Required<TableRef>, columns: readonly Column[]): Promise<void>;

  /** Gives Parquet files, which may be written to `folder` and stay readable until the table next changes. */
  scan(table: TableRef, part: "rows" | "tombstones", folder: string, match?: Match): Promise<string[]>;

  /** All or nothing. On a live table, the batch's id becomes the mark in the same commit. */
  apply(table: TableRef, batch: Batch): Promise<void>;

  /** Makes a shadow live, with its mark, in one step that readers can't see into and that keeps their grants. */
  publish(publication: Publication): Promise<void>;

  /** Removes what the private place holds for a generation that isn't live, if anything. */
  drop(table: Required<TableRef>): Promise<void>;

  close(): Promise<void>;
}

/** One version of a live table, as the Parquet files that hold exactly its rows. It has no partition columns. */
export interface PublishedTable {
  /** Rises with every commit. */
  readonly version: number;
  /** When the version was committed, in milliseconds since 1970. */
  readonly committedAt: number | undefined;
  /** The same for all of the table's versions. */
  readonly id: string;
  /** In Delta's JSON form, with only the types that Delta Sharing lists. A file may lack columns, which are NULL. */
  readonly schemaString: string;
  readonly files: readonly PublishedFile[];
}

export interface PublishedFile {
  /** The same in every version that has the file, and never that of other bytes. */
  readonly id: string;
  /** Relative to the table's folder. */
  readonly key: string;
  readonly size: number;
  /** Delta's statistics, as JSON. */
  readonly stats?: string;
}

/** The column of a change file that has `insert`, `delete`, `update_preimage` or `update_postimage`. */
export const CHANGE_TYPE = "_change_type";

/** The first of a table's columns whose name the change data feed needs for one of its own. */
export function clashingColumn(names: readonly string[]): string | undefined {
  return names.find((name) => [CHANGE_TYPE, "_commit_version", "_commit_timestamp"].includes(name.toLowerCase()));
}

export interface CommitTime {
  readonly version: number;
  /** By the writer's clock, in milliseconds since 1970. */
  readonly committedAt: number;
}

/** A file of rows that a commit inserted (`add`) or deleted (`remove`), or whose rows have a `CHANGE_TYPE` (`cdf`). */
export interface ChangedFile extends PublishedFile {
  readonly kind: "add" | "remove" | "cdf";
}

export interface PublishedCommit extends CommitTime {
  /** Set if the commit wrote the table's schema. */
  readonly schemaString: string | undefined;
  /** They turn the rows of the version before into this one's. */
  readonly files: readonly ChangedFile[];
}

export interface PublishedChanges {
  readonly latest: PublishedTable;
  /** Consecutive, and oldest first. The last, if there is any, is that of `latest`. */
  readonly commits: readonly PublishedCommit[];
  /** The commit before those, if the log still has it. */
  readonly before?: CommitTime;
}

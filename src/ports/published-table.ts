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

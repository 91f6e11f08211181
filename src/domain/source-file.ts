/** A file as a listing shows it. */
export interface SourceFile {
  /** Opaque: never trimmed, normalised or split on its way from listing to delivery. */
  readonly key: string;
  readonly size: number;
  /** Differs whenever the content may: the ETag, or on disk the mtime and ctime. Never empty. */
  readonly version: string;
  /** Milliseconds since 1970, with a fraction where the store is finer. */
  readonly modified: number;
  /** When the file was last written here, from a store where a copy can keep its original's `modified`. */
  readonly arrived?: number;
  /**
   * Set if the file must, or may have to, be restored from an archive to be read. `ObjectStore.isArchived` settles it.
   */
  readonly archived?: "yes" | "unlessRestored" | "maybe";
}

/** When a file came to its store. */
export function arrivalOf({ modified, arrived = modified }: Pick<SourceFile, "modified" | "arrived">): number {
  return arrived;
}

/** Copies only the required fields of `SourceFile`, from a ledger record or any other object that extends it. */
export function bareFile({ key, size, version, modified }: SourceFile): SourceFile {
  return { key, size, version, modified };
}

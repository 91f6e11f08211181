import type { Readable } from "node:stream";
import type { FreshetError } from "../domain/errors.js";
import type { ExpiryRule } from "../domain/expiry-rule.js";
import type { SourceFile } from "../domain/source-file.js";

/** A file to read. With a `version`, reading any other version fails with `fileChanged`, as a missing file does. */
export interface FileRef {
  readonly key: string;
  readonly size: number;
  readonly version?: string;
}

/** The bytes from `start` up to, but not including, `end`. A range is not empty, and lies within its file. */
export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

export interface Body extends Readable {
  /**
   * Reads straight into `buffer`, which saves the copy that reading the stream makes. Returns how many bytes it read,
   * which is 0 only at the end. It fails as the stream would.
   */
  readInto?(buffer: Buffer): Promise<number>;
}

export interface Content {
  /**
   * The file's bytes. The stream errors, rather than ending, if it is cut short, fails its checksum, or the file
   * changes meanwhile. So no byte can be trusted before the end. After a transient error, reading the file again may
   * succeed.
   */
  readonly body: Body;
  readonly size: number;
  readonly attributes: Attributes;
}

/** Keeps a delayed write from overwriting a later one. */
export interface Fence {
  /**
   * The version that the key must still have, or null if it must have no file. Otherwise the write fails with
   * `fileChanged`.
   */
  readonly replaces: string | null;
  /** Called just before each step that could make the file visible. It throws to stop the write. */
  check(): void;
}

/** A file's metadata, which is copied with its bytes between stores that can hold it. */
export interface Attributes {
  readonly contentType?: string;
  readonly contentEncoding?: string;
  readonly contentDisposition?: string;
  readonly contentLanguage?: string;
  readonly cacheControl?: string;
  readonly metadata?: Readonly<Record<string, string>>;
}

/**
 * A folder, or a prefix of a bucket. Keys are relative to that root.
 *
 * Every method retries what is worth retrying, gives up in bounded time, and fails with a `FreshetError`.
 */
export interface ObjectStore {
  /** Two files with the same version have the same bytes, in this store or in another that sets this too. */
  readonly versionsAreDigests?: true;

  /**
   * Lists every file whose key starts with `prefix` (any string, not only a folder), in pages and in no promised order.
   * Folder markers aren't files. The listing is either complete or throws. A file or folder that the store refuses to
   * read fails it, unless `wanted` returns false for that key; a folder's key ends in `/`. Files that aren't wanted may
   * still be listed.
   */
  list(prefix: string, wanted?: (key: string) => boolean): AsyncIterable<readonly SourceFile[]>;

  stat(key: string): Promise<SourceFile | undefined>;

  /** The caller consumes or destroys the body. */
  read(file: FileRef): Promise<Content>;

  /**
   * Creates or replaces a file in one step, durably: a reader sees the old bytes or the new. `open` is called for
   * each attempt, and every body it gave is consumed or destroyed. Fails with `badKey` where the key can't be held.
   */
  write(key: string, open: () => Promise<Content>, fence?: Fence): Promise<void>;

  /**
   * Removes any number of files, and returns the ones that it couldn't. An absent file counts as removed. `onVersioned`
   * is called for each file whose bytes the store keeps as an old version.
   */
  remove(keys: readonly string[], onVersioned?: (key: string) => void): Promise<readonly KeyFailure[]>;

  /** Frees connections, so that the process can exit. */
  close(): void;

  /**
   * Like `write`, but if the key already has a file, leaves it and returns false. Of calls that race, from any
   * machines, exactly one gets true. A call recognises its own write by the bytes, so racing calls must write different
   * bytes.
   */
  writeIfAbsent?(key: string, bytes: Uint8Array): Promise<boolean>;

  /** `read`, for a part of a file. The content's size is the range's. */
  readRange?(file: FileRef, range: ByteRange): Promise<Content>;

  /** A URL from which anyone can GET the file for `lifetime` milliseconds. */
  presign?(key: string, lifetime: number): Promise<string>;

  /**
   * Like `write`, but the bytes don't pass through this process. Returns false if that isn't possible from `source`.
   */
  copyFrom?(source: ObjectStore, file: FileRef, key: string, fence?: Fence): Promise<boolean>;

  /** Fails with `notFound` unless the folder exists. For stores where an absent folder would list as empty. */
  requireFolder?(prefix: string): Promise<void>;

  /** The local path at which a file can be read in place. The caller checks its version afterwards. */
  pathOf?(key: string): string;

  /** The lifecycle rules that apply to any key of this store. The list is empty if there are none. */
  expiryRules?(): Promise<readonly ExpiryRule[]>;

  /** Whether a file must be restored before it can be read, for a file whose `archived` leaves that open. */
  isArchived?(file: SourceFile): Promise<boolean>;

  /**
   * Deletes for good the old versions and delete markers of the keys under `prefix` that `isDue` accepts. It changes
   * no current file, and can be cut off and repeated. Gives how many other removed files still have old versions.
   */
  eraseOldVersions?(prefix: string, isDue: (key: string) => boolean): Promise<number>;

  /**
   * Removes what Freshet's killed writes left for keys under `prefix`. The caller ensures that no other run is writing
   * there.
   */
  sweep?(prefix: string): Promise<void>;
}

export interface KeyFailure {
  readonly key: string;
  readonly error: FreshetError;
}

export interface OpenOptions {
  /** Aborts every call in flight, with `interrupted`. */
  readonly signal: AbortSignal;
  /** How many files will be moved at once. */
  readonly concurrency: number;
  /** For a source with symbolic links: whether an address holds data that the config delivers to another share. */
  readonly isForOthers?: (address: string) => boolean;
}

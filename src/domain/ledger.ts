import type { SourceFile } from "./source-file.js";

export type Absence = "deleted" | "expired";

/** One delivered file. Its key is relative to the baseline's source location, and in a file share to the target. */
export interface LedgerRecord extends SourceFile {
  /** The day on which the file had last been modified when it was first delivered, or the hour if slices are hourly. */
  readonly slice: string;
  /** How many rows were read from the file; 0 in a file share. */
  readonly rows: number;
  /** When a run first found it gone from the source. */
  readonly missedAt: number | null;
  /** Why the file is gone from the source. Null until that is settled for good. */
  readonly absence: Absence | null;
  /** A backfill carried it over although it had expired. */
  readonly kept: boolean;
  /** In a file share: a write or removal that is recorded as about to happen, and not yet confirmed. */
  readonly pending: "write" | "remove" | null;
  /** In a file share: the backfill that last wrote it, so that a resumed one can skip it. */
  readonly writtenBy: string | null;
  /** In a file share's previous generation: the private place holds a copy of the file. */
  readonly saved: boolean;
  /**
   * Why this version of the file was left out, under `onBadFile: skip`. `rows` then counts an earlier version's rows.
   */
  readonly skipped: string | null;
}

/** The version of a file whose content isn't known. It matches no listing, so the file is delivered again. */
export const UNKNOWN_VERSION = "";

/** The key of the record that stands for rows whose file isn't known. It counts as expired, and all globs select it. */
export const UNKNOWN_FILE = "(unknown file)";

export function recordOf({ key, size, version, modified }: SourceFile, slice: string): LedgerRecord {
  return {
    key,
    size,
    version,
    modified,
    slice,
    rows: 0,
    missedAt: null,
    absence: null,
    kept: false,
    pending: null,
    writtenBy: null,
    saved: false,
    skipped: null,
  };
}

export function isSameFile(a: SourceFile, b: SourceFile): boolean {
  return a.size === b.size && a.version === b.version && a.version !== UNKNOWN_VERSION;
}

/** False for a file that has only ever been skipped. */
export function isDelivered({ skipped, rows }: LedgerRecord): boolean {
  return skipped === null || rows > 0;
}

import type { Failure } from "./failure.js";
import type { Slice } from "./slices.js";

/**
 * - `staged`: read into the shadow, and not yet published.
 * - `expired`: left alone, because the source no longer has all that the share has of it.
 * - `empty`: neither the source nor the share has any of it.
 * - `skipped`: left alone under `reprocess`.
 * - `cancelled`: the backfill ended before it was published.
 */
export type SliceStatus =
  "queued" | "running" | "staged" | "succeeded" | "failed" | "expired" | "empty" | "skipped" | "cancelled";

export const PENDING: readonly SliceStatus[] = ["queued", "running", "staged"];

/** What a slice holds. A table's checksum covers the source's own columns, and a file share's the files' keys and bytes. */
export interface SliceContents {
  /** Null where files are copied as they are. */
  readonly rows: number | null;
  readonly files?: number;
  readonly checksum: string;
}

export interface Comparison {
  readonly before: SliceContents;
  readonly after: SliceContents;
  readonly changed: boolean;
}

export interface SliceState extends Partial<Comparison> {
  readonly slice: Slice;
  readonly status: SliceStatus;
  /** Why the backfill left the slice unchanged. */
  readonly message?: string;
  /** The message without flags, if it has any. */
  readonly text?: string;
  readonly error?: Failure;
}

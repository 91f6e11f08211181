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
  /** It is `expired` only in part, and would be loaded if that part were kept or dropped. */
  readonly undecided?: true;
  readonly error?: Failure;
}

const LEFT_ALONE: readonly string[] = ["expired", "empty", "skipped"] satisfies SliceStatus[];

/** Whether a range backfill leaves every slice alone, given the statuses that its slices have. */
export function loadsNothing(statuses: readonly string[]): boolean {
  return statuses.length > 0 && statuses.every((status) => LEFT_ALONE.includes(status));
}

/** `loadsNothing` for a plan or a run. */
export function isIdleRange({ slices = [] }: { readonly slices?: readonly SliceState[] }): boolean {
  return loadsNothing(slices.map(({ status }) => status));
}

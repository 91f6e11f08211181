const MiB = 1024 * 1024;

/** Times are in milliseconds and sizes in bytes. S3 refuses a part under 5 MiB, unless it is the last. */
export interface Tuning {
  readonly connectTimeout: number;
  /** How long a connection may stay silent while it is being waited for. */
  readonly stallTimeout: number;
  /** The first wait between attempts. It doubles each time, and jitter stretches it by up to as much again. */
  readonly retryDelay: number;
  /** Keys in one page of a listing. */
  readonly pageSize: number;
  /** A larger file is uploaded in parts of this size. */
  readonly uploadPartSize: number;
  /** The most that all of a store's uploads hold in memory. */
  readonly uploadBudget: number;
  /** A larger file is copied in parts of this size. One request can copy 5 GiB at most. */
  readonly copyPartSize: number;
  /** The most that the server is asked to copy at once, so that each answer comes within the stall timeout. */
  readonly copyBudget: number;
  /** The largest upload that goes through `Shortcut`. A larger one gains nothing from it. */
  readonly shortcutSize: number;
  /** How many writes go through the SDK before `Shortcut` is set up. */
  readonly shortcutAfter: number;
  /** How long `Shortcut` isn't used after it fails. */
  readonly shortcutRest: number;
}

export const DEFAULT_TUNING: Tuning = {
  connectTimeout: 10_000,
  stallTimeout: 30_000,
  retryDelay: 90,
  pageSize: 1000,
  uploadPartSize: 8 * MiB,
  uploadBudget: 64 * MiB,
  copyPartSize: 128 * MiB,
  copyBudget: 2048 * MiB,
  shortcutSize: MiB,
  shortcutAfter: 16,
  shortcutRest: 10_000,
};

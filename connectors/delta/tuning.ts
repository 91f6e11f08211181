export interface Tuning {
  /** In bytes. A file is ended at the first row group that takes it past this. */
  readonly fileSize: number;
  /** How many files of less than half of `fileSize` set off a compaction. */
  readonly smallFiles: number;
  /** Commits from one checkpoint to the next. */
  readonly checkpointInterval: number;
}

export const DEFAULT_TUNING: Tuning = { fileSize: 64 * 1024 * 1024, smallFiles: 16, checkpointInterval: 10 };

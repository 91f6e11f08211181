export interface Tuning {
  /** In bytes. A file is ended at the first row group that takes it past this. */
  readonly fileSize: number;
  /** How many rows a file should have, until the table is large. See `rowsPerFile`. */
  readonly fileRows: number;
  /** How many files with less than half of the bytes and rows that they should have set off a compaction. */
  readonly smallFiles: number;
  /** Commits from one checkpoint to the next. */
  readonly checkpointInterval: number;
}

export const DEFAULT_TUNING: Tuning = {
  fileSize: 64 * 1024 * 1024,
  fileRows: 50_000,
  smallFiles: 16,
  checkpointInterval: 10,
};

const FILES_PER_TABLE = 100;
const MOST_FILE_ROWS = 2_000_000;

/**
 * How many rows each file of a table should have. Changing a row rewrites its file, so a file is a small part of the
 * table. Readers pay for each file, so files grow with the table.
 */
export function rowsPerFile({ fileRows }: Tuning, tableRows: number): number {
  return Math.min(Math.max(fileRows, Math.ceil(tableRows / FILES_PER_TABLE)), MOST_FILE_ROWS);
}

import { counted, listed } from "./phrases.js";

/** What a share holds that its config now excludes. */
export interface Excluded {
  readonly files: number;
  /** Null where they can't be counted: the share can't be reached, or lacks a column that `where` names. */
  readonly rows: number | null;
  readonly columns: readonly string[];
  /** The columns that are shown without the mask that the config gives them. Absent if there are none. */
  readonly unmasked?: readonly string[];
}

export function isAnyExcluded({ files, rows, columns, unmasked }: Excluded): boolean {
  return files > 0 || rows !== 0 || columns.length > 0 || unmasked !== undefined;
}

/** Such as `2 files, 40 rows and the column "email"`. */
export function describeExcluded({ files, rows, columns, unmasked }: Excluded): string {
  return new Intl.ListFormat("en-GB").format([
    ...(files > 0 ? [counted(files, "file")] : []),
    ...(rows === 0 ? [] : [rows === null ? "an unknown number of rows" : counted(rows, "row")]),
    ...(columns.length > 0 ? [`the column${columns.length > 1 ? "s" : ""} ${listed(columns)}`] : []),
    ...(unmasked ? [`the unmasked values of ${listed(unmasked)}`] : []),
  ]);
}

import { commandLine, counted, listed } from "./phrases.js";
import type { Names } from "./run.js";

/** What a share holds that its config now excludes. */
export interface Excluded {
  readonly files: number;
  /** Null where they can't be counted: the share can't be reached, or lacks a column that `where` names. */
  readonly rows: number | null;
  readonly columns: readonly string[];
}

/** Excluded data that consumers can still read. */
export interface Exposure extends Excluded {
  readonly message: string;
  /** The command that removes the excluded data. */
  readonly command: string;
}

export function isAnyExcluded({ files, rows, columns }: Excluded): boolean {
  return files > 0 || rows !== 0 || columns.length > 0;
}

/** Such as `2 files, 40 rows and the column "email"`. */
export function describeExcluded({ files, rows, columns }: Excluded): string {
  return new Intl.ListFormat("en-GB").format([
    ...(files > 0 ? [counted(files, "file")] : []),
    ...(rows === 0 ? [] : [rows === null ? "an unknown number of rows" : counted(rows, "row")]),
    ...(columns.length > 0 ? [`the column${columns.length > 1 ? "s" : ""} ${listed(columns)}`] : []),
  ]);
}

/** Describes excluded data and how to remove it. `obstacle` says why a prune can't remove all of it, if it can't. */
export function exposureOf(names: Names, excluded: Excluded, obstacle?: string): Exposure {
  const command = obstacle ? commandLine("backfill", names, "--full") : commandLine("prune", names);
  const message = [problemOf(excluded), ...(obstacle ? [obstacle] : []), `Remove it with \`${command}\`.`].join(" ");
  return { ...excluded, message, command };
}

/** `exposureOf` for a retired entity. It advises a purge, since neither a prune nor a backfill runs on one. */
export function retiredExposure(names: Names, { files, rows, columns }: Excluded): Exposure {
  const excluded = { files, rows, columns };
  const command = commandLine("retire", names, "--purge");
  const ways = `Remove all of the entity's data with \`${command}\`, or take the retirement back and prune.`;
  return { ...excluded, message: `${problemOf(excluded)} ${ways}`, command };
}

export function unfinishedRemoval(names: Names): Exposure {
  const command = commandLine("prune", names);
  const message = `A removal of excluded data didn't finish, so some may still be readable. Finish it with \`${command}\`.`;
  return { files: 0, rows: null, columns: [], message, command };
}

function problemOf(excluded: Excluded): string {
  return `Excluded data is still readable in the share: ${describeExcluded(excluded)}.`;
}

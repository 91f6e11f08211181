// A snapshot is a file, or a set of parts, that has the whole table. It supersedes every file that came before it.

import type { Definition } from "./definition.js";
import { selectionOf } from "./globs.js";
import { DATE_IN_KEY } from "./key-dates.js";
import { UNKNOWN_FILE } from "./ledger.js";
import { numericOrder } from "./numeric-order.js";
import { mayBeFirstPart, type SameDateSnapshots, upToDate } from "./same-date-snapshots.js";

/** A file or a snapshot, as far as its place in the order goes. */
export interface Ranked {
  readonly key: string;
  readonly modified: number;
}

const WILDCARD = /[*?[{(]/;
/** How Spark, Hadoop, Redshift, Snowflake, BigQuery and people number the parts of one export, with all that follows in the name. */
const PART_NUMBER =
  /(?:(?<![a-z])part[-_.]?\d|\d{4}_part_\d|(?<=_)\d_\d{1,2}_\d{1,4}(?=\.)|0{7}\d{5}(?![^.])|(?<!\d)\d{1,4}[-_ ]?of[-_ ]?\d)[^/]*$/i;

/** The snapshot that a file belongs to. */
export interface SnapshotPlace {
  /** A folder, a file's key, or what the keys of numbered parts start with. */
  readonly name: string;
  /** Whether other files may belong to it. */
  readonly hasParts: boolean;
  /** The folder that its parts are written to. They may lie below it. */
  readonly folder: string;
}

/** Gives a function from a file's key to the name of the snapshot that it is a part of, or undefined for a delta. */
export function snapshotNames(globs: readonly string[]): (key: string) => string | undefined {
  const placeOf = snapshotPlaces(globs);
  return (key) => placeOf(key)?.name;
}

export function snapshotPlaces(
  globs: readonly string[],
  sameDate?: SameDateSnapshots,
): (key: string) => SnapshotPlace | undefined {
  const kinds = globs.map((written) => {
    const glob = written.endsWith("/") ? `${written}**` : written;
    const folders = glob.split("/");
    const file = folders.pop() ?? "";
    // `full_*/**/*.csv` has the folders of `full_*/`: those below are one snapshot's partitions.
    if (folders.at(-1) === "**" && /^(?:\*|part)/.test(file) && WILDCARD.test(folders.at(-2) ?? "")) folders.pop();
    const isDeep = folders.includes("**");
    return {
      selection: selectionOf([glob]),
      depth: isDeep ? Number.POSITIVE_INFINITY : folders.findLastIndex((name) => WILDCARD.test(name)) + 1,
      partsDepth: isDeep ? Number.POSITIVE_INFINITY : folders.length,
      namesFiles: !file.startsWith("*"),
      namesOneFile: !WILDCARD.test(file),
    };
  });
  return (key) => {
    const kind = kinds.find(({ selection }) => selection.selects(key));
    // Every glob selects the unknown file, which would otherwise be the newest snapshot and supersede the whole source.
    if (!kind || key === UNKNOWN_FILE) return undefined;
    const folderAt = (depth: number): string =>
      key
        .split("/")
        .slice(0, -1)
        .slice(0, depth)
        .map((name) => `${name}/`)
        .join("");
    const folder = folderAt(kind.depth);
    // `*/full_*.csv` may have a snapshot for each day in the folder of a month.
    const isFolder = folder !== "" && !(kind.namesFiles && !DATE_IN_KEY.test(folder) && DATE_IN_KEY.test(key));
    const dated = sameDate === "parts" ? upToDate(key) : undefined;
    if (dated !== undefined) return { name: dated, hasParts: true, folder: dated.slice(0, dated.lastIndexOf("/") + 1) };
    const name = isFolder ? folder : key.replace(PART_NUMBER, "");
    const hasParts = (name !== key || (sameDate === undefined && mayBeFirstPart(key))) && !kind.namesOneFile;
    return { name, hasParts, folder: folderAt(isFolder ? kind.partsDepth : Number.POSITIVE_INFINITY) };
  };
}

export function newestOf<Snapshot extends Ranked>(
  snapshots: readonly Snapshot[],
  fileOrder: Definition["fileOrder"],
): Snapshot | undefined {
  return snapshots.reduce<Snapshot | undefined>(
    (a, b) => (!a || compareSnapshots(b, a, fileOrder) > 0 ? b : a),
    undefined,
  );
}

/** Positive if snapshot `a` is the later one. */
export function compareSnapshots(a: Ranked, b: Ranked, fileOrder: Definition["fileOrder"]): number {
  return byDate(a, b) || (fileOrder === "modified" && a.modified - b.modified) || numericOrder(a.key, b.key);
}

/** Whether a delta came before a snapshot. One that can't be told from it in time goes on top. */
export function isBefore(delta: Ranked, snapshot: Ranked, fileOrder: Definition["fileOrder"]): boolean {
  const order = byDate(delta, snapshot);
  if (order !== 0) return order < 0;
  if (fileOrder === "modified") return delta.modified < snapshot.modified;
  // The names of deltas and of snapshots start differently, so only their numbers can order them.
  const [own, theirs] = [delta, snapshot].map(({ key }) => /\d+/.exec(key)?.[0]);
  return !DATE_IN_KEY.test(delta.key) && own !== undefined && theirs !== undefined && numericOrder(own, theirs) < 0;
}

/** Whether the times of two files decide their order, so that a copy of the earlier one could reverse it. */
export function goByTime(a: Ranked, b: Ranked, fileOrder: Definition["fileOrder"]): boolean {
  return fileOrder === "modified" && byDate(a, b) === 0;
}

/** Compares the dates in two keys, to the precision that both have. A copy or a resend changes a file's time, and not these. */
function byDate(a: Ranked, b: Ranked): number {
  const [own = "", theirs = ""] = [a, b].map(({ key }) => DATE_IN_KEY.exec(key)?.slice(1).join(""));
  const length = Math.min(own.length, theirs.length);
  return Number(own.slice(0, length)) - Number(theirs.slice(0, length));
}

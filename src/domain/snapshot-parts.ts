// A snapshot that is taken half written deletes the rows of its missing parts. Without `readyWhen`, the files around
// its parts say whether it is whole.
import { quoted } from "./phrases.js";
import { STILL_FOR } from "./ready-markers.js";
import type { Ranked, SnapshotPlace } from "./snapshots.js";

const MANIFEST = /manifest(?:\.json|\.csv|-summary\.json)?$/i;
/** The work folders of Hadoop, Spark and Hive, and the names of uploads that are under way. */
const UNFINISHED =
  /(?:^|\/)(?:_temporary|__magic[^/]*|\.(?:spark|hive)-staging[^/]*)\/|\.(?:filepart|part|partial|crdownload|_COPYING_|inprogress|uploading|te?mp)$/i;

/** What a listing of a snapshot's folder shows. */
export interface PartsFound {
  readonly parts: readonly Ranked[];
  /** The other files in and around the folder. */
  readonly others: readonly Ranked[];
  /** The key of the marker that the snapshot before it has. */
  readonly usualMarker: string | undefined;
  readonly now: number;
}

/** Whether a file is one that a writer leaves last, when the whole snapshot is there. */
export function marksSnapshot({ name, folder }: SnapshotPlace, key: string): boolean {
  const cut = key.lastIndexOf("/") + 1;
  const [home, file] = [key.slice(0, cut), key.slice(cut)];
  if (home !== folder && home !== name) return false;
  return file === "_SUCCESS" || (key.startsWith(name) && MANIFEST.test(file));
}

export function showsWriter({ name, folder }: SnapshotPlace, key: string): boolean {
  const start = name.endsWith("/") ? name : folder;
  return key.startsWith(name) && UNFINISHED.test(key.slice(start.length));
}

/** Why a snapshot may not be whole yet, and what ends the wait. Undefined if it counts as whole. */
export function whyUnfinished(
  place: SnapshotPlace,
  { parts, others, usualMarker, now }: PartsFound,
): string | undefined {
  const writing = others.filter(({ key }) => showsWriter(place, key));
  const markers = others.filter(({ key }) => marksSnapshot(place, key));
  const [lastPart, marked] = [latest(parts), latest(markers)];
  if (marked >= Math.max(lastPart, latest(writing))) return undefined;
  const write = `write ${quoted(`${place.folder}_SUCCESS`)}`;
  if (writing[0])
    return `${quoted(writing[0].key)} shows a writer at work. If it has finished, remove that, or ${write}.`;
  // A copy may write the marker first. One that is much older than every part is an earlier snapshot's.
  if (markers[0] && parts.every(({ modified }) => modified > marked + STILL_FOR))
    return `its parts are newer than ${quoted(markers[0].key)}. Write that again once they are all there.`;
  if (markers.length === 0 && usualMarker !== undefined)
    return `it has no marker, and the one before it had ${quoted(usualMarker)}. Once its parts are all there, ${write}.`;
  if (now - lastPart >= STILL_FOR) return undefined;
  return `more parts may follow. It is taken once none has changed for an hour, or when you ${write}.`;
}

function latest(files: readonly Ranked[]): number {
  return files.reduce((time, { modified }) => Math.max(time, modified), Number.NEGATIVE_INFINITY);
}

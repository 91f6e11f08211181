// A snapshot that is taken half written deletes the rows of its missing parts. Without `readyWhen`, the files around
// its parts say whether it is whole.
import { quoted } from "./phrases.js";
import { STILL_FOR } from "./ready-markers.js";
import type { SnapshotPlace } from "./snapshots.js";
import { arrivalOf, type SourceFile } from "./source-file.js";

const MANIFEST = /manifest(?:\.json|\.csv|-summary\.json)?$/i;
/** The work folders of Hadoop, Spark and Hive, and the names of uploads that are under way. */
const UNFINISHED =
  /(?:^|\/)(?:_temporary|__magic[^/]*|\.(?:spark|hive)-staging[^/]*)\/|\.(?:filepart|part|partial|crdownload|_COPYING_|inprogress|uploading|te?mp)$/i;

/** The hidden file that rsync writes first, such as `.a.csv.Gv4H3x`, and its folders for delayed and partial files. */
const OF_RSYNC = /(?:^|\/)\.(?:(?:~tmp~|rsync-partial)\/|[^/]+\.(?!sha\d{3}|ndjson|snappy|backup)[A-Za-z\d]{6}$)/;
/** A part's number where parts count up by one, and their count if the name has it. */
const COUNTED_PART =
  /(?<!\d)(\d{1,5})[-_ ]?of[-_ ]?(\d{1,5})(?!\d)|(?:(?<![a-z])part[-_.]?(?!(?:19|20)\d\d\D)|(?<!\d)0{7})(\d{1,5})(?![a-z\d]|[-_ ]?of)/i;

type Found = Pick<SourceFile, "key" | "modified" | "arrived">;

/** What a listing of a snapshot's folder shows. */
export interface PartsFound {
  readonly parts: readonly Found[];
  /** The other files in and around the folder, with the parts that the entity doesn't read. */
  readonly others: readonly Found[];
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

export function showsWriter(place: SnapshotPlace, key: string): boolean {
  const { name, folder } = place;
  const rest = key.slice((name.endsWith("/") ? name : folder).length);
  if (key.startsWith(name) && UNFINISHED.test(rest)) return true;
  return (key.startsWith(name) || key.startsWith(hiddenName(place))) && OF_RSYNC.test(rest);
}

/** What the keys of the parts start with while rsync writes them. */
export function hiddenName({ name }: SnapshotPlace): string {
  return name.replace(/[^/]+$/, ".$&");
}

/** Why a snapshot may not be whole yet, and what ends the wait. Undefined if it counts as whole. */
export function whyUnfinished(
  place: SnapshotPlace,
  { parts, others, usualMarker, now }: PartsFound,
): string | undefined {
  const writing = others.filter(({ key }) => showsWriter(place, key));
  const markers = others.filter(({ key }) => marksSnapshot(place, key));
  const marked = latest(markers, modifiedOf);
  // A copy that keeps the original times may bring the marker first, although that is the newest file.
  const isLast = (timeOf: (file: Found) => number): boolean =>
    latest(markers, timeOf) >= latest([...parts, ...writing], timeOf);
  if (isLast(modifiedOf) && isLast(arrivalOf)) return undefined;
  const write = `write ${quoted(`${place.folder}_SUCCESS`)}`;
  if (writing[0])
    return `${quoted(writing[0].key)} shows a writer at work. If it has finished, remove that, or ${write}.`;
  // A copy may write the marker first. One that is much older than every part is an earlier snapshot's.
  if (markers[0] && parts.every(({ modified }) => modified > marked + STILL_FOR))
    return `its parts are newer than ${quoted(markers[0].key)}. Write that again once they are all there.`;
  if (markers.length === 0 && usualMarker !== undefined)
    return `it has no marker, and the one before it had ${quoted(usualMarker)}. Once its parts are all there, ${write}.`;
  // Spark leaves out the numbers of empty parts, so beside a marker only a count shows that one is missing.
  const missing = missingPart([...parts, ...others], markers.length > 0);
  if (missing !== undefined) return `its part ${missing} is missing. If there is no such part, ${write}.`;
  if (now - latest(parts, arrivalOf) >= STILL_FOR) return undefined;
  return `more parts may follow. It is taken once none has changed for an hour, or when you ${write}.`;
}

/** The lowest number that the parts skip. They may count from 0 or from 1. */
function missingPart(files: readonly Found[], needsCount: boolean): number | undefined {
  const numbers = new Set<number>();
  let [highest, count] = [0, 0];
  for (const { key } of files) {
    const [found, counted, total = 0, number = counted] = COUNTED_PART.exec(key.slice(key.lastIndexOf("/") + 1)) ?? [];
    if (found === undefined) continue;
    numbers.add(Number(number));
    [highest, count] = [Math.max(highest, Number(number)), Math.max(count, Number(total))];
  }
  const last = count > 0 ? count - (numbers.has(0) ? 1 : 0) : needsCount ? 0 : highest;
  for (let number = 1; number <= last; number++) if (!numbers.has(number)) return number;
  return undefined;
}

function modifiedOf({ modified }: Found): number {
  return modified;
}

function latest(files: readonly Found[], timeOf: (file: Found) => number): number {
  return files.reduce((time, file) => Math.max(time, timeOf(file)), Number.NEGATIVE_INFINITY);
}

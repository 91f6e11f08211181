import { quoted } from "../../../domain/phrases.js";
import { hiddenName, marksSnapshot, showsWriter, whyUnfinished } from "../../../domain/snapshot-parts.js";
import type { SnapshotPlace } from "../../../domain/snapshots.js";
import type { SourceFile } from "../../../domain/source-file.js";
import type { Job } from "../../entity/job.js";
import type { Listing, SourceFolder } from "./source-folder.js";

export interface SnapshotToTake {
  readonly place: SnapshotPlace;
  /** The place of the snapshot before it. */
  readonly previous: SnapshotPlace | undefined;
  /** The key of a marker that one of the two was delivered with, and that the source no longer has. */
  readonly goneMarker: string | undefined;
  isPart(key: string): boolean;
}

/**
 * The warning for a snapshot of several parts that must wait, or undefined if it is whole. Its folder is listed again,
 * since the globs may leave its marker out, and the first listing may have missed parts that came just before that.
 */
export async function unfinishedWarning(
  job: Job,
  source: SourceFolder,
  { files, selection, undone, archived }: Listing,
  { place, previous, goneMarker, isPart }: SnapshotToTake,
): Promise<string | undefined> {
  const isData = (key: string): boolean => isPart(key) && selection.selects(key) && !marksSnapshot(place, key);
  const found = await filesAround(job, source, place, (key) => isPart(key) || showsWriter(place, key));
  const isRead = ({ key }: SourceFile): boolean => isData(key) && !undone.has(key) && !archived.has(key);
  const [parts, others] = [found.filter(isRead), found.filter((file) => !isRead(file))];
  const isMarked = others.some(({ key }) => marksSnapshot(place, key));
  const [usual] = previous && !isMarked ? await filesAround(job, source, previous, () => false) : [];
  const why =
    whyUnfinished(place, { parts, others, usualMarker: usual?.key ?? goneMarker, now: job.now() }) ??
    (parts.every(({ key }) => files.has(key)) ? undefined : "parts came during this run. The next run takes it.");
  return why && `Waiting for the snapshot ${quoted(place.name || (parts[0]?.key ?? ""))}: ${why}`;
}

/** A snapshot's markers, and the `wanted` files whose keys start with its name, hidden or not. */
async function filesAround(
  { route: { location } }: Job,
  { store }: SourceFolder,
  place: SnapshotPlace,
  wanted: (key: string) => boolean,
): Promise<SourceFile[]> {
  const isWanted = (key: string): boolean => wanted(key) || marksSnapshot(place, key);
  const marker = `${place.folder}_SUCCESS`;
  const found: SourceFile[] = [];
  for (const prefix of new Set([place.name, hiddenName(place), marker.startsWith(place.name) ? place.name : marker])) {
    const mayFail = (stored: string): boolean => stored.endsWith("/") || isWanted(stored.slice(location.length));
    for await (const page of store.list(location + prefix, mayFail))
      found.push(
        ...page.map((file) => ({ ...file, key: file.key.slice(location.length) })).filter(({ key }) => isWanted(key)),
      );
  }
  return found;
}

import type { Entry } from "../../../domain/contents.js";
import type { Definition } from "../../../domain/definition.js";
import type { SameDateSnapshots } from "../../../domain/same-date-snapshots.js";
import { marksSnapshot } from "../../../domain/snapshot-parts.js";
import { isBefore, newestOf, type Ranked, snapshotPlaces } from "../../../domain/snapshots.js";

/** The files of some entries that the newest snapshot among them supersedes. */
export function supersededAmong(
  entries: readonly Entry[],
  { snapshots, fileOrder }: Definition,
  sameDate: SameDateSnapshots | undefined,
): Set<string> {
  const placeOf = snapshotPlaces(snapshots, sameDate);
  const files = entries.flatMap(({ file, modified }) => (file === null ? [] : { key: file, modified: modified ?? 0 }));
  // A snapshot's place is that of its first part, or without parts that of its marker.
  const [starts, marked] = [new Map<string, number>(), new Map<string, number>()];
  for (const { key, modified } of files) {
    const place = placeOf(key);
    if (!place) continue;
    const times = marksSnapshot(place, key) ? marked : starts;
    times.set(place.name, Math.min(times.get(place.name) ?? modified, modified));
  }
  const ranked = [...new Map([...marked, ...starts])].map(([key, modified]): Ranked => ({ key, modified }));
  const newest = newestOf(ranked, fileOrder);
  if (!newest) return new Set();
  const isSuperseded = (file: Ranked): boolean => {
    const name = placeOf(file.key)?.name;
    return name === undefined ? isBefore(file, newest, fileOrder) : name !== newest.key;
  };
  return new Set(files.filter(isSuperseded).map(({ key }) => key));
}

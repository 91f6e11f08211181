import type { Entry } from "../../../domain/contents.js";
import type { Definition } from "../../../domain/definition.js";
import { compareSnapshots, isBefore, type Ranked, snapshotNames } from "../../../domain/snapshots.js";

/** The files of some entries that the newest snapshot among them supersedes. */
export function supersededAmong(entries: readonly Entry[], { snapshots, fileOrder }: Definition): Set<string> {
  const nameOf = snapshotNames(snapshots);
  const files = entries.flatMap(({ file, modified }) => (file === null ? [] : { key: file, modified: modified ?? 0 }));
  // A snapshot's place is that of its first part.
  const starts = new Map<string, number>();
  for (const { key, modified } of files) {
    const name = nameOf(key);
    if (name !== undefined) starts.set(name, Math.min(starts.get(name) ?? modified, modified));
  }
  const newest = [...starts]
    .map(([key, modified]): Ranked => ({ key, modified }))
    .sort((a, b) => compareSnapshots(a, b, fileOrder))
    .at(-1);
  if (!newest) return new Set();
  const isSuperseded = (file: Ranked): boolean => {
    const name = nameOf(file.key);
    return name === undefined ? isBefore(file, newest, fileOrder) : name !== newest.key;
  };
  return new Set(files.filter(isSuperseded).map(({ key }) => key));
}

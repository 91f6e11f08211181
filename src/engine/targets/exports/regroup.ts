import { type ExportFolder, partsOf, rowsOf } from "./manifest.js";
import type { Remainder } from "./stored-rows.js";

interface Regrouping {
  readonly before: readonly ExportFolder[];
  /** A new folder with the batch's inserts, which may be none. */
  readonly added: ExportFolder;
  /** What is left of each part that loses rows, by the part's name. */
  readonly remainders: ReadonlyMap<string, Remainder>;
  /** Whether the table is to be a single folder. */
  readonly asOne: boolean;
  /** Whether the columns or the format change, so that no folder can stay even if no row does. */
  readonly reshapes?: boolean;
}

/**
 * A table's folders after a batch. Consumers may have read a folder, so it never changes: one that loses rows goes, and
 * its other rows join the new one. The new one is empty only to show the columns where there is no other, or to tell
 * loaders of folders that go. It then stays until the next delivery.
 */
export function regroup({ before, added, remainders, asOne, reshapes }: Regrouping): ExportFolder[] {
  const isIdle = added.rows === 0 && remainders.size === 0;
  if (isIdle && !reshapes && (asOne ? before.length === 1 : before.length > 0)) return [...before];
  const kept = keptFolders({ before, remainders, asOne });
  const gone = before.filter((exportFolder) => exportFolder.rows > 0 && !kept.includes(exportFolder));
  const removed = [...remainders.values()].reduce((sum, remainder) => sum + remainder.removed, 0);
  const joined: ExportFolder = {
    ...added,
    rows: rowsOf(gone) - removed + added.rows,
    parts: [...partsOf(gone).flatMap((part) => remainders.get(part.name)?.parts ?? [part]), ...added.parts],
  };
  return [...kept, joined];
}

/** The folders with rows that a batch leaves as they are. */
export function keptFolders({ before, remainders, asOne }: Omit<Regrouping, "added">): ExportFolder[] {
  return asOne ? [] : before.filter(({ rows, parts }) => rows > 0 && !parts.some(({ name }) => remainders.has(name)));
}

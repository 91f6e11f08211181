import { randomBytes } from "node:crypto";
import type { ExportFolder, LiveManifest } from "./manifest.js";

/** A folder name that sorts by time, such as `20260903T141500123Z_9f2c`. */
export function newFolderName(now: number): string {
  return `${new Date(now).toISOString().replace(/[-:.]/g, "")}_${randomBytes(2).toString("hex")}`;
}

/** The instant in a folder's name. */
export function timeOf(folder: string): number {
  return Date.parse(folder.replace(/^(\d{4})(\d\d)(\d\dT\d\d)(\d\d)(\d\d)(\d{3}Z).*/, "$1-$2-$3:$4:$5.$6"));
}

/**
 * Gives the new ones among `drops` their `order`, and names that sort after every earlier folder's, even if the clock has
 * gone back.
 */
export function inOrder(
  live: LiveManifest,
  drops: readonly ExportFolder[],
  primaryKeys: readonly string[],
): ExportFolder[] {
  const [before, after] = [new Set(live.drops.map(({ folder }) => folder)), new Set(drops.map(({ folder }) => folder))];
  let replaces = [...before].filter((folder) => !after.has(folder));
  let previous = [...before, ...live.obsolete].sort().at(-1) ?? null;
  let sequence = live.drops.at(-1)?.order?.sequence ?? 0;
  return drops.map((one, at) => {
    if (before.has(one.folder)) return one;
    const earliest = previous === null ? 0 : timeOf(previous) + 1;
    const folder = timeOf(one.folder) < earliest ? newFolderName(earliest) : one.folder;
    const order = { sequence: ++sequence, previous, isWhole: at === 0, replaces, primaryKeys };
    [previous, replaces] = [folder, []];
    return { ...one, folder, order };
  });
}

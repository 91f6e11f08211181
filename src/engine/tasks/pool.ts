import type { Pages } from "../../../state/pages.js";
import type { EntityConnections } from "../connections/entity-connections.js";
import type { Stop } from "./stop.js";
import { type ResultOf, runUnit, type Unit } from "./unit.js";

/** The most bytes that one process downloads before it has read them, unless a file is larger. */
export const MOST_BYTES = 256 * 2 ** 20;
export const MOST_FILES = 1000;

export interface UnitSize {
  /** The most files in one unit. */
  readonly files: number;
  /** The most bytes in one unit. A larger file is a unit by itself. */
  readonly bytes: number;
  /** How many units are worth having under way. */
  readonly atOnce: number;
}

/** Where units run: in this process, or on workers. */
export interface Pool {
  /** The pause or the cancellation for which units were withdrawn from the workers. Those units fail as interrupted. */
  readonly stopped?: Stop | undefined;
  unitSize(connections: EntityConnections, kind: "copy" | "read"): UnitSize;
  /** Does a unit. Its Parquet goes to `folder`, or else to the workbench's folder. */
  run<Work extends Unit>(connections: EntityConnections, unit: Work, folder?: string): Promise<ResultOf<Work>>;
}

/**
 * Runs units in this process. Two reads are under way, so that one downloads while the other is parsed. A copy costs
 * nothing to start, so each file is its own unit.
 */
export const LOCAL_POOL: Pool = {
  unitSize: ({ openOptions }, kind) =>
    kind === "read"
      ? { files: MOST_FILES, bytes: MOST_BYTES / 2, atOnce: 2 }
      : { files: 1, bytes: MOST_BYTES, atOnce: openOptions.concurrency },
  run: (connections, unit, folder) => runUnit(connections, unit, { folder }),
};

/** Splits files into groups of one unit each, in order. The same files always give the same groups. */
export async function* groupsOf<Item>(
  pages: Pages<Item>,
  most: UnitSize,
  sizeOf: (item: Item) => number,
): AsyncIterable<Item[]> {
  let [group, bytes] = [[] as Item[], 0];
  for await (const page of pages) {
    for (const item of page) {
      if (group.length === most.files || (group.length > 0 && bytes + sizeOf(item) > most.bytes)) {
        yield group;
        [group, bytes] = [[], 0];
      }
      group.push(item);
      bytes += sizeOf(item);
    }
    // The next page may be long in coming.
    if (group.length === most.files) {
      yield group;
      [group, bytes] = [[], 0];
    }
  }
  if (group.length > 0) yield group;
}

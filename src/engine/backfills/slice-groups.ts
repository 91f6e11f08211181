import { type Slice, slicesIn } from "../../domain/slices.js";
import type { SliceEstimate } from "../pipeline/slices.js";

/** So few slices cost little when each is read alone, and the backfill can then stop after any of them. */
const FEW_SLICES = 16;
const MOST = { slices: 100, files: 1000, bytes: 32 * 2 ** 20, rows: 500_000 } as const;

type Size = Record<keyof typeof MOST, number>;

const MEASURES = Object.keys(MOST) as (keyof Size)[];
const NONE: Size = { slices: 0, files: 0, bytes: 0, rows: 0 };

/**
 * Groups neighbouring small slices, since reading one has a fixed cost. A read of a group may pass over the slices that
 * lie between its members, so their data counts towards its size. `queue` and the result are in time order.
 */
export function sliceGroups(
  queue: readonly Slice[],
  estimate: (slice: Slice) => Pick<SliceEstimate, "files" | "bytes" | "rows">,
  atOnce: number,
): Slice[][] {
  const [from, to] = [queue[0], queue.at(-1)];
  if (!from || !to || queue.length <= FEW_SLICES) return queue.map((slice) => [slice]);
  const queued = new Set(queue);
  const most = { ...MOST, slices: Math.min(MOST.slices, Math.ceil(queue.length / atOnce)) };
  const groups: Slice[][] = [[]];
  let size = NONE;
  for (const slice of slicesIn({ from, to })) {
    const own = { ...estimate(slice), slices: queued.has(slice) ? 1 : 0 };
    size = groups.at(-1)?.length ? sum(size, own) : own;
    if (MEASURES.some((measure) => size[measure] > most[measure])) {
      groups.push([]);
      size = own;
    }
    if (queued.has(slice)) groups.at(-1)?.push(slice);
  }
  return groups.filter((group) => group.length > 0);
}

function sum(a: Size, b: Size): Size {
  return { slices: a.slices + b.slices, files: a.files + b.files, bytes: a.bytes + b.bytes, rows: a.rows + b.rows };
}

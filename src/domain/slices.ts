import { DAY, HOUR, MINUTE } from "./duration.js";

export const GRAINS = ["hour", "day", "month"] as const;
export type Grain = (typeof GRAINS)[number];

/** `2026-09-03T14`, `2026-09-03` or `2026-09`, by the wall clock. Those of one grain sort as text in time order. */
export type Slice = string;

/** Both ends are included. */
export interface SliceRange {
  readonly from: Slice;
  readonly to: Slice;
}

const LENGTHS: Readonly<Record<Grain, number>> = { hour: 13, day: 10, month: 7 };

/** Every zone's offset is a multiple of this, so a slice never ends inside a quarter of an hour. */
export const QUARTER_HOUR = 15 * MINUTE;

/** Undefined unless the text names a real hour, day or month. An hour may be written `2026-09-03 14:00` too. */
export function parseSlice(text: string): Slice | undefined {
  const [, date, hour] = /^(\d{4}-\d\d(?:-\d\d)?)(?:[T ](\d\d)(?::00){0,2})?$/.exec(text.trim()) ?? [];
  if (date === undefined || (hour !== undefined && date.length < LENGTHS.day)) return undefined;
  const slice = hour === undefined ? date : `${date}T${hour}`;
  const start = wallStart(slice);
  return !Number.isNaN(start) && sliceAt(start, grainOf(slice)) === slice ? slice : undefined;
}

export function grainOf(slice: Slice): Grain {
  return GRAINS.find((grain) => LENGTHS[grain] === slice.length) ?? "day";
}

/** The slice of a wall-clock time. `wall` is the instant at which a clock in UTC shows that time. */
export function sliceAt(wall: number, grain: Grain): Slice {
  return new Date(wall).toISOString().slice(0, LENGTHS[grain]);
}

export function wallStart(slice: Slice): number {
  return Date.parse(slice + "0000-01-01T00:00:00Z".slice(slice.length));
}

/** The wall-clock time at which the next slice starts. */
export function wallEnd(slice: Slice): number {
  const start = new Date(wallStart(slice));
  const grain = grainOf(slice);
  if (grain === "month") return start.setUTCMonth(start.getUTCMonth() + 1);
  return start.getTime() + (grain === "day" ? DAY : HOUR);
}

/** The first slice of a grain that a period touches. */
export function firstSlice(period: Slice, grain: Grain): Slice {
  return sliceAt(wallStart(period), grain);
}

export function lastSlice(period: Slice, grain: Grain): Slice {
  return sliceAt(wallEnd(period) - 1, grain);
}

export function* slicesIn({ from, to }: SliceRange): Generator<Slice> {
  const end = wallEnd(to);
  for (let slice = from; wallStart(slice) < end; slice = sliceAt(wallEnd(slice), grainOf(from))) yield slice;
}

/** Whether a slice is in a range of its own grain. */
export function isInRange(slice: Slice | null | undefined, { from, to }: SliceRange): boolean {
  return slice != null && from <= slice && slice <= to;
}

/** Whether two ranges overlap. They may be of different grains. */
export function rangesMeet(a: SliceRange, b: SliceRange): boolean {
  return wallStart(a.from) < wallEnd(b.to) && wallStart(b.from) < wallEnd(a.to);
}

/** Slices as the fewest ranges, in time order. */
export function rangesOf(slices: Iterable<Slice>): SliceRange[] {
  const ranges: { from: Slice; to: Slice }[] = [];
  for (const slice of [...new Set(slices)].sort()) {
    const last = ranges.at(-1);
    if (last && wallEnd(last.to) === wallStart(slice)) last.to = slice;
    else ranges.push({ from: slice, to: slice });
  }
  return ranges;
}

export function describeRange({ from, to }: SliceRange): string {
  return from === to ? from : `${from} to ${to}`;
}

/** `2026-09-01 to 2026-09-02, 2026-09-04`, with any more than ten ranges left as a count. */
export function describeSlices(slices: Iterable<Slice>): string {
  const ranges = rangesOf(slices).map(describeRange);
  return ranges.length > 10 ? `${ranges.slice(0, 10).join(", ")} and ${ranges.length - 10} more` : ranges.join(", ");
}

/** The union of two lists of slices, in time order. Null means that any slice may be included. */
export function joinSlices(some: readonly Slice[] | null, more: readonly Slice[] | null): Slice[] | null {
  return some && more && [...new Set([...some, ...more])].sort();
}

import { firstSlice, type Grain, lastSlice, type Slice, slicesIn, wallStart } from "../../domain/slices.js";
import type { Calendar, CalendarSlice } from "../../index.js";

/** A day of hours, a month of days or a year of months. */
export interface CalendarRow {
  readonly period: string;
  readonly label: string;
  readonly slices: readonly Slice[];
}

const LABELS: Readonly<Record<Grain, Intl.DateTimeFormatOptions>> = {
  hour: { month: "short", day: "numeric" },
  day: { month: "short", year: "numeric" },
  month: { year: "numeric" },
};

/** How many periods after the last slice's own are shown. */
const LATER_PERIODS = 1;

export interface ShownSlice extends Omit<CalendarSlice, "standing"> {
  readonly standing: CalendarSlice["standing"] | "undelivered";
}

/** The calendar's slices, and the next ones up to the present, so that those can be chosen too. */
export function shownSlices({ slices, current }: Calendar): ShownSlice[] {
  const shown: ShownSlice[] = [...slices];
  const last = slices.at(-1)?.slice ?? current;
  const periods = new Set<string>();
  for (const slice of slicesIn({ from: last, to: current })) {
    if (periods.add(periodOf(slice)).size > LATER_PERIODS + 1) break;
    if (slice !== last) shown.push({ slice, standing: "undelivered" });
  }
  return shown;
}

export function periodOf(slice: Slice): string {
  return slice.slice(0, -3);
}

export function rowOf(period: string, grain: Grain): CalendarRow {
  const [start, end] = grain === "month" ? [`${period}-01`, `${period}-12`] : [period, period];
  const label = new Date(wallStart(start)).toLocaleDateString("en-US", { ...LABELS[grain], timeZone: "UTC" });
  return { period, label, slices: [...slicesIn({ from: firstSlice(start, grain), to: lastSlice(end, grain) })] };
}

/** Where a key moves to, among the slices that can be chosen. Up and down keep as near to the column as they can. */
export function moveFrom(slice: Slice, key: string, slices: readonly Slice[]): Slice | undefined {
  const at = slices.indexOf(slice);
  const distance = (one: Slice): number => Math.abs(Number(one.slice(-2)) - Number(slice.slice(-2)));
  const nearestIn = (row: Slice | undefined): Slice | undefined =>
    row && slices.filter((one) => periodOf(one) === periodOf(row)).sort((a, b) => distance(a) - distance(b))[0];
  const moves: Readonly<Record<string, () => Slice | undefined>> = {
    ArrowLeft: () => slices[at - 1],
    ArrowRight: () => slices[at + 1],
    ArrowUp: () => nearestIn(slices.findLast((one) => periodOf(one) < periodOf(slice))),
    ArrowDown: () => nearestIn(slices.find((one) => periodOf(one) > periodOf(slice))),
    Home: () => slices[0],
    End: () => slices.at(-1),
  };
  const move = moves[key];
  return move && (move() ?? slice);
}

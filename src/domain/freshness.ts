import { DAY } from "./duration.js";
import type { Expectations } from "./expectations.js";
import { timeOf } from "./phrases.js";

/** How many days with new data are remembered. */
export const ARRIVALS_KEPT = 30;
/** A feed that rests at weekends has had one among this many days with new data, in any time zone. */
const FEWEST_ARRIVALS = 7;
/** A regular feed's longest gap is at most this many times its median one. That allows a weekend with a holiday. */
const MOST_UNEVEN = 5;
/** A regular feed has stopped once it has been silent for this many times its longest gap. */
const SILENT_GAPS = 2;

/** When an entity got new data. Times are in milliseconds since 1970. */
export interface Arrivals {
  /** When the record began, which stands in for an arrival until there is one. */
  readonly since: number;
  /** The last time on each day in UTC that had any, oldest first. */
  readonly times: readonly number[];
}

export interface Freshness {
  readonly lastDataAt: string | null;
  /** When new data is due: by `expect.newDataEvery`, or else by the feed's habit. Null if neither says. */
  readonly dueBy: string | null;
  /** New data is overdue by `expect.newDataEvery`. */
  readonly stale: boolean;
  /** Without that setting: a feed that has been regular has stopped. */
  readonly quiet: boolean;
  /** Set while it is stale or quiet. */
  readonly message: string | null;
}

export function withArrivals({ since, times }: Arrivals, more: readonly number[]): Arrivals {
  const byDay = new Map([...times, ...more].sort((a, b) => a - b).map((time) => [Math.floor(time / DAY), time]));
  return { since, times: [...byDay.values()].slice(-ARRIVALS_KEPT) };
}

export function freshnessOf(
  arrivals: Arrivals | undefined,
  every: Expectations["newDataEvery"],
  now: number,
): Freshness {
  const iso = (time: number | undefined): string | null => (time === undefined ? null : new Date(time).toISOString());
  const last = arrivals?.times.at(-1);
  const from = last ?? arrivals?.since;
  const allowed = every === "never" ? undefined : (every ?? usualSilence(arrivals?.times ?? []));
  const due = from === undefined || allowed === undefined ? undefined : from + allowed;
  const times = { lastDataAt: iso(last), dueBy: iso(due) };
  if (due === undefined || now <= due) return { ...times, stale: false, quiet: false, message: null };
  const problem = `No new data has come since ${timeOf(iso(from) ?? "")} UTC`;
  const nextStep = "Check the source, and that runs take place and succeed.";
  const message =
    every === undefined
      ? `${problem}, though it used to come regularly. ${nextStep} If that is right, set expect.newDataEvery: never.`
      : `${problem}, and by expect.newDataEvery it was due at ${timeOf(times.dueBy ?? "")}. ${nextStep}`;
  return { ...times, stale: every !== undefined, quiet: every === undefined, message };
}

/** How long a regular feed may be silent. Undefined for a feed that is new or irregular. */
function usualSilence(times: readonly number[]): number | undefined {
  if (times.length < FEWEST_ARRIVALS) return undefined;
  const gaps = times
    .slice(1)
    .map((time, at) => time - (times[at] ?? time))
    .sort((a, b) => a - b);
  const [median = 0, longest = 0] = [gaps[Math.floor(gaps.length / 2)], gaps.at(-1)];
  return longest <= MOST_UNEVEN * median ? SILENT_GAPS * longest : undefined;
}

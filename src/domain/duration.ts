export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** The longest duration, in days. Counted from today in either direction, it gives a date that every store can hold. */
export const MOST_DAYS = 100_000;

const UNITS: readonly (readonly [RegExp, number])[] = [
  [/^(s|secs?|seconds?)$/, SECOND],
  [/^(m|mins?|minutes?)$/i, MINUTE],
  [/^(h|hrs?|hours?)$/i, HOUR],
  [/^(d|days?)$/i, DAY],
  [/^(w|weeks?)$/i, 7 * DAY],
];

/** Milliseconds in `90s`, `15m`, `12h`, `10d` or `10 days`. Undefined for other text, and for more than `mostDays`. */
export function parseDuration(text: string, mostDays: number = MOST_DAYS): number | undefined {
  return isTooLong(text, mostDays) ? undefined : lengthOf(text);
}

/** Whether `parseDuration` refuses a text only for its length. */
export function isTooLong(text: string, mostDays: number = MOST_DAYS): boolean {
  return (lengthOf(text) ?? 0) > mostDays * DAY;
}

/** A duration from the state, within the limit. An earlier release may have stored a longer one. */
export function storedDuration(stored: number | string): number {
  return Math.min(typeof stored === "string" ? (lengthOf(stored) ?? 0) : stored, MOST_DAYS * DAY);
}

/** A lone `M` could mean months, so it is refused. */
function lengthOf(text: string): number | undefined {
  const [, amount, unit] = /^\s*(\d+(?:\.\d+)?)\s*([a-z]+)\s*$/i.exec(text) ?? [];
  if (amount === undefined || unit === undefined || unit === "M") return undefined;
  const size = UNITS.find(([spelling]) => spelling.test(unit.toLowerCase()))?.[1];
  return size === undefined ? undefined : Math.round(Number(amount) * size);
}

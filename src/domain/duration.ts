export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: readonly (readonly [RegExp, number])[] = [
  [/^(s|secs?|seconds?)$/, SECOND],
  [/^(m|mins?|minutes?)$/i, MINUTE],
  [/^(h|hrs?|hours?)$/i, HOUR],
  [/^(d|days?)$/i, DAY],
  [/^(w|weeks?)$/i, 7 * DAY],
];

/** Milliseconds in `90s`, `15m`, `12h`, `10d` or `10 days`. A lone `M` could mean months, so it is refused. */
export function parseDuration(text: string): number | undefined {
  const [, amount, unit] = /^\s*(\d+(?:\.\d+)?)\s*([a-z]+)\s*$/i.exec(text) ?? [];
  if (amount === undefined || unit === undefined || unit === "M") return undefined;
  const size = UNITS.find(([spelling]) => spelling.test(unit.toLowerCase()))?.[1];
  return size === undefined ? undefined : Math.round(Number(amount) * size);
}

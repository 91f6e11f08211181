import type { TimeHistogram } from "../../src/domain/bound.js";
import type { Span } from "../../src/domain/contents.js";
import { Slicing } from "../../src/domain/slicing.js";
import type { Column } from "../../src/domain/type-model.js";

/** A type, and the quarter of an hour, in UTC, that each of some values at its edges lies in. */
const QUARTERS: Record<string, Record<string, string>> = {
  DATE: { "1900-01-01": "1900-01-01T00:00", "1969-12-31": "1969-12-31T00:00", "9999-12-31": "9999-12-31T00:00" },
  TIMESTAMP: {
    "1969-12-31 23:45:00": "1969-12-31T23:45",
    "1969-12-31 23:59:59.999999": "1969-12-31T23:45",
    "1970-01-01 00:00:00": "1970-01-01T00:00",
    "2026-03-08 02:30:00": "2026-03-08T02:30",
    "9999-12-31 23:59:59.999999": "9999-12-31T23:45",
  },
  "TIMESTAMP WITH TIME ZONE": {
    "1969-12-31 23:44:59.999999+00": "1969-12-31T23:30",
    "2026-03-08 07:29:59.999999+00": "2026-03-08T07:15",
    "2026-03-08 13:00:00+05:45": "2026-03-08T07:15",
  },
  TIMESTAMP_NS: {
    "1969-12-31 23:59:59.999999999": "1969-12-31T23:45",
    "2026-03-08 07:29:59.999999999": "2026-03-08T07:15",
    "2026-03-08 07:30:00": "2026-03-08T07:30",
  },
  TIMESTAMPTZ_NS: {
    "1969-12-31 23:59:59.999999999+00": "1969-12-31T23:45",
    "2026-03-08 07:29:59.999999999+00": "2026-03-08T07:15",
    "2026-03-08 07:30:00+00": "2026-03-08T07:30",
  },
};

/** For each type: values, infinite ones among them, and their histogram. */
export const HISTOGRAM_CASES: readonly { type: string; values: string[]; histogram: TimeHistogram }[] = Object.entries(
  QUARTERS,
).map(([type, quarters]) => {
  const histogram = new Map<number, number>();
  for (const start of Object.values(quarters).map((text) => Date.parse(`${text}Z`))) {
    histogram.set(start, (histogram.get(start) ?? 0) + 1);
  }
  return { type, values: [...Object.keys(quarters), "infinity", "-infinity"], histogram };
});

/** The last day of 1969. */
export function spanOf(column: Column): Span {
  return new Slicing(undefined, "UTC", "").span({ from: "1969-12-31", to: "1969-12-31" }, column);
}

/** The part of a histogram that is in `spanOf`. */
export function inSpan(histogram: TimeHistogram): TimeHistogram {
  return new Map([...histogram].filter(([start]) => new Date(start).toISOString().startsWith("1969-12-31")));
}

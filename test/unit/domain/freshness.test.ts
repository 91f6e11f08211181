import { expect, test } from "vitest";
import { DAY, HOUR } from "../../../src/domain/duration.js";
import { freshnessOf, withArrivals } from "../../../src/domain/freshness.js";

const MONDAY = Date.parse("2026-01-05T06:00:00Z");
const upTo = (count: number, step = 1): number[] => Array.from({ length: count }, (_, at) => at * step);

test.each([
  ["a daily feed", upTo(7), 2],
  ["an hourly feed", upTo(24 * 7 - 6, 1 / 24), 2],
  ["a weekday feed", upTo(12).filter((day) => day % 7 < 5), 6],
  ["a weekday feed that has had a holiday", upTo(12).filter((day) => day % 7 < 5 && day !== 7), 8],
  ["a weekly feed", upTo(7, 7), 14],
  ["a feed in its first week", upTo(5), null],
  ["an irregular feed", [0, 1, 2, 20, 21, 23, 24], null],
  ["a daily feed whose outage is long past", [-20, ...upTo(30)], 2],
])("without a setting, %s may be silent for so many days", (_name, days, allowed) => {
  const times = days.map((day) => MONDAY + Math.round(day * 24) * HOUR);
  const after = (silence: number) =>
    freshnessOf(withArrivals({ since: 0, times: [] }, times), undefined, Math.max(...times) + silence);
  const limit = (allowed ?? 1000) * DAY;
  expect([after(limit).quiet, after(limit + 1).quiet, after(limit + 1).stale]).toEqual([
    false,
    allowed !== null,
    false,
  ]);
});

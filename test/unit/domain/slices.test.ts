import { expect, test } from "vitest";
import { parseDatePath } from "../../../src/domain/date-path.js";
import { describeSlices, firstSlice, lastSlice, parseSlice, slicesIn } from "../../../src/domain/slices.js";
import { Slicing } from "../../../src/domain/slicing.js";

test.for([
  ["2026-09-03", "2026-09-03"],
  ["2026-09", "2026-09"],
  ["2026-09-03 14:00", "2026-09-03T14"],
  ["2028-02-29", "2028-02-29"],
  ["2026-02-29", undefined],
  ["2026-13", undefined],
  ["2026-09-03T24", undefined],
  ["2026-09-03T14:30", undefined],
  ["2026-09T14", undefined],
  ["2026-9-3", undefined],
])("%s is the slice %s", ([text, slice]) => expect(parseSlice(text)).toBe(slice));

test("a period stands for all the slices that it touches", () => {
  expect([firstSlice("2026-02", "hour"), lastSlice("2026-02", "hour")]).toEqual(["2026-02-01T00", "2026-02-28T23"]);
  expect(lastSlice("2026-09-03", "month")).toBe("2026-09");
  expect([...slicesIn({ from: "2026-11", to: "2027-01" })]).toEqual(["2026-11", "2026-12", "2027-01"]);
  expect(describeSlices(["2026-10-01", "2026-09-30", "2026-10-03"])).toBe("2026-09-30 to 2026-10-01, 2026-10-03");
});

test.for([
  ["dt=YYYY-MM-DD", "region=eu/dt=2026-09-03/a.csv", "2026-09-03"],
  ["dt=YYYY-MM-DD", "load_dt=2026-10-01/dt=2026-09-03/a.csv", "2026-09-03"],
  ["dt=YYYY-MM-DD", "dt=2026-02-30/a.csv", undefined],
  ["dt=YYYY-MM-DD", "dt=__HIVE_DEFAULT_PARTITION__/a.csv", undefined],
  ["year=YYYY/month=MM/day=DD", "year=2026/month=9/day=3/a.csv", "2026-09-03"],
  ["YYYY/MM/DD/HH", "logs/2026/09/03/07/a.gz", "2026-09-03T07"],
  ["YYYYMMDD", "orders_20260903120000.csv", "2026-09-03"],
  ["YYYYMMDD", "99999999/120260903/20260904.csv", "2026-09-04"],
  ["(DD.MM.YYYY)", "Orders (03.09.2026).csv", "2026-09-03"],
  ["YYYY/*/MM", "2026/SUMMARY/09/a.csv", "2026-09"],
])("%s finds in %s the slice %s", ([pattern, key, slice]) => expect(parseDatePath(pattern).read(key)).toBe(slice));

test.for(["dt=yyyy-mm-dd", "YYYY", "YYYY-DD", "YYYY-MM-HH", "SUMMARY/YYYY-MM"])("%s is no date path", (pattern) => {
  expect(parseDatePath(pattern)).toBeUndefined();
});

test.for([
  ["Asia/Kathmandu", "2026-09-03", "2026-09-02 18:15:00+00", "2026-09-03 18:15:00+00"],
  ["America/New_York", "2026-03-08", "2026-03-08 05:00:00+00", "2026-03-09 04:00:00+00"],
  ["America/Santiago", "2026-09-06", "2026-09-06 04:00:00+00", "2026-09-07 03:00:00+00"],
])("in %s, %s runs from %s to %s", ([zone, slice, start, end]) => {
  const slicing = new Slicing(undefined, zone, "");
  const column = { name: "t", type: { kind: "timestamp", zoned: true, unit: "us" } };
  expect([slicing.start(slice, column).value, slicing.end(slice, column).value]).toEqual([start, end]);
  expect([slicing.at(Date.parse(start)), slicing.at(Date.parse(end) - 1)]).toEqual([slice, slice]);
});

test("a file that was first delivered while slices were daily keeps its day", () => {
  const slicing = new Slicing({ by: "hour" }, "UTC", "");
  const sliceOf = (modified) => slicing.ofFile({ key: "a", slice: "2026-09-03", modified: Date.parse(modified) });
  expect([sliceOf("2026-09-03T14:30Z"), sliceOf("2026-10-01T09:00Z")]).toEqual(["2026-09-03T14", "2026-09-03T00"]);
});

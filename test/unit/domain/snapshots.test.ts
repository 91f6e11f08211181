import { expect, test } from "vitest";
import { ReadyMarkers } from "../../../src/domain/ready-markers.js";
import { possibleParts } from "../../../src/domain/same-date-snapshots.js";
import { whyUnfinished } from "../../../src/domain/snapshot-parts.js";
import { compareSnapshots, isBefore, snapshotNames, snapshotPlaces } from "../../../src/domain/snapshots.js";

test.each([
  ["full_*.csv", "full_1.csv", "full_2.csv", false],
  ["full/*", "full/2026-01-01.csv", "full/2026-01-02.csv", false],
  ["full/*", "full/part-00000-ab.parquet", "full/part-00001-cd.parquet", true],
  ["full_*", "full_20260101_part1.csv", "full_20260101_part2.csv", true],
  ["full_*", "full_20260101_0_0_0.csv.gz", "full_20260101_0_1_0.csv.gz", true],
  ["full_*", "full_2026_01_01.csv", "full_2026_01_02.csv", false],
  ["full_*", "full_2026_01_01_10_00.csv", "full_2026_01_01_11_00.csv", false],
  ["full_*", "full_x_0000_part_00", "full_x_0001_part_00", true],
  ["full_*/", "full_1/a=1/x.csv", "full_1/a=2/y.csv", true],
  ["full_*/*.csv", "full_1/2026-01-01.csv", "full_1/2026-01-02.csv", true],
  ["full_*/**/*.csv", "full_1/a=1/x.csv", "full_1/a=2/y.csv", true],
  ["dt=*/**/*.csv", "dt=2026-01-01/region=n/a.csv", "dt=2026-01-01/region=s/a.csv", true],
  ["dt=*/**/part-*", "dt=2026-01-01/region=n/part-0", "dt=2026-01-01/region=s/part-0", true],
  ["full_*", "full_20260101-000000000000.csv", "full_20260101-000000000001.csv", true],
  ["full_*", "full_20260101-000000000000.csv", "full_20260102-000000000000.csv", false],
  ["full_*", "full_20260101_1_of_2.csv", "full_20260101_2_of_2.csv", true],
  ["full_*/**", "full_1/x.csv", "full_2/x.csv", false],
  ["*/full_*.csv", "jan/full_2026-01-01.csv", "jan/full_2026-01-02.csv", false],
  ["dt=*/full_*.csv", "dt=2026-01-01/full_a.csv", "dt=2026-01-01/full_b.csv", true],
])("under %s, whether %s and %s are one snapshot is %s", (glob, a, b, isOne) => {
  const nameOf = snapshotNames([glob]);
  expect([nameOf(a) !== undefined, nameOf(a) === nameOf(b), nameOf("delta.csv")]).toEqual([true, isOne, undefined]);
});

test.each([
  ["inc/20260102_0559.csv", "full/2026-01-02T06:00.csv", "modified", true],
  ["inc/20260102_0601.csv", "full/2026-01-02T06:00.csv", "name", false],
  ["delta_2026-01-02.csv", "full_2026-01-02.csv", "name", false],
  ["delta_9.csv", "full_10.csv", "name", true],
  ["delta_11.csv", "full_10.csv", "name", false],
  ["20260102-101500123.csv", "LOAD00000001.csv", "name", false],
  ["delta.csv", "full.csv", "name", false],
])("whether %s is before %s by %s is %s", (delta, snapshot, order, expected) => {
  expect(isBefore({ key: delta, modified: 2 }, { key: snapshot, modified: 1 }, order)).toBe(expected);
});

test("snapshots without dates go by fileOrder, and numbers in their names by value", () => {
  const [ninth, tenth] = [
    { key: "full_9", modified: 2 },
    { key: "full_10", modified: 1 },
  ];
  expect(["modified", "name"].map((order) => Math.sign(compareSnapshots(tenth, ninth, order)))).toEqual([-1, 1]);
});

test.each([
  ["full_*/", "full_1/a.csv", true],
  ["full_*", "full_1_part2.csv", true],
  ["full_*", "full_1.csv", false],
  ["dt=*/full.csv", "dt=1/full.csv", false],
])("under %s, whether other parts may come beside %s is %s", (glob, key, expected) => {
  expect(snapshotPlaces([glob])(key).hasParts).toBe(expected);
});

test.each([
  ["_1", "_2", 6, true],
  ["_0001", "_0002", 6, true],
  ["", "_1", 6, true],
  ["_0600_01", "_0600_02", 0, true],
  ["_06", "_12", 0, true],
  ["_0002", "_0003", 0, true],
  ["_06", "_12", 6, false],
  ["_0000", "_0600", 0, false],
  ["T06-00", "T06-30", 0, false],
  ["_060000", "_060500", 0, false],
  ["_v1", "_v2", 0, false],
  ["_rev_1", "_rev_2", 0, false],
])("whether %j and %j after a date, %s hours apart, may be parts is %s", (a, b, hours, expected) => {
  const file = (ending, hour) => ({ key: `full_2026-12-30${ending}.csv`, modified: hour * 3_600_000 });
  const others = [file(a, 0), { key: "full_2026-12-29_1.csv", modified: 0 }];
  expect(possibleParts(file(b, hours), others)).toEqual(expected ? [file(a, 0)] : []);
});

// Each file has its age in minutes.
test.each([
  ["full_*/", { "full_1/a.csv": 59 }, /an hour/],
  ["full_*/", { "full_1/a.csv": 60 }, /whole/],
  ["full_*/", { "full_1/a.csv": 1, "full_1/_SUCCESS": 1 }, /whole/],
  ["full_*/", { "full_1/a.csv": 1, "full_1/manifest.json": 0 }, /whole/],
  ["full_*/", { "full_1/a.csv": 1, "full_1/_SUCCESS": 2 }, /an hour/],
  ["full_*/", { "full_1/a.csv": 100, "full_1/_SUCCESS": 200 }, /Write that again/],
  ["full_*/", { "full_1/x=1/a.csv": 1, "full_1/x=1/_SUCCESS": 0 }, /an hour/],
  ["full_*/", { "full_1/a.csv": 100, "full_1/_temporary/0/b.csv": 100 }, /a writer/],
  ["full_*/", { "full_1/a.csv": 100, "full_1/b.csv.filepart": 100 }, /a writer/],
  ["full_*/", { "full_1/a.csv": 2, "full_1/_temporary/0/b.csv": 2, "full_1/_SUCCESS": 1 }, /whole/],
  ["dt=*/full/*.csv", { "dt=1/full/a.csv": 1, "dt=1/full/_SUCCESS": 0 }, /whole/],
  ["full_*", { full_x_0000_part_00: 1, full_x_manifest: 0 }, /whole/],
  ["full_*/", { "full_1/a.csv": 100, "full_1/.b.csv.x0Bq7z": 100 }, /a writer/],
  ["full_*/", { "full_1/a.csv": 100, "full_1/.a.csv.crc": 100, "full_1/.a.csv.sha256": 100 }, /whole/],
  ["full_*/", { "full_1/part-00000-a.csv": 100, "full_1/x=1/part-00002-a.csv": 100 }, /part 1 is missing/],
  ["full_*/", { "full_1/part-0.csv": 100, "full_1/part-2.csv": 100, "full_1/_SUCCESS": 101 }, /whole/],
  ["full_*/", { "full_1/part-2026-01.csv": 100, "full_1/part-7e5a.csv": 100 }, /whole/],
  ["full_*", { "full_x_part_1_of_3.csv": 100, "full_x_part_2_of_3.csv": 100 }, /part 3 is missing/],
  ["full_*/", { "full_1/a-00000-of-00002.csv": 100, "full_1/a-00001-of-00002.csv": 100 }, /whole/],
  ["full_*", { "full_x-000000000000.csv": 100, "full_x-000000000002.csv": 100 }, /part 1 is missing/],
  ["full_*", { full_x_0000_part_00: 1, delta_manifest: 0 }, /an hour/],
])("under %s, a snapshot with %j: %s", (glob, ages, expected) => {
  const [part, ...others] = Object.entries(ages).map(([key, age]) => ({ key, modified: -age * 60_000 }));
  const found = { parts: [part], others, usualMarker: undefined, now: 0 };
  expect(whyUnfinished(snapshotPlaces([glob])(part.key), found) ?? "whole").toMatch(expected);
});

test.each([
  [1, 59, true],
  [1, 61, false],
  [-1, 1, false],
])(
  "with old times, whether a part that came %s minutes after its marker waits at minute %s is %s",
  (after, at, waits) => {
    const [arrived, now] = [after * 60_000, at * 60_000];
    const marker = { key: "full_1/_SUCCESS", stamp: "a", modified: -8e7, arrived: 0 };
    const found = { parts: [{ key: "full_1/a.csv", modified: -9e7, arrived }], others: [marker], now };
    const folders = new Map([["full_1/", { digest: 1, earliest: -9e7, latest: -9e7, arrived }]]);
    const ready = new ReadyMarkers({ markers: new Map([["full_1/", marker]]), folders, globs: "", now }, undefined);
    const why = whyUnfinished(snapshotPlaces(["full_*/"])("full_1/a.csv"), found);
    expect([why !== undefined, ready.waitOf("full_1/") !== undefined]).toEqual([waits, waits]);
  },
);

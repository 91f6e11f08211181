import { expect, test } from "vitest";
import { MINUTE } from "../../../src/domain/duration.js";
import { ReadyMarkers } from "../../../src/domain/ready-markers.js";

/** A marker at minute 0 in `home`, and folders whose files were written at these minutes. */
function listing(home, folders, now) {
  const contents = (times) => ({
    digest: times.reduce((sum, time) => sum + time, times.length * 1e6),
    earliest: Math.min(...times) * MINUTE,
    latest: Math.max(...times) * MINUTE,
  });
  return {
    markers: new Map([[home, { key: `${home}_SUCCESS`, stamp: "1", modified: 0 }]]),
    folders: new Map(Object.entries(folders).map(([folder, times]) => [folder, contents(times)])),
    globs: "",
    now: now * MINUTE,
  };
}

test.for([
  ["came last", "a/", { "a/": [-5, 0] }, undefined, undefined],
  ["was copied together with its files", "a/", { "a/": [0, 0.02] }, undefined, undefined],
  ["was copied just before its files", "a/", { "a/": [0.1, 0.9] }, "early", undefined],
  ["no run saw before the next drop began", "a/", { "a/": [-1, 0.01] }, "early", undefined],
  ["was copied among its files, slowly", "a/", { "a/": [-1, 30] }, "early", undefined],
  ["was copied first, very slowly", "a/", { "a/": [1, 300] }, "early", undefined],
  ["is yesterday's, among half of today's files", "a/", { "a/": [-1, 1440] }, "used", "used"],
  ["was copied above its folders, first", "", { "b/": [0.1], "a/": [5] }, "early", undefined],
  ["is above an earlier drop too", "", { "b/": [-1], "a/": [5] }, "unmarked", "unmarked"],
  ["is above, and a day older", "", { "a/": [1440] }, "unmarked", "unmarked"],
])("a new marker that %s", ([, home, folders, atOnce, anHourLater]) => {
  const latest = Math.max(...folders["a/"]);
  const first = new ReadyMarkers(listing(home, folders, latest), undefined);
  const later = new ReadyMarkers(listing(home, folders, latest + 60), JSON.parse(JSON.stringify(first.record)));
  expect([first.waitOf("a/"), later.waitOf("a/")]).toEqual([atOnce, anHourLater]);
});

test("a marker that was seen before any file is still unused", () => {
  const { record } = new ReadyMarkers(listing("a/", {}, 0), undefined);
  expect(new ReadyMarkers(listing("a/", { "a/": [0.02] }, 1), record).waitOf("a/")).toBeUndefined();
});

test("a folder that goes from under a used marker waits for a new one", () => {
  const { record } = new ReadyMarkers(listing("", { "a/": [-1], "b/": [-1] }, 0), undefined);
  const rest = listing("", { "b/": [-1] }, 5);
  expect(new ReadyMarkers(rest, record).waitOf("a/")).toBe("used");
  rest.markers.get("").stamp = "2";
  expect(new ReadyMarkers(rest, record).waitOf("a/")).toBeUndefined();
});

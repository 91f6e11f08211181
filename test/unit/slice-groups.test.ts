import { expect, test } from "vitest";
import { slicesIn } from "../../src/domain/slices.js";
import { sliceGroups } from "../../src/engine/backfills/slice-groups.js";

const YEAR = [...slicesIn({ from: "2025-01-01", to: "2025-12-31" })];

function sizes(queue, rowsOf = (_slice) => 1, atOnce = 1) {
  const groups = sliceGroups(queue, (slice) => ({ files: 0, bytes: 0, rows: rowsOf(slice) }), atOnce);
  expect(groups.flat()).toEqual(queue);
  return groups.map((group) => group.length);
}

test("small slices are grouped, unless they are few, and enough groups are left to read at once", () => {
  expect(sizes(YEAR)).toEqual([100, 100, 100, 65]);
  expect(sizes(YEAR.slice(0, 3))).toEqual([1, 1, 1]);
  expect(sizes(YEAR.slice(0, 30), undefined, 3)).toEqual([10, 10, 10]);
});

test("a large slice is read alone, and parts its neighbours even if it isn't queued", () => {
  const [month, large] = [YEAR.slice(0, 31), "2025-01-11"];
  const rowsOf = (slice) => (slice === large ? 1e6 : 1);
  const others = month.filter((slice) => slice !== large);
  expect([sizes(month, rowsOf), sizes(others, rowsOf), sizes(others)]).toEqual([[10, 1, 20], [10, 20], [30]]);
});

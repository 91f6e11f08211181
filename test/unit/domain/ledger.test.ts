import { expect, test } from "vitest";
import { classifyMissing, isSameFile, recordOf, UNKNOWN_VERSION } from "../../../src/domain/ledger.js";

const FILE = { key: "a.csv", size: 1, version: "v1", modified: 0 };
const NOW = 100;

test.each([
  ["before its TTL", {}, NOW + 1, true, "deleted", "deleted"],
  ["at its TTL", {}, NOW, true, "expired", "expired"],
  ["earlier, before its TTL", { missedAt: 10 }, 50, false, "deleted", "deleted"],
  ["from a mirror with no TTL", {}, "never", true, "deleted", null],
  ["from any other source with no TTL", {}, "never", false, "expired", "expired"],
  ["while the TTL is unknown", {}, "unknown", true, "expired", null],
  ["under a shorter TTL than today's", { missedAt: 10, absence: "expired" }, 999, true, "expired", "expired"],
  ["under a longer TTL than today's", { missedAt: 10, absence: "deleted" }, 5, true, "deleted", "deleted"],
])("a file missed %s", (_, fields, expiry, mirror, absence, stored) => {
  const record = { ...recordOf(FILE, "1970-01-01"), ...fields };
  expect(classifyMissing(record, expiry, { now: NOW, mirror })).toEqual({
    absence,
    record: { ...record, missedAt: fields.missedAt ?? NOW, absence: stored },
  });
});

test("setting a TTL afterwards still saves a file that a mirror took for deleted", () => {
  const { record } = classifyMissing(recordOf(FILE, "1970-01-01"), "never", { now: NOW, mirror: true });
  expect(classifyMissing(record, 50, { now: NOW + 1, mirror: true }).absence).toBe("expired");
});

test("a file is the same by its size and a known version, never by its time", () => {
  const edits = [{ modified: 9 }, { size: 2 }, { version: "v2" }];
  expect(edits.map((edit) => isSameFile(FILE, { ...FILE, ...edit }))).toEqual([true, false, false]);
  const unknown = { ...FILE, version: UNKNOWN_VERSION };
  expect(isSameFile(unknown, unknown)).toBe(false);
});

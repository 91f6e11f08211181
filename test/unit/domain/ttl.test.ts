import { expect, test } from "vitest";
import { DAY } from "../../../src/domain/duration.js";
import { expiryOf, rulesReaching } from "../../../src/domain/ttl.js";

const FILE = { key: "logs/a.csv", size: 100, modified: DAY };
const rule = (afterDays, fields = {}) => ({ id: "r", prefix: "", tagged: false, expires: { afterDays }, ...fields });

test.each([
  [{ kind: "none" }, "never"],
  [{ kind: "unknown" }, "unknown"],
  [{ kind: "fixed", milliseconds: 10 * DAY }, 11 * DAY],
])("a TTL of %j gives %s", (ttl, expiry) => {
  expect(expiryOf(ttl, FILE)).toBe(expiry);
});

test.each([
  ["no rules", [], "never"],
  ["the earliest of several", [rule(30), rule(10, { prefix: "log" }), rule(20)], 11 * DAY],
  ["another prefix", [rule(10, { prefix: "logs/b" })], "never"],
  ["a fixed date", [rule(10), rule(0, { expires: { at: 5 * DAY } })], 5 * DAY],
  ["size limits that it meets", [rule(10, { largerThan: 99, smallerThan: 101 })], 11 * DAY],
  ["size limits that it equals", [rule(10, { largerThan: 100 }), rule(10, { smallerThan: 100 })], "never"],
  ["a tagged rule alone", [rule(10, { tagged: true })], "unknown"],
  ["a tagged rule that would come first", [rule(10), rule(5, { tagged: true })], "unknown"],
  ["a tagged rule that wouldn't", [rule(10), rule(10, { tagged: true })], 11 * DAY],
])("a file's expiry under %s", (_, rules, expiry) => {
  expect(expiryOf({ kind: "rules", rules }, FILE)).toBe(expiry);
});

test("rules reach a folder from above it and from inside it", () => {
  const rules = ["", "lo", "logs/2025/", "logs2/"].map((prefix) => rule(1, { prefix }));
  expect(rulesReaching(rules, "logs/")).toEqual(rules.slice(0, 3));
});

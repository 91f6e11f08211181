import { expect, test } from "vitest";
import { recordOf } from "../../../src/domain/ledger.js";
import { classifyMissing } from "../../../src/engine/sources/files/missing-files.js";

const RECORD = recordOf({ key: "a.csv", size: 1, version: "v1", modified: 0 }, "1970-01-01");
const NOW = 100;
const APPEND = {
  isSelected: true,
  wasLookedFor: true,
  isArchived: false,
  expiry: "never",
  baseline: "append",
  current: "append",
  now: NOW,
};
const MIRROR = { baseline: "mirror", current: "mirror" };

test.each([
  // What is known of the file, the facts, its cause, the cause that is stored, and whether no TTL explains it.
  ["before its TTL", {}, { ...MIRROR, expiry: NOW + 1 }, "deleted", "deleted", false],
  ["at its TTL", {}, { ...MIRROR, expiry: NOW }, "expired", "expired", false],
  ["earlier, before its TTL", { missedAt: 10 }, { expiry: 50 }, "deleted", "deleted", false],
  ["from a mirror with no TTL", {}, MIRROR, "deleted", null, false],
  ["from any other source with no TTL", {}, {}, "expired", "expired", true],
  ["from a mirror that is edited to append", {}, { baseline: "mirror" }, "expired", null, true],
  ["from a share that is edited to mirror", {}, { current: "mirror" }, "expired", "expired", true],
  ["while the TTL is unknown", {}, { ...MIRROR, expiry: "unknown" }, "expired", null, true],
  ["under a shorter TTL", { missedAt: 10, absence: "expired" }, { expiry: 999 }, "expired", "expired", false],
  ["under a longer TTL", { missedAt: 10, absence: "deleted" }, { expiry: 5 }, "deleted", "deleted", false],
  ["and kept by a backfill", { missedAt: 10, absence: "expired", kept: true }, {}, "alreadyKept", "expired", true],
  ["as archived, however young", {}, { isArchived: true, expiry: 999 }, "expired", "expired", false],
  ["as archived, after a deletion", { absence: "deleted" }, { isArchived: true }, "expired", "expired", false],
])("a file missed %s", (_, fields, facts, cause, absence, isUnexplained) => {
  const record = { ...RECORD, ...fields };
  expect(classifyMissing(record, { ...APPEND, ...facts })).toEqual({
    cause,
    record: { ...record, missedAt: fields.missedAt ?? NOW, absence },
    isUnexplained,
  });
});

test.each([
  ["that the globs exclude", { absence: "expired" }, { isSelected: false }, "excluded", false],
  ["under overwrite, past its TTL", {}, { baseline: "overwrite", expiry: 1 }, "deleted", false],
  ["that couldn't be looked for", {}, { ...MIRROR, wasLookedFor: false, expiry: 999 }, "expired", true],
  ["that couldn't be looked for, and was deleted", { absence: "deleted" }, { wasLookedFor: false }, "deleted", false],
])("the ledger hears nothing of a file %s", (_, fields, facts, cause, isUnexplained) => {
  const record = { ...RECORD, ...fields };
  expect(classifyMissing(record, { ...APPEND, ...facts })).toEqual({ cause, record, isUnexplained });
});

test("setting a TTL afterwards still saves a file that a mirror took for deleted", () => {
  const { record } = classifyMissing(RECORD, { ...APPEND, ...MIRROR });
  expect(classifyMissing(record, { ...APPEND, ...MIRROR, expiry: 50, now: NOW + 1 }).cause).toBe("expired");
});

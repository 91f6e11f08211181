import { expect, test } from "vitest";
import { guardShrink, rowShrinkage, shrinkBlocker } from "../../../src/domain/shrink.js";

test.each([
  ["nothing from nothing", { unit: "file", before: 0, after: 0, removed: 0 }, 0.5],
  ["exactly maxShrink", { unit: "file", before: 100, after: 50, removed: 50 }, 0.5],
  ["10 files", { unit: "file", before: 11, after: 1, removed: 10 }, 0],
  ["100 rows", { unit: "row", before: 101, after: 1, removed: 100 }, 0],
  ["excluded data and accepted loss", { unit: "file", before: 100, after: 1, removed: 0 }, 0.5],
  ["all but one under a maxShrink of 1", { unit: "file", before: 100, after: 1, removed: 99 }, 1],
  ["rows by a delete flag", { unit: "row", before: 1000, after: 100, removed: 900, flagged: 400 }, 0.5],
  ["every row by a delete flag", { unit: "row", before: 1000, after: 0, removed: 1000, flagged: 1000 }, 0.5],
])("removing %s is allowed", (_, shrinkage, maxShrink) => {
  expect(shrinkBlocker(shrinkage, maxShrink)).toBeUndefined();
});

test.each([
  ["remove 51 of 100 files", { unit: "file", before: 100, after: 49, removed: 51 }, 0.5],
  ["remove 11 of 12 files", { unit: "file", before: 12, after: 1, removed: 11 }, 0.5],
  ["remove 101 of 1,000 rows", { unit: "row", before: 1000, after: 5000, removed: 101 }, 0.1],
  ["remove 501 of 1,000 rows", { unit: "row", before: 1000, after: 100, removed: 900, flagged: 399 }, 0.5],
  ["empty the entity, which holds 1 file", { unit: "file", before: 1, after: 0, removed: 1 }, 1],
  ["empty the entity, which holds 9 files", { unit: "file", before: 9, after: 0, removed: 0 }, 0.5],
  ["empty the entity, which holds 5 rows", { unit: "row", before: 5, after: 0, removed: 5, flagged: 4 }, 0.5],
])("a run that would %s is blocked", (effect, shrinkage, maxShrink) => {
  const message = expect.stringMatching(new RegExp(`^This would ${effect}.*--allow-shrink`));
  expect(shrinkBlocker(shrinkage, maxShrink)).toMatchObject({
    code: "shrink",
    message,
    steps: [{ action: "amend", allowShrink: true }],
  });
});

test.each([
  ["rows that nothing explains", 0, 0, {}, "shrink"],
  ["rows that an edit excludes", 600, 0, {}, undefined],
  ["rows that are excluded or given up as expired", 300, 300, {}, undefined],
  ["rows that nothing explains, with consent", 0, 0, { allowShrink: true }, undefined],
])("the guard on a table that loses %s", (_, excluded, loss, consent, code) => {
  const size = rowShrinkage({ before: 1000, after: 400 }, { excluded: { rows: excluded }, loss: { rows: loss } });
  expect(guardShrink([size], { maxShrink: 0.5 }, consent)?.code).toBe(code);
});

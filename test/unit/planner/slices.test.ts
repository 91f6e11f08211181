import { expect, test } from "vitest";
import { extend, NOTHING } from "../../../src/domain/plan.js";
import { NONE_MISSING } from "../../../src/engine/pipeline/slice-worklist.js";
import { firstState } from "../../../src/engine/plan/plan-range.js";
import { decideSlice } from "../../../src/engine/sources/files/slice-estimates.js";

const DAY = "2026-09-03";
const ONE_FILE = extend(NOTHING, DAY, 5);

test.each([
  ["has all its files", [], "ask", true, true, ""],
  ["is in neither the source nor the share", [], "ask", false, false, "left as empty"],
  ["has expired as a whole, even with consent", ["expired"], "drop", false, true, "left as expired"],
  ["has expired in part, undecided", ["expired"], "ask", true, true, "left as expired"],
  ["has expired in part, under keep", ["expired"], "keep", true, true, "kept"],
  ["has expired in part, under drop", ["expired"], "drop", true, true, "loss"],
  ["has files that were kept before", ["alreadyKept"], "ask", true, true, "kept"],
  ["was deleted as a whole", ["deleted"], "ask", false, true, "deleted"],
  ["is excluded as a whole", ["excluded"], "ask", false, true, "excluded"],
  ["is excluded in part, and has expired otherwise", ["excluded", "expired"], "keep", false, true, "left as expired"],
])("a slice that %s", (_, causes, fresh, offered, loaded, expected) => {
  const missing = { ...NONE_MISSING, ...Object.fromEntries(causes.map((cause) => [cause, ONE_FILE])) };
  const { leftAlone, fates = {} } = decideSlice({ decision: { fresh, kept: "keep" } }, missing, { offered, loaded });
  const counted = Object.keys(fates).filter((fate) => fates[fate].files > 0);
  expect(leftAlone ? `left as ${leftAlone.status}` : counted.join()).toBe(expected);
});

test.each([
  ["was never loaded", { loaded: false }, false, ["queued", "queued", "queued"]],
  ["was loaded", { loaded: true }, false, ["skipped", "skipped", "queued"]],
  ["failed last time", { loaded: true }, true, ["skipped", "queued", "queued"]],
  ["has a skipped file", { loaded: true, flawed: true }, false, ["skipped", "queued", "queued"]],
  ["has expired", { loaded: true, leftAlone: { status: "expired" } }, true, ["expired", "expired", "expired"]],
])("under reprocess none, failed and completed, a slice that %s", (_, estimate, failed, expected) => {
  const states = ["none", "failed", "completed"].map((reprocess) => firstState(DAY, estimate, { reprocess }, failed));
  expect(states.map(({ status }) => status)).toEqual(expected);
});

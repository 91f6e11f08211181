import { expect, test } from "vitest";
import { DEFAULT_BACKFILL_OPTIONS } from "../../../src/domain/backfill.js";
import { DEFAULTS } from "../../../src/domain/definition.js";
import { runSpecsFor } from "../../../src/domain/run-spec.js";

const definition = { ...DEFAULTS, sourceLocation: "landing/", shareLocation: "share/", pattern: "append" };
const FINGERPRINT = "a".repeat(64);
const LIVE = { id: "live", definition, publishedAt: 1 };
const SETTLED = {
  names: { transfer: "sales", entity: "orders" },
  definition,
  fingerprint: FINGERPRINT,
  live: LIVE,
  displaced: [],
  reasons: [],
  onChange: "recommend",
  autoSuspended: false,
  labels: [],
  warnings: [],
};
const because = (...codes) => ({ reasons: codes.map((code) => ({ code, message: "" })) });
const FLAG = { flag: { id: "flag", description: null } };
const CUT_OFF = { id: "cut", kind: "backfill", fingerprint: FINGERPRINT, consent: { consent: {} } };
const range = { kind: "backfill", options: { ...DEFAULT_BACKFILL_OPTIONS, mode: "range" } };

/** Each run as `kind/trigger`, with `!code` if it is refused. The second is the sync that follows a blocked backfill. */
function chosen(snapshot, request) {
  const specs = runSpecsFor({ ...SETTLED, ...snapshot }, { consent: {}, ...request });
  const text = ({ kind, trigger, refusal }) =>
    `${kind}${trigger ? `/${trigger}` : ""}${refusal ? `!${refusal.code}` : ""}`;
  return specs.map(text).join(", ");
}

test.each([
  ["nothing has changed", {}, "sync"],
  ["nothing has been delivered", { live: undefined }, "backfill/firstRun"],
  ["the first backfill was never published", { live: { ...LIVE, publishedAt: null } }, "backfill/firstRun"],
  ["the share has moved", { live: undefined, ...because("shareLocation") }, "backfill/newPlace"],
  ["the state was lost", because("stateMissing"), "backfill/firstRun"],
  ["a backfill is recommended", because("primaryKeys"), "sync"],
  ["that is, under pause", { ...because("primaryKeys"), onChange: "pause" }, "sync!paused"],
  ["that is, under auto", { ...because("primaryKeys"), onChange: "auto" }, "backfill/auto, sync"],
  ["a rollback has suspended auto", { ...because("primaryKeys"), onChange: "auto", autoSuspended: true }, "sync"],
  ["auto has no reason", { onChange: "auto" }, "sync"],
  ["the source has moved", because("sourceLocation"), "sync!paused"],
  ["the source has moved, under auto", { ...because("sourceLocation"), onChange: "auto" }, "backfill/auto"],
  ["it is flagged", FLAG, "backfill/flagged, sync"],
  ["a label waits", { labels: ["v2"] }, "backfill/flagged, sync"],
  ["it is flagged, under pause", { ...FLAG, ...because("cursor"), onChange: "pause" }, "backfill/flagged"],
  [
    "the flag was for another edit",
    { flag: { id: "flag", consent: { confirmed: "b" } } },
    "backfill/flagged!superseded, sync",
  ],
  ["a backfill was cut off", { cutOff: CUT_OFF }, "backfill/resumed, sync"],
  ["a rollback was cut off", { cutOff: { ...CUT_OFF, kind: "rollback" }, previous: LIVE }, "rollback/resumed, sync"],
  ["a flagged backfill is paused", { ...FLAG, underWay: { id: "b", status: "paused" } }, "sync"],
  [
    "the first backfill is paused",
    { live: undefined, underWay: { id: "b", status: "paused" } },
    "backfill/firstRun!overlap",
  ],
])("a run, when %s", (_, snapshot, expected) => {
  expect(chosen(snapshot, { kind: "run" })).toBe(expected);
});

test.each([
  [
    "a full backfill, under pause",
    { ...because("cursor"), onChange: "pause" },
    { kind: "backfill" },
    "backfill/requested",
  ],
  ["a range", {}, range, "backfill/requested"],
  ["a range, paused by an edit", { ...because("cursor"), onChange: "pause" }, range, "backfill/requested!paused"],
  [
    "a range, paused by the drift that it cures",
    { ...because("drift"), onChange: "pause" },
    range,
    "backfill/requested",
  ],
  [
    "a range into untracked data",
    { live: undefined, untracked: { definition } },
    range,
    "backfill/requested!foreignData",
  ],
  ["a rollback", { previous: LIVE }, { kind: "rollback" }, "rollback/requested"],
  ["a rollback of a range", { displaced: [LIVE] }, { kind: "rollback" }, "rollback/requested"],
  ["a rollback with nothing to restore", {}, { kind: "rollback" }, "rollback/requested!rollback"],
  [
    "a run of the fingerprint that was seen",
    FLAG,
    { kind: "run", consent: { fingerprint: "a".repeat(12) } },
    "backfill/flagged, sync",
  ],
  [
    "a run of another fingerprint",
    FLAG,
    { kind: "run", consent: { fingerprint: "b".repeat(12) } },
    "backfill/flagged!superseded",
  ],
])("a request for %s", (_, snapshot, request, expected) => {
  expect(chosen(snapshot, request)).toBe(expected);
});

test.each([
  ["a backfill", {}, "backfill", 1],
  ["no rollback", { previous: LIVE }, "rollback", 0],
  ["no share that the state has fallen behind", { untracked: { definition, mark: "later" } }, "backfill", 0],
])("a flag's consent is for %s", (_, snapshot, kind, stored) => {
  const flag = { id: "flag", consent: { consent: { onExpired: "drop" } } };
  expect(runSpecsFor({ ...SETTLED, ...snapshot, flag }, { kind, consent: {} })[0].stored).toHaveLength(stored);
});

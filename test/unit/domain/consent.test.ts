import { expect, test } from "vitest";
import { consentInForce, decideExpired } from "../../../src/domain/consent.js";

const THEN = { fingerprint: "f1", ttl: { kind: "fixed", milliseconds: 10 }, unexplained: 2 };
const DROP = { onExpired: "drop", allowShrink: true };
const KEEP = { onExpired: "keep", adopt: true };

test.each([
  [DROP, {}, DROP],
  [DROP, { unexplained: 1 }, DROP],
  [DROP, { unexplained: 3 }, { allowShrink: true }],
  [DROP, { ttl: { kind: "fixed", milliseconds: 5 } }, { allowShrink: true }],
  [DROP, { fingerprint: "f2" }, {}],
  [KEEP, { ttl: { kind: "unknown" }, unexplained: 3 }, KEEP],
  [KEEP, { fingerprint: "f2" }, {}],
])("consent to %j, after %j, is %j", (consent, change, expected) => {
  expect(consentInForce({ ...THEN, consent }, { ...THEN, ...change })).toEqual(expected);
});

test("there is no consent until some is given", () => {
  expect(consentInForce(undefined, THEN)).toEqual({});
});

test.each([
  ["ask", undefined, false, "ask", "keep"],
  ["keep", undefined, false, "keep", "keep"],
  ["drop", undefined, false, "drop", "drop"],
  ["ask", undefined, true, "ask", "ask"],
  ["keep", undefined, true, "ask", "ask"],
  ["drop", undefined, true, "drop", "drop"],
  ["keep", "drop", false, "drop", "drop"],
  ["drop", "keep", true, "keep", "keep"],
])("policy %s, consent %s, source changed %s: %s, and %s for kept files", (policy, onExpired, changed, fresh, kept) => {
  expect(decideExpired(policy, { onExpired }, changed)).toEqual({ fresh, kept });
});

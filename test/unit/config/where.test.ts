import { expect, test } from "vitest";
import { bothCriteria, isCriterionWithin, windowAt } from "../../../src/domain/criteria.js";
import { fingerprintOf } from "../../../src/domain/definition.js";
import { problemsOf, routeOf } from "./config-file.js";

test.for([
  [{ form: 1 }, 'a.form: Unknown setting. Did you mean "from"?'],
  [{ nto: 1 }, 'a.nto: Unknown setting. Did you mean "not"?'],
  [{ gte: 1 }, "a.gte: Unknown setting. Use one of: not, from, to, last."],
  [{}, "a: Must not be empty."],
  [{ not: [] }, "a.not: Must not be empty."],
  [{ from: null }, "a.from: Has no value."],
  [{ from: "2026-02-30" }, "a.from: There is no such date"],
  [{ from: 10, to: 9 }, "a.to: This is below from"],
  [{ from: 1, to: "2026-01-01" }, "a.to: This is a date or a time, and from is a number."],
  [{ last: "3M" }, "a.last: Expected a duration"],
])("%j is refused", ([a, problem]) => {
  expect(problemsOf({ entity: { where: { a } } })).toEqual([expect.stringContaining(`where.${problem}`)]);
});

test("the fingerprint goes by what limits mean, and has the time zone only where that counts", () => {
  const of = (a, timezone?) => fingerprintOf(routeOf({ entity: { where: { a } }, transfer: { timezone } }).definition);
  expect(of({ last: "2d" })).toBe(of({ last: "48h" }));
  expect(of({ not: ["US", "CA"] })).toBe(of({ not: ["ca", "us"] }, "Asia/Tokyo"));
  expect(of({ to: "2026-01-01" })).not.toBe(of({ to: "2026-01-01" }, "Asia/Tokyo"));
});

test.for([
  [{ from: "10" }, { from: "9" }, true],
  [{ to: "-1.5" }, { to: "-1.25" }, true],
  [{ to: "2026-01-01 23:00" }, { to: "2026-01-01" }, true],
  [{ from: "2026-01-01", timezone: "America/Lima" }, { from: "2026-01-01" }, true],
  [{ not: ["US", "CA"] }, { not: ["us"] }, true],
  [["EU"], { not: ["US"] }, true],
  [[" us"], { not: ["US"] }, false],
  [["1.0"], { not: ["1"] }, false],
  [["yes"], { not: ["true"] }, false],
  [["2026-01-01 10:00"], { not: ["2026-01-01"] }, false],
  [{ last: "30d", to: "2027-01-01" }, { last: "90d" }, true],
  [{ last: "1d" }, { from: "2020-01-01" }, false],
])("%j within %j: %s", ([inner, outer, isWithin]) => {
  expect([isCriterionWithin(inner, outer), isCriterionWithin(outer, inner)]).toEqual([isWithin, false]);
  const both = bothCriteria(inner, outer);
  expect([isCriterionWithin(both, inner), isCriterionWithin(both, outer)]).toEqual([true, true]);
  expect(isCriterionWithin(inner, both)).toBe(isWithin);
});

test.for([
  ["3d", "2027-03-16T04:30Z", "2027-03-13T05:30"],
  ["3d", "2027-03-17T06:10Z", "2027-03-14T07:00"],
  ["3d", "2027-11-09T04:30Z", "2027-11-06T03:30"],
  ["3d", "2027-11-07T06:30Z", "2027-11-04T05:59"],
  ["36h", "2027-03-15T04:30Z", "2027-03-13T16:30"],
])("in New York, last %s at %s starts at %s", ([last, at, from]) => {
  expect(windowAt({ last, timezone: "America/New_York" }, Date.parse(at)).from.slice(0, 16)).toBe(from);
});

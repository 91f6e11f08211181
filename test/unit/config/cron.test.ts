import { expect, test } from "vitest";
import { cronProblem } from "../../../src/config/cron.js";
import { dueAfter } from "../../../src/config/due-times.js";

/** A Friday. */
const START = Date.parse("2027-01-01T00:00:30Z");

test.each([
  ["0/15 * * * *", "01-01 00:15", "01-01 00:30"],
  ["5/10 * * * *", "01-01 00:05", "01-01 00:15"],
  ["0 1/12 * * *", "01-01 01:00", "01-01 13:00"],
  ["0 0 2/10 * *", "01-02 00:00", "01-12 00:00"],
  ["0 0 1 FEB/3 *", "02-01 00:00", "05-01 00:00"],
  ["0 0/5 * * * ?", "01-01 00:05", "01-01 00:10"],
  ["0 12 15 * ?", "01-15 12:00", "02-15 12:00"],
  ["0 12 ? * 1", "01-04 12:00", "01-11 12:00"],
  ["0 0 12 ? * FRI#2 *", "01-08 12:00", "02-12 12:00"],
  ["0 0 * * sat-sun", "01-02 00:00", "01-03 00:00"],
  ["0 0 L * *", "01-31 00:00", "02-28 00:00"],
  ["@daily", "01-02 00:00", "01-03 00:00"],
])("%s is due at %s and %s", (schedule, ...expected) => {
  expect(cronProblem(schedule)).toBeUndefined();
  const first = dueAfter({ schedule, timezone: "UTC" }, START);
  const times = [first, dueAfter({ schedule, timezone: "UTC" }, first)];
  expect(times.map((time) => new Date(time).toISOString().slice(5, 16).replace("T", " "))).toEqual(expected);
});

test.each([
  ["60 * * * *", /Invalid value for minute: 60/],
  ["*/0 * * * *", /illegal stepping/],
  ["0 22-2 * * *", /larger than/],
  ["@reboot", /@reboot is not supported/],
  ["* * *", /five, six, or seven/],
  ["0 0 30 2 *", /never comes due/],
  ["0/15 * * * ? *", /EventBridge/],
  ["15 10 ? * MON-FRI *", /EventBridge/],
  ["0 0 12 ? * 2", /Sunday in Quartz/],
])("%s is refused with its reason", (schedule, reason) => {
  expect(cronProblem(schedule)).toMatch(reason);
});

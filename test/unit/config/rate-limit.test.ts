import { expect, test } from "vitest";
import { rateLimitSchema } from "../../../src/config/rate-limit.js";

test.each([
  [{}, {}],
  [{ requests: 50 }, { requests: 50 }],
  [{ requests: "0.50" }, { requests: 0.5 }],
  [{ requests: "50/s" }, { requests: 50 }],
  [{ requests: 1e-7 }, { requests: 1e-7 }],
  [{ bytes: 2048 }, { bytes: 2048 }],
  [{ bytes: "12B" }, { bytes: 12 }],
  [{ bytes: "500kB" }, { bytes: 500_000 }],
  [{ bytes: "1.1 MB/s" }, { bytes: 1_100_000 }],
  [{ bytes: "1GiB" }, { bytes: 2 ** 30 }],
])("%j is %j, also when parsed again", (written, limit) => {
  expect(rateLimitSchema.parse(written)).toEqual(limit);
  expect(rateLimitSchema.parse(limit)).toEqual(limit);
});

test.each([
  [{ requests: 0 }, "above 0"],
  [{ requests: -1 }, "above 0"],
  [{ requests: "5kB" }, "above 0"],
  [{ requests: "50/min" }, "a second"],
  [{ bytes: 0.2 }, "at least 1 byte"],
  [{ bytes: "10Mb/s" }, "capital B"],
  [{ bytes: "10M" }, "10MB"],
  [{ bytes: Number.POSITIVE_INFINITY }, "10MB"],
  [{ request: 5 }, 'Did you mean "requests"?'],
])("%j is refused", (written, advice) => {
  expect(rateLimitSchema.safeParse(written).error?.issues[0]?.message).toContain(advice);
});

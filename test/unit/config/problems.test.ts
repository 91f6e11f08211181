import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { select } from "../../../src/config/config.js";
import { scratchFolder } from "../../support/stores.js";
import { LOCAL_SHARE, load, problemsOf, refusal, warningsOf } from "./config-file.js";

const ORDERS = "transfers.sales.entities.orders";
const only = (field, message) => [
  expect.stringMatching(new RegExp(`^${field.replace(/[.[\]]/g, "\\$&")}: .*${message.source}`)),
];

test("every problem is listed at once, with its file, line, field and fix", () => {
  const home = scratchFolder();
  const { code, message } = refusal(
    `sources:
  landing: { type: local, path: ./in, ttl: soon }
shares:
  acme: { type: duckdb }
transfers:
  sales:
    source: landng
    share: acme
    concurrency: 0
    entities:
      orders:
        primarykey: id
        globs:
          - "*.csv"
          - /tmp/*
      refunds: { pattern: marge }
`,
    { home },
  );
  expect(code).toBe("config");
  expect(message.replaceAll(join(home, "freshet.yaml"), "FILE").split("\n")).toEqual([
    "The config has 7 problems:",
    "  FILE:2:39: sources.landing.ttl: Expected a duration such as 10d, or none.",
    "  FILE:4:3: shares.acme.path: Required, but missing. Add it.",
    '  FILE:7:5: transfers.sales.source: No source has this name. Did you mean "landing"?',
    "  FILE:9:5: transfers.sales.concurrency: Too small. Use 1 or more.",
    `  FILE:12:9: ${ORDERS}.primarykey: Unknown setting. Did you mean "primaryKeys"?`,
    `  FILE:15:13: ${ORDERS}.globs[1]: Globs are relative to location. Remove the leading slash.`,
    '  FILE:16:18: transfers.sales.entities.refunds.pattern: Not a known value. Did you mean "merge"? ' +
      "The choices are: mirror, append, merge, replaceGroups, overwrite, changes.",
    "Nothing was run. Fix the above.",
  ]);
});

test("a fault in a source hides none between an entity and its share", () => {
  expect(problemsOf({ source: { type: "local" }, entity: { pattern: "merge" } })).toEqual([
    ...only("sources.landing.path", /missing/),
    ...only(`${ORDERS}.pattern`, /needs primaryKeys/),
  ]);
});

test.each([
  [{ statedir: "x" }, "statedir", /Did you mean "stateDir"/],
  [{ stateDir: ["x"] }, "stateDir", /Expected text/],
  [{ memoryLimit: "2Gb" }, "memoryLimit", /with a capital B/],
  [{ memoryLimit: 2000 }, "memoryLimit", /such as 2GB/],
  [{ memoryLimit: "255MB" }, "memoryLimit", /at least 256MB/],
  [{ source: { type: "S3" } }, "sources.landing.type", /Did you mean "s3"/],
  [{ source: { path: "./in" } }, "sources.landing.type", /missing. Use one of: local, s3/],
  [{ source: "./in" }, "sources.landing", /Expected a mapping/],
  [{ share: { type: "duckdb", path: "a", colour: 1 } }, "shares.acme.colour", /Use one of: type, path, schema/],
  [{ transfer: { backfill: { on_expired: "keep" } } }, "transfers.sales.backfill.on_expired", /mean "onExpired"/],
  [{ transfer: { backfill: { maxShrink: 50 } } }, "transfers.sales.backfill.maxShrink", /Use 1 or less/],
  [{ transfer: { backfill: { keepPreviousFor: "1M" } } }, "transfers.sales.backfill.keepPreviousFor", /duration/],
  [{ transfer: { schedule: "hourly" } }, "transfers.sales.schedule", /cron expression/],
  [{ transfer: { schedule: "0 0 30 2 *" } }, "transfers.sales.schedule", /comes due/],
  [{ transfer: { timezone: "Mars/Base" } }, "transfers.sales.timezone", /IANA/],
  [{ transfer: { entities: {} } }, "transfers.sales.entities", /Add an entity/],
  [{ transfer: { entities: ["orders"] } }, "transfers.sales.entities", /mapping of names/],
  [{ entity: { cursor: null } }, `${ORDERS}.cursor`, /Has no value/],
  [{ entity: { globs: [] } }, `${ORDERS}.globs`, /Must not be empty/],
  [{ entity: { globs: ["!"] } }, `${ORDERS}.globs[0]`, /Not a valid glob/],
  [{ entity: { globs: ["**", "!{a,b/**"] } }, `${ORDERS}.globs[1]`, /Not a valid glob/],
  [{ entity: { columns: { zip: "strng" } } }, `${ORDERS}.columns.zip`, /Use one of: string, integer/],
  [{ entity: { columns: { zip: "string", ZIP: "integer" } } }, `${ORDERS}.columns.ZIP`, /same column/],
  [{ entity: { fileOptions: { delimeter: ";" } } }, `${ORDERS}.fileOptions.delimeter`, /mean "delimiter"/],
  [{ entity: { fileOptions: { encoding: "ebcdic" } } }, `${ORDERS}.fileOptions.encoding`, /such as utf-8/],
  [{ entity: { fileOptions: { quote: "«" } } }, `${ORDERS}.fileOptions.quote`, /one ASCII character/],
  [{ entity: { deleteFlags: [{ column: "op", values: [] }] } }, `${ORDERS}.deleteFlags[0].values`, /not be empty/],
  [{ entity: { location: "../other" } }, `${ORDERS}.location`, /can't contain \. or \.\./],
  [{ entity: { target: "_Freshet_commits" } }, `${ORDERS}.target`, /start with _freshet_/],
  [{ entity: { target: " " } }, `${ORDERS}.target`, /can't be empty/],
  [{ entity: { pattern: "mirror" } }, `${ORDERS}.pattern`, /From files to tables, mirror can't be used/],
  [{ entity: { pattern: "replaceGroups" } }, `${ORDERS}.pattern`, /needs primaryKeys/],
  [{ share: LOCAL_SHARE, entity: { primaryKeys: "id" } }, `${ORDERS}.primaryKeys`, /byte for byte/],
  [{ share: LOCAL_SHARE, entity: { target: "a/../../b" } }, `${ORDERS}.target`, /can't contain/],
  [{ share: LOCAL_SHARE, entity: { target: "a\0b" } }, `${ORDERS}.target`, /can't contain/],
])("%j is refused at %s", (parts, field, message) => {
  expect(problemsOf(parts)).toEqual(only(field, message));
});

test.each([
  [{ entity: { cursor: "at" } }, /orders.cursor: This has no effect under append/],
  [{ entity: { location: "in/*.csv" } }, /orders.location: .*never a glob/],
  [{ share: { ...LOCAL_SHARE, private: "./out/hidden" } }, /acme.private: This private place is inside a share/],
  [
    { share: { type: "delta", store: LOCAL_SHARE, private: "./out/hidden" } },
    /acme.private: This private place is inside a share/,
  ],
])("%j is accepted with a warning", (parts, warning) => {
  expect(warningsOf(parts)).toEqual([expect.stringMatching(warning)]);
});

describe("overlaps", () => {
  const pair = (one, other) => ({ entities: { orders: { target: one }, refunds: { target: other } } });

  test.each([
    ["one table", { transfer: pair("all", "ALL") }],
    ["one folder", { share: LOCAL_SHARE, transfer: pair("all", "all/") }],
    ["a folder and one inside it", { share: LOCAL_SHARE, transfer: pair("", "a") }],
  ])("two entities can't write to %s", (_, parts) => {
    const message = /sales.refunds and sales.orders write to the same target/;
    expect(problemsOf(parts)).toEqual(only("transfers.sales.entities.refunds.target", message));
  });

  test("nor can two transfers, through two names for one share", () => {
    const transfer = (share) => ({ source: "landing", share, entities: { orders: null } });
    const shares = { a: LOCAL_SHARE, b: { type: "local", path: "x/../out/" } };
    expect(problemsOf({ shares, transfers: { one: transfer("a"), two: transfer("b") } })).toEqual(
      only("transfers.two.entities.orders.target", /two.orders and one.orders/),
    );
  });

  test("names that only start alike don't overlap", () => {
    const { transfers } = load({ share: { type: "local", path: "./in2" }, transfer: pair("a", "ab") });
    expect(transfers[0].entities).toHaveLength(2);
  });

  const bucket = (prefix) => ({ type: "s3", bucket: "b", prefix });
  test.each([
    [{ share: { type: "local", path: "./in/out" } }, "target", /share is inside this entity's own source/],
    [{ share: { type: "duckdb", path: "./in/a.duckdb" } }, "target", /share is inside this entity's own source/],
    [{ source: bucket(""), share: bucket("out") }, "target", /share is inside this entity's own source/],
    [{ source: bucket("out/orders/in"), share: bucket("out") }, "target", /source is inside this entity's own target/],
    [{ stateDir: "in/state" }, "location", /state folder is inside this location/],
    [{ share: LOCAL_SHARE, stateDir: "out/orders/state" }, "target", /state folder is inside this target/],
    [{ share: { ...LOCAL_SHARE, private: "in/hidden" } }, "location", /private place is inside this location/],
  ])("%j is refused", (parts, field, message) => {
    expect(problemsOf(parts)).toEqual(only(`${ORDERS}.${field}`, message));
  });

  test("a private place can't be in a target", () => {
    const share = { ...LOCAL_SHARE, private: "out/orders" };
    expect(problemsOf({ share })).toEqual(only("shares.acme.private", /overlaps a target/));
  });

  test("a link doesn't hide a share inside its source", () => {
    const home = scratchFolder();
    mkdirSync(join(home, "in"));
    symlinkSync("in", join(home, "out"));
    expect(problemsOf({ share: LOCAL_SHARE }, { home })).toEqual(only(`${ORDERS}.target`, /own source/));
  });
});

test("a command's scope selects entities, and suggests a name for a wrong one", () => {
  const config = load({ transfer: { entities: { orders: null, refunds: null } } });
  expect(select(config, {})).toHaveLength(2);
  expect(select(config, { entities: ["refunds"] }).map(({ entity }) => entity.name)).toEqual(["refunds"]);
  expect(() => select(config, { transfers: ["sale"] })).toThrow('There is no transfer "sale". Did you mean "sales"?');
});

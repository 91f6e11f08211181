import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { changedFields, fingerprintOf } from "../../../src/domain/definition.js";
import { LOCAL_SHARE, routeOf, yamlOf } from "./config-file.js";

const BASE = {
  source: { type: "s3", bucket: "raw", prefix: "exports/" },
  share: { type: "duckdb", path: "./acme.duckdb" },
  entity: {
    location: "orders/",
    globs: ["**/*.csv", "!**/tmp/**", "*.tsv"],
    primaryKeys: ["id", "region"],
    cursor: "updated_at",
    deleteFlags: ["gone", { column: "op", values: ["D", "X"] }],
    fileOptions: { delimiter: ";", nullValues: ["NA", "-"] },
    columns: { zip: "string", n: "integer" },
  },
};

/** Each load is from a new folder, so none of these depends on where the config is. */
const fingerprint = (content) => fingerprintOf(routeOf(content).definition);
const edited = (edit) => ({
  ...edit,
  ...Object.fromEntries(Object.entries(BASE).map(([part, settings]) => [part, { ...settings, ...edit[part] }])),
});

test("a fingerprint is the SHA-256 of canonical JSON, and is the same in every release", () => {
  const json = '{"pattern":"append","shareLocation":"./acme.duckdb:main.orders","sourceLocation":"./in/"}';
  expect(fingerprint({})).toBe(createHash("sha256").update(json).digest("hex"));
  expect(fingerprint(BASE)).toBe("c67ab2b59476ea3b7c0914dfcdf18cf035ff44bfc472ac4c838b0e20c3d3213b");
});

test.each([
  { source: { accessKeyId: "a", secretAccessKey: "b", sessionToken: "c", region: "eu-west-1" } },
  { source: { profile: "p", roleArn: "r", externalId: "e" } },
  { source: { ttl: "10d" } },
  { source: { prefix: "exports" }, entity: { location: "orders" } },
  { source: { prefix: "" }, entity: { location: "/exports/orders//" } },
  { share: { private: "elsewhere" }, stateDir: "state", memoryLimit: "1.5GiB" },
  { share: { path: "acme.duckdb", schema: "main" } },
  { transfer: { schedule: "0 * * * *", timezone: "Asia/Tokyo", concurrency: 2, backfillOnNextRun: "once" } },
  { transfer: { backfill: { onChange: "auto", onViewChange: "pause", ignoreIdenticalView: true } } },
  { transfer: { backfill: { onExpired: "keep", maxShrink: 1, keepPreviousFor: "1h" } } },
  { transfer: { entities: { orders: BASE.entity, refunds: { primaryKeys: "other" } } } },
  { entity: { pattern: "merge", target: "orders", fileOrder: "modified", backfillOnNextRun: true } },
  { entity: { target: "Orders/" } },
  { entity: { primaryKeys: ["Region", "id", "id"], cursor: "UPDATED_AT" } },
  { entity: { deleteFlags: [{ column: "op", values: ["X", "D"] }, { column: "gone" }] } },
  { entity: { globs: ["./*.tsv", "!**/tmp/", "**/*.csv"] } },
  { entity: { fileOptions: { nullValues: ["-", "NA"], delimiter: ";" } } },
  { entity: { columns: { N: "BIGINT", zip: "text" } } },
])("%j doesn't move it", (edit) => {
  expect(fingerprint(edited(edit))).toBe(fingerprint(BASE));
});

test.each([
  ["comments", (text) => `# Sales\n${text.replaceAll("\n", " # note\n")}`],
  ["key order", (text) => stringify(parse(text), { sortMapEntries: true })],
  ["JSON", (text) => JSON.stringify(parse(text))],
  ["renaming a source or a share", (text) => text.replaceAll("landing", "lake").replace(/acme(?!\.)/g, "client")],
])("nor does %s", (_, rewrite) => {
  expect(fingerprint(rewrite(yamlOf(BASE)))).toBe(fingerprint(BASE));
});

test.each([
  { entity: { globs: "**", primaryKeys: [], deleteFlags: [], fileOptions: {}, columns: {}, location: "./" } },
  { entity: { globs: "**/*", pattern: "mirror", target: "orders/" } },
  { source: { type: "local", path: "in/" }, share: { type: "local", path: "./out/" } },
])("nor does spelling out the defaults of a file share: %j", (parts) => {
  expect(fingerprint({ share: LOCAL_SHARE, ...parts })).toBe(fingerprint({ share: LOCAL_SHARE }));
});

test.each([
  ["sourceLocation", { source: { bucket: "other" } }],
  ["sourceLocation", { source: { endpoint: "http://127.0.0.1:9000" } }],
  ["sourceLocation", { entity: { location: "Orders/" } }],
  ["shareLocation", { share: { schema: "other" } }],
  ["shareLocation", { entity: { target: "other" } }],
  ["pattern", { entity: { pattern: "replaceGroups" } }],
  ["primaryKeys", { entity: { primaryKeys: "id" } }],
  ["cursor", { entity: { cursor: undefined } }],
  ["deleteFlags", { entity: { deleteFlags: ["gone", { column: "op", values: ["d", "X"] }] } }],
  ["fileOptions", { entity: { fileOptions: { delimiter: ";" } } }],
  ["fileOrder", { entity: { fileOrder: "name" } }],
  ["columns", { entity: { columns: { zip: "string", n: "double" } } }],
  ["globs", { entity: { globs: ["**/*.csv", "*.tsv"] } }],
  ["version", { entity: { version: 2 } }],
])("%s moves with %j, and nothing else does", (field, edit) => {
  const [before, after] = [BASE, edited(edit)].map((parts) => routeOf(parts).definition);
  expect(changedFields(before, after)).toEqual([field]);
  expect(fingerprintOf(after)).not.toBe(fingerprintOf(before));
});

import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { openApp } from "../support/api-app.js";
import { queryFile } from "../support/duckdb-file.js";
import { createProject } from "../support/project.js";
import { intercepting } from "../support/share-faults.js";
import { WAREHOUSES } from "../support/warehouses.js";

const sampleOf = async (project, request = {}, options = {}) =>
  (await project.engine(options).sample({}, request)).samples[0];
const LONG = "é😀".repeat(150);
const ROWS = [
  `{"id":9007199254740993,"amount":12345678901234567890.123456789,"at":"2026-01-02T03:04:05.678901Z","note":"","tags":[9007199254740993,null],"secret":"s1"}`,
  `{"id":2,"amount":null,"at":null,"note":null,"tags":null,"secret":"s2"}`,
  `{"id":3,"amount":null,"at":null,"note":"a,\\"b\\"\\n}:","tags":[],"secret":"s3"}`,
  `{"id":4,"amount":null,"at":null,"note":"${LONG}","tags":null,"secret":"s4"}`,
].join("\n");

const SHARES = [
  ...WAREHOUSES.filter(({ available }) => available).map(({ name }) => [name, { to: name }]),
  ["delta", { to: "delta" }],
  ["Parquet", { to: "local", export: { format: "parquet" } }],
  ["CSV", { to: "local", export: { format: "csv", compression: "gzip", delimiter: ";", escape: "\\" } }],
  ["JSON", { to: "local", export: { format: "json", compression: "zstd" } }],
];

test.each(SHARES)("a sample of %s has exact values, and no excluded one", async (name, settings) => {
  const project = await createProject({ ...settings, exclude: ["secret"] });
  await project.put({ "1.jsonl": `${ROWS}\n` });
  expect(await sampleOf(project)).toMatchObject({
    holds: null,
    rows: [],
    message: expect.stringMatching(/^Nothing has/),
  });
  await project.run();
  const sample = await sampleOf(project);
  expect(sample.error).toBeUndefined();
  expect(sample.columns.slice(0, 5).map((column) => column.name.toLowerCase())).toEqual([
    "id",
    "amount",
    "at",
    "note",
    "tags",
  ]);
  expect(sample.columns[0].type).toBe(
    { postgres: "bigint", delta: "long", snowflake: "NUMBER(38,0)" }[name] ?? "BIGINT",
  );
  expect(sample.rows.map((row) => row.slice(0, 5)).sort(([a], [b]) => a.localeCompare(b))).toEqual([
    ["2", null, null, null, null],
    ["3", null, null, 'a,"b"\n}:', "[]"],
    ["4", null, null, { start: "é😀".repeat(100), length: 300 }, null],
    [
      "9007199254740993",
      "12345678901234567890.123456789",
      "2026-01-02 03:04:05.678901+00",
      "",
      "[9007199254740993,null]",
    ],
  ]);
  expect(JSON.stringify(sample)).not.toMatch(/secret|"s\d"/);
  expect(sample.hasMore).toBe(false);
  expect(await sampleOf(project, { rows: 3 })).toMatchObject({ rows: { length: 3 }, hasMore: true });
});

describe("a sample", () => {
  test("is of the share and not of the archive, needs no source, and reaches no log or cache", async () => {
    const project = await createProject();
    await project.put({ "1.csv": "id,note\n1,delivered\n" });
    await project.run();
    await project.share.execute("UPDATE orders SET note = 'tampered'; ALTER TABLE orders ADD COLUMN extra DATE");
    await project.source.remove("");
    const { api, logs } = await openApp(project);
    const history = await project.engine().history();
    const { body, headers } = await api("GET", "/transfers/sales/samples?entity=orders");
    expect(body.samples[0].rows[0].slice(0, 2)).toEqual(["1", "tampered"]);
    expect(body.samples[0].columns.at(-1)).toEqual({ name: "extra", type: "DATE" });
    expect(headers.get("cache-control")).toBe("no-store");
    expect(logs.join()).not.toContain("tampered");
    expect(await project.engine().history()).toEqual(history);
    expect((await api("GET", "/transfers/sales/samples?rows=101")).status).toBe(400);
  });

  test("of an unload is of the folders that the customer reads, and of copies is their first files", async () => {
    const project = await createProject({ to: "local", export: { format: "csv" } });
    await project.put({ "1.csv": "id\n1\n" });
    await project.run();
    await project.put({ "2.csv": "id\n2\n" });
    await project.run();
    const { files, rows } = await sampleOf(project);
    expect(rows).toEqual([["2"], ["1"]]);
    writeFileSync(project.path(`share/orders/${files[0]}`), "id\n7\n\n");
    await project.share.remove(`orders/${files[1].split("/")[0]}`);
    expect(await sampleOf(project)).toMatchObject({ rows: [["7"], [null]], files: [files[0]] });

    const copies = await createProject({ to: "local" });
    await copies.put({ "a.bin": "123", "b.bin": "1" });
    await copies.run();
    expect(await sampleOf(copies, { rows: 1 })).toMatchObject({
      holds: "files",
      rows: [["a.bin", "3", expect.any(String)]],
      hasMore: true,
    });
  });

  test("fetches only the start and the footer of a Parquet file in a bucket", async () => {
    const project = await createProject({ to: "s3", export: { format: "parquet" } });
    await project.put({ "1.csv": "id\n1\n" });
    await project.run();
    const [file] = (await sampleOf(project)).files;
    const path = project.path("large.parquet");
    await queryFile(
      ":memory:",
      `COPY (SELECT range AS id, md5(range::TEXT) AS hex FROM range(100000)) TO '${path}' (ROW_GROUP_SIZE 2048)`,
      "READ_WRITE",
    );
    const bytes = readFileSync(path);
    await project.share.put(`orders/${file}`, bytes);
    let fetched = 0;
    const connectors = intercepting(async (name, call) => {
      const result = await call();
      if (name === "read" || name === "readRange") fetched += result.size;
      return result;
    });
    const { rows } = await sampleOf(project, { rows: 2 }, { connectors });
    expect(rows).toEqual([
      ["0", "cfcd208495d565ef66e7dff9f98764da"],
      ["1", "c4ca4238a0b923820dcc509a6f75849b"],
    ]);
    expect(fetched).toBeGreaterThan(0);
    expect(fetched).toBeLessThan(bytes.length / 5);
  });

  test("gives up on a silent share, and shows no row while an erasure is unfinished", async () => {
    const project = await createProject();
    await project.put({ "1.csv": "id,email\n1,ann@example.com\n2,bo@example.com\n" });
    await project.run();
    const silent = intercepting(() => new Promise(() => {}));
    expect((await sampleOf(project, { within: 50 }, { connectors: silent })).error).toMatchObject({
      code: "unreachable",
    });

    const down = intercepting(() => Promise.reject(new Error("down")));
    await project.engine({ connectors: down }).erase({}, { where: { email: ["ann@example.com"] } });
    expect(await project.rows()).toHaveLength(2);
    expect(await sampleOf(project)).toMatchObject({ rows: [], message: expect.stringContaining("erasure") });
    await project.run();
    expect((await sampleOf(project)).rows.map(([id]) => id)).toEqual(["2"]);
  });
});

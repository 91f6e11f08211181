import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createProject, daysAgo } from "../support/project.js";
import { sampleTests } from "../support/sample.js";

sampleTests(14);

const HEADER = "id,region,v,gone\n";
const BASE = { primaryKeys: ["id"], cursor: "v", globs: ["**/*.csv", "!tmp/**"], deleteFlags: ["gone"] };

/** `orders` is built, beside an entity that no edit concerns. */
async function built(settings = {}) {
  const project = await createProject({ ...BASE, ...settings });
  project.edit((config) => {
    config.transfers.sales.entities.other = { location: "other/" };
  });
  await project.put({ "a.csv": `${HEADER}1,EU,1,false\n1,US,2,false\n2,EU,1,false\n` }, daysAgo(2));
  await project.source.put("other/a.csv", "n\n1\n");
  await project.engine().run();
  return project;
}

describe("an edit to the definition", () => {
  test.each([
    ["sourceLocation", { location: "elsewhere/" }, "./landing/orders/", "./landing/elsewhere/"],
    ["shareLocation", { target: "sales" }, "./share.duckdb:main.orders", "./share.duckdb:main.sales"],
    ["pattern", { pattern: "replaceGroups" }, "merge", "replaceGroups"],
    ["primaryKeys", { primaryKeys: ["id", "region"] }, ["id"], ["id", "region"]],
    ["cursor", { cursor: undefined }, "v", null],
    ["deleteFlags", { deleteFlags: undefined }, [{ column: "gone" }], []],
    ["fileOptions", { fileOptions: { nullValues: ["NA"] } }, {}, { nullValues: ["NA"] }],
    ["fileOrder", { fileOrder: "name" }, "modified", "name"],
    ["columns", { columns: { id: "string" } }, {}, { id: "string" }],
    ["globs", { globs: ["*.csv"] }, BASE.globs, ["*.csv"]],
    ["version", { version: "2" }, null, "2"],
  ])("gives the reason %s, on that entity only, until it is reverted", async (code, edit, before, after) => {
    const project = await built();
    const original = readFileSync(project.path("freshet.yaml"));
    const { fingerprint } = await project.status();
    project.set(edit);

    const status = await project.status();
    expect(status.backfill).toMatchObject({ recommended: true, reasons: [{ code, before, after }] });
    expect(status.fingerprint).not.toBe(fingerprint);
    expect(await project.reasons("other")).toEqual([]);

    writeFileSync(project.path("freshet.yaml"), original);
    expect(await project.status()).toMatchObject({ fingerprint, backfill: { recommended: false, reasons: [] } });
  });

  test("survives a sync that destroys nothing, and is cleared by one flagged run", async () => {
    const project = await built();
    project.set({ primaryKeys: ["region"] });
    await project.put({ "b.csv": `${HEADER}3,EU,5,false\n` });

    expect(await project.run()).toMatchObject({ kind: "sync", recommendation: { reasons: [{ code: "primaryKeys" }] } });
    expect(await project.rows()).toEqual(["1,US,2,false", "2,EU,1,false", "3,EU,5,false"]);
    await project.run();

    await project.flag();
    expect((await project.status()).backfill.onNextRun).toBe(true);
    expect(await project.run()).toMatchObject({ kind: "backfill", trigger: "flagged" });
    expect(await project.rows()).toEqual(["1,US,2,false", "3,EU,5,false"]);
    expect((await project.status()).backfill).toMatchObject({ recommended: false, onNextRun: false });
    expect((await project.run()).kind).toBe("sync");
    expect((await project.events()).slice(1)).toEqual([
      "backfill.recommended",
      "backfill.flagged",
      "backfill.published",
      "recommendation.cleared",
    ]);
  });

  test("leaves mixedData when it is reverted after a sync has used it", async () => {
    const project = await built();
    project.set({ fileOptions: { nullValues: ["EU"] } });
    await project.put({ "b.csv": `${HEADER}3,EU,5,false\n` });
    await project.run();
    project.set({ fileOptions: undefined });
    expect(await project.reasons()).toEqual(["mixedData"]);
    await project.backfill();
    expect([await project.reasons(), (await project.rows()).at(-1)]).toEqual([[], "3,EU,5,false"]);
  });

  test("that a sync can't apply changes nothing, names the backfill, and leaves no trace when reverted", async () => {
    const project = await built();
    project.set({ columns: { id: "string" } });
    await project.put({ "b.csv": `${HEADER}3,EU,5,false\n` });
    const run = await project.attempt();
    expect(run.error.message).toContain("freshet backfill sales --entity orders --full");
    expect(await project.rows()).toHaveLength(2);
    project.set({ columns: undefined });
    expect(await project.reasons()).toEqual([]);
  });

  test("to globs counts the files; a sync loads the new ones and only a backfill removes the excluded", async () => {
    const project = await built();
    await project.put({ "x.txt": `${HEADER}7,EU,1,false\n`, "y.txt": `${HEADER}8,EU,1,false\n` });
    project.set({ globs: ["*.txt"] });
    expect((await project.status()).backfill.reasons[0].files).toEqual({ newlySelected: 2, excludedInShare: 1 });
    await project.run();
    expect(await project.rows()).toHaveLength(4);
    await project.backfill();
    expect(await project.rows()).toEqual(["7,EU,1,false", "8,EU,1,false"]);
  });

  test("to the source location stops syncs; one to the target builds the new place and leaves the old", async () => {
    const project = await built();
    project.set({ location: "other/" });
    expect(await project.blockers()).toEqual(["paused"]);
    project.set({ location: "orders/", target: "renamed" });
    expect(await project.run()).toMatchObject({ kind: "backfill", trigger: "newPlace" });
    expect(await project.rows("renamed")).toEqual(await project.rows());
    expect(await project.reasons()).toEqual([]);
  });
});

test("nothing outside the definition recommends a backfill", async () => {
  const project = await built({ primaryKeys: ["id", "region"], deleteFlags: ["gone", { column: "v", values: [9] }] });
  const { fingerprint } = await project.status();
  project.edit((config) => {
    const { sales } = config.transfers;
    config.sources = { renamed: { ttl: "3d", path: "landing/", type: "local" } };
    config.shares = { also: { ...config.shares.acme, schema: "main" } };
    Object.assign(sales, { source: "renamed", share: "also", schedule: "0 * * * *", concurrency: 2 });
    sales.backfill = { onChange: "pause", onExpired: "keep", maxShrink: 0.1 };
    sales.entities.other.version = "2";
    const { orders } = sales.entities;
    Object.assign(orders, { location: "orders", target: "orders", pattern: "merge", fileOrder: "modified" });
    for (const list of ["primaryKeys", "globs", "deleteFlags"]) orders[list] = orders[list].toReversed();
  });
  writeFileSync(project.path("freshet.yaml"), "# A comment\n", { flag: "a" });
  expect(await project.status()).toMatchObject({ fingerprint, backfill: { reasons: [] } });
  expect((await project.run()).files.loaded).toBe(0);
});

describe("evidence in the data", () => {
  test("a type conflict fails the entity, names the value, and recommends the backfill that fixes it", async () => {
    const project = await built();
    await project.put({ "b.csv": `${HEADER}3,EU,1,false\nA-4,EU,1,false\n` });
    const { runs } = await project.engine().run();
    expect(runs.map(({ status }) => status)).toEqual(["failed", "succeeded"]);
    expect(runs[0].error.message).toMatch(/"id" is BIGINT in the share, but VARCHAR in "b.csv", which has "A-4"/);
    expect([await project.reasons(), await project.rows()]).toEqual([["schema"], ["1,US,2,false", "2,EU,1,false"]]);
    await project.backfill();
    expect([await project.reasons(), (await project.types()).id]).toEqual([[], "VARCHAR"]);
  });

  test("a refused file's reason follows the file, and ends once none is refused, even under pause", async () => {
    const project = await built({ backfill: { onChange: "pause" } });
    const refused = async () => {
      await project.attempt();
      return (await project.status()).backfill.reasons.map(({ refusedFile }) => refusedFile);
    };
    await project.put({ "b.csv": `${HEADER}A-3,EU,1,false\n` });
    expect(await refused()).toEqual(["b.csv"]);
    await project.put({ "b.csv": `${HEADER}3,EU,1,false\n`, "c.csv": `${HEADER}A-4,EU,1,false\n` });
    expect(await refused()).toEqual(["c.csv"]);
    await project.put({ "c.csv": `${HEADER}4,EU,1,false\n` });
    expect([await refused(), (await project.rows()).length]).toEqual([[], 4]);

    await project.put({ "d.csv": `${HEADER}A-5,EU,1,false\n` });
    expect(await refused()).toEqual(["d.csv"]);
    await project.remove("d.csv");
    expect(await refused()).toEqual([]);

    await project.put({ "e.csv": `${HEADER}A-6,EU,1,false\n` });
    expect(await refused()).toEqual(["e.csv"]);
    project.set({ globs: [...BASE.globs, "!e.csv"] });
    expect([await refused(), (await project.types()).id]).toEqual([[], "BIGINT"]);
  });

  test("a rewritten file under merge replaces its own rows, and needs no backfill", async () => {
    const project = await built();
    await project.put({ "a.csv": `${HEADER}1,UK,2,false\n` });
    await project.run();
    expect([await project.reasons(), await project.rows()]).toEqual([[], ["1,UK,2,false"]]);
  });
});

describe("onChange", () => {
  test("pause stops the entity", async () => {
    const project = await built({ backfill: { onChange: "pause" } });
    project.set({ version: "2" });
    await project.put({ "b.csv": `${HEADER}3,EU,5,false\n` });
    expect(await project.blockers()).toEqual(["paused"]);
    expect([(await project.status()).state, (await project.rows()).length]).toEqual(["paused", 2]);
  });

  test("auto backfills once", async () => {
    const project = await built({ backfill: { onChange: "auto" } });
    project.set({ primaryKeys: ["id", "region"] });
    expect(await project.run()).toMatchObject({ kind: "backfill", trigger: "auto" });
    expect(await project.rows()).toHaveLength(3);
    expect((await project.run()).kind).toBe("sync");
  });
});

test("dismiss moves the baseline without a rebuild, on the record", async () => {
  const project = await built();
  project.set({ version: "2" });
  expect((await project.dismiss("Only a label")).dismissed).toMatchObject([{ code: "version" }]);
  expect([await project.reasons(), (await project.run()).kind]).toEqual([[], "sync"]);
  const { events } = await project.engine().history();
  expect(events[0]).toMatchObject({ event: "recommendation.dismissed", message: "Only a label" });
});

test("an overwrite sync moves the baseline, unless it would leave a column behind", async () => {
  const project = await createProject({ pattern: "overwrite" });
  await project.put({ "a.csv": "id,old\n1,x\n", "b.csv": "id,old\n2,y\n", "c.csv": "id\n3\n" });
  await project.run();
  project.set({ globs: ["[bc].csv"] });
  expect((await project.run()).kind).toBe("sync");
  expect([await project.reasons(), await project.rows()]).toEqual([[], ["2,y", "3,"]]);
  project.set({ globs: ["c.csv"] });
  await project.run();
  expect([await project.reasons(), await project.rows()]).toEqual([["globs"], ["3,"]]);
});

test("an unreachable source leaves the forecast unknown, and the reason standing", async () => {
  const project = await built();
  project.set({ version: "2" });
  renameSync(project.path("landing"), project.path("away"));
  const status = await project.status();
  expect(status.backfill).toMatchObject({ recommended: true, loss: null });
  expect(status.unknown[0]).toContain("doesn't exist");
});

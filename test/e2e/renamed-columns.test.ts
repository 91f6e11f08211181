// A run stops when one column goes as another comes.

import { expect, test } from "vitest";
import { createProject, daysAgo } from "../support/project.js";
import { sampleTests } from "../support/sample.js";

sampleTests(16);

const MERGE = { primaryKeys: ["id"], fileOrder: "name" };
const [OLD, NEW] = ["id,price\n1,10\n2,20\n", "id,prize\n1,11\n"];
const NAMES_BOTH = { code: "schema", message: expect.stringMatching(/"price".*"prize".*optionalColumns/s) };
const jsonl = (...records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
const many = (field) => jsonl(...Array.from({ length: 20 }, (_, id) => ({ id, [field]: 1 })));

async function arriving(settings, ...batches) {
  const project = await createProject({ ...MERGE, ...settings });
  for (const [at, files] of batches.entries()) {
    await project.put(files);
    if (at < batches.length - 1) await project.run();
  }
  return project;
}

test("the command and a backfill stop, and change nothing, until the file is corrected", async () => {
  const project = await arriving({}, { "a.csv": OLD }, { "b.csv": NEW });
  const { code, stdout, stderr } = await project.cli("run", "sales");
  expect([code, stdout + stderr]).toEqual([1, expect.stringMatching(/"a.csv".*"b.csv".*"price".*"prize"/s)]);
  expect((await project.attempt("backfill")).error).toMatchObject(NAMES_BOTH);
  expect(await project.rows()).toEqual(["1,10", "2,20"]);
  await project.put({ "b.csv": "id,price\n1,11\n" });
  await project.run();
  expect(await project.rows()).toEqual(["1,11", "2,20"]);
});

test("a backfill of only the new files changes over to the new name", async () => {
  const project = await arriving({}, { "a.csv": OLD }, { "b.csv": `${NEW}2,21\n` });
  project.set({ globs: ["b.csv"] });
  await project.backfill();
  expect([await project.columns(), await project.rows()]).toEqual([
    ["id", "prize"],
    ["1,11", "2,21"],
  ]);
});

test.for(["run", "backfill"])("after a %s has stopped, optionalColumns delivers both, for good", async (kind) => {
  const project = await arriving({}, { "a.csv": OLD }, { "b.csv": NEW });
  expect((await project.attempt(kind)).error).toMatchObject(NAMES_BOTH);
  project.set({ optionalColumns: ["price"] });
  await project[kind]();
  expect(await project.reasons()).toEqual([]);
  project.set({ optionalColumns: undefined });
  await project.backfill();
  expect(await project.rows()).toEqual(["1,,11", "2,20,"]);
});

test("a backfill that keeps expired files with the old name stops", async () => {
  const project = await createProject({ ...MERGE, ttl: "10d", backfill: { onExpired: "keep" } });
  await project.put({ "a.csv": OLD }, daysAgo(20));
  await project.run();
  await project.remove("a.csv");
  await project.put({ "b.csv": NEW });
  expect((await project.attempt("backfill")).error).toMatchObject(NAMES_BOTH);
});

const FLAGGED = { deleteFlags: ["gone"] };

test.for([
  ["in a first run", {}, { "a.csv": OLD, "b.csv": NEW }],
  ["behind a file with the old name", {}, { "a.csv": OLD }, { "b.csv": OLD, "c.csv": NEW }],
  ["in a rewritten file", { primaryKeys: undefined, pattern: "overwrite" }, { "a.csv": OLD }, { "a.csv": NEW }],
  ["under select", { select: ["id", "price"] }, { "a.csv": OLD }, { "b.csv": OLD, "c.csv": NEW }],
  ["after a file of deletes", FLAGGED, { "a.csv": OLD, "b.csv": "id,gone\n2,true\n" }, { "c.csv": NEW }],
  ["within a JSON file", {}, { "a.jsonl": jsonl({ id: 1, price: 1 }, { id: 2, prize: 2 }) }],
  [
    "within a JSON file that has deletes",
    FLAGGED,
    { "a.jsonl": many("price") },
    { "b.jsonl": jsonl({ id: 1, price: 1 }, { id: 3, gone: true }, { id: 2, prize: 2 }) },
  ],
  ["in JSON", {}, { "a.jsonl": jsonl({ id: 1, price: 1 }) }, { "b.jsonl": jsonl({ id: 1, prize: 2 }) }],
])("a renamed column stops a run %s", async ([, ...story]) => {
  expect((await (await arriving(...story)).attempt()).error).toMatchObject(NAMES_BOTH);
});

test("in JSON, a name that is nothing like the old one stops a run if many records show it", async () => {
  const project = await arriving({}, { "a.jsonl": many("price") }, { "b.jsonl": many("amount") });
  expect((await project.attempt()).error.message).toMatch(/"price".*"amount"/);
});

test("within a JSON file, unlike names stop a run if many records show it, the earlier files' too", async () => {
  const project = await arriving(
    {},
    { "a.jsonl": many("price") },
    { "b.jsonl": jsonl({ id: 1, price: 2 }) + many("cost") },
  );
  expect((await project.attempt()).error.message).toMatch(/line 2 of "b.jsonl".*"price".*"cost"/);
  expect((await project.rows())[1]).toBe("1,1");
});

test("sparse JSON and records of several kinds stop nothing", async () => {
  const typed = (type, field) => many(field).replaceAll("{", `{"type":"${type}",`);
  for (const file of [
    typed("click", "x") + typed("view", "y"),
    many("x") + many("y").replaceAll(":1}", ':"text"}'),
    many("x") + many("y") + many("x"),
    many("x") + jsonl({ id: 1 }) + many("y"),
  ])
    await (await arriving({}, { "a.jsonl": file })).run();
});

test.for([
  ["a column goes, and later one comes", {}, { "a.csv": OLD }, { "b.csv": "id\n3\n" }, { "c.csv": "id,note\n4,x\n" }],
  ["deletes have other columns", FLAGGED, { "a.csv": OLD }, { "b.csv": "id,gone,reason\n2,true,x\n" }],
  ["an unselected column is renamed", { select: ["id"] }, { "a.csv": OLD }, { "b.csv": NEW }],
  ["JSON omits a field", {}, { "a.jsonl": jsonl({ id: 1, note: "x" }) }, { "b.jsonl": jsonl({ id: 2, coupon: "y" }) }],
  ["JSON has omitted a field before", {}, { "a.jsonl": many("note") + jsonl({ id: 0 }) }, { "b.jsonl": many("tag") }],
])("a sync and a backfill go on when %s", async ([, ...story]) => {
  const project = await arriving(...story);
  await project.run();
  const synced = await project.rows();
  await project.backfill();
  expect(await project.rows()).toEqual(synced);
});

test("unlike names stop a sync, and a backfill delivers both with a warning", async () => {
  const project = await createProject(MERGE);
  await project.put({ "a.csv": "id,price\n1,10\n" }, daysAgo(1));
  await project.run();
  await project.put({ "b.csv": "id,cost\n2,20\n" });
  expect((await project.attempt()).error.code).toBe("schema");
  expect((await project.backfill()).warnings).toEqual([expect.stringMatching(/lacks "price" and has "cost"/)]);
  expect(await project.rows()).toEqual(["1,10,", "2,,20"]);
});

const UNLIKE = { "a.csv": OLD, "b.csv": "id,cost\n1,11\n" };

test("unlike names stop every first run under keys, and no backfill that is asked for", async () => {
  const project = await arriving({}, UNLIKE);
  for (const _ of [1, 2]) expect((await project.attempt()).error.message).toMatch(/"price".*"cost".*as they are/s);
  for (const one of [project, await arriving({}, { "a.csv": OLD }, UNLIKE)]) {
    await one.backfill();
    expect(await one.rows()).toEqual(["1,,11", "2,20,"]);
  }
});

test("unlike names stop a sync under overwrite", async () => {
  const project = await arriving({ primaryKeys: undefined, pattern: "overwrite" }, { "a.csv": OLD }, UNLIKE);
  expect((await project.attempt()).error.message).toMatch(/"price".*"cost"/);
});

test("unlike names give a first run without keys one warning for all its files", async () => {
  const project = await arriving({ primaryKeys: undefined }, { ...UNLIKE, "c.csv": "id,weight\n3,5\n" });
  expect((await project.run()).warnings).toEqual([expect.stringMatching(/"price".*"cost".*1 more place/)]);
  expect(await project.rows()).toEqual(["1,,11,", "1,10,,", "2,20,,", "3,,,5"]);
});

test.for([{ select: ["id", "price"] }, { where: { price: [10, 11] } }, { cursor: "price" }])(
  "unlike names stop a backfill too under %j, which would lose the new column's values",
  async (settings) => {
    const project = await arriving(settings, UNLIKE);
    const { error } = await project.attempt("backfill");
    expect([error, error.message.includes("as they are")]).toMatchObject([
      { message: expect.stringMatching(/"price".*"cost"/) },
      false,
    ]);
  },
);

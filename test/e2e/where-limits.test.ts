import { renameSync } from "node:fs";
import { expect, test } from "vitest";
import { DAY, HOUR } from "../../src/domain/duration.js";
import { checkpoint, runWithFault, sampleFaultSteps } from "../support/crash.js";
import { hasPostgres } from "../support/postgres/database.js";
import { createProject } from "../support/project.js";
import { sampleTests } from "../support/sample.js";
import { intercepting } from "../support/share-faults.js";

sampleTests(9);

const ORDERS = { transfers: ["sales"], entities: ["orders"] };
const START = Math.ceil(Date.now() / DAY) * DAY + 12 * HOUR;
const day = (offset) => new Date(START + offset * DAY).toISOString().slice(0, 10);
const ids = async (project) => (await project.rows()).map((line) => line.split(",")[0]).join("");

/** A project under `last: 3d`, whose rows 1 to 4 are dated from three days ago to today. */
async function windowed(settings = {}) {
  const project = await createProject({ where: { day: { last: "3d" } }, ...settings });
  const pass = (days) => Object.assign(project.options, { now: () => START + days * DAY });
  pass(0);
  await project.put({ "a.csv": `id,day\n1,${day(-3)}\n2,${day(-2)}\n3,${day(-1)}\n4,${day(0)}` });
  await project.run();
  expect(await ids(project)).toBe("234");
  return { project, pass };
}

test("not holds back other spellings and unknown values, and a date as to takes in its whole local day", async () => {
  const where = { region: { not: ["US", "É"] }, score: { from: 0 }, at: { from: "2026-03-01", to: "2026-03-29" } };
  const project = await createProject({ from: "duckdb", where });
  project.edit((config) => Object.assign(config.transfers.sales, { timezone: "Europe/Paris" }));
  await project.source.execute(`CREATE TABLE orders (id INT, region VARCHAR COLLATE NOCASE, score DOUBLE, "at" TIMESTAMPTZ);
    INSERT INTO orders SELECT 0, unnest(['US', ' us\u00a0', NULL, '', ' ', 'e\u0301']), 1, '2026-03-10';
    INSERT INTO orders VALUES (0, 'EU', 'nan', '2026-03-10'), (0, 'EU', 1, '2026-02-28 22:59:59.999999Z'),
      (1, 'USA', 0, '2026-02-28 23:00:00Z'), (2, 'E', 1, '2026-03-29 21:59:59.999999Z'), (0, 'EU', 1, '2026-03-29 22:00:00Z')`);
  await project.run();
  expect(await ids(project)).toBe("12");
});

test("a limit that doesn't fit its column stops the run, and withdraws nothing", async () => {
  const project = await createProject();
  await project.put({ "a.csv": "id,code\n1,20\n2,n/a" });
  await project.run();
  for (const [where, message] of [
    [{ id: { not: ["US"] } }, 'not: "US" for the column "id", which is BIGINT'],
    [{ id: { to: "99999999999999999999" } }, "a plain number that this type can hold"],
    [{ id: { last: "1d" } }, "Name a column of dates"],
    [{ code: { from: 100 } }, "Give it a type with `columns`"],
  ]) {
    project.set({ where });
    expect((await project.attempt("run", { allowShrink: true })).blockers[0].message).toContain(message);
  }
  expect(await ids(project)).toBe("12");
  project.set({ where: { region: { not: ["US"] } } });
  await project.put({ "b.csv": "id,code\n3,x" });
  expect([(await project.attempt()).error.message, await ids(project)]).toEqual([
    expect.stringContaining('"region"'),
    "12",
  ]);
});

test("a run that backfills gives a column the type that its new limit needs", async () => {
  const project = await createProject({ from: "duckdb", backfill: { onChange: "auto" } });
  await project.source.execute("CREATE TABLE orders AS FROM (VALUES (1, '20'), (2, '300')) AS t(id, code)");
  await project.run();
  project.set({ columns: { code: "integer" }, where: { code: { from: 100 } } });
  await project.run();
  expect(await ids(project)).toBe("2");
});

test("an overwrite from an unchanged table delivers what a longer window admits", async () => {
  const project = await createProject({ from: "duckdb", where: { day: { last: "2d" } } });
  await project.source.execute(
    `CREATE TABLE orders AS FROM (VALUES (1, DATE '${day(-5)}'), (2, '${day(0)}')) AS t(id, day)`,
  );
  await project.run();
  expect(await ids(project)).toBe("2");
  project.set({ where: { day: { last: "9d" } } });
  await project.run();
  expect([await ids(project), await project.reasons()]).toEqual(["12", []]);
});

test.skipIf(!hasPostgres)("a window that moves leaves PostgreSQL's comparison cheap", async () => {
  const where = { day: { last: "100d" }, id: { not: [7] } };
  const project = await createProject({ from: "postgres", ttl: "none", primaryKeys: ["id"], where });
  await project.source.execute(`CREATE TABLE orders AS SELECT id, DATE '${day(0)}' - id % 200 AS day, 'a' AS note
    FROM generate_series(1, 1000) AS id`);
  const reads = [];
  project.connectors = intercepting(async (name, call) => {
    const result = await call();
    if (name.startsWith("extract")) reads.push({ rows: result.rows, basis: JSON.parse(result.readToken).basis });
    return result;
  }, "source");
  for (const days of [0, 10]) {
    project.options.now = () => START + days * DAY;
    await project.source.execute(`UPDATE orders SET note = '${days}' WHERE id = 1`);
    await project.run();
  }
  expect(await project.rows()).toHaveLength(5 * 90 - 1);
  expect(reads.at(-1)).toEqual({ rows: expect.toSatisfy((rows) => rows < 50), basis: String(reads[0].basis) });
});

test("a run that crashes while its window moves is finished by the next", async () => {
  const { project, pass } = await windowed();
  const restore = checkpoint(project);
  pass(1);
  const next = await sampleFaultSteps(project, "run", 2);
  for (let step = next(0), isReached = true; isReached; step = next(step)) {
    restore();
    isReached = await runWithFault(project, "run", "crash", step);
    await project.run();
    expect([await ids(project), (await project.status()).live.rows], `step ${step}`).toEqual(["34", 2]);
  }
});

test("a window moves without the source, past the shrink guard, and in a disabled entity", async () => {
  const { project, pass } = await windowed();
  const { fingerprint } = await project.plan();
  pass(1);
  expect([await project.plan(), await ids(project)]).toMatchObject([
    { fingerprint, withdrawal: { removed: { rows: 1 } } },
    "234",
  ]);
  renameSync(project.path("landing"), project.path("away"));
  expect([(await project.attempt()).status, await ids(project)]).toEqual(["failed", "34"]);
  renameSync(project.path("away"), project.path("landing"));
  pass(2);
  project.set({ enabled: false });
  await project.engine().run({});
  expect(await ids(project)).toBe("4");
  pass(3);
  project.set({ enabled: true });
  const { withdrawal } = await project.run();
  expect([withdrawal.message, await ids(project), await project.reasons()]).toEqual([
    "Removed as older than last allows: 1 row.",
    "",
    [],
  ]);
  pass(1);
  await project.run();
  expect(await ids(project)).toBe("34");
});

test("a winner outside the window keeps its older versions out, and undo and rollbacks bring back no aged row", async () => {
  const { project, pass } = await windowed({ primaryKeys: ["id"], partition: { column: "day" } });
  await project.backfill();
  await project.put({ "b.csv": `id,day\n2,${day(0)}\n4,${day(-2)}` });
  await project.run();
  pass(1);
  await project.run();
  expect(await ids(project)).toBe("23");
  await project.engine().undo(ORDERS, { file: "b.csv" });
  expect(await ids(project)).toBe("34");
  await project.put({ "a.csv": `id,day\n1,${day(-3)}\n4,${day(0)}\n5,${day(0)}\n6,${day(-1)}` });
  await project.backfill({ range: { from: day(-3), to: day(0) }, allowShrink: true });
  expect(await ids(project)).toBe("456");
  pass(2);
  await project.rollback();
  expect(await ids(project)).toBe("4");
  await project.rollback();
  expect(await ids(project)).toBe("4");
});

test("a folder of changes deletes the rows that age out", async () => {
  const where = { day: { last: "2d" } };
  const settings = { to: "local", pattern: "changes", primaryKeys: ["id"], export: { format: "csv" }, where };
  const project = await createProject(settings);
  await project.put({ "a.csv": `id,day\n1,${day(-1)}\n2,${day(0)}` });
  for (const days of [0, 1]) {
    project.options.now = () => START + days * DAY;
    await project.run();
  }
  const parts = Object.entries(await project.files()).filter(([key]) => key.endsWith(".csv"));
  expect(parts.sort().at(-1)[1].trim().split("\n")).toEqual(["_op,id,day", "delete,1,"]);
});

test("rows that have aged out are no loss", async () => {
  const { project, pass } = await windowed({ ttl: "1d" });
  await project.put({ "b.csv": `id,day\n5,${day(3)}` });
  await project.run();
  await project.remove("a.csv");
  pass(2);
  expect((await project.plan("backfill")).loss.rows).toBe(1);
  pass(3);
  expect((await project.plan("backfill")).blockers).toEqual([]);
  await project.backfill();
  expect(await ids(project)).toBe("5");
});

test("after a longer window is dismissed, the delivered rows stay for that long", async () => {
  const { project, pass } = await windowed();
  project.set({ where: { day: { last: "5d" } } });
  expect(await project.reasons()).toEqual(["where"]);
  await project.dismiss();
  pass(3);
  await project.run();
  expect(await ids(project)).toBe("34");
});

test("rows that were taken back from the share go on ageing out", async () => {
  const { project, pass } = await windowed({ ttl: "1h" });
  await project.remove("a.csv");
  renameSync(project.path(".freshet/archive"), project.path("lost"));
  pass(1);
  await project.run();
  expect(await ids(project)).toBe("34");
});

test.for([
  ["2027-03", 13, ["2027-03-16T03:50Z", "2027-03-16T04:10Z"]],
  ["2027-11", 6, ["2027-11-09T04:50Z", "2027-11-09T05:10Z"]],
])("when the clocks change in %s, a date still leaves at local midnight", async ([month, first, [before, after]]) => {
  const project = await createProject({ where: { day: { last: "3d" } } });
  project.edit((config) => Object.assign(config.transfers.sales, { timezone: "America/New_York" }));
  const rows = [0, 1, 2].map((id) => `${id},${month}-${String(first + id).padStart(2, "0")}`);
  await project.put({ "a.csv": `id,day\n${rows.join("\n")}` });
  const at = async (instant) => {
    project.options.now = () => instant;
    await project.run();
    return ids(project);
  };
  await at(Date.parse(before) - 3 * HOUR);
  expect([await at(Date.parse(before)), await at(Date.parse(after))]).toEqual(["012", "12"]);
});

test("a range that admits nothing gets no advice about text", async () => {
  const project = await createProject({ where: { id: { from: 5 } } });
  await project.put({ "a.csv": "id\n1\n" });
  expect((await project.run()).warnings).toContain("No row matches where, so the table is empty.");
});

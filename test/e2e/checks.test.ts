import { expect, test } from "vitest";
import { createProject, type Project } from "../support/project.js";
import { createReceiver } from "../support/receiver.js";

const HEADER = "id,tenant,price\n";

async function blockedBy(project: Project, kind = "run", request: object = {}): Promise<string> {
  const run = await project.attempt(kind, request);
  expect([run.status, run.error, run.blockers.map(({ code }) => code)]).toEqual(["blocked", undefined, ["check"]]);
  return run.blockers[0].message;
}

test("a NULL blocks syncs and backfills, alerts once, and loses nothing", async () => {
  const receiver = await (await createReceiver()).listen();
  const project = await createProject({ primaryKeys: ["id"], where: { tenant: ["north"] } });
  project.edit((config) => Object.assign(config, { alerts: [{ type: "webhook", url: receiver.url }] }));
  await project.put({ "1.csv": `${HEADER}1,north,5\n` });
  await project.run();
  const { fingerprint } = await project.status();
  project.set({ expect: { notNull: ["PRICE", "id"] } });
  expect(await project.status()).toMatchObject({ fingerprint, backfill: { recommended: false } });

  await project.put({ "2.csv": `${HEADER}2,north,\n3,north,\n4,south,\n5,north,\n5,north,7\n` });
  const problem = /^expect.notNull: "price" would be NULL in 2 rows, from "2.csv". None of it/;
  for (let count = 0; count < 2; count++) expect(await blockedBy(project)).toMatch(problem);
  expect(receiver.alerts().filter(({ event }) => event !== "backfill.published")).toMatchObject([
    { event: "check.failed", blockers: [{ code: "check" }] },
  ]);
  expect((await project.plan()).blockers).toMatchObject([{ code: "check" }]);
  expect(await blockedBy(project, "backfill")).toMatch(problem);
  expect(await project.rows()).toEqual(["1,north,5"]);

  await project.put({ "3.csv": `${HEADER}2,north,6\n3,north,6\n`, "4.csv": "id,tenant\n6,north\n" });
  expect(await blockedBy(project)).toMatch(/NULL in 1 row, from "4.csv"/);
  project.set({ globs: ["!4.csv"] });
  await project.run();
  expect(await project.rows()).toEqual(["1,north,5", "2,north,6", "3,north,6", "5,north,7"]);
  expect(await project.reasons()).toEqual([]);
});

test("a range is blocked until its file is corrected, and minRows counts the whole table", async () => {
  const project = await createProject({
    partition: { path: "YYYY-MM-DD" },
    expect: { notNull: ["price"], minRows: 3 },
  });
  await project.put({ "2020-01-01.csv": `${HEADER}1,north,5\n2,north,5\n` });
  expect(await blockedBy(project)).toMatch(/^expect.minRows: the table would have 2 rows, and needs 3\./);
  await project.put({ "2020-01-02.csv": `${HEADER}3,north,5\n` });
  await project.run();

  const range = { from: "2020-01-01", to: "2020-01-01" };
  await project.put({ "2020-01-01.csv": `${HEADER}1,north,\n` });
  expect(await blockedBy(project, "backfill", range)).toMatch(/1 row, from "2020-01-01.csv".*would have 2 rows/);
  expect(await project.rows()).toEqual(["1,north,5", "2,north,5", "3,north,5"]);
  await project.put({ "2020-01-01.csv": `${HEADER}1,north,6\n2,north,6\n` });
  await project.backfill(range);
  expect(await project.rows()).toEqual(["1,north,6", "2,north,6", "3,north,5"]);
});

test("a source table's rows are delivered once they pass, though later ones have come", async () => {
  const project = await createProject({ from: "duckdb", primaryKeys: ["id"], cursor: "id", reconcile: "never" });
  project.set({ expect: { notNull: ["price"] } });
  await project.source.execute("CREATE TABLE orders AS SELECT 1 AS id, 5 AS price");
  await project.run();
  await project.source.execute("INSERT INTO orders VALUES (2, NULL), (3, 7)");
  expect(await blockedBy(project)).toMatch(/NULL in 1 row\. None of it was delivered. Correct the source/);
  await project.source.execute("UPDATE orders SET price = 6 WHERE id = 2");
  await project.run();
  expect(await project.rows()).toEqual(["1,5", "2,6", "3,7"]);
});

test.each(["run", "backfill"])("a blocked %s has first withdrawn and masked", async (kind) => {
  const project = await createProject({ expect: { notNull: ["price"], minRows: 2 } });
  await project.put({ "1.csv": `${HEADER}1,north,5\n2,south,5\n` });
  await project.run();
  await project.put({ "2.csv": `${HEADER}3,north,\n` });
  project.set({ where: { tenant: ["north"] }, mask: { id: "null" } });
  expect(await blockedBy(project, kind)).toMatch(/NULL in 1 row/);
  expect(await project.rows()).toEqual([",north,5"]);
});

test("a backfill that alone can remove excluded rows is only warned", async () => {
  const project = await createProject({ select: ["id", "price"] });
  await project.put({ "1.csv": `${HEADER}1,north,\n2,south,5\n` });
  await project.run();
  project.set({ where: { tenant: ["north"] }, expect: { notNull: ["price"] } });
  const { warnings } = await project.backfill({ allowShrink: true });
  expect(warnings.join()).toMatch(/NULL in 1 row.*doesn't block this backfill/);
  expect(await project.rows()).toEqual(["1,"]);
});

test("a misspelt column fails the run, and a mirror refuses checks", async () => {
  const project = await createProject();
  await project.put({ "1.csv": `${HEADER}1,north,5\n` });
  await project.run();
  project.set({ expect: { notNull: ["prise"] } });
  for (const kind of ["run", "backfill"])
    expect((await project.attempt(kind)).error.message).toMatch(/notNull names the column "prise".*"?price"?\?/);

  const mirror = await createProject({ to: "local", expect: { minRows: 1 } });
  await expect(mirror.attempt()).rejects.toThrow(/expect.minRows.*byte for byte/s);
});

test("a flagged backfill and the sync in its place raise one alert between them", async () => {
  const receiver = await (await createReceiver()).listen();
  const project = await createProject({ expect: { notNull: ["price"] } });
  project.edit((config) => Object.assign(config, { alerts: [{ type: "webhook", url: receiver.url }] }));
  await project.put({ "1.csv": `${HEADER}1,north,5\n` });
  await project.run();
  await project.flag();
  await project.put({ "2.csv": `${HEADER}2,north,\n` });
  const { runs } = await project.engine().run({});
  expect(runs.map(({ kind, status }) => `${kind} ${status}`)).toEqual(["backfill blocked", "sync blocked"]);
  await blockedBy(project);
  expect(receiver.alerts("check.failed")).toHaveLength(1);
});

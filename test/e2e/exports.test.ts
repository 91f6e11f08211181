import { rmSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { expect, test } from "vitest";
import { queryFile } from "../support/duckdb-file.js";
import { createProject, daysAgo } from "../support/project.js";

const HEADER = "id,tenant,note,secret\n";
const SALES = { transfers: ["sales"] };

/** What a customer reads from all the Parquet parts. */
const exported = async (project) =>
  (await queryFile(":memory:", `FROM '${project.path("share/orders")}/*/*.parquet'`, "READ_WRITE"))
    .map((row) => Object.values(row).join(","))
    .sort();

test("one dataset gives a table and filtered Parquet the same rows, from one read of the CSV files", async () => {
  const entitlement = { where: { tenant: "a" }, select: ["id", "note"] };
  const project = await createProject({ to: "local", primaryKeys: ["id"], export: {}, ...entitlement });
  project.edit((config) => {
    config.shares.table = { type: "duckdb", path: "./table.duckdb" };
    config.transfers.table = { ...config.transfers.sales, share: "table" };
  });
  const both = async () => {
    const { runs } = await project.engine().run({});
    expect(runs.map(({ status }) => status)).toEqual(["succeeded", "succeeded"]);
    const table = await queryFile(project.path("table.duckdb"), "SELECT id, note FROM orders ORDER BY id");
    expect(await exported(project)).toEqual(table.map(({ id, note }) => `${id},${note}`));
    return exported(project);
  };
  await project.put({ "1.csv": `${HEADER}1,a,one,s\n2,b,two,s\n3,a,three,s\n4,a,four,s\n` }, daysAgo(2));
  expect(await both()).toEqual(["1,one", "3,three", "4,four"]);
  const state = new Sqlite(project.path(".freshet/state.db"));
  expect(state.prepare("SELECT count(*) FROM chunks").pluck().get()).toBe(1);
  state.close();

  await project.put({ "2.csv": `${HEADER}1,a,new,s\n3,b,moved,s\n`, "2.csv.crc": "x" }, daysAgo(1));
  expect(await both()).toEqual(["1,new", "4,four"]);
  await project.engine().undo({}, { file: "2.csv" });
  expect(await both()).toEqual(["1,one", "3,three", "4,four"]);
  expect((await project.status()).live.rows).toBe(3);
  expect((await project.engine().verify(SALES)).verifications[0].differences).toEqual([]);

  project.set({ where: { tenant: "a", note: ["one", "four"] } });
  await project.run();
  expect(await exported(project)).toEqual(["1,one", "4,four"]);
});

test("a merged export takes a new column by writing one folder, and keeps its format until a backfill", async () => {
  const project = await createProject({ to: "local", primaryKeys: ["id"], export: { format: "csv" } });
  await project.put({ "1.csv": "id,note\n1,=one\n" }, daysAgo(2));
  await project.run();
  project.set({ export: { format: "parquet" } });
  await project.put({ "2.csv": "id,note,extra\n2,two,x\n" }, daysAgo(1));
  await project.run();
  expect([await project.delivered(), await project.reasons()]).toEqual([["1,=one,", "2,two,x"], ["export"]]);
  await project.backfill();
  expect(await exported(project)).toEqual(["1,=one,", "2,two,x"]);
  await project.rollback();
  expect(await project.delivered()).toEqual(["1,=one,", "2,two,x"]);
});

test("adding or removing export never leaves copies beside rows", async () => {
  const project = await createProject({ to: "local" });
  const refusal = async () => (await project.attempt()).error?.message;
  const empty = async () => {
    await project.engine().retire(SALES, { purge: true });
    await project.engine().reinstate(SALES);
    await project.run();
  };
  await project.put({ "1.csv": `${HEADER}1,a,one,s\n2,b,two,s\n` });
  await project.run();
  project.set({ export: { format: "csv" }, where: { tenant: "a" } });
  expect(await refusal()).toMatch(/holds whole copies of files.*retire sales.*--purge/);
  expect(Object.keys(await project.files())).toEqual(["1.csv"]);
  await empty();
  expect(await project.delivered()).toEqual(["1,a,one,s"]);

  project.set({ export: undefined, where: undefined });
  expect(await refusal()).toMatch(/holds exported rows/);
  await empty();
  expect(Object.keys(await project.files())).toEqual(["1.csv"]);

  rmSync(project.path(".freshet"), { recursive: true });
  project.set({ export: { format: "csv" }, where: { tenant: "a" } });
  expect(await refusal()).toMatch(/holds whole copies of files.*--full --adopt/);
  expect(Object.keys(await project.files())).toEqual(["1.csv"]);
});

test("folders whose private place is lost are replaced only once the loss is accepted", async () => {
  const project = await createProject({ to: "local", export: { format: "csv" } });
  await project.put({ "1.csv": "id\n1\n", "2.csv": "id\n2\n" });
  await project.run();
  await project.remove("1.csv");
  rmSync(project.path("_freshet_share"), { recursive: true });
  expect(await project.blockers("backfill", { adopt: true })).toEqual(["loss"]);
  await project.backfill({ adopt: true, onExpired: "drop" });
  expect(await project.delivered()).toEqual(["2"]);
});

test("an export with snapshots is adopted from the source's snapshot, and that can be rolled back", async () => {
  const settings = { primaryKeys: ["id"], snapshots: "full_*.csv", backfill: { onExpired: "drop" } };
  const project = await createProject({ to: "local", export: { format: "csv" }, ...settings });
  await project.put({ "full_1.csv": "id,note\n1,old\n2,two\n" }, daysAgo(3));
  await project.run();
  rmSync(project.path(".freshet"), { recursive: true });
  await project.put({ "delta.csv": "id,note\n1,new\n" }, daysAgo(2));
  await project.backfill({ adopt: true });
  expect(await project.delivered()).toEqual(["1,new", "2,two"]);
  await project.rollback();
  expect(await project.delivered()).toEqual(["1,old", "2,two"]);
});

test("an export has _freshet_file while select names it", async () => {
  const project = await createProject({ to: "local", export: {}, select: ["id", "_freshet_file"] });
  for (const id of [1, 2]) {
    await project.put({ [`${id}.csv`]: `id,note\n${id},x\n` });
    await project.run();
  }
  expect(await exported(project)).toEqual(["1,1.csv", "2,2.csv"]);
  project.set({ select: ["id"] });
  await project.run();
  expect(await exported(project)).toEqual(["1", "2"]);
});

import { describe, expect, test } from "vitest";
import { day } from "../support/daily-project.js";
import { createProject, daysAgo } from "../support/project.js";
import { sampleCases, sampleTests } from "../support/sample.js";
import { WAREHOUSES } from "../support/warehouses.js";

sampleTests(6);

const HEADER = "id,tenant,amount,email,at,op\n";
const csv = (...rows) => HEADER + rows.join("\n");
const MERGE = { primaryKeys: ["id"], cursor: "at", deleteFlags: [{ column: "op", values: ["D"] }] };
const ACME = { where: { tenant: ["acme"] } };

/** Every value that a consumer can read, the added columns' too. */
const readable = async (project) => (await project.share.read("orders")).rows.flat().join(" ");

test.for(
  sampleCases(
    WAREHOUSES.map(({ name }) => name),
    1,
  ),
)("%s: unselected keys, cursors and flags work, and stay unreadable", async (to) => {
  const project = await createProject({ to, ...MERGE, ...ACME, select: ["amount"] });
  await project.put({
    "a.csv": csv("k1,acme,10,a@x,c5,U", "k2,acme,20,b@x,c5,U", "k3,globex,30,c@x,c5,U", "k4,acme,40,d@x,c5,U"),
  });
  await project.run();
  expect(await project.rows()).toEqual(["10", "20", "40"]);

  await project.put({
    "b.csv": csv("k1,acme,11,a@x,c4,U", "k2,acme,21,b@x,c6,U", "k3,acme,31,c@x,c4,U", "k4,acme,0,d@x,c6,D"),
  });
  await project.run();
  expect(await project.rows()).toEqual(["10", "21"]);
  expect(await project.columns()).toEqual(["amount"]);
  expect(await readable(project)).not.toMatch(/k\d|acme|@x|\bc\d\b|\bU\b/);
});

test("a merged row whose tenant changes leaves one share and reaches the other, on the next sync", async () => {
  const project = await createProject({ ...MERGE, ...ACME, select: ["id", "amount"] });
  project.edit(({ shares, transfers }) => {
    shares.globex = { ...shares.acme, schema: "globex" };
    const orders = { ...transfers.sales.entities.orders, where: { tenant: "globex" } };
    transfers.other = { source: "landing", share: "globex", entities: { orders } };
  });
  const both = async () => {
    expect((await project.cli("run")).code).toBe(0);
    const rows = await project.share.query("SELECT id, amount FROM globex.orders ORDER BY id");
    return [await project.rows(), rows.map(({ id, amount }) => `${id},${amount}`)];
  };
  await project.put({ "a.csv": csv("1,acme,10,a@x,5,U", "2,globex,20,b@x,5,U") });
  expect(await both()).toEqual([["1,10"], ["2,20"]]);
  await project.put({ "b.csv": csv("1,globex,11,a@x,7,U") });
  expect(await both()).toEqual([[], ["1,11", "2,20"]]);
  await project.put({ "late.csv": csv("1,acme,9,a@x,6,U") });
  expect(await both()).toEqual([[], ["1,11", "2,20"]]);
});

test("values are data, and match only where the column's type holds them exactly", async () => {
  const project = await createProject();
  await project.put({
    "a.csv":
      "n,big,price,on,ok,Odd Name\n7,9007199254740993,1.50,2026-09-01,true,x' OR '1'='1\n3,9007199254740992,2.00,2026-09-02,false,y\n",
  });
  const matching = async (where) => {
    project.set({ where, select: ["n"] });
    await project.backfill({ allowShrink: true });
    return (await project.rows()).join();
  };
  expect(await matching({ n: ["007", "2.5", "x"] })).toBe("");
  expect(await matching({ big: ["9007199254740993"], price: ["1.50"], ok: [true] })).toBe("7");
  expect(await matching({ price: [1.5] })).toBe("");
  expect(await matching({ on: ["2026-09-02", "2026-09-01 12:00"] })).toBe("3");
  expect(await matching({ "odd name": ["x' OR '1'='1", "Y"] })).toBe("7");
});

test("with select, a new or broken column doesn't reach the customer, and a missing one fails the run", async () => {
  const project = await createProject({ select: ["amount", "id"], ...ACME });
  await project.put({ "a.csv": "id,tenant,amount,note\n1,acme,10,1\n2,globex,20,2\n" });
  expect((await project.run()).rows.loaded).toBe(1);
  await project.put({ "b.csv": "id,tenant,amount,note,ssn\n3,acme,30,text,123\n" });
  await project.run();
  await project.put({ "c.jsonl": '{"id": 4, "tenant": "acme"}' });
  await project.run();
  expect([await project.columns(), await project.rows()]).toEqual([
    ["amount", "id"],
    [",4", "10,1", "30,3"],
  ]);

  await project.put({ "d.csv": "id,tenant,amt\n5,acme,50\n" });
  expect((await project.attempt()).error.message).toMatch(/select names the column "amount".*"amt"/);
  await project.put({ "d.csv": "id,amount\n5,50\n" });
  expect((await project.attempt()).error.message).toMatch(/d\.csv.*no column "tenant".*`where`/);
  expect(await project.rows()).toHaveLength(3);
});

test("reordering select or where recommends nothing, and nor does reverting a narrowing that a sync used", async () => {
  const project = await createProject({ select: ["id", "amount"], where: { tenant: ["acme", "globex"] } });
  await project.put({ "a.csv": csv("1,acme,10,a@x,5,U") });
  await project.run();
  project.set({ select: ["AMOUNT", "id"], where: { Tenant: ["globex", "acme"] } });
  expect(await project.reasons()).toEqual([]);
  project.set({ ...ACME, select: ["id"] });
  expect(await project.reasons()).toEqual(["select", "where"]);
  await project.put({ "b.csv": csv("2,globex,20,a@x,5,U") });
  await project.run();
  project.set({ select: ["id", "amount"], where: { tenant: ["acme", "globex"] } });
  expect(await project.reasons()).toEqual(["select", "where"]);
  await project.run();
  expect([await project.rows(), await project.reasons()]).toEqual([["1,10", "2,20"], []]);
});

test("rows that where excludes are no loss and no shrinkage, and kept history is filtered too", async () => {
  const project = await createProject({ ttl: "10d" });
  const others = Array.from({ length: 300 }, (_, id) => `${id + 10},globex,1,b@x,5,U`);
  await project.put(
    { "old.csv": csv("1,acme,10,a@x,5,U", ...others), "theirs.csv": csv("2,globex,1,b@x,5,U") },
    daysAgo(20),
  );
  await project.put({ "new.csv": csv("3,acme,30,a@x,5,U", ...others) });
  await project.run();
  await project.remove("old.csv", "theirs.csv");
  project.set({ ...ACME, select: ["id"] });
  expect(await project.plan("backfill")).toMatchObject({ loss: { files: 1, rows: 1 }, excluded: { rows: 601 } });
  await project.backfill({ onExpired: "keep" });
  expect(await project.rows()).toEqual(["1", "3"]);
  expect(await readable(project)).not.toContain("@x");
});

test("a plan that is made again counts the excluded rows afresh after an edit, and after a delivery", async () => {
  const project = await createProject({});
  const excludedUnder = async (tenant: string): Promise<number> => {
    project.set({ where: { tenant: [tenant] } });
    return (await project.plan("backfill")).excluded.rows;
  };
  await project.put({ "a.csv": csv("1,acme,10,a@x,5,U", "2,acme,10,a@x,5,U", "3,globex,1,b@x,5,U") });
  await project.run();
  expect([await excludedUnder("acme"), await excludedUnder("globex"), await excludedUnder("acme")]).toEqual([1, 2, 1]);
  project.set({ where: undefined });
  await project.put({ "b.csv": csv("4,globex,1,b@x,5,U") });
  await project.run();
  expect(await excludedUnder("acme")).toBe(2);
});

test("history isn't kept under a where that names a column which it was delivered without", async () => {
  const project = await createProject({ ttl: "10d", select: ["id"] });
  await project.put({ "old.csv": csv("1,acme,10,a@x,5,U") }, daysAgo(20));
  await project.run();
  await project.remove("old.csv");
  project.set(ACME);
  await project.put({ "new.csv": csv("2,acme,10,a@x,5,U") });
  await project.run();
  const run = await project.attempt("backfill", { onExpired: "keep" });
  expect(run.blockers[0].message).toContain('its rows lack "tenant", which where names');
  expect((await project.dismiss()).status).toBe("blocked");
});

test("the share has no withheld column, so after a lost state its expired rows go only with consent", async () => {
  const project = await createProject({ ttl: "10d", ...MERGE, ...ACME, select: ["id", "amount"] });
  await project.put({ "old.csv": csv("1,acme,10,a@x,9,U", "2,acme,20,a@x,9,D") }, daysAgo(20));
  await project.run();
  await project.remove("old.csv");
  await project.put({ "new.csv": csv("1,acme,11,a@x,5,U", "2,acme,21,a@x,5,U", "3,acme,30,a@x,5,U") });
  project.edit((config) => Object.assign(config, { stateDir: ".other" }));
  expect(await project.blockers("backfill", { adopt: true })).toEqual(["loss"]);
  expect(await project.rows()).toEqual(["1,10"]);
  await project.backfill({ adopt: true, onExpired: "drop" });
  expect(await project.rows()).toEqual(["1,11", "2,21", "3,30"]);
});

describe.for(
  sampleCases(
    [
      { to: "duckdb", pattern: "merge", primaryKeys: ["id"], cursor: "at" },
      { to: "duckdb", pattern: "append", cursor: "at" },
      { to: "duckdb", pattern: "overwrite" },
      { to: "local", pattern: "append", cursor: "at", fileOptions: { format: "csv" } },
      { to: "local", pattern: "overwrite", fileOptions: { format: "csv" } },
    ],
    2,
  ),
)("a table to $to, under $pattern", (settings) => {
  test("delivers only what is selected, and a prune takes back more", async () => {
    const project = await createProject({
      from: "duckdb",
      ...settings,
      select: ["id", "amount"],
      where: { tenant: ["a", "b"] },
    });
    await project.source.execute(`CREATE TABLE orders (id INT, tenant TEXT, amount INT, "at" INT);
      INSERT INTO orders VALUES (1, 'a', 10, 1), (2, 'b', 20, 2), (3, 'c', 30, 2)`);
    await project.run();
    await project.source.execute(
      "INSERT INTO orders VALUES (4, 'c', 40, 3), (5, 'a', 50, 2); ALTER TABLE orders ADD ssn TEXT DEFAULT 'x'",
    );
    await project.run();
    await project.source.execute("INSERT INTO orders VALUES (6, 'c', 60, 4, 'x')");
    const before = settings.to === "local" && (await project.files());
    await project.run();
    expect(await project.delivered()).toEqual(["1,10", "2,20", "5,50"]);
    if (before) expect(await project.files()).toEqual(before);
    expect((await project.engine().verify({})).verifications[0]).toMatchObject({ status: "succeeded", drift: false });

    project.set({ select: ["id"], where: { tenant: "a" } });
    expect((await project.engine().prune({})).prunes[0]).toMatchObject({
      removed: { rows: 1, columns: ["amount"] },
      cleared: ["select", "where"],
    });
    await project.run();
    expect([await project.delivered(), await project.reasons()]).toEqual([["1", "5"], []]);
  });
});

test("an overwrite sync applies an edited where, although the source is as it was", async () => {
  const project = await createProject({ from: "duckdb", select: ["id"], where: { tenant: ["a", "b"] } });
  await project.source.execute(
    "CREATE TABLE orders AS SELECT range AS id, if(range = 0, 'a', 'b') AS tenant FROM range(300)",
  );
  await project.run();
  project.set({ where: { tenant: "a" } });
  await project.run();
  expect([await project.rows(), await project.reasons()]).toEqual([["0"], []]);
});

test("a range backfill, by an unselected column, keeps to where; and so does taking it back", async () => {
  const settings = { select: ["id", "amount"], where: { tenant: ["a", "b"] }, partition: { column: "on" } };
  const project = await createProject({ ...settings, primaryKeys: ["id"] });
  const fill = (amount) =>
    project.put({
      "a.csv": `id,tenant,amount,on\n1,a,${amount},${day(1)}\n2,b,${amount},${day(1)}\n3,c,${amount},${day(2)}\n4,a,${amount},${day(3)}\n`,
    });
  await fill(1);
  await project.run();
  expect((await project.status()).gaps).toEqual([]);
  await fill(22);
  await project.backfill({ range: { from: day(1), to: day(2) } });
  expect(await project.rows()).toEqual(["1,22", "2,22", "4,1"]);
  project.set({ where: { tenant: "a" } });
  await project.rollback();
  expect(await project.rows()).toEqual(["1,1", "4,1"]);
});

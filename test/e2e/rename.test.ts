import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { event, lines } from "../support/debezium.js";
import { createProject, daysAgo } from "../support/project.js";
import { sampleTests } from "../support/sample.js";
import { filesIn, textOfFiles } from "../support/stored-text.js";
import { tableCustomers } from "../support/table-customers.js";
import { traces } from "../support/traces.js";
import { WAREHOUSES } from "../support/warehouses.js";

sampleTests(6);

const ORDERS = { transfers: ["sales"], entities: ["orders"] };
const KEEP = { onExpired: "keep" };
const verify = async (project) => (await project.engine().verify(ORDERS, {})).verifications[0].differences;
const segments = (project) => filesIn(project.home, ".freshet/archive/segments");
const table = async (project) => [(await project.columns()).join(), ...(await project.rows())];

describe("from files", () => {
  test("a supplier's new names feed the old columns, with no backfill, and a file with both is bad", async () => {
    const project = await createProject({ primaryKeys: ["id"], exclude: ["ssn"], where: { region: "EU" } });
    await project.put({ "a.csv": "id,price,ssn,region\n1,10,secret-1,EU\n2,20,secret-2,EU\n" });
    await project.run();
    await project.put({ "b.csv": "key,prize,social,area\n2,21.5,secret-2,EU\n3,30,secret-3,US\n" });
    await project.put({ "c.csv": "id,price,ssn,region\n4,40,secret-4,EU\n" });
    expect((await project.attempt()).status).toBe("failed");
    project.set({ rename: { key: "id", prize: "price", social: "ssn", area: "region" } });
    await project.run();
    const expected = ["id,price,region", "1,10.0,EU", "2,21.5,EU", "4,40.0,EU"];
    expect([await table(project), await project.reasons(), await verify(project)]).toEqual([expected, [], []]);
    rmSync(project.path(".freshet/archive"), { recursive: true });
    await project.backfill();
    expect([await table(project), traces(project, "secret-", [".freshet", "share"])]).toEqual([expected, []]);

    await project.put({ "d.csv": "id,price,prize,ssn,region\n5,1,2,x,EU\n" });
    expect((await project.attempt()).error.message).toMatch(/"d.csv": it has both "price" and "prize"/);
  });

  test("two names with two types become text, spelled as in the files", async () => {
    const project = await createProject({ rename: { old: "code" } });
    await project.put({ "a.csv": "id,old\n1,1.50\n", "b.csv": "id,code\n2,x\n" });
    await project.run();
    expect(await table(project)).toEqual(["id,code", "1,1.50", "2,x"]);
  });

  test("change events find a renamed key", async () => {
    const project = await createProject({ primaryKeys: ["id"], fileOptions: { format: "debezium" } });
    const [one, two] = [1, 2].map((id) => ({ id, area: "EU" }));
    await project.put({ "a.json": lines(event("c", 10, one), event("c", 11, two)) });
    await project.put({ "b.json": lines(event("d", 20, { id: 1 })) });
    project.set({
      rename: { id: "key", area: "region" },
      primaryKeys: ["key"],
      where: { region: "EU" },
      select: ["key", "region"],
    });
    await project.run();
    expect(await table(project)).toEqual(["key,region", "2,EU"]);
  });

  test("a customer with other names is served from the archive", async () => {
    const project = await createProject({ select: ["id", "price"] });
    await project.put({ "a.csv": "id,price,ssn\n1,10,x\n" });
    await project.run();
    const before = segments(project);
    project.edit(({ transfers }) => {
      transfers.sales.entities.other = { location: "orders/", rename: { price: "cost" }, select: ["cost"] };
    });
    await project.engine().run();
    expect([await project.columns("other"), await project.rows("other"), segments(project)]).toEqual([
      ["cost"],
      ["10"],
      before,
    ]);
  });

  test("a changed name stops syncs, and its backfill and rollback keep expired values without reading a file", async () => {
    const project = await createProject({ ttl: "30d", primaryKeys: ["id"], backfill: KEEP });
    await project.put({ "a.csv": "id,a,b\n1,a1,b1\n" }, daysAgo(50));
    await project.put({ "b.csv": "id,a,b\n2,a2,b2\n" });
    await project.run();
    await project.remove("a.csv");
    project.set({ rename: { id: "key", a: "b", b: "a" }, primaryKeys: ["key"] });
    expect([await project.reasons(), await project.blockers()]).toEqual([["rename"], ["paused"]]);
    const before = segments(project);
    await project.backfill();
    expect(segments(project)).toEqual(before);
    await project.put({ "c.csv": "id,a,b\n2,a3,b3\n" });
    await project.run();
    expect([await table(project), await project.reasons()]).toEqual([["key,b,a", "1,a1,b1", "2,a3,b3"], []]);
    await project.rollback();
    expect(await table(project)).toEqual(["id,a,b", "1,a1,b1", "2,a2,b2"]);
  });

  test("no excluded or masked column comes through under its other name", async () => {
    const project = await createProject();
    await project.put({ "a.csv": "id,ssn,email\n1,secret-1,secret-2\n" });
    await project.run();
    project.set({ rename: { ssn: "tax" }, exclude: ["ssn"] });
    await expect(project.attempt()).rejects.toThrow(/rename comes first, and calls this column "tax"/);

    project.set({ rename: { ssn: "tax", email: "contact" }, exclude: ["tax"], mask: { contact: null } });
    expect(await project.blockers()).toEqual(["paused"]);
    expect(await table(project)).toEqual(["id,email", "1,"]);
    await project.backfill();
    expect(await table(project)).toEqual(["id,contact", "1,"]);
    await project.rollback();
    expect(await table(project)).toEqual(["id,email", "1,"]);
    await project.backfill();

    project.set({ rename: undefined });
    expect(await project.blockers()).toEqual(["paused"]);
    expect((await project.attempt("backfill")).error.message).toMatch(/lacks the column "tax".*the new "ssn"/);
    expect(traces(project, "secret-")).toEqual([]);
  });
});

test.for(WAREHOUSES.map(({ name }) => name))("from %s: the source is asked under its own names", async (from) => {
  const settings = { primaryKeys: ["key"], cursor: "at", where: { area: "EU" }, partition: { column: "at" } };
  const rename = { id: "key", seen: "at", region: "area", prize: "price" };
  const project = await createProject({ from, ttl: "30d", backfill: KEEP, rename, ...settings });
  const day = (ago) => daysAgo(ago).toISOString().slice(0, 10);
  await project.source.execute("CREATE TABLE orders (id INT PRIMARY KEY, seen DATE, region VARCHAR(9), prize INT)");
  const rows = [
    [1, day(50), "EU"],
    [2, day(3), "EU"],
    [3, day(3), "US"],
    [4, day(3), "EU"],
    [5, day(2), "EU"],
  ];
  await project.source.execute(
    `INSERT INTO orders VALUES ${rows.map(([id, at, area]) => `(${id}, '${at}', '${area}', ${id}0)`)}`,
  );
  await project.run();
  await project.source.execute("DELETE FROM orders WHERE id IN (1, 4)");
  await project.source.execute("UPDATE orders SET prize = 21 WHERE id = 2");
  await project.run();
  const prices = async () => (await table(project)).map((row) => row.split(",").at(-1));
  expect(await prices()).toEqual(["price", "10", "21", "50"]);
  await project.backfill({ range: { from: day(3), to: day(3) } });
  expect(await verify(project)).toMatchObject([{ kind: "expired", rows: 1 }]);

  project.set({ rename: { ...rename, id: "no", prize: "cost" }, primaryKeys: ["no"] });
  await project.backfill();
  await project.run();
  expect([await prices(), await project.reasons()]).toEqual([["cost", "10", "21", "50"], []]);
});

test("customers of a table that differ in their names share one filtered extract", async () => {
  const project = await tableCustomers([
    { primaryKeys: ["id"], where: { region: "EU" }, select: ["id", "note"] },
    {
      rename: { id: "note", note: "id", region: "area" },
      primaryKeys: ["note"],
      where: { area: "UK" },
      select: ["id"],
    },
  ]);
  await project.add([1, 1, "EU"], [2, 2, "UK"], [3, 3, "US"]);
  await project.all();
  const [{ request }, ...more] = project.extracts();
  expect([request.columns.map(({ name }) => name), more]).toEqual([["id", "region", "note"], []]);
  expect(request.filter.anyOf).toMatchObject([[{ column: { name: "region" }, values: ["EU", "UK"] }]]);
  await project.add([4, 4, "UK"]);
  await project.all();
  expect([await project.rowsOf(0, 9), await project.rowsOf(1, 9)]).toEqual([["1,n1"], ["n2", "n4"]]);
});

test.for(["local", "duckdb"])(
  "from %s: an erasure finds a column under any of its names, also after an edit",
  async (from) => {
    const rename = { mail: "email", id: "row", code: "id" };
    const project = await createProject({ from, primaryKeys: ["row"], rename, mask: { email: "hash" } });
    const rows = [
      [1, 2, "a@x"],
      [2, 3, "gone@x"],
      [3, 1, "c@x"],
      [4, 4, "d@x"],
    ];
    if (from === "local") await project.put({ "a.csv": `id,code,mail\n${rows.join("\n")}\n` });
    else
      await project.source.execute(
        `CREATE TABLE orders AS FROM (VALUES ${rows.map(([id, code, mail]) => `(${id}, ${code}, '${mail}')`)}) AS t(id, code, mail)`,
      );
    await project.run();
    const ids = async () => (await project.rows()).map((row) => row.split(",").slice(0, 2).join());
    for (const where of [{ email: ["gone@x"] }, { id: ["1"] }]) {
      const { erasures } = await project.engine().erase({}, { where });
      expect(erasures[0].places).toMatchObject([{ status: "erased", rows: 1 }]);
    }
    expect([await ids(), await textOfFiles(segments(project))]).toEqual([
      ["1,2", "4,4"],
      expect.not.stringContaining("gone@x"),
    ]);

    project.set({ rename: { mail: "contact" }, primaryKeys: ["id"], mask: undefined });
    await project.backfill();
    expect(await table(project)).toEqual(["id,code,contact", "1,2,a@x", "4,4,d@x"]);
    expect(await textOfFiles(segments(project))).not.toContain("gone@x");
  },
);

test("while swapped names await a backfill, an erasure keeps to its column in rows that the share gives back", async () => {
  const project = await createProject({ pattern: "append" });
  await project.put({ "a.csv": "id,a,b\n1,x,p\n2,q,x\n3,r,s\n4,t,u\n" });
  await project.run();
  await project.engine().erase({}, { where: { a: ["x"] } });
  await project.remove("a.csv");
  project.set({ rename: { a: "b", b: "a" }, where: { id: [1, 2, 3] } });
  rmSync(project.path(".freshet/archive"), { recursive: true });
  await project.attempt();
  await project.backfill(KEEP);
  expect(await table(project)).toEqual(["id,b,a", "2,q,x", "3,r,s"]);
});

import { describe, expect, onTestFinished, test } from "vitest";
import { createDatabase, hasPostgres } from "../support/postgres/database.js";
import { createProject } from "../support/project.js";
import { intercepting } from "../support/share-faults.js";

/** 1,000 orders, an hour apart. */
const orders = (name: string) => `CREATE TABLE ${name} (id int PRIMARY KEY, placed timestamp, note text, consent bool);
  INSERT INTO ${name} SELECT n, timestamp '2026-01-01' + n * interval '1 hour', 'a', true FROM generate_series(1, 1000) n`;
const CONSENTING = `${orders("everyone")}; CREATE VIEW orders AS SELECT * FROM everyone WHERE consent`;
const WITHOUT_INDEX = "ALTER TABLE orders DROP CONSTRAINT orders_pkey";

/** A project that has delivered `orders` once, under default settings. */
async function start(settings = {}, schema = orders("orders")) {
  const database = await createDatabase();
  await database.query(schema);
  const from = { asSource: { type: "postgres", url: database.url } };
  const project = await createProject({ from, primaryKeys: ["id"], cursor: "placed", ...settings });
  await project.run();
  return Object.assign(project, {
    execute: database.query,
    /** Runs statements in a transaction on a connection of its own, and gives the way to end it. */
    async begin(sql: string) {
      const client = await database.connect();
      onTestFinished(() => client.end());
      await client.query(`BEGIN; ${sql}`);
      return { commit: () => client.query("COMMIT"), rollBack: () => client.query("ROLLBACK") };
    },
    /** The source's rows, spelled as `rows` spells the share's. */
    async sourceRows(columns = ["id", "placed", "note", "consent"]) {
      const texts = columns.map((name) => `CAST(${name} AS text)`);
      const rows = await database.query(`SELECT ARRAY[${texts}] AS texts FROM orders`);
      return rows.map(({ texts }) => texts.join(",")).sort();
    },
  });
}

/** Syncs, checks that the share then equals the source, and gives the number of rows that the source sent. */
async function syncToEqual(project, columns?: string[]): Promise<number> {
  let sent = 0;
  const connectors = intercepting(async (name, call) => {
    const result = await call();
    if (name.startsWith("extract")) sent += result.rows;
    return result;
  }, "source");
  const run = await project.attempt("run", {}, { connectors });
  expect(run.status, JSON.stringify(run.error ?? run.blockers)).toBe("succeeded");
  expect(await project.rows()).toEqual(await project.sourceRows(columns));
  return sent;
}

describe.skipIf(!hasPostgres)("a sync from PostgreSQL", () => {
  describe.each([
    ["append", undefined],
    ["merge", ["id"]],
  ])("under %s", (_pattern, primaryKeys) => {
    test("delivers a row that commits after a later one was delivered", async () => {
      const project = await start({ primaryKeys });
      const late = await project.begin("INSERT INTO orders VALUES (1001, '2026-03-01', 'late', true)");
      await project.execute("INSERT INTO orders VALUES (1002, '2026-03-02', 'prompt', true)");
      await syncToEqual(project);
      expect(await project.rows()).toHaveLength(1001);

      await late.commit();
      expect(await syncToEqual(project)).toBeLessThan(50);
      expect(await project.rows()).toHaveLength(1002);
    });

    test.each([
      ["an hour", "1 hour"],
      ["years", "50 years"],
    ])("delivers the rows that follow one dated %s ahead", async (_, ahead) => {
      const project = await start({ primaryKeys });
      const now = "date_trunc('second', now() AT TIME ZONE 'UTC')";
      await project.execute(`INSERT INTO orders VALUES (1001, ${now} + interval '${ahead}', 'ahead', true)`);
      await syncToEqual(project);
      await project.execute(`INSERT INTO orders VALUES (1002, ${now}, 'next', true)`);
      await syncToEqual(project);
      expect(await project.rows()).toHaveLength(1002);
    });
  });

  describe.each([
    ["with a cursor", "placed"],
    ["without a cursor", undefined],
  ])("%s", (_, cursor) => {
    test("removes a row once its deletion commits", async () => {
      const project = await start({ cursor });
      const deleting = await project.begin("DELETE FROM orders WHERE id = 500");
      const undone = await project.begin("DELETE FROM orders WHERE id = 600");
      expect(await syncToEqual(project)).toBe(0);

      await Promise.all([deleting.commit(), undone.rollBack()]);
      expect(await syncToEqual(project)).toBeLessThan(50);
      expect(await project.rows()).toHaveLength(999);
    });

    test("removes a row that leaves a view, and delivers it again when it returns", async () => {
      const project = await start({ cursor }, CONSENTING);
      const withdrawing = await project.begin("UPDATE everyone SET consent = false WHERE id = 500");
      expect(await syncToEqual(project)).toBe(0);

      await withdrawing.commit();
      expect(await syncToEqual(project)).toBeLessThan(50);
      expect(await project.rows()).toHaveLength(999);

      await project.execute("UPDATE everyone SET consent = true WHERE id = 500");
      await syncToEqual(project);
      expect(await project.rows()).toHaveLength(1000);
    });

    test("delivers an update that leaves `placed` alone, and one that undoes it", async () => {
      const project = await start({ cursor });
      for (const note of ["b", "a"]) {
        const updating = await project.begin(`UPDATE orders SET note = '${note}' WHERE id = 500`);
        expect(await syncToEqual(project)).toBe(0);
        await updating.commit();
        expect(await syncToEqual(project)).toBeLessThan(50);
        expect(await project.rows()).toContain(`500,2026-01-21 20:00:00,${note},true`);
      }
    });

    test("delivers a new column's values in old rows", async () => {
      const project = await start({ cursor });
      const columns = ["id", "placed", "note", "consent", "tier"];
      await project.execute("ALTER TABLE orders ADD tier text DEFAULT 'plain'");
      const filling = await project.begin("UPDATE orders SET tier = 'gold' WHERE id % 100 = 0");
      await syncToEqual(project, columns);

      await filling.commit();
      await syncToEqual(project, columns);
      expect((await project.rows()).filter((row) => row.endsWith("gold"))).toHaveLength(10);
    });
  });

  test.each([
    ["at once", false],
    ["after a sync", true],
  ])("keeps what a purge took although it spared an old row, and a backfill %s asks first", async (_, syncs) => {
    const project = await start();
    const before = await project.rows();
    const purging = await project.begin("DELETE FROM orders WHERE id <= 300 AND id <> 1");
    await project.run();
    await purging.commit();
    if (syncs) expect((await project.run()).warnings.join()).toContain("Set ttl");
    expect(await project.rows()).toEqual(before);

    expect(await project.blockers("backfill")).toEqual(["loss"]);
    expect(await project.rows()).toEqual(before);
    await project.backfill({ onExpired: "drop" });
    expect(await project.rows()).toEqual(await project.sourceRows());
  });

  test("reads only the written rows of a table with a dense key, and finds the deleted ones", async () => {
    const project = await start(
      { ttl: "none" },
      `${orders("orders")}; UPDATE orders SET id = id - 1001 WHERE id > 500`,
    );
    await project.execute(
      `UPDATE orders SET note = 'b' WHERE id IN (-65, -64, -1, 63, 64); UPDATE orders SET id = 0 WHERE id = 7;
       DELETE FROM orders WHERE id IN (-500, -2, 127, 500) OR id BETWEEN 192 AND 255`,
    );
    expect(await syncToEqual(project)).toBe(6);
    await project.execute("DELETE FROM orders WHERE id = 63");
    expect(await syncToEqual(project)).toBe(0);
    await project.execute("UPDATE orders SET note = note; UPDATE orders SET note = 'c' WHERE id = 64");
    expect(await syncToEqual(project)).toBeLessThan(20);
  });

  test("delivers a row that has NULL in a unique integer cursor", async () => {
    const indexed = `${orders("orders")}; ${WITHOUT_INDEX}; ALTER TABLE orders ALTER id DROP NOT NULL, ADD UNIQUE (id)`;
    const project = await start({ primaryKeys: undefined, cursor: "id" }, indexed);
    await project.execute("INSERT INTO orders VALUES (NULL, '2026-01-01', 'new', true)");
    await project.run();
    expect(await project.rows()).toHaveLength(1001);
  });

  test("delivers a key's other row when the latest is deleted and the key becomes unique", async () => {
    const twin = "INSERT INTO orders VALUES (500, '2025-01-01', 'older', false)";
    const project = await start({ ttl: "none" }, `${orders("orders")}; ${WITHOUT_INDEX}; ${twin}`);
    await project.execute("DELETE FROM orders WHERE id = 500 AND consent; CREATE UNIQUE INDEX ON orders (id)");
    await syncToEqual(project);
  });

  test.for([
    ["a table", orders("orders"), "pickWritten"],
    ["a table without an index", `${orders("orders")}; ${WITHOUT_INDEX}`, "pickByCount"],
    ["a view", CONSENTING, "pick"],
  ])("leaves a write between the sums and the rows of %s to the next sync", async ([, schema, method]) => {
    const project = await start({}, schema);
    await project.execute("UPDATE orders SET note = 'b' WHERE id = 500");
    const snapshot = await project.sourceRows();
    const writing = await project.begin(
      `UPDATE orders SET note = 'c' WHERE id IN (500, 700); DELETE FROM orders WHERE id = 501;
       INSERT INTO orders VALUES (1001, '2026-01-20', 'new', true)`,
    );
    const connectors = intercepting((name, call, [, , comparison]) => {
      if (name !== "extractDiffering") return call();
      const pick = comparison[method].bind(comparison);
      comparison[method] = (sums) => writing.commit().then(() => pick(sums));
      return call();
    }, "source");
    expect((await project.attempt("run", {}, { connectors })).status).toBe("succeeded");
    expect(await project.rows()).toEqual(snapshot);
    expect(await project.sourceRows()).not.toEqual(snapshot);

    expect(await syncToEqual(project)).toBeLessThan(100);
    expect(await syncToEqual(project)).toBe(0);
  });
});

import { describe, expect, test } from "vitest";
import { hasPostgres } from "../support/postgres/database.js";
import { createLoggedProject, useOwnServer } from "../support/postgres/logged.js";
import { sampleTests } from "../support/sample.js";

const SHRINK = { allowShrink: true };

async function started(settings = {}) {
  const project = await createLoggedProject(settings);
  await project.run();
  return project;
}

describe.skipIf(!hasPostgres)("changes: log", () => {
  useOwnServer();
  sampleTests(8);

  test("follows inserts, updates, moved keys and deletes from the first sync on, and reads only those rows", async () => {
    const project = await started();
    await project.expectEqual();
    const { reconciledAt } = await project.status();
    await project.sql(`INSERT INTO orders VALUES (21, 'EU', 'new'); UPDATE orders SET note = 'changed' WHERE id = 2;
      UPDATE orders SET id = 103 WHERE id = 3; DELETE FROM orders WHERE id = 4;
      INSERT INTO orders VALUES (22, 'EU', 'brief'); DELETE FROM orders WHERE id = 22`);
    expect(await project.sync()).toEqual(["log 3"]);
    await project.expectEqual();
    expect(await project.sync()).toEqual(["log 0"]);
    expect((await project.status()).reconciledAt).toBe(reconciledAt);
    const { verifications } = await project.engine().verify({ transfers: ["sales"] });
    expect(verifications).toMatchObject([{ status: "succeeded", drift: false }]);
  });

  test("follows a renamed key", async () => {
    const project = await started({ rename: { id: "key", note: "remark" }, primaryKeys: ["key"] });
    await project.sql("UPDATE orders SET id = 103, note = 'moved' WHERE id = 3; DELETE FROM orders WHERE id = 4");
    expect(await project.sync()).toEqual(["log 1"]);
    const rows = await project.share.query("SELECT key::INT AS key, remark FROM orders WHERE key IN (3, 4, 103)");
    expect(rows).toEqual([{ key: 103, remark: "moved" }]);
  });

  test("makes the server scan no table, and keeps the hashes by which a later comparison finds nothing", async () => {
    const project = await started({
      table: `CREATE TABLE orders (id bigint PRIMARY KEY, note text);
        INSERT INTO orders SELECT n, 'n' FROM generate_series(1, 50000) AS n; ANALYZE orders`,
    });
    const scanned = async () => {
      const others = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'freshet'";
      await expect.poll(() => project.sql(`SELECT ${others}`), { timeout: 30_000 }).toEqual([]);
      return project.sql("SELECT seq_tup_read FROM pg_stat_user_tables WHERE relname = 'orders'");
    };
    await project.sql("UPDATE orders SET note = 'x' WHERE id IN (7, 30000); DELETE FROM orders WHERE id = 49999");
    const before = await scanned();
    expect(await project.sync()).toEqual(["log 2"]);
    expect(await scanned()).toEqual(before);

    project.set({ reconcile: "always" });
    await project.run();
    expect(project.calls.find(({ name }) => name === "extractDiffering").result.rows).toBe(0);
  });

  test("delivers a late commit, and nothing of an open or rolled-back transaction", async () => {
    const project = await started();
    const late = await project.begin("UPDATE orders SET note = 'late' WHERE id IN (1, 2)");
    const undone = await project.begin("DELETE FROM orders WHERE id = 3");
    await project.sql("UPDATE orders SET note = 'prompt' WHERE id = 4");
    expect(await project.sync()).toEqual(["log 1"]);
    await project.expectEqual();
    await late("SAVEPOINT s; DELETE FROM orders WHERE id = 5; ROLLBACK TO s; DELETE FROM orders WHERE id = 6; COMMIT");
    await undone("ROLLBACK");
    expect(await project.sync()).toEqual(["log 2"]);
    await project.expectEqual();
  });

  test("delivers whole transactions, whichever of the sync's calls one commits before", async () => {
    const project = await started();
    const [notes, seen] = [new Set(), new Set()];
    let round = 0;
    // Row 1 is always among the pending keys. A sync that read it too late would have it without row 2.
    project.hooks.around = async (name, call) => {
      await project.sql(`UPDATE orders SET note = 'r${++round}' WHERE id IN (1, ${100 + round});
        INSERT INTO orders VALUES (${100 + round}, 'EU', 'r${round}')`);
      seen.add(name);
      return call();
    };
    for (let sync = 0; sync < 3; sync++) {
      expect(await project.sync()).toEqual([expect.stringMatching(/^log/)]);
      const rows = (await project.rows()).map((row) => row.split(","));
      const last = Number(rows.find(([id]) => id === "1")[2].slice(1));
      expect(
        rows
          .map(([id]) => Number(id))
          .filter((id) => id > 100)
          .sort((a, b) => a - b),
      ).toEqual(Array.from({ length: last }, (_, at) => 101 + at));
      notes.add(last);
    }
    expect(notes.size).toBe(3);
    expect([...seen]).toEqual(expect.arrayContaining(["extractChanged", "log.end", "log.peek", "log.advance"]));
  });

  test("delivers an asynchronous commit that the server hasn't flushed", async () => {
    const project = await started();
    project.hooks.around = async (name, call) => {
      if (name === "extractChanged")
        await project.sql("SET synchronous_commit = off; UPDATE orders SET note = 'async' WHERE id = 1");
      return call();
    };
    expect(await project.sync()).toEqual(["log 1"]);
    await project.expectEqual();
  });

  test("gets what a transaction wrote to a table before it was published", async () => {
    const project = await started();
    await project.sql("CREATE TABLE items (LIKE orders INCLUDING ALL); INSERT INTO items TABLE orders");
    const commit = await project.begin("UPDATE items SET note = 'early' WHERE id = 1");
    project.addCustomer("other", { location: "items" });
    await project.syncAll();
    await commit();
    expect(await project.syncAll({ transfers: ["other"] })).toEqual(["table"]);
    expect(await project.rowsOf("other")).toEqual(await project.sourceRows("TABLE items"));
    expect(await project.syncAll({ transfers: ["other"] })).toEqual(["log 0"]);
  });

  test("keeps unchanged TOAST values, in a key too", async () => {
    const long = (count) => `(SELECT string_agg(md5(n::text), '') FROM generate_series(1, ${count}) AS n)`;
    const project = await started({
      table: `CREATE TABLE orders (id text PRIMARY KEY, body text, n int);
        ALTER TABLE orders ALTER id SET STORAGE EXTERNAL, ALTER body SET STORAGE EXTERNAL;
        INSERT INTO orders VALUES ('short', ${long(5000)}, 1), (${long(75)}, 'b', 1)`,
    });
    await project.sql("UPDATE orders SET n = 2");
    expect(await project.sync()).toEqual(["log 2"]);
    await project.expectEqual();
  });

  test("tells keys apart by a microsecond or an odd character, whatever the role's settings", async () => {
    const project = await started({
      table: String.raw`CREATE TABLE orders (at timestamptz, "the ""name" text, b bytea, n numeric, seen timestamp,
          PRIMARY KEY (at, "the ""name", b, n));
        INSERT INTO orders SELECT '2026-03-08 07:30:00.000001+00'::timestamptz + us * interval '1 microsecond', name, '\x00ff5c', 1.25, NULL
        FROM generate_series(0, 2) AS us, unnest(ARRAY['', E'a\t"b''\\\n', 'é😀', 'NULL']) AS name`,
      primaryKeys: ["at", 'the "name', "b", "n"],
    });
    const { name } = project.database;
    await project.sql(`ALTER DATABASE ${name} SET DateStyle = 'SQL, DMY'; ALTER DATABASE ${name} SET TimeZone = 'Asia/Kolkata';
      DELETE FROM orders WHERE at = '2026-03-08 07:30:00.000001+00';
      UPDATE orders SET seen = '2026-01-01 00:00:00.999999' WHERE at = '2026-03-08 07:30:00.000002+00'`);
    expect(await project.sync(SHRINK)).toEqual(["log 4"]);
    expect(
      await project.share.query(
        'SELECT CAST(epoch_us("at") % 10 AS INT) AS us, CAST(seen AS VARCHAR) AS seen, CAST(count(*) AS INT) AS n FROM orders GROUP BY ALL ORDER BY 1',
      ),
    ).toEqual([
      { us: 2, seen: "2026-01-01 00:00:00.999999", n: 4 },
      { us: 3, seen: null, n: 4 },
    ]);
  });

  test("compares the table if a logged key can no longer be read", async () => {
    const project = await started({
      table: "CREATE TABLE orders (id numeric PRIMARY KEY); INSERT INTO orders VALUES (1)",
    });
    await project.sql("INSERT INTO orders VALUES ('NaN'), (2); DELETE FROM orders WHERE id = 'NaN'");
    expect((await project.run()).warnings).toEqual([expect.stringContaining("couldn't be read by the keys")]);
    await project.expectEqual();
    expect(await project.sync()).toEqual(["log 0"]);
  });

  test("puts a truncate, and deletes, under the shrink guard, and loses neither while blocked", async () => {
    const project = await started({
      table: `CREATE TABLE orders (id int PRIMARY KEY, region text, note text);
        INSERT INTO orders SELECT generate_series(1, 200), 'EU', 'n'`,
    });
    await project.sql("DELETE FROM orders WHERE id > 2");
    expect(await project.blockers()).toEqual(["shrink"]);
    expect(await project.sync(SHRINK)).toEqual(["log 0"]);
    await project.expectEqual();
    await project.sql("TRUNCATE orders");
    expect(await project.blockers()).toEqual(["shrink"]);
    await project.sql("INSERT INTO orders VALUES (7, 'EU', 'again')");
    expect(await project.sync(SHRINK)).toEqual(["table"]);
    await project.expectEqual();
    expect(await project.sync()).toEqual(["log 0"]);
  });

  test.each([
    ["a new column with a default", "ALTER TABLE orders ADD tier int DEFAULT 5"],
    ["a rewrite", "ALTER TABLE orders ALTER note TYPE text USING upper(note)"],
    ["a column that is dropped and added again", "ALTER TABLE orders DROP note; ALTER TABLE orders ADD note text"],
    [
      "a table that takes its place",
      `CREATE TABLE fresh (LIKE orders INCLUDING ALL); INSERT INTO fresh SELECT id, region, 'fresh' FROM orders;
       DROP TABLE orders; ALTER TABLE fresh RENAME TO orders`,
    ],
    [
      "a spell outside the publication",
      "ALTER PUBLICATION freshet DROP TABLE orders; UPDATE orders SET note = 'unseen'; ALTER PUBLICATION freshet ADD TABLE orders",
    ],
    [
      "a spell without updates in the publication",
      `ALTER PUBLICATION freshet SET (publish = 'insert'); UPDATE orders SET note = 'unseen';
       ALTER PUBLICATION freshet SET (publish = 'insert, update, delete, truncate')`,
    ],
    [
      "a spell under another replica identity",
      `CREATE UNIQUE INDEX by_note ON orders (note); ALTER TABLE orders ALTER note SET NOT NULL, REPLICA IDENTITY USING INDEX by_note;
       DELETE FROM orders WHERE id = 1; ALTER TABLE orders REPLICA IDENTITY DEFAULT`,
    ],
  ])("compares the table once after %s", async (_, change) => {
    const project = await started();
    await project.sql(change);
    expect(await project.sync()).toEqual(["table"]);
    await project.expectEqual();
    await project.sql("UPDATE orders SET note = 'later' WHERE id = 2");
    expect(await project.sync()).toEqual(["log 1"]);
    await project.expectEqual();
  });

  test("compares the table after an enum's label is renamed", async () => {
    const project = await started({
      table: `CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE orders (id int PRIMARY KEY, mood mood);
        INSERT INTO orders VALUES (1, 'sad')`,
    });
    await project.sql("ALTER TYPE mood RENAME VALUE 'sad' TO 'glad'");
    await project.run();
    expect(await project.rows()).toEqual(["1,glad"]);
  });

  test("follows a partitioned table through moved rows and partitions that come, go and are truncated", async () => {
    const project = await started({
      table: `CREATE TABLE orders (id int, region text, note text, PRIMARY KEY (id, region)) PARTITION BY LIST (region);
        CREATE TABLE eu PARTITION OF orders FOR VALUES IN ('EU') PARTITION BY HASH (id);
        CREATE TABLE eu0 PARTITION OF eu FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        CREATE TABLE us (note text, region text NOT NULL, id int NOT NULL);
        ALTER TABLE orders ATTACH PARTITION us FOR VALUES IN ('US');
        INSERT INTO orders VALUES (1, 'EU', 'a'), (2, 'EU', 'b'), (3, 'US', 'c'), (4, 'US', 'd')`,
      primaryKeys: ["id", "region"],
    });
    const steps = [
      ["UPDATE orders SET region = 'US' WHERE id = 1; UPDATE us SET note = 'x' WHERE id = 3", "log 2"],
      [
        `CREATE TABLE jp (LIKE orders); INSERT INTO jp VALUES (5, 'JP', 'e');
         ALTER TABLE orders ATTACH PARTITION jp FOR VALUES IN ('JP')`,
        "table",
      ],
      ["INSERT INTO orders VALUES (6, 'JP', 'f')", "log 1"],
      [
        `ALTER TABLE orders DETACH PARTITION jp; UPDATE jp SET note = 'apart';
         ALTER TABLE orders ATTACH PARTITION jp FOR VALUES IN ('JP')`,
        "table",
      ],
      ["TRUNCATE eu0", "table"],
      ["DROP TABLE jp", "table"],
      ["DELETE FROM orders WHERE id = 4", "log 0"],
    ];
    for (const [change, read] of steps) {
      await project.sql(change);
      expect(await project.sync(SHRINK), change).toEqual([read]);
      await project.expectEqual();
    }
  });

  test("leaves a new partition without a replica identity unpublished, so that its updates still work", async () => {
    const project = await started({
      table: `CREATE TABLE orders (id int) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF orders FOR VALUES FROM (0) TO (10); ALTER TABLE low REPLICA IDENTITY FULL;
        INSERT INTO orders VALUES (1)`,
    });
    await project.sql(
      "CREATE TABLE high PARTITION OF orders FOR VALUES FROM (10) TO (20); INSERT INTO orders VALUES (11)",
    );
    expect((await project.attempt()).error.message).toContain("public.high has no replica identity");
    await project.sql("UPDATE orders SET id = id + 1; ALTER TABLE high REPLICA IDENTITY FULL");
    await project.run();
    expect(await project.rows()).toEqual(["12", "2"]);
  });

  test("judges deleted rows by ttl, as a comparison does", async () => {
    const project = await started({
      table: `CREATE TABLE orders (id int PRIMARY KEY, day date);
        INSERT INTO orders SELECT n, current_date - n * 10 FROM generate_series(1, 10) AS n`,
      cursor: "day",
      ttl: "75d",
    });
    await project.sql("DELETE FROM orders WHERE id IN (2, 9, 10)");
    expect(await project.sync()).toEqual(["log 0"]);
    expect((await project.rows()).map((row) => Number.parseInt(row, 10)).sort((a, b) => a - b)).toEqual([
      1, 3, 4, 5, 6, 7, 8, 9, 10,
    ]);
  });

  test("appends late rows and true repeats by their cursor, under a replica identity that lacks it", async () => {
    const project = await started({
      table: `CREATE TABLE orders (id serial PRIMARY KEY, seen int, note text); CREATE INDEX ON orders (seen);
        INSERT INTO orders (seen, note) VALUES (1, 'a'), (5, 'b'), (9, 'c')`,
      primaryKeys: undefined,
      cursor: "seen",
      select: ["seen", "note"],
    });
    await project.sql(
      "INSERT INTO orders (seen, note) VALUES (1, 'a'), (2, 'late'); DELETE FROM orders WHERE seen = 5",
    );
    expect(await project.sync()).toEqual(["log 3"]);
    await project.sql("INSERT INTO orders (seen, note) VALUES (NULL, 'undated')");
    expect(await project.sync()).toEqual(["table"]);
    expect(await project.rows()).toEqual([",undated", "1,a", "1,a", "2,late", "5,b", "9,c"]);
  });

  test("converts a deleted key as `columns` does the others", async () => {
    const project = await started({ columns: { id: "VARCHAR" } });
    await project.sql("DELETE FROM orders WHERE id = 10; UPDATE orders SET note = 'x' WHERE id = 11");
    expect(await project.sync()).toEqual(["log 1"]);
    await project.expectEqual();
  });

  test("has the changes that commit between the parts of a backfill", async () => {
    const project = await createLoggedProject({ backfill: { rowsPerPart: 5 } });
    let parts = 0;
    project.hooks.around = async (name, call) => {
      const result = await call();
      if (name === "extract" && ++parts === 3)
        await project.sql("DELETE FROM orders WHERE id = 1; UPDATE orders SET note = 'meanwhile' WHERE id = 2");
      return result;
    };
    await project.run();
    expect(await project.rows()).toContain("1,US,n1");
    expect(await project.sync()).toEqual(["log 1"]);
    await project.expectEqual();
  });

  test("goes on after a rollback, an undo, and the comparison that `reconcile` asks for", async () => {
    const project = await started({ reconcile: "6h" });
    let ahead = 0;
    project.options.now = () => Date.now() + ahead;
    await project.backfill();
    await project.sql("UPDATE orders SET note = 'x' WHERE id = 1");
    expect(await project.sync()).toEqual(["log 1"]);
    await project.rollback();
    expect(await project.sync()).toEqual(["table"]);
    await project.expectEqual();

    await project.sql("UPDATE orders SET note = 'bad' WHERE id = 2");
    const { id } = await project.run();
    await project.engine().undo({ transfers: ["sales"] }, { run: id });
    await project.run();
    expect(await project.rows()).toContain("2,EU,n2");
    await project.sql("UPDATE orders SET note = 'good' WHERE id = 2");
    await project.run();
    await project.expectEqual();

    expect(await project.sync()).toEqual(["log 0"]);
    ahead = 7 * 3_600_000;
    expect(await project.sync()).toEqual(["table"]);
    expect(await project.sync()).toEqual(["log 0"]);
  });

  test("reads a long log in batches of whole transactions", async () => {
    const project = await started();
    await project.sql("CREATE TABLE noise (id int PRIMARY KEY); ALTER PUBLICATION freshet ADD TABLE noise");
    await project.sql(
      "UPDATE orders SET note = 'first' WHERE id = 1; INSERT INTO noise SELECT generate_series(1, 500000); DELETE FROM orders WHERE id = 2",
    );
    await project.sql("UPDATE orders SET note = 'second' WHERE id = 3");
    project.calls.length = 0;
    await project.run();
    expect(project.calls.filter(({ name, result }) => name === "log.peek" && result.path)).toHaveLength(2);
    expect(project.takeReads()).toEqual(["log 2"]);
    await project.expectEqual();
  });
});

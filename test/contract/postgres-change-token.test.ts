import pg from "pg";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { writtenBetween } from "../../connectors/postgres/read-point.js";
import { BUCKET_SUM } from "../../src/domain/hashing.js";
import { typeOfSql } from "../../src/domain/type-sql.js";
import { Workbench } from "../../src/workbench/session/workbench.js";
import { parquet } from "../../src/workbench/sql/sql.js";
import { openSource } from "../support/open-tables.js";
import { hasPostgres } from "../support/postgres/database.js";
import { findPostgres, type PostgresServer, startPostgres, startStandby } from "../support/postgres/server.js";
import { scratchFolder } from "../support/stores.js";

const PATIENTLY = { timeout: 60_000 };

// A commit in any database changes the token, so these tests have a server to themselves.
describe.skipIf(!hasPostgres)("the postgres source's tokens", () => {
  let bin: string;
  let primary: PostgresServer;

  const urlOf = ({ access }: PostgresServer, user = access.user, password = access.password) =>
    `postgres://${user}:${password}@${access.host}:${access.port}/postgres`;
  const open = (server = primary) =>
    openSource({ type: "postgres", url: urlOf(server, "reader", "reader") }, scratchFolder());

  async function connect(server = primary): Promise<pg.Client> {
    const client = new pg.Client({ connectionString: urlOf(server) }).on("error", () => {});
    await client.connect();
    onTestFinished(() => client.end());
    return client;
  }

  async function start(sql = ""): Promise<pg.Client> {
    const client = await connect();
    await client.query(
      `DROP SCHEMA public CASCADE; DROP ROLE IF EXISTS reader; CREATE SCHEMA public; CREATE ROLE reader LOGIN PASSWORD 'reader';
       CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE other (id int); ${sql};
       GRANT USAGE ON SCHEMA public TO reader; GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader`,
    );
    return client;
  }

  /** Waits until the statistics have a connection's writes. */
  async function countWrites(client: pg.Client): Promise<void> {
    await client.query("SELECT pg_stat_force_next_flush()");
    await client.query("SELECT");
  }

  beforeAll(async () => {
    ({ bin } = await findPostgres());
    primary = await startPostgres(bin, { fsync: "off", autovacuum: "off", wal_writer_delay: "10s" });
  });
  afterAll(() => primary.stop());

  it("stays the same until something commits", async () => {
    const client = await start();
    await countWrites(client);
    const source = await open();
    const tokens = [await source.changeToken("t")];
    await client.query("SELECT * FROM t; CHECKPOINT");
    expect([await (await open()).changeToken("t")]).toEqual([expect.any(String)]);
    expect([await source.changeToken("t")]).toEqual(tokens);
    for (const sql of ["UPDATE t SET id = 2", "ALTER TABLE t ADD note text", "TRUNCATE t; INSERT INTO t VALUES (1)"]) {
      await client.query(sql);
      tokens.push(await source.changeToken("t"));
    }
    expect(new Set(tokens).size).toBe(4);
  });

  it("changes when a transaction commits between two that are older and newer", async () => {
    const [client, older, late] = [await start(), await connect(), await connect()];
    await older.query("BEGIN; INSERT INTO other VALUES (1)");
    await late.query("BEGIN; SAVEPOINT s; INSERT INTO t VALUES (2)");
    await client.query("INSERT INTO other VALUES (3)");
    const source = await open();
    const before = await source.changeToken("t");
    await late.query("COMMIT");
    expect(await source.changeToken("t")).not.toBe(before);
  });

  /** Reads `t`, makes a change, and says how the next comparison goes: the counts that it gives, "hashes", or "equal". */
  async function comparisonAfter(client: pg.Client, change: () => Promise<unknown>, later = {}) {
    await countWrites(client);
    const source = await open();
    const bench = await Workbench.open(scratchFolder());
    onTestFinished(() => bench.close());
    const request = async () => {
      const { columns } = await source.describe("t");
      return { columns, folder: bench.folder, hashing: { keys: [["id"]], columns: columns.map(({ name }) => name) } };
    };
    const { rows, readToken: since } = await source.extract("t", await request());
    await change();
    await countWrites(client);
    let outcome = "equal";
    await source.extractDiffering(
      "t",
      { ...(await request()), ...later },
      {
        key: 0,
        buckets: 1,
        expected: { rows, sum: "0" },
        since,
        async pick() {
          outcome = "hashes";
          return [];
        },
        async pickByCount(counts) {
          const [{ sum }] = await bench.query(`SELECT ${BUCKET_SUM.name} AS sum FROM ${parquet(counts)}`);
          outcome = sum > 1e9 ? "written" : `${sum} rows`;
          return [];
        },
      },
    );
    return outcome;
  }

  const THREE = `CREATE TYPE mood AS ENUM ('ok'); INSERT INTO t VALUES (2), (3); ALTER TABLE t ADD mood mood DEFAULT 'ok', ADD n int DEFAULT 1`;

  it.each([
    ["INSERT INTO other VALUES (1)", "equal"],
    ["DELETE FROM t WHERE id = 2", "2 rows"],
    ["UPDATE t SET n = 2 WHERE id = 2", "written"],
    ["BEGIN; SAVEPOINT s; DELETE FROM t WHERE id = 2; INSERT INTO t VALUES (4); COMMIT", "written"],
    ["ALTER TYPE mood RENAME VALUE 'ok' TO 'fine'", "hashes"],
    ["ALTER TABLE t DROP n; ALTER TABLE t ADD n int DEFAULT 2", "hashes"],
    ["ALTER TABLE t RENAME TO old; CREATE TABLE t AS TABLE old; GRANT SELECT ON t TO reader", "hashes"],
  ])("compares by counts only if unwritten rows are as they were: %s", async (sql, outcome) => {
    const client = await start(THREE);
    expect(await comparisonAfter(client, () => client.query(sql))).toBe(outcome);
  });

  it("takes a row for written if it was committed late and then frozen, but not for a transaction that stays open", async () => {
    const [client, late] = [await start(THREE), await connect()];
    await late.query("BEGIN; SAVEPOINT s; UPDATE t SET n = 2 WHERE id = 2; RELEASE s");
    await client.query("UPDATE t SET n = 3 WHERE id = 3");
    expect(await comparisonAfter(client, async () => {})).toBe("equal");
    const change = async () => {
      await late.query("COMMIT");
      await countWrites(late);
      await client.query("VACUUM FREEZE t");
    };
    expect(await comparisonAfter(client, change)).toBe("written");
  });

  it.each([
    [255, 257, [255, 256]],
    [2 ** 32 - 1, 2 ** 32 + 4, [3, 2 ** 32 - 1]],
    [2 ** 32 + 3, 2 ** 32 + 3, []],
    [4, 2 ** 32 + 4, [3, 4, 255, 256, 257, 2 ** 32 - 1]],
  ])("tells the rows of the transactions from %i to before %i", async (from, next, ids) => {
    const point = { writes: "0", from, open: [], next, basis: "same" };
    const { rows } = await (await connect()).query(
      `SELECT xmin FROM unnest('{3,4,255,256,257,${2 ** 32 - 1}}'::xid[]) AS held(xmin) WHERE ${writtenBetween(point, point)}`,
    );
    expect(rows.map(({ xmin }) => Number(xmin))).toEqual(ids);
  });

  it("hashes after a partition is swapped for one with older rows", async () => {
    const client = await start(`DROP TABLE t; CREATE TABLE t (id int, n int) PARTITION BY LIST (id);
      CREATE TABLE a PARTITION OF t DEFAULT; INSERT INTO t VALUES (1, 1); CREATE TABLE b AS SELECT 1 AS id, 2 AS n`);
    const swap = "ALTER TABLE t DETACH PARTITION a; ALTER TABLE t ATTACH PARTITION b DEFAULT";
    expect(await comparisonAfter(client, () => client.query(swap))).toBe("hashes");
  });

  it("hashes under another filter, for a composite type, and for a role that may read only some columns", async () => {
    const client = await start(THREE);
    const remove = (id: number) => () => client.query(`DELETE FROM t WHERE id = ${id}`);
    const filter = { anyOf: [[{ column: { name: "id", type: typeOfSql("INTEGER") }, values: ["2", "3"] }]] };
    expect(await comparisonAfter(client, remove(1), { filter })).toBe("hashes");
    await client.query("CREATE TYPE pair AS (a int); ALTER TABLE t ADD pair pair");
    expect(await comparisonAfter(client, remove(2))).toBe("hashes");
    await client.query(
      "ALTER TABLE t DROP pair; REVOKE SELECT ON t FROM reader; GRANT SELECT (id, mood, n) ON t TO reader",
    );
    expect(await comparisonAfter(client, remove(3))).toBe("hashes");
  });

  const PARTITIONED = `CREATE TABLE x (id int) PARTITION BY LIST (id); CREATE TABLE x1 PARTITION OF x FOR VALUES IN (1);
    INSERT INTO x VALUES (1)`;

  it("is given for a partitioned table", async () => {
    await start(PARTITIONED);
    expect(await (await open()).changeToken("x")).toEqual(expect.any(String));
  });

  it.each([
    ["a view", "CREATE VIEW x AS TABLE t"],
    ["an unlogged table", "CREATE UNLOGGED TABLE x AS TABLE t"],
    ["a table with row security", "CREATE TABLE x AS TABLE t; ALTER TABLE x ENABLE ROW LEVEL SECURITY"],
    ["a table with an unlogged child", "CREATE TABLE x AS TABLE t; CREATE UNLOGGED TABLE child () INHERITS (x)"],
    [
      "a table with a foreign partition",
      `${PARTITIONED}; CREATE FOREIGN DATA WRAPPER nothing; CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing;
       CREATE FOREIGN TABLE x2 PARTITION OF x FOR VALUES IN (2) SERVER nowhere`,
    ],
  ])("isn't given for %s", async (_, sql) => {
    await start(sql);
    expect(await (await open()).changeToken("x")).toBeUndefined();
  });

  it("isn't given again after a crash, which may undo a commit and use its id for another", async () => {
    const client = await start();
    const source = await open();
    await client.query("CHECKPOINT");
    const [{ pid }] = (await client.query("SELECT pg_backend_pid() AS pid")).rows;
    await client.query("SET synchronous_commit = off; UPDATE t SET id = 2");
    const before = await source.changeToken("t");
    const ended = new Promise((resolve) => client.once("end", resolve));
    const witness = await connect();
    const restarted = new Promise((resolve) => witness.once("end", resolve));
    process.kill(pid, "SIGKILL");
    await Promise.all([ended, restarted]);

    await (await vi.waitFor(() => connect(), PATIENTLY)).query("UPDATE t SET id = 3");
    expect(await source.changeToken("t")).not.toBe(before);
  });

  it("is given by a hot standby only while no transaction is in progress, and the standby compares", async () => {
    const [client, older, late] = [await start(), await connect(), await connect()];
    const standby = await startStandby(bin, primary.access);
    onTestFinished(() => standby.stop());
    const [source, reader] = [await open(standby), await connect(standby)];
    const replayed = async (count: number) => {
      await client.query("INSERT INTO other VALUES (0)");
      const sql = "SELECT FROM other WHERE id = 0";
      await vi.waitFor(async () => expect((await reader.query(sql)).rowCount).toBe(count), PATIENTLY);
    };
    await replayed(1);
    const before = await source.changeToken("t");
    expect(before).toEqual(expect.any(String));

    await older.query("BEGIN; INSERT INTO other VALUES (1)");
    await late.query("BEGIN; INSERT INTO t VALUES (2)");
    await replayed(2);
    expect(await source.changeToken("t")).toBeUndefined();
    await Promise.all([late.query("COMMIT"), older.query("COMMIT")]);
    await replayed(3);
    expect([undefined, before]).not.toContain(await source.changeToken("t"));

    const { columns } = await source.describe("t");
    const request = { columns, folder: scratchFolder(), hashing: { keys: [["id"]], columns: ["id"] } };
    const comparison = { key: 0, buckets: 2 ** 20, expected: { rows: 0, sum: "0" }, pick: async () => "all" };
    expect((await source.extractDiffering("t", request, comparison)).rows).toBe(2);
  });
});

import { describe, expect, it, onTestFinished, vi } from "vitest";
import { sqlType } from "../../src/domain/column-type.js";
import { describe as columnsIn, conformed } from "../../src/workbench/rows/conform.js";
import { Workbench } from "../../src/workbench/session/workbench.js";
import { parquet } from "../../src/workbench/sql/sql.js";
import { openSource } from "../support/open-tables.js";
import { createDatabase, hasPostgres } from "../support/postgres/database.js";
import { scratchFolder } from "../support/stores.js";

async function start(sql, settings = {}) {
  const database = await createDatabase();
  await database.query(sql.replaceAll("{db}", database.name));
  const home = scratchFolder();
  const open = (more = {}) => openSource({ type: "postgres", url: database.url, ...settings, ...more }, home);
  const source = await open();
  const bench = await Workbench.open(home);
  onTestFinished(() => bench.close());
  const extract = async (name, request = {}, from = source) =>
    from.extract(name, { columns: (await from.describe(name)).columns, folder: home, ...request });
  const rowsOf = async ({ parts, columns }) =>
    (await bench.query(`SELECT CAST(COLUMNS(*) AS VARCHAR) FROM ${await conformed(bench, parts, columns)}`)).map(
      Object.values,
    );
  return { database, source, bench, open, extract, rowsOf, read: async (...args) => rowsOf(await extract(...args)) };
}

/** PostgreSQL's type and value, and DuckDB's. */
const TYPES = [
  ["int2", "-32768", "SMALLINT"],
  ["oid", "4294967295", "BIGINT"],
  ["float4", "0.1", "FLOAT"],
  ["float8", "0.30000000000000004", "DOUBLE"],
  ["numeric(38,0)", "9".repeat(38), "DECIMAL(38,0)"],
  ["numeric", "-12.50", "DECIMAL(18,2)"],
  ["numeric(60,45)", "1.5", "DECIMAL(38,37)", "1.5".padEnd(39, "0")],
  ["numeric[]", "{1.5,NULL,-200}", "DECIMAL(18,1)[]", "[1.5, NULL, -200.0]"],
  ["bytea", "\\x005cff", "BLOB", "\\x00\\x5C\\xFF"],
  ["json", '{"b": 1.10,\n "a": "\\\\n"}', "JSON"],
  ["jsonb", '{"a": 12345678901234567890123.10}', "JSON"],
  ["uuid", "ffffffff-ffff-ffff-ffff-ffffffffffff", "UUID"],
  ["date", "0044-03-15 BC", "DATE", "0044-03-15 (BC)"],
  ["date", "-infinity", "DATE"],
  ["time", "24:00:00", "TIME"],
  ["timetz", "10:00:00.5+05:30", "VARCHAR"],
  ["timestamp", "infinity", "TIMESTAMP"],
  ["timestamp", "12345-01-02 03:04:05.000006", "TIMESTAMP"],
  ["timestamptz", "0001-01-01 00:30:00.5+01", "TIMESTAMP WITH TIME ZONE", "0001-12-31 (BC) 23:30:00.5+00"],
  ["interval", "-1 years -2 mons +3 days -00:00:00.000001", "VARCHAR"],
  ["char(3)", "a", "VARCHAR", "a  "],
  ["text", "\b\f\v\r\\\\n\\", "VARCHAR"],
  ["inet", "10.0.0.1", "VARCHAR"],
  ["int4range", "[1,5)", "VARCHAR"],
  ["point", "(1,2)", "VARCHAR"],
  ["pair", "(,)", "VARCHAR"],
  ["mood", "sad", "VARCHAR"],
  ["price", "1.5", "DECIMAL(6,2)", "1.50"],
  ["price[]", "{1.5}", "DECIMAL(6,2)[]", "[1.50]"],
  ["ids", "{9007199254740993,NULL}", "BIGINT[]", "[9007199254740993, NULL]"],
  ["mood[]", "{}", "VARCHAR[]", "[]"],
  ["text[]", '{"NULL",NULL,"","a\\"b"}', "VARCHAR[]", `['NULL', NULL, '', 'a"b']`],
  ["bool[]", "{t,f}", "BOOLEAN[]", "[true, false]"],
  ["int[][]", "{{1,2},{3,4}}", "VARCHAR"],
];

describe.skipIf(!hasPostgres)("the postgres source", () => {
  it("counts by quarters in UTC, whatever the database's time zone", async () => {
    const { source } = await start(
      `CREATE TABLE t AS SELECT date '2026-01-01' AS a, timestamp '2026-01-01' AS b, timestamptz '2026-01-01 00:14Z' AS c;
       ALTER DATABASE {db} SET timezone = 'Asia/Kathmandu'`,
    );
    for (const column of (await source.describe("t")).columns) {
      expect([...(await source.histogram("t", column))]).toEqual([[Date.UTC(2026, 0, 1), 1]]);
    }
  });

  it("keeps its own types exact, whatever the database's settings", async () => {
    const { extract, rowsOf } = await start(
      `CREATE TYPE mood AS ENUM ('sad'); CREATE TYPE pair AS (a int, b int);
       CREATE DOMAIN cents AS numeric(6,2); CREATE DOMAIN price AS cents; CREATE DOMAIN ids AS int8[];
       CREATE TABLE t (${TYPES.map(([type], at) => `c${at} ${type}`)});
       INSERT INTO t VALUES (${TYPES.map(([, value]) => `'${value}'`)}), (${TYPES.map(() => "NULL")});
       ALTER DATABASE {db} SET timezone = 'Asia/Kathmandu'; ALTER DATABASE {db} SET datestyle = 'German';
       ALTER DATABASE {db} SET extra_float_digits = -3; ALTER DATABASE {db} SET bytea_output = 'escape';
       ALTER DATABASE {db} SET intervalstyle = 'iso_8601'; ALTER DATABASE {db} SET client_encoding = 'LATIN1'`,
    );
    const result = await extract("t");
    expect(result.columns.map(({ type }) => sqlType(type))).toEqual(TYPES.map(([, , type]) => type));
    expect(await rowsOf(result)).toEqual([TYPES.map(([, value, , shown = value]) => shown), TYPES.map(() => null)]);
  });

  it("keeps a byte-order mark, a quote and a very long value at the start of the output", async () => {
    const { extract, bench } = await start(
      `CREATE VIEW v AS SELECT unnest(ARRAY[chr(65279) || 'a', '"', '', NULL, repeat('x', 20000000)]) AS a, '#' AS b`,
    );
    const { parts } = await extract("v");
    const sizes = await bench.query(`SELECT strlen(a)::INTEGER AS n FROM ${parquet(parts)}`);
    expect(sizes.map(({ n }) => n)).toEqual([4, 1, 0, null, 20_000_000]);
  });

  it("names the column and the value that Parquet can't hold", async () => {
    const { database, extract } = await start("SELECT");
    for (const [type, value] of [
      ["numeric", "NaN"],
      ["numeric(5,2)", "NaN"],
      ["numeric[]", "{1,NaN}"],
      ["numeric", `1.${"1".repeat(38)}`],
      ["timestamp", "294276-01-01 00:00:00"],
      ["int[]", "{{1},{2}}"],
      ["int[]", "[0:0]={1}"],
    ]) {
      await database.query(
        `DROP TABLE IF EXISTS t; CREATE TABLE t (id int, odd ${type}); INSERT INTO t VALUES (1, '${value}')`,
      );
      const error = await extract("t").catch((thrown) => thrown);
      expect(error, value).toMatchObject({ code: "schema", message: expect.stringMatching(/public\.t, column "odd"/) });
      expect(error.message).toContain(value.includes("NaN") ? "NaN" : value);
    }
  });

  it("streams a large view in parts of one type, which its last row decides", async () => {
    const { extract, bench } = await start(
      `CREATE VIEW big AS SELECT CASE WHEN n = 40000 THEN 0.125 ELSE n END AS n,
         repeat(E'é\\n', CASE WHEN n = 7 THEN 2000000 ELSE 250 END) AS filler FROM generate_series(1, 40000) n`,
    );
    const { parts, columns, rows } = await extract("big");
    expect([parts.length > 1, rows, sqlType(columns[0].type)]).toEqual([true, 40_000, "DECIMAL(18,3)"]);
    for (const part of parts) expect(sqlType((await columnsIn(bench, parquet([part])))[0].type)).toBe("DECIMAL(18,3)");
    expect(
      await bench.query(`SELECT sum(n)::VARCHAR AS n, sum(length(filler)) AS letters FROM ${parquet(parts)}`),
    ).toEqual([{ n: "799980000.125", letters: 39_999n * 500n + 4_000_000n }]);
  });

  it("reads partitioned tables and materialized views, by PostgreSQL's rule for names", async () => {
    const { source, read } = await start(
      `CREATE SCHEMA app; CREATE TABLE app.t (id int) PARTITION BY LIST (id); CREATE TABLE rest PARTITION OF app.t DEFAULT;
       INSERT INTO app.t VALUES (1); CREATE MATERIALIZED VIEW "T" AS SELECT id + 1 FROM app.t;
       CREATE TABLE app.${"x".repeat(63)} (id int)`,
      { schema: "app" },
    );
    expect([await read("T"), await read('PUBLIC."T"')]).toEqual([[["1"]], [["2"]]]);
    expect((await source.describe('public."T"')).view.text).toContain("app.t");
    await expect(source.describe("x".repeat(64))).rejects.toMatchObject({ code: "notFound" });
  });

  it("sees a change to a view beneath, and none in the search path", async () => {
    const { database, source, open } = await start(
      `CREATE SCHEMA app; CREATE TABLE app.t (id int); CREATE VIEW app.low AS SELECT id FROM app.t WHERE id < 5;
       CREATE VIEW middle AS TABLE app.low; CREATE VIEW top AS SELECT id::numeric(12,2) AS amount FROM middle`,
    );
    const { view } = await source.describe("top");
    const other = await open({ url: `${database.url}?options=-c%20search_path%3Dapp` });
    expect([(await other.describe("top")).view, view.columns]).toEqual([view, ["amount numeric(12,2)"]]);
    await database.query("CREATE OR REPLACE VIEW app.low AS SELECT id FROM app.t WHERE id < 77");
    expect((await source.describe("top")).view).toEqual({ ...view, text: view.text.replace("< 5", "< 77") });
  });

  it("orders an enum as its text, and a bare numeric without rounding", async () => {
    const { source, read } = await start(
      `CREATE TYPE mood AS ENUM ('z', 'a'); CREATE TABLE t (m mood, n numeric);
       INSERT INTO t VALUES ('z', 0.25), ('a', 0.35)`,
    );
    const [mood, number] = (await source.describe("t")).columns;
    expect([await source.lowest("t", mood), await source.lowest("t", number)]).toEqual(["a", "0.25"]);
    expect(await read("t", { from: { column: mood, value: "b" } })).toEqual([["z", "0.25"]]);
    expect(await read("t", { from: { column: number, value: "0.3" } })).toEqual([["a", "0.35"]]);
  });

  it.each([
    ["truncated and loaded", "TRUNCATE t; INSERT INTO t VALUES (2)"],
    ["swapped", "ALTER TABLE t RENAME TO old; CREATE TABLE t AS SELECT 2 AS id"],
  ])("doesn't take a table for empty that was %s while it waited", async (_, change) => {
    const { database, read } = await start("CREATE TABLE t AS SELECT 1 AS id");
    await database.query(`BEGIN; ${change}`);
    const reading = read("t");
    const waiting = "SELECT FROM pg_locks WHERE pg_backend_pid() = ANY (pg_blocking_pids(pid))";
    await vi.waitUntil(async () => (await database.query(waiting)).length, { timeout: 30_000 });
    await database.query("COMMIT");
    expect(await reading).toEqual([["2"]]);
  });

  it("needs only the columns that it reads, and never writes", async () => {
    const { database, open, read, extract } = await start(
      `CREATE TABLE t AS SELECT 1 AS id, 2 AS secret; CREATE SEQUENCE s; CREATE VIEW counting AS SELECT nextval('s')`,
    );
    const role = await database.createRole("narrow");
    await database.query(`GRANT SELECT (id) ON t TO ${role.role}`);
    const narrow = await open({ url: role.url });
    const columns = (await narrow.describe("t")).columns.slice(0, 1);
    expect(await read("t", { columns }, narrow)).toEqual([["1"]]);
    await expect(extract("t", {}, narrow)).rejects.toMatchObject({ code: "accessDenied" });
    await expect(extract("counting")).rejects.toMatchObject({ message: expect.stringContaining("read-only") });
  });

  it("refuses columns that differ only in case, or that have changed type", async () => {
    const { database, source, extract } = await start('CREATE TABLE t (a int, "A" int)');
    await expect(extract("t")).rejects.toMatchObject({ code: "schema", message: expect.stringContaining('"A"') });
    const columns = (await source.describe("t")).columns.slice(0, 1);
    await database.query("ALTER TABLE t ALTER a TYPE numeric(5,2)");
    await expect(extract("t", { columns })).rejects.toMatchObject({ code: "superseded" });
  });
});

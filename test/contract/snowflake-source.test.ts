import { describe, expect, it, onTestFinished } from "vitest";
import { sqlType, widen } from "../../src/domain/column-type.js";
import { conformed } from "../../src/workbench/rows/conform.js";
import { Workbench } from "../../src/workbench/session/workbench.js";
import { openSource } from "../support/open-tables.js";
import { standInDatabase } from "../support/snowflake/database.js";
import { scratchFolder } from "../support/stores.js";

const SEVEN = `CREATE TABLE t (v INTEGER); INSERT INTO t VALUES ${[1, 2, 3, 4, 5, 6, 7].map((n) => `(${n})`)}`;

async function start(sql, settings = {}) {
  const database = await standInDatabase();
  await database.execute(sql);
  const home = scratchFolder();
  const source = await openSource({ ...database.asSource, ...settings }, home);
  const bench = await Workbench.open(home);
  onTestFinished(() => bench.close());

  /** The first column of `t`. */
  async function read(request = {}) {
    const [column] = (await source.describe("t")).columns;
    const { columns, parts } = await source.extract("t", { columns: [column], folder: home, ...request });
    const rows = await bench.query(`SELECT CAST(#1 AS VARCHAR) AS v FROM ${await conformed(bench, parts, columns)}`);
    return { type: columns[0].type, values: rows.map(({ v }) => v) };
  }
  return { ...database, source, read, home };
}

const table = (type, ...values) =>
  `CREATE TABLE t (v ${type}); INSERT INTO t ${[...values, "NULL"].map((value) => `SELECT ${value}`).join(" UNION ALL ")}`;

describe("the snowflake source", () => {
  it.each([
    ["NUMBER(18,0)", "-999999999999999999", "BIGINT", "-999999999999999999"],
    ["NUMBER", `'${"9".repeat(38)}'`, "DECIMAL(38,0)", "9".repeat(38)],
    ["FLOAT", "'0.30000000000000004'", "DOUBLE", "0.30000000000000004"],
    ["FLOAT", "'5e-324'", "DOUBLE", "5e-324"],
    ["BINARY", "TO_BINARY('00FF', 'HEX')", "BLOB", "\\x00\\xFF"],
    ["TIME", "'23:59:59.999999999'", "TIME_NS", "23:59:59.999999999"],
    ["TIMESTAMP_NTZ", "'1969-12-31 23:59:59.999999999'", "TIMESTAMP_NS", "1969-12-31 23:59:59.999999999"],
    ["TIMESTAMP_NTZ", "'9999-12-31 23:59:59.999999'", "TIMESTAMP", "9999-12-31 23:59:59.999999"],
    ["TIMESTAMP_LTZ", "'9999-12-31 00:00:00'", "TIMESTAMP WITH TIME ZONE", "9999-12-31 00:00:00+00"],
    ["TIMESTAMP_TZ", "'2026-01-01 01:00:00.000000001 +05:30'", "TIMESTAMPTZ_NS", "2025-12-31 19:30:00.000000001+00"],
    ["VARIANT", "PARSE_JSON('null')", "JSON", "null"],
    ["OBJECT", `PARSE_JSON('{"n":12345678901234567890123.5}')`, "JSON", '{"n":12345678901234567890123.5}'],
    ["ARRAY", `PARSE_JSON('[1,null,"NULL"]')`, "JSON", '[1,null,"NULL"]'],
  ])("reads the %s %s as %s", async (declared, value, type, text) => {
    const found = await (await start(table(declared, value))).read();
    expect([sqlType(found.type), found.values]).toEqual([type, [text, null]]);
  });

  it("gives a timestamp types that widen to one, whichever rows an extract sees", async () => {
    const fine = "2026-01-01 00:00:00.000000002";
    const { read, source, execute } = await start(table("TIMESTAMP", "'2026-01-01 00:00:00.000000001'", `'${fine}'`));
    const [column] = (await source.describe("t")).columns;
    expect(await source.lowest("t", column)).toBe("2026-01-01 00:00:00.000000001");
    const first = await read({ from: { column, value: fine } });
    await execute("INSERT INTO t VALUES ('2026-01-02')");
    const second = await read({ from: { column, value: "2026-01-02 00:00:00" } });
    expect([first.values, second.values]).toEqual([
      [fine, null],
      [null, "2026-01-02 00:00:00"],
    ]);
    expect([widen(first.type, second.type), widen(column.type, first.type)]).toEqual([first.type, first.type]);
  });

  it.each([
    [table("TIMESTAMP", "'2026-01-01 00:00:00.000000001'", "'9999-12-31'"), /"V".*000000001.*9999-12-31/],
    ["CREATE TABLE t (v GEOGRAPHY)", /"V".*GEOGRAPHY/],
  ])("names a column that it can't read exactly: %s", async (sql, message) => {
    const failure = { code: "schema", message: expect.stringMatching(message) };
    await expect((await start(sql)).read()).rejects.toMatchObject(failure);
  });

  it("doesn't round a column that has widened since it was described", async () => {
    const { source, execute, read } = await start("CREATE TABLE t (v NUMBER(5,1))");
    const { columns } = await source.describe("t");
    await execute("CREATE OR REPLACE TABLE t (v NUMBER(6,2)); INSERT INTO t VALUES (1.25)");
    expect((await read({ columns })).values).toEqual(["1.25"]);
  });

  it("orders text byte by byte under a collation", async () => {
    const { source, read } = await start(table("VARCHAR COLLATE 'en-ci'", "'a'", "'B'"));
    const [column] = (await source.describe("t")).columns;
    expect(await source.lowest("t", column)).toBe("B");
    expect((await read({ from: { column, value: "a" } })).values).toEqual(["a", null]);
  });

  it("reads a slow statement's result in chunks, and fails when one is short", async () => {
    const { standIn, read } = await start(SEVEN);
    Object.assign(standIn, { chunkRows: 2, answerWithin: 0 });
    expect((await read()).values).toEqual(["1", "2", "3", "4", "5", "6", "7"]);
    standIn.onChunk = async (rows) => (rows.length > 1 ? rows.slice(1) : rows);
    await expect(read()).rejects.toMatchObject({
      code: "checkFailed",
      message: expect.stringContaining("5 rows of 7"),
    });
  });

  it("reads every row in an account that limits the rows of a result", async () => {
    const { standIn, read } = await start(SEVEN);
    standIn.account.rowsPerResultSet = 2;
    expect((await read()).values).toHaveLength(7);
  });

  it("gives up on a chunk that never comes, and reads again afterwards", async () => {
    const { standIn, read } = await start(SEVEN, { timeout: "2s" });
    Object.assign(standIn, { chunkRows: 2, onChunk: () => new Promise(() => {}) });
    await expect(read()).rejects.toMatchObject({
      code: "unreachable",
      message: expect.stringContaining("no more rows"),
    });
    standIn.chunkRows = 10;
    expect((await read()).values).toHaveLength(7);
  });

  describe("on a view", () => {
    const SECURE = "CREATE OR REPLACE SECURE VIEW my_view AS SELECT 1 AS n";

    it("sees a secure one re-created, whose text only its owner gets, and ignores look-alikes", async () => {
      const { source, execute, asSource, home } = await start(`${SECURE}; CREATE TABLE my_table (n INTEGER)`);
      const viewNow = async () => (await source.describe("my_view")).view;
      const first = await viewNow();
      expect(first).toEqual({
        identity: new Date(first.identity).toISOString(),
        beneathVersion: 1,
        text: null,
        beneath: {},
        columns: ["N NUMBER(38,0)"],
      });

      await execute(
        ["myxview", '"my_view"', "myxtable"].map((name) => `CREATE VIEW ${name} AS SELECT 2 AS n`).join(";"),
      );
      expect([await viewNow(), (await source.describe("my_table")).view]).toEqual([first, undefined]);
      await execute(SECURE);
      expect((await viewNow()).identity > first.identity).toBe(true);
      const owner = await openSource({ ...asSource, role: "owner" }, home);
      expect((await owner.describe("my_view")).view.text).toBe(SECURE);
    });

    it("takes the creation time from created_at too", async () => {
      const { source, standIn } = await start(SECURE);
      const { view } = await source.describe("my_view");
      standIn.around = async (_, run) => {
        const { columns, rows } = await run();
        return { columns: columns.map(([name, type]) => [name.replace("created_on", "created_at"), type]), rows };
      };
      expect((await source.describe("my_view")).view).toEqual(view);
    });
  });
});

import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { keepingUmask } from "../../connectors/snowflake/driver.js";
import { queryFile } from "../support/duckdb-file.js";
import { standInDatabase } from "../support/snowflake/database.js";
import { scratchFolder } from "../support/stores.js";

async function start(sql = "CREATE TABLE t (n INTEGER)") {
  const database = await standInDatabase();
  await database.execute(sql);
  const column = async (query, name) => (await database.query(query)).map((row) => row[name]);
  return { ...database, column, numbers: () => column("SELECT n FROM t ORDER BY n", "N") };
}

describe("the snowflake stand-in", () => {
  it.each([
    "MERGE INTO t USING t ON TRUE",
    "SELECT list_value(1)",
    "SELECT CAST(1 AS HUGEINT)",
    "ALTER TABLE t ALTER COLUMN n SET DATA TYPE NUMBER(38,2)",
    "ALTER SESSION SET NO_SUCH = 1",
    "SELECT 1; SELECT 2",
  ])("refuses %s", async (sql) => {
    await expect((await start()).query(sql)).rejects.toMatchObject({ sqlState: "42000" });
  });

  it("commits on DDL, and keeps a transaction open past a failed statement", async () => {
    const { execute, numbers } = await start();
    await execute("BEGIN; INSERT INTO t VALUES (1); ROLLBACK");
    await execute("BEGIN; INSERT INTO t VALUES (2); CREATE TEMPORARY TABLE u (n INTEGER); ROLLBACK");
    await expect(execute("BEGIN; INSERT INTO t VALUES (3); INSERT INTO t VALUES ('x')")).rejects.toThrow();
    await execute("COMMIT");
    expect(await numbers()).toEqual([2, 3]);
  });

  it("makes an UPDATE wait for another's transaction, and rolls that back once it has been idle", async () => {
    const { execute, numbers, session, standIn } = await start("CREATE TABLE t (n INTEGER); INSERT INTO t VALUES (1)");
    standIn.account.patience = 50;
    await execute("BEGIN; UPDATE t SET n = 2");
    expect(await session().count("UPDATE t SET n = 3 WHERE n = 1")).toBe(1);
    await expect(execute("COMMIT")).rejects.toThrow(/aborted/);
    expect(await numbers()).toEqual([3]);
  });

  it("keeps a replaced table's grants only with COPY GRANTS", async () => {
    const { execute, column, name } = await start("CREATE TABLE t (n INTEGER); CREATE TABLE u (n INTEGER)");
    await expect(execute("CREATE SHARE IF NOT EXISTS s; GRANT SELECT ON TABLE t TO SHARE s")).rejects.toThrow();
    await execute(`GRANT USAGE ON DATABASE ${name} TO SHARE s; GRANT USAGE ON SCHEMA ${name}.public TO SHARE s;
      GRANT SELECT ON TABLE t TO SHARE s; CREATE OR REPLACE TABLE t CLONE u COPY GRANTS`);
    expect(await column("SHOW GRANTS TO SHARE s", "privilege")).toEqual(["USAGE", "USAGE", "SELECT"]);
    await execute("CREATE OR REPLACE TABLE t CLONE u");
    expect(await column("SHOW GRANTS TO SHARE s", "privilege")).toEqual(["USAGE", "USAGE"]);
  });

  it("has COPY skip a file that it has loaded, and read \\N as NULL unless told not to", async () => {
    const { query, column } = await start("CREATE TABLE t (v VARCHAR); CREATE TEMPORARY STAGE s");
    const home = scratchFolder();
    await queryFile(join(home, "x.duckdb"), `COPY (SELECT '\\N' AS C0) TO '${home}/a.parquet'`, "READ_WRITE");
    await keepingUmask(() => query(`PUT 'file://${home}/a.parquet' '@s' AUTO_COMPRESS = FALSE`));
    const copy =
      "COPY INTO t FROM (SELECT $1:C0::VARCHAR FROM '@s') FILES = ('a.parquet') FILE_FORMAT = (TYPE = PARQUET)";
    expect([await column(copy, "rows_loaded"), await column(copy, "rows_loaded")]).toEqual([[1], [undefined]]);
    expect(await column("SELECT v FROM t", "V")).toEqual([null]);
  });

  it("folds bare names, tells quoted ones apart, and has wildcards in LIKE", async () => {
    const { column, query } = await start(
      `CREATE VIEW my_view AS SELECT 1 AS n; CREATE VIEW "my_view" AS SELECT 2 AS "n";
       CREATE VIEW myxview AS SELECT 3 AS n; CREATE VIEW other AS SELECT 4 AS n`,
    );
    expect(await column("SHOW VIEWS LIKE 'MY_VIEW' IN SCHEMA public", "name")).toEqual([
      "MYXVIEW",
      "MY_VIEW",
      "my_view",
    ]);
    expect([await query('SELECT * FROM "MY_VIEW"'), await query('SELECT * FROM "my_view"')]).toEqual([
      [{ N: 1 }],
      [{ n: 2 }],
    ]);
    await expect(query('SELECT n FROM "my_view"')).rejects.toThrow();
  });

  it("reads backslash escapes, respells JSON, and rounds doubles in a result", async () => {
    const { query } = await start();
    const sql = String.raw`SELECT 'a\\b\'c''\n\x41' AS t, TO_JSON(PARSE_JSON('{"b": 1.50, "a": 1e0}')) AS j,
      CAST('0.30000000000000004' AS FLOAT) AS f`;
    expect(await query(sql)).toEqual([{ T: "a\\b'c'\nA", J: '{"a":1.000000000000000e+00,"b":1.5}', F: 0.3 }]);
  });
});

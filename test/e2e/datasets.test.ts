// Folders as Spark and its kin leave them: partitioned, with side files, or as a table with a log.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createProject, daysAgo } from "../support/project.js";
import { expectNoDrift } from "../support/verified.js";
import { useReader } from "../unit/read/reader.js";

const { place } = useReader();
const parquet = async (sql) => readFileSync(await place({ sql }));
const LOG = { "_delta_log/00000000000000000000.json": '{"commitInfo":{}}\n' };

describe("partition folders", () => {
  test("give a key and a cursor, to files of any format and to the same bytes under another key", async () => {
    const project = await createProject({ primaryKeys: ["region", "id"], cursor: "v" });
    await project.put({
      "region=north/v=10/a.csv": "id,qty\n1,5\n",
      "region=a%2Fb/v=1/a.csv": "id,qty\n1,5\n",
      "region=__HIVE_DEFAULT_PARTITION__/v=1/a.jsonl": '{"id":1,"qty":6}\n',
    });
    await project.run();
    await project.put({
      "region=north/v=9/a.parquet": await parquet("SELECT 1 AS id, 7 AS qty"),
      "region=south/v=1/a.csv": "id,qty\n1,5\n",
    });
    await project.run();
    expect(await project.types()).toEqual({ id: "BIGINT", qty: "BIGINT", region: "VARCHAR", v: "BIGINT" });
    expect(await project.rows()).toEqual(["1,5,a/b,1", "1,5,north,10", "1,5,south,1", "1,6,,1"]);
    await expectNoDrift(project);
  });

  test("serve `where`, `select`, `columns` and `partition.column`", async () => {
    const project = await createProject({
      where: { shop: "007" },
      select: ["id", "dt", "lot"],
      columns: { dt: "date", lot: "integer" },
      fileOptions: { dateFormat: "%Y%m%d" },
      partition: { column: "dt" },
    });
    await project.put({
      "shop=007/dt=20260301/lot=01/a.csv": "id\n1\n",
      "shop=007/dt=20260302/lot=02/a.csv": "id\n2\n",
      "shop=7/dt=20260301/lot=03/a.csv": "id\n3\n",
    });
    await project.run();
    await project.share.execute("DELETE FROM orders");
    await project.backfill({ range: { from: "2026-03-02", to: "2026-03-02" } });
    expect(await project.rows()).toEqual(["2,2026-03-02,2"]);
  });

  test("leave a file's own column alone, and have one type across files", async () => {
    const project = await createProject();
    await project.put({ "Code=1/a.csv": "id,code\n1,5\n", "Code=12/a.csv": "id\n2\n", "b.csv": "id\n3\n" });
    await project.run();
    expect(await project.rows()).toEqual(["1,5", "2,12", "3,"]);
    await project.put({ "Code=007/a.csv": "id\n4\n" });
    expect((await project.attempt()).error.message).toMatch(/"code" is BIGINT in the share, but VARCHAR .* "007"/);
    await project.backfill();
    expect(await project.rows()).toEqual(["1,5", "2,12", "3,", "4,007"]);
  });

  test("that began in month 12 go on in month 01", async () => {
    const project = await createProject();
    await project.put({ "month=12/a.csv": "id\n1\n" });
    await project.run();
    await project.put({ "month=01/a.csv": "id\n2\n" });
    await project.run();
    expect(await project.rows()).toEqual(["1,12", "2,1"]);
    await expectNoDrift(project);
    await project.backfill();
    expect(await project.rows()).toEqual(["1,12", "2,01"]);
  });
});

describe("side files", () => {
  const FILES = {
    "a.csv": "id\n1\n",
    "_temporary/0/a.csv": "id\n1\n",
    _committed_41: '{"added":["a.csv"]}',
    "b.csv.filepart": "id\n2\n",
  };

  test("aren't rows until a glob names them, and one that may be data is named in a warning", async () => {
    const project = await createProject();
    await project.put({ ...FILES, "_late.csv": "id\n3\n" });
    expect((await project.run()).warnings).toEqual([expect.stringMatching(/^Not read, .*: "_late.csv"\. /)]);
    expect(await project.rows()).toEqual(["1"]);
    project.set({ globs: ["**", "*.filepart", "_*.csv"] });
    expect((await project.run()).warnings).toEqual([]);
    expect(await project.rows()).toEqual(["1", "2", "3"]);
  });

  test("are copied to a mirror, as a table's log is", async () => {
    const project = await createProject({ to: "local" });
    await project.put({ ...FILES, ...LOG });
    await project.run();
    expect(await project.files()).toEqual({ ...FILES, ...LOG });
  });

  test.each(["_DONE", "ready.txt"])("the marker %s vouches for a drop, and gives no rows", async (readyWhen) => {
    const project = await createProject({ readyWhen });
    await project.put(FILES, daysAgo(1));
    await project.put({ [readyWhen]: "files\n1\n" });
    await project.run();
    expect([await project.columns(), await project.rows()]).toEqual([["id"], ["1"]]);
  });
});

describe("Databricks' commits", () => {
  const part = (id: number, task = 0): string => `part-00000-tid-${id}-5c1f-${task}-1-c000.csv`;
  const commit = (added: string[], removed: string[] = []): string => JSON.stringify({ added, removed });
  const FIRST = { _started_7: "", [part(7)]: "id\n1\n", [part(7, 1)]: "id\n1\n", _committed_7: commit([part(7)]) };

  test.each([[undefined], [["part-*.csv", "old.csv"]]])(
    "decide which parts are rows, under the globs %j",
    async (globs) => {
      const project = await createProject({ globs });
      await project.put({ ...FIRST, "old.csv": "id\n0\n", [part(6)]: "id\n6\n" });
      await project.put({ _started_8: "", _committed_8: "", [part(8)]: "id\n2\n" });
      expect((await project.run()).warnings).toEqual([
        expect.stringMatching(/hasn't committed them: "part-00000-tid-8/),
      ]);
      expect(await project.rows()).toEqual(["0", "1", "6"]);

      await project.put({ _committed_8: '{"added":["part-' });
      expect((await project.attempt()).error.message).toMatch(/"_committed_8" is no list/);
      await project.put({ _committed_8: commit([part(8)], [part(7), "old.csv"]) });
      expect((await project.run()).warnings).toEqual([]);
      expect(await project.rows()).toEqual(["2", "6"]);
      await expectNoDrift(project);
      await project.backfill();
      expect(await project.rows()).toEqual(["2", "6"]);
    },
  );

  test("don't affect a mirror", async () => {
    const project = await createProject({ to: "local" });
    await project.put(FIRST);
    await project.run();
    expect(await project.files()).toEqual(FIRST);
  });
});

describe("a table with a log", () => {
  test.each([[undefined], [["*.parquet"]]])(
    "is refused by name under the globs %j, until they exclude the log",
    async (globs) => {
      const project = await createProject({ globs });
      await project.put({ ...LOG, "part-0.parquet": await parquet("SELECT 1 AS id") });
      expect((await project.attempt()).error.message).toMatch(/orders\/ is a Delta Lake table, .* "!_delta_log\/\*\*"/);
      project.set({ globs: [...(globs ?? []), "!_delta_log/**"] });
      await project.run();
      expect(await project.rows()).toEqual(["1"]);
    },
  );
});

test("integers that become floats where one is NULL stay integers, until a fraction comes", async () => {
  const project = await createProject();
  const add = async (name, values, type) => {
    await project.put({ [`${name}.parquet`]: await parquet(`SELECT CAST(unnest(${values}) AS ${type}) AS qty`) });
    await project.run();
  };
  await add("a", "[5, 6]", "BIGINT");
  await add("b", "[7, NULL]", "DOUBLE");
  expect([await project.types(), await project.rows()]).toEqual([{ qty: "BIGINT" }, ["", "5", "6", "7"]]);
  await project.backfill();
  expect(await project.types()).toEqual({ qty: "BIGINT" });
  await add("c", "[0.5]", "DOUBLE");
  await add("d", "[8]", "BIGINT");
  expect(await project.types()).toEqual({ qty: "DOUBLE" });
  expect((await project.rows()).map(Number)).toEqual([0, 0.5, 5, 6, 7, 8]);
  await expectNoDrift(project);
});

test("a long integer that came between short ones keeps a column from becoming a float", async () => {
  const project = await createProject();
  for (const [at, value] of ["5::BIGINT", "9007199254740993::BIGINT", "6::BIGINT"].entries()) {
    await project.put({ [`${at}.parquet`]: await parquet(`SELECT ${value} AS qty`) });
    await project.run();
  }
  await project.put({ "3.parquet": await parquet("SELECT 0.5::DOUBLE AS qty") });
  expect((await project.attempt()).error.code).toBe("schema");
});

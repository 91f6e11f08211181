import { readdirSync, readFileSync, rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { queryFile } from "../support/duckdb-file.js";
import { hasMinio } from "../support/minio.js";
import { createProject } from "../support/project.js";
import { rotateTests } from "../support/sample.js";
import { filesIn } from "../support/stored-text.js";
import { createTableProject } from "../support/table-project.js";
import { WAREHOUSES } from "../support/warehouses.js";

const CSV = { format: "csv" };
const foldersOf = async (project) => [...new Set(Object.keys(await project.files()).map((key) => key.split("/")[0]))];
const ids = async (project) => (await project.delivered()).map((line) => Number(line.split(",")[0]));

const ROUTES = [...WAREHOUSES.map(({ name }) => [name, "local"]), ...(hasMinio ? [["duckdb", "s3"]] : [])];

describe.each(ROUTES)("from %s to %s", (from, to) => {
  rotateTests(
    `${from} ${to}`,
    ROUTES.map((route) => route.join(" ")),
  );

  test("overwrite leaves one complete folder, and a new one only when the rows change", async () => {
    const project = await createTableProject({ from, to, fileOptions: CSV });
    await project.insert([1, 1, "a"]);
    await project.run();
    const [first] = await foldersOf(project);
    expect(Object.keys(await project.files())).toEqual([
      `${first}/_SUCCESS`,
      `${first}/_manifest`,
      `${first}/part-00000.csv`,
    ]);
    await project.run();
    expect(await foldersOf(project)).toEqual([first]);
    await project.insert([2, 1, "b"]);
    await project.run();
    expect([(await foldersOf(project)).includes(first), await ids(project)]).toEqual([false, [1, 2]]);
  });

  test("append adds a folder for each delivery, with ties once, and has history and rollback", async () => {
    const project = await createTableProject({ from, to, cursor: "placed", fileOptions: CSV });
    for (const row of [
      [1, 1, "a"],
      [2, 2, "b"],
      [3, 2, "c"],
    ]) {
      await project.insert(row);
      await project.run();
    }
    await project.run();
    expect([(await foldersOf(project)).length, await ids(project)]).toEqual([3, [1, 2, 3]]);

    await project.source.execute("DELETE FROM orders WHERE id = 1");
    expect(await project.blockers("backfill")).toEqual(["loss"]);
    await project.backfill({ onExpired: "drop" });
    expect([(await foldersOf(project)).length, await ids(project)]).toEqual([1, [2, 3]]);
    await project.rollback();
    await project.backfill({ onExpired: "keep" });
    expect(await ids(project)).toEqual([1, 2, 3]);
  });
});

describe("values", () => {
  const SELECT = `SELECT 9999999999999999999999999999.9999999999 AS d, 9007199254740993 AS i, '' AS blank, NULL::VARCHAR AS nothing,
    'a,"b"' AS "Odd Name", '\\x00\\xFF'::BLOB AS b, 'nan'::DOUBLE AS f, [1, NULL] AS l, TIMESTAMPTZ '2026-01-01 10:00:00.000001+02' AS t`;

  async function unloaded(fileOptions, query = SELECT) {
    const project = await createProject({ from: "duckdb", to: "local", fileOptions });
    await project.source.execute(`CREATE TABLE orders AS ${query}`);
    await project.run();
    const [key, text] = Object.entries(await project.files()).at(-1);
    return { project, text, path: project.path(`share/orders/${key}`) };
  }

  test("in Parquet, the default, are as in the source", async () => {
    const { project, path } = await unloaded();
    expect(await queryFile(project.path("landing.duckdb"), `FROM '${path}'`)).toEqual(
      await project.source.query("FROM orders"),
    );
  });

  test("in CSV tell NULL from an empty string", async () => {
    expect((await unloaded({ format: "csv", delimiter: ";" })).text).toBe(
      'd;i;blank;nothing;Odd Name;b;f;l;t\n9999999999999999999999999999.9999999999;9007199254740993;"";;"a,""b""";AP8=;nan;[1,null];2026-01-01 08:00:00.000001+00\n',
    );
  });

  test("in JSON Lines are valid JSON with every digit", async () => {
    const { text } = await unloaded({ format: "jsonl" });
    expect(text).toContain('"d":9999999999999999999999999999.9999999999,"i":9007199254740993');
    expect(JSON.parse(text)).toMatchObject({ blank: "", nothing: null, b: "AP8=", f: "nan", l: [1, null] });
  });

  test.each([
    [{ format: "csv", compression: "gzip" }, ".csv.gz"],
    [{ format: "jsonl", compression: "zstd" }, ".jsonl.zst"],
    [{ format: "json" }, ".json"],
  ])("under %j read back", async (fileOptions, extension) => {
    const { project, path } = await unloaded(fileOptions, "SELECT 1::BIGINT AS id, 0.1::DOUBLE AS f");
    expect(path.endsWith(extension)).toBe(true);
    expect(await queryFile(project.path("landing.duckdb"), `FROM '${path}'`)).toEqual([{ id: 1n, f: 0.1 }]);
  });

  test("inside JSON and nested values keep every digit, and make valid JSON", async () => {
    const query = `SELECT '{"p":\n0.12345678901234567890123}'::JSON AS j, ['12345678901234567.89'::JSON] AS l, ['nan'::DOUBLE] AS f,
      {'b': '\\xFF'::BLOB} AS s, 'a,"b"' AS t`;
    const { project, text } = await unloaded({ format: "jsonl" }, query);
    expect(text).toBe(
      '{"j":{"p": 0.12345678901234567890123},"l":[12345678901234567.89],"f":["nan"],"s":{"b":"/w=="},"t":"a,\\"b\\""}\n',
    );
    await project.source.execute("UPDATE orders SET l = ['12345678901234567.88'::JSON]");
    expect((await project.run()).rows.loaded).toBe(1);
  });

  test("of an empty table still say what the columns are", async () => {
    expect((await unloaded(CSV, "SELECT 1 AS id LIMIT 0")).text).toBe("id\n");
  });

  test("that Parquet would round come from DuckDB exactly, or not at all", async () => {
    const query =
      "SELECT 12345678901234567890123::HUGEINT AS h, INTERVAL '-1.000001 seconds' AS i, '10:00:00+02'::TIMETZ AS z";
    const { project, text } = await unloaded(CSV, query);
    expect(text).toBe("h,i,z\n12345678901234567890123,-00:00:01.000001,10:00:00+02\n");
    await project.source.execute("UPDATE orders SET h = 170141183460469231731687303715884105727");
    expect((await project.attempt()).error).toMatchObject({
      code: "schema",
      message: expect.stringContaining("column h"),
    });
  });
});

test("folders whose private place is lost are replaced only with adopt, and others' files never", async () => {
  const project = await createTableProject({ to: "local", cursor: "placed", fileOptions: CSV });
  await project.share.put("orders/README", "theirs");
  await project.insert([1, 1, "a"]);
  await project.run();
  rmSync(project.path("_freshet_share"), { recursive: true });
  expect(await project.blockers()).toEqual(["foreignData", "loss"]);
  await project.backfill({ adopt: true, onExpired: "drop" });
  expect([await ids(project), readdirSync(project.path("share/orders")).length]).toEqual([[1], 2]);
});

test("a backfill's Parquet is stored as it is delivered, and still serves a repair, a range and its rollback", async () => {
  const project = await createTableProject({ to: "local", cursor: "placed", ttl: "none" });
  const sales = { transfers: ["sales"] };
  const parts = (place) => filesIn(project.home, place).filter((path) => path.endsWith(".parquet"));
  const notes = async () =>
    (
      await queryFile(
        project.path("landing.duckdb"),
        `SELECT note FROM '${project.path("share/orders")}/*/*.parquet' ORDER BY id`,
      )
    ).map(({ note }) => note);
  await project.insert([1, 1, "a"], [2, 2, "b"]);
  await project.run();
  const [delivered] = parts("share");
  const bytes = readFileSync(delivered);
  expect(parts("_freshet_share").map((path) => readFileSync(path))).toEqual([bytes]);
  rmSync(delivered);
  await project.engine().verify(sales, { repair: true });
  expect(readFileSync(delivered)).toEqual(bytes);

  await project.source.execute("UPDATE orders SET note = 'new' WHERE id = 2");
  await project.backfill({ range: { from: "2026-01-02", to: "2026-01-02" } });
  expect(await notes()).toEqual(["a", "new"]);
  await project.rollback();
  expect(await notes()).toEqual(["a", "b"]);
});

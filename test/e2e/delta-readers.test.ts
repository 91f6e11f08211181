// What the official deltalake package makes of tables that the engine delivers, and the reverse.
import { afterAll, describe, expect, it } from "vitest";
import { checkpointKey, commitKey } from "../../connectors/delta/layout.js";
import { deltaPlace } from "../support/delta/kinds.js";
import { Lake } from "../support/delta/lake.js";
import { hasPython, Python } from "../support/delta/python.js";
import { hasMinio } from "../support/minio.js";
import { createProject } from "../support/project.js";
import { rotateTests } from "../support/sample.js";
import { columnsOf, ShareDriver } from "../support/share-driver.js";

const python = new Python();
afterAll(() => python.stop());

/** Checks that both of the package's ways of reading agree. */
async function read(lake, options = {}) {
  const table = await python.on(lake, "read", options);
  if (options.version === undefined)
    expect(await python.on(lake, "sql", { query: "SELECT * FROM t" })).toEqual(table.rows);
  return table;
}

const LAKES = ["delta", ...(hasMinio ? ["delta on S3"] : [])];

describe.skipIf(!hasPython).each(LAKES)("deltalake, with %s,", (to) => {
  rotateTests(to, LAKES);

  it("reads a merge with deletes, wider columns, a backfill that resets the schema, and its rollback", async () => {
    const project = await createProject({ to, primaryKeys: ["id"], deleteFlags: ["gone"] });
    const lake = project.share;
    await project.put({ "1.csv": "id,amount,gone\n1,10,false\n2,20,false\n3,30,false\n" });
    await project.run();
    await project.put({ "2.csv": "id,amount,gone,the note\n2,21,false,new\n3,0,true,secret\n4,40,false,\n" });
    await project.run();
    expect((await read(lake)).rows).toEqual(["1,10,False,", "2,21,False,new", "4,40,False,"]);
    expect(await python.on(lake, "nulls")).toEqual([0, 0, 0, 2]);

    await project.put({ "3.csv": "id,amount,gone\n5,0.25,false\n" });
    await project.run();
    const widened = await read(lake);
    expect(widened).toEqual({
      version: 2,
      transaction: 2,
      types: { id: "long", amount: "decimal(18,2)", gone: "boolean", "the note": "string" },
      rows: ["1,10.00,False,", "2,21.00,False,new", "4,40.00,False,", "5,0.25,False,"],
    });

    await project.put({
      "1.csv": "id,day\na,2026-01-01\n",
      "2.csv": "id,day\nb,2026-01-02\n",
      "3.csv": "id,day\nc,\n",
    });
    await project.backfill();
    const rebuilt = { types: { id: "string", day: "date" }, rows: ["a,2026-01-01", "b,2026-01-02", "c,"] };
    expect(await read(lake)).toEqual({ version: 3, transaction: 3, ...rebuilt });
    expect(await read(lake, { version: 2 })).toEqual(widened);

    await project.rollback();
    expect(await read(lake)).toEqual({ ...widened, version: 4, transaction: 4 });
  });

  it("reads appends, and 25 commits from a checkpoint", async () => {
    const project = await createProject({ to });
    const lake = project.share;
    const rows = [];
    for (let id = 10; id < 35; id++) {
      rows.push(`${id},n${id}`);
      await project.put({ [`${id}.csv`]: `id,note\n${rows.at(-1)}\n` });
      await project.run();
      if (id === 11) expect(await read(lake)).toMatchObject({ version: 1, rows });
    }
    const operations = (await lake.commits()).map(({ actions }) => actions[0].commitInfo.operation);
    expect([operations.length, operations.indexOf("OPTIMIZE")]).toEqual([26, 16]);
    expect(JSON.parse(await lake.bytes("orders/_delta_log/_last_checkpoint"))).toMatchObject({ version: 20 });

    // Now only the checkpoint says what came before it.
    await lake.files.remove(`orders/${checkpointKey(10)}`);
    for (let version = 0; version < 20; version++) await lake.files.remove(`orders/${commitKey(version)}`);
    expect(await read(lake)).toMatchObject({ version: 25, transaction: 25, rows });
    expect(await read(lake, { version: 20 })).toMatchObject({ transaction: 20, rows: rows.slice(0, 20) });
    await project.put({ "10.csv": "id,note\n10,rewritten\n" });
    await project.run();
    expect((await read(lake)).rows).toEqual(["10,rewritten", ...rows.slice(1)]);
  });
});

describe.skipIf(!hasPython)("deltalake", () => {
  it("reads each type under one that Delta Sharing has, and finds the NULLs of columns that were added", async () => {
    const cases = [
      ["UTINYINT", "255", "short", "255"],
      ["UINTEGER", "4294967295", "long", "4294967295"],
      ["UBIGINT", "18446744073709551615", "decimal(20,0)", "18446744073709551615"],
      ["TINYINT", "-128", "byte", "-128"],
      ["DECIMAL(4,2)", "-0.5", "decimal(4,2)", "-0.50"],
      ["FLOAT", "0.5", "float", "0.5"],
      ["BLOB", "\\x00", "binary", "b'\\x00'"],
      ["UUID", "ffffffff-ffff-ffff-ffff-ffffffffffff", "string", "ffffffff-ffff-ffff-ffff-ffffffffffff"],
      ["JSON", '{"a": 1.10}', "string", '{"a": 1.10}'],
      ["TIME_NS", "23:59:59.999999999", "string", "23:59:59.999999999"],
      ["INTERVAL", "1 month", "string", "1 month"],
      ["TIMESTAMP", "0001-01-01 00:00:00.000001", "timestamp", "0001-01-01 00:00:00.000001+00:00"],
      ["TIMESTAMP_NS", "2026-03-08 02:30:00.000001", "timestamp", "2026-03-08 02:30:00.000001+00:00"],
      ["UTINYINT[]", "[255, NULL]", { type: "array", elementType: "short" }, "[255, None]"],
      ["MAP(VARCHAR, TIME)", "{k=10:00:00}", { type: "map", valueType: "string" }, "[('k', '10:00:00')]"],
      ['STRUCT("a b" UINTEGER)', "{'a b': 1}", { fields: [{ name: "a b", type: "long" }] }, "{'a b': 1}"],
    ];
    const names = cases.map((_, at) => `é ${at}, (x)=;{}.\``);
    const columns = columnsOf(Object.fromEntries(cases.map(([type], at) => [names[at], type])));
    const lake = await Lake.create("local");
    const driver = await ShareDriver.open(deltaPlace(lake));
    const before = columnsOf({ [names[0]]: cases[0][0] });
    const live = await driver.live({ columns: before, insert: [[]] });
    await driver.apply(live, await driver.batch({ before, columns, insert: [cases.map(([, value]) => value), []] }));
    expect(await python.on(lake, "nulls")).toEqual(cases.map(() => 2));
    const blank = ",".repeat(cases.length - 1);
    expect(await read(lake)).toMatchObject({
      types: Object.fromEntries(cases.map(([, , type], at) => [names[at], type])),
      rows: [blank, blank, cases.map(([, , , text]) => text).join(",")],
    });
  });

  it("skips no file that has a wanted value", async () => {
    const long = "x".repeat(31);
    // A type, and its value in each of four files. The last file has some that no bound can describe.
    const edges = {
      text: ["VARCHAR", `${long}yz`, `${long}\u{10FFFF}z`, `${long}\uD7FFz`, "\u{10FFFF}".repeat(40)],
      big: ["BIGINT", "9007199254740993", "9223372036854775807", "-9223372036854775807", "0"],
      exact: ["DECIMAL(38,20)", "0.10000000000000000001", "0.09999999999999999999", "123456789012345678.9", "-0.1"],
      single: ["FLOAT", "0.1", "0.7", "-0.0", "1e30"],
      double: ["DOUBLE", "0.1", "1e-300", "1.7976931348623157e308", "-inf"],
      day: ["DATE", "0001-01-01", "9999-12-31", "1969-12-31", "2026-01-01"],
      time: [
        "TIMESTAMP WITH TIME ZONE",
        "2026-01-01 00:00:00.000999Z",
        "1969-12-31 23:59:59.999001Z",
        "9999-12-31 23:59:59.999999Z",
        "0001-01-01 00:00:00Z",
      ],
    };
    const columns = columnsOf({
      id: "INTEGER",
      ...Object.fromEntries(Object.entries(edges).map(([name, [type]]) => [name, type])),
    });
    const lake = await Lake.create("local");
    const driver = await ShareDriver.open(deltaPlace(lake));
    const live = await driver.live({ columns });
    for (const id of [1, 2, 3, 4]) {
      const row = [String(id), ...Object.values(edges).map((values) => values[id])];
      const insert = id === 4 ? [row, ["5", null, null, null, "nan", "nan"]] : [row];
      await driver.apply(live, await driver.batch({ columns, insert }));
    }
    const bounded = [...(await lake.snapshot()).files.values()].map(({ stats }) => "maxValues" in JSON.parse(stats));
    expect(bounded).toEqual([true, true, true, false]);
    const each = [["1"], ["2"], ["3"], ["4"]];
    for (const [column, [type, ...texts]] of Object.entries(edges)) {
      expect(await python.on(lake, "where", { column, texts }), column).toEqual(each);
      for (const [at, text] of texts.entries()) {
        const match = await driver.match({ [column]: type }, [[text]]);
        expect((await driver.scan(live, { columns, match })).map(([id]) => id)).toEqual(each[at]);
        if (column === "time") continue;
        const query = `SELECT id FROM t WHERE "${column}" = CAST('${text}' AS ${type})`;
        expect(await python.on(lake, "sql", { query }), query).toEqual(each[at]);
      }
    }
    const query = "SELECT id FROM t WHERE time > '2026-01-01T00:00:00.000998Z' AND time < '2027-01-01T00:00:00Z'";
    expect(await python.on(lake, "sql", { query })).toEqual(["1"]);
  });

  it("may optimize Freshet's table, but a run stops at rows that it has added", async () => {
    const project = await createProject({ to: "delta", primaryKeys: ["id"] });
    const lake = project.share;
    for (const id of [1, 2]) {
      await project.put({ [`${id}.csv`]: `id,note\n${id},a\n` });
      await project.run();
    }
    await python.on(lake, "optimize");
    await project.put({ "3.csv": "id,note\n2,b\n" });
    await project.run();
    expect(await read(lake)).toMatchObject({ version: 3, rows: ["1,a", "2,b"] });

    await python.on(lake, "write", { columns: { id: [9], note: ["theirs"] }, mode: "append", schema_mode: "merge" });
    await project.put({ "4.csv": "id,note\n4,d\n" });
    expect(await project.blockers()).toEqual(["foreignData"]);
    expect((await read(lake)).rows).toEqual(["1,a", "2,b", "9,theirs"]);
    await project.backfill({ adopt: true, acceptLoss: true });
    expect((await read(lake)).rows).toEqual(["1,a", "2,b", "4,d"]);
  });

  it("has its own table replaced only on --adopt, and never one that needs more than Freshet knows", async () => {
    const project = await createProject({ to: "delta" });
    const lake = project.share;
    await project.put({ "1.csv": "id\n1\n" });
    await python.on(lake, "write", {
      columns: { region: ["a b", "c%", null], n: [1, 2, 3] },
      partition_by: ["region"],
    });
    const theirs = await lake.keys();
    expect([await project.blockers(), await lake.keys()]).toEqual([["foreignData"], theirs]);
    await project.backfill({ adopt: true, acceptLoss: true });
    expect(await read(lake)).toMatchObject({ version: 1, types: { id: "long" }, rows: ["1"] });
    const driver = await ShareDriver.open(deltaPlace(lake));
    const [generation] = await driver.share.generations("orders");
    const columns = columnsOf({ region: "VARCHAR", n: "BIGINT" });
    expect(await driver.scan({ target: "orders", generation }, { columns })).toEqual([
      ["a b", "1"],
      ["c%", "2"],
      [null, "3"],
    ]);

    const configuration = { "delta.enableDeletionVectors": "true" };
    await python.on(lake, "write", { target: "modern", columns: { id: [1] }, configuration });
    project.set({ target: "modern" });
    const before = await lake.keys();
    const { error } = await project.attempt("backfill", { adopt: true, acceptLoss: true });
    expect(error.message).toMatch(
      /can't use the Delta table .*modern\/: it needs .*deletionVectors.*Choose another target/,
    );
    expect(await lake.keys()).toEqual(before);
  });
});

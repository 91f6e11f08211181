import { describe, expect, it, onTestFinished } from "vitest";
import { sqlType } from "../../src/domain/column-type.js";
import { columnNamed } from "../../src/domain/schema.js";
import { foldName } from "../../src/domain/type-model.js";
import { describe as columnsIn, conformed } from "../../src/workbench/rows/conform.js";
import { Workbench } from "../../src/workbench/session/workbench.js";
import { parquet } from "../../src/workbench/sql/sql.js";
import { HISTOGRAM_CASES, inSpan, spanOf } from "../support/histograms.js";
import { openSource } from "../support/open-tables.js";
import { rotateTests } from "../support/sample.js";
import { scratchFolder } from "../support/stores.js";
import { WAREHOUSES } from "../support/warehouses.js";

const ORDERS = `CREATE TABLE orders (id BIGINT, note VARCHAR, placed TIMESTAMP);
  INSERT INTO orders VALUES (1, 'a', '2026-01-01 10:00:00.0006'), (2, 'B', '2026-01-01 10:00:00.0009'), (3, NULL, NULL)`;

/** A standard type, and values as DuckDB prints them. What is one database's own is tested with its connector. */
const VALUES = [
  ["VARCHAR", "", "NULL", "\\N", ' it\'s "é", \u{1F600}\n\t'],
  ["BIGINT", "-9223372036854775808", "9007199254740993"],
  ["DECIMAL(38,10)", "9999999999999999999999999999.9999999999", "-0.0000000001"],
  ["DOUBLE PRECISION", "0.1", "1.7976931348623157e+308", "-inf", "nan"],
  ["BOOLEAN", "true", "false"],
  ["DATE", "1900-01-01", "9999-12-31"],
  ["TIME(6)", "00:00:00", "23:59:59.999999"],
  ["TIMESTAMP(6)", "1969-12-31 23:59:59.999999", "9999-12-31 00:00:00"],
  ["TIMESTAMPTZ", "1969-12-31 23:59:59.999999+00", "2026-03-08 07:30:00.0006+00"],
];

describe.each(WAREHOUSES)("the $name source", (kind) => {
  rotateTests(kind, WAREHOUSES);

  it("lists its tables and views as locations that it can describe", async () => {
    const home = scratchFolder();
    const warehouse = await kind.create(home, "source");
    await warehouse.execute(`CREATE TABLE "Odd.""name" (id BIGINT); CREATE VIEW notes AS SELECT 'a' AS note`);
    const source = await openSource(warehouse.asSource, home);
    const columns = [];
    for (const location of await source.locations(10)) columns.push(...(await source.describe(location)).columns);
    expect(columns.map(({ name }) => foldName(name)).sort()).toEqual(["id", "note"]);
    expect(await source.locations(1)).toHaveLength(1);
  });

  async function start(sql) {
    const home = scratchFolder();
    const warehouse = await kind.create(home, "source");
    await warehouse.execute(sql);
    const source = await openSource(warehouse.asSource, home);
    const bench = await Workbench.open(home);
    onTestFinished(() => bench.close());
    const column = async (name, table = "orders") => columnNamed((await source.describe(table)).columns, name);

    /** Sorted rows of text, having checked the extract against what it says of itself. */
    async function read(name, request = {}) {
      const { columns } = await source.describe(name);
      const extract = await source.extract(name, { columns, folder: bench.folder, ...request });
      const spelled = (list) => list.map((one) => [one.name, sqlType(one.type)]);
      for (const part of extract.parts) {
        expect(spelled(await columnsIn(bench, parquet([part])))).toEqual(spelled(extract.columns));
      }
      const rows = await bench.query(
        `SELECT CAST(COLUMNS(*) AS VARCHAR) FROM ${await conformed(bench, extract.parts, extract.columns)} ORDER BY 1`,
      );
      expect(rows).toHaveLength(extract.rows);
      return rows.map(Object.values);
    }
    return {
      warehouse,
      source,
      home,
      column,
      read,
      ids: async (request) => (await read("orders", request)).map(([id]) => id),
    };
  }

  it("describes a table, which is no view, and reads it", async () => {
    const { source, read, column } = await start(ORDERS);
    const { columns, view } = await source.describe("orders");
    expect([columns.map(({ name }) => foldName(name)), view]).toEqual([["id", "note", "placed"], undefined]);
    expect(await read("orders")).toEqual([
      ["1", "a", "2026-01-01 10:00:00.0006"],
      ["2", "B", "2026-01-01 10:00:00.0009"],
      ["3", null, null],
    ]);
    expect(await read("orders", { columns: [await column("note")] })).toEqual([["B"], ["a"], [null]]);
  });

  it("reads and counts the rows that pass a filter, or only the keys of the others", async () => {
    const { source, read, ids, column } = await start(`${ORDERS}; INSERT INTO orders VALUES (4, 'it''s é', NULL)`);
    const [id, note] = [await column("id"), await column("note")];
    const text = { column: note, values: ["B", "it's é", "') OR true --", "\\"] };
    const anyOf = [
      [text, { column: id, values: ["1", "4"] }],
      [{ column: id, values: ["3"] }],
      [{ column: id, values: [] }],
    ];
    expect([await ids({ filter: { anyOf } }), await source.count("orders", { filter: { anyOf } })]).toEqual([
      ["3", "4"],
      2,
    ]);
    const filter = { anyOf: [[{ column: note, values: ["B"] }]], keysOfOthers: [id.name] };
    expect(await read("orders", { filter, below: { column: id, value: "3" } })).toEqual([
      ["1", null, null],
      ["2", "B", "2026-01-01 10:00:00.0009"],
    ]);
    expect(await source.count("orders", { filter })).toBe(4);
  });

  it("lets the rows within limits pass, with text in the order of its bytes", async () => {
    const { ids, column } = await start(ORDERS);
    const within = async (name, limits) => ids({ filter: { anyOf: [[{ column: await column(name), ...limits }]] } });
    const first = "2026-01-01 10:00:00.000600";
    expect([
      await within("note", { outside: [["A", "A"]] }),
      await within("note", { from: "B", to: "Z" }),
      await within("id", { from: "1", to: "3", outside: [["2", "2"]] }),
      await within("placed", { from: first, to: first }),
      await within("placed", { outside: [["2026-01-01 00:00:00.000000", first]] }),
    ]).toEqual([["1", "2"], ["2"], ["1", "3"], ["1"], ["2"]]);
  });

  it("knows the highest value, and takes a sample", async () => {
    const { source, ids, column } = await start(ORDERS);
    const [placed, note] = [await column("placed"), await column("note")];
    expect(await source.highest("orders", note)).toBe("a");
    const below = { column: placed, value: "2026-01-01 10:00:00.0009" };
    expect(await source.highest("orders", placed, below)).toBe("2026-01-01 10:00:00.0006");
    expect([await ids({ oneIn: 1 }), await ids({ oneIn: 2 ** 40 })]).toEqual([["1", "2", "3"], []]);
  });

  it("reads an empty table, which has no lowest value", async () => {
    const { source, read, column } = await start("CREATE TABLE orders (id BIGINT)");
    expect([await read("orders"), await source.lowest("orders", await column("id"))]).toEqual([[], undefined]);
  });

  it.each([
    ["id", "2", ["2", "3"], "1"],
    ["placed", "2026-01-01 10:00:00.0009", ["2", "3"], "2026-01-01 10:00:00.0006"],
    ["note", "a", ["1", "3"], "B"],
  ])("reads from a bound on %s, ties and NULL included, and knows the lowest", async (name, value, wanted, lowest) => {
    const { source, ids, column } = await start(ORDERS);
    expect(await ids({ from: { column: await column(name), value } })).toEqual(wanted);
    expect(await source.lowest("orders", await column(name))).toBe(lowest);
  });

  it.each([
    ["id", "2", "3"],
    ["placed", "2026-01-01 10:00:00.0009", "2026-01-01 10:00:00.000901"],
    ["note", "B", "a"],
  ])("reads below a bound on %s, and between two, without NULL", async (name, low, high) => {
    const { ids, column } = await start(`${ORDERS}; INSERT INTO orders VALUES (NULL, NULL, NULL)`);
    const own = await column(name);
    const [from, below] = [low, high].map((value) => ({ column: own, value }));
    expect(await ids({ from, below })).toEqual(["2"]);
    expect(await ids({ below })).toEqual(name === "note" ? ["2"] : ["1", "2"]);
    expect(await ids({ from: below, below })).toEqual([]);
  });

  it("counts a table's or a view's rows by the quarter of an hour", async () => {
    const cases = HISTOGRAM_CASES.filter(({ type }) => !type.endsWith("_NS"));
    const inserts = cases.map(({ type, values }, at) => {
      const held = values.filter((value) => kind.name !== "snowflake" || !value.endsWith("infinity"));
      return `INSERT INTO orders (c${at}) VALUES ${held.map((value) => `(CAST('${value}' AS ${type}))`)}`;
    });
    const { source, column } = await start(
      `CREATE TABLE orders (${cases.map(({ type }, at) => `c${at} ${type}`)}, blank DATE); ${inserts.join("; ")};
       CREATE VIEW my_view AS SELECT c0 FROM orders`,
    );
    for (const [at, { histogram }] of cases.entries()) {
      const own = await column(`c${at}`);
      expect(await source.histogram("orders", own)).toEqual(histogram);
      // Snowflake's stand-in can't compare a TIMESTAMP_TZ with a bound, which is a TIMESTAMP_LTZ.
      if (kind.name === "snowflake" && own.type.zoned) continue;
      expect(await source.histogram("orders", own, spanOf(own))).toEqual(inSpan(histogram));
    }
    expect(await source.histogram("my_view", await column("c0", "my_view"))).toEqual(cases[0].histogram);
    expect(await source.histogram("orders", await column("blank"))).toEqual(new Map());
  });

  it("takes a bound as a value, never as SQL", async () => {
    const { ids, column } = await start(ORDERS);
    expect(await ids({ from: { column: await column("note"), value: "z\\' OR 1=1 --" } })).toEqual(["3"]);
  });

  it.each(VALUES)("keeps %s exact", async (type, ...values) => {
    const { warehouse, read } = await start(
      `CREATE TABLE orders (id BIGINT, v ${kind.name === "duckdb" ? type.replace("TIME(6)", "TIME") : type})`,
    );
    // Databases disagree on what a backslash in a literal means.
    const text = (value) => `'${value.replaceAll("'", "''").replaceAll("\\", "' || chr(92) || '")}'`;
    const rows = [...values, null].map((value, at) => [String(at), value]);
    const cast = type.replace(/^TIME\(6\)/, "TIME");
    await warehouse.execute(
      `INSERT INTO orders VALUES ${rows.map(([id, v]) => `(${id}, CAST(${v === null ? "NULL" : text(v)} AS ${cast}))`)}`,
    );
    expect(await read("orders")).toEqual(rows);
  });

  it("keeps quoted and mixed-case names", async () => {
    const name = '"Odd.""Name"""';
    const { source, read } = await start(
      `CREATE SCHEMA "My Schema"; CREATE TABLE "My Schema".${name} ("Mixed Case" BIGINT, "a""b" BIGINT, "select" BIGINT);
       INSERT INTO "My Schema".${name} VALUES (1, 2, 3)`,
    );
    const { columns } = await source.describe(`"My Schema".${name}`);
    expect(columns.map((column) => column.name)).toEqual(["Mixed Case", 'a"b', "select"]);
    expect(await read(`"My Schema".${name}`)).toEqual([["1", "2", "3"]]);
  });

  it("sees a view's text and columns change, and nothing else", async () => {
    const { source, warehouse, read } = await start(
      `${ORDERS}; CREATE VIEW my_view AS SELECT id FROM orders WHERE id < 2`,
    );
    const viewNow = async () => (await source.describe("my_view")).view;
    const first = await viewNow();
    await warehouse.execute("INSERT INTO orders VALUES (0, 'z', NULL); CREATE VIEW myxview AS SELECT 1 AS n");
    expect([await viewNow(), await read("my_view")]).toEqual([first, [["0"], ["1"]]]);

    await warehouse.execute("DROP VIEW my_view; CREATE VIEW my_view AS SELECT id, note FROM orders WHERE id < 77");
    const second = await viewNow();
    expect([first.text.includes("77"), second.text.includes("77"), second.columns.length]).toEqual([false, true, 2]);
    if (first.identity !== null) expect(second.identity).not.toBe(first.identity);
  });

  it("says that a table isn't there, and doesn't take a look-alike for it", async () => {
    const { source } = await start("CREATE TABLE myxtable (id BIGINT)");
    const naming = { name: "FreshetError", code: "notFound", message: expect.stringMatching(/my_table/i) };
    await expect(source.describe("my_table")).rejects.toMatchObject(naming);
  });

  it("stops when it is interrupted", async () => {
    const { warehouse, home, source } = await start(ORDERS);
    const { columns } = await source.describe("orders");
    const interrupted = await openSource(warehouse.asSource, home, AbortSignal.abort());
    await expect(interrupted.extract("orders", { columns, folder: home })).rejects.toMatchObject({
      code: "interrupted",
    });
  });
});

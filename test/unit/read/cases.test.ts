import { describe, expect, test } from "vitest";
import { parquet } from "../../../src/workbench/sql/sql.js";
import { useReader } from "./reader.js";

const { read, refusal, query } = useReader();
const lines = (count, line) => Array.from({ length: count }, (_, at) => `${line(at + 1)}\n`).join("");

describe("faults that other tools have had", () => {
  test("an odd value after 30,000 rows decides its column's type", async () => {
    const { rows, types } = await read({
      "a.csv": `id,n,zip\n${lines(30_000, (n) => `${n},1,10001`)}30001,2.5,00501\n`,
    });
    expect(types).toEqual({ id: "BIGINT", n: "DECIMAL(18,1)", zip: "VARCHAR" });
    expect(rows.at(-1)).toEqual({ id: "30001", n: "2.5", zip: "00501" });
  });

  test("a JSON key that only the last line has is a column", async () => {
    const { rows } = await read({ "a.jsonl": `${lines(30_000, (n) => `{"id":${n}}`)}{"id":30001,"note":"late"}\n` });
    expect([rows[0], rows.at(-1)]).toEqual([
      { id: "1", note: null },
      { id: "30001", note: "late" },
    ]);
  });

  test("reordered columns are matched by name", async () => {
    const { rows } = await read({ "a.csv": "id,first,last\n1,Ann,Lee\n", "b.csv": "ID, Last ,first\n2,Roy,Bo\n" });
    expect(rows).toEqual([
      { id: "1", first: "Ann", last: "Lee" },
      { id: "2", first: "Bo", last: "Roy" },
    ]);
  });

  test("empty files add no rows or columns", async () => {
    const result = await read({
      "head.csv": "id,n\n",
      "zero.csv": "",
      "d/_SUCCESS": '{"a":1}',
      "real.csv": "id,n\n1,2.5\n",
    });
    expect(result.types).toEqual({ id: "BIGINT", n: "DECIMAL(18,1)" });
    expect(Object.fromEntries(result.rowsByFile)).toEqual({
      "head.csv": 0,
      "zero.csv": 0,
      "d/_SUCCESS": 0,
      "real.csv": 1,
    });
  });

  test.each(["3,4,5", "3,4,", "3"])("the ragged row %j fails with its line", async (row) => {
    expect(await refusal({ "a.csv": `a,b\n"x\ny",2\n\n${row}\n6,7\n` })).toMatch(/^File "a.csv", line 5: the row has/);
  });
});

describe("parts", () => {
  test("a header alone gives an empty part of unknown columns, and nothing gives no part", async () => {
    const { parts, types } = await read({ "a.csv": "id,name\n" });
    expect(parts).toMatchObject([{ rows: 0 }]);
    expect(types).toEqual({ id: "unknown", name: "unknown" });
    expect((await read({ "a.parquet": "", "b.json": "[]", "c.csv": "\n\n" })).parts).toEqual([]);
  });

  test("rows carry their file, its time to the microsecond, and their position", async () => {
    const big = `n,pad\n${lines(150_000, (n) => `${n},${"x".repeat(60)}`)}`;
    const { parts } = await read({
      "it's [a].csv": big,
      "b.csv": "n,pad\n1,x\n\n2,y\n",
      "c.parquet": { sql: "SELECT range + 1 AS n FROM range(130000)" },
    });
    const found = await query(`SELECT _freshet_file AS file, bool_and(_freshet_row = n) AS ordered,
      max(_freshet_file_modified)::VARCHAR AS modified FROM ${parquet(parts.map(({ path }) => path))} GROUP BY 1 ORDER BY 1`);
    const modified = "2023-11-14 22:13:20.123456+00";
    expect(found).toEqual(["b.csv", "c.parquet", "it's [a].csv"].map((file) => ({ file, ordered: true, modified })));
  });

  test("files with one header share a part, whatever their dialects", async () => {
    const { parts, rows } = await read({
      "a.csv": "a,b\n1,2.5\n",
      "b.csv": "A;B\r\n3;4,25\r\n",
      "c.csv": "a\tb\n5\t\n",
    });
    expect(parts).toHaveLength(1);
    expect(rows.map(({ b }) => b)).toEqual(["2.50", "4.25", null]);
  });

  test("columns may have the names that the reader uses itself", async () => {
    const row = { file: "1", position: "2", line: "3", c0: "4", file_index: "5", file_row_number: "6" };
    const { rows } = await read({
      "a.csv": `${Object.keys(row)}\n${Object.values(row)}\n`,
      "b.parquet": { sql: `SELECT ${Object.entries(row).map(([name, value]) => `${value} AS "${name}"`)}` },
    });
    expect(rows).toEqual([row, row]);
  });

  test("Freshet's own columns are dropped from its output, and refused elsewhere", async () => {
    const [part] = (await read({ "a.csv": "a\n1\n" })).parts;
    expect((await read({ "again.parquet": part })).rows).toEqual([{ a: "1" }]);
    expect(await refusal({ "a.csv": "a,_Freshet_row\n1,2\n" })).toContain('column "_Freshet_row"');
  });
});

describe("files that disagree", () => {
  test("a conflict makes the column text, spelled as in each file", async () => {
    const { rows, types } = await read({
      "a.csv": "v;w\n1,50;1\n",
      "b.jsonl": '{"v":1.0E+2}\n',
      "c.json": '[{"v":{"x": 0.10}}]',
      "d.parquet": { sql: "SELECT [1.50, 12345678901234567890.25] AS v" },
      "e.csv": "v\nTRUE\n",
    });
    expect(types.v).toBe("VARCHAR");
    expect(rows.map(({ v }) => v)).toEqual(["1,50", "1.0E+2", '{"x": 0.10}', "[1.50,12345678901234567890.25]", "TRUE"]);
  });

  test("asText keeps the spelling of a column that would have a type", async () => {
    const { rows } = await read({ "a.csv": "n,at\n1.5,2024-01-01T00:00Z\n1.250,\n" }, { asText: ["N", "at"] });
    expect(rows).toEqual([
      { n: "1.5", at: "2024-01-01T00:00Z" },
      { n: "1.250", at: null },
    ]);
  });

  test("skipped files leave no rows, columns or types behind", async () => {
    const result = await read(
      {
        "override.csv": "id,n\n2.5,word\n",
        "good.csv": "id,n\n1,2\n",
        "ragged.csv": `id,n\n${lines(300_000, () => "7,word")}1,2,3\n`,
        "cut.jsonl": '{"id":3,"extra":1}\n{"id":',
        "good.jsonl": '{"id":4}',
        "cut.parquet": "PAR1\x15 and no more",
        "good.parquet": { sql: "SELECT 5 AS id" },
      },
      { skipBadFiles: true, columns: { id: "integer" } },
    );
    expect(result.skipped.map(({ key }) => key).sort()).toEqual([
      "cut.jsonl",
      "cut.parquet",
      "override.csv",
      "ragged.csv",
    ]);
    expect(result.types).toEqual({ id: "BIGINT", n: "BIGINT" });
    expect(result.rows.map(({ id }) => id)).toEqual(["1", "4", "5"]);
    expect([...result.rowsByFile.keys()]).toEqual(["good.csv", "good.jsonl", "good.parquet"]);
  });
});

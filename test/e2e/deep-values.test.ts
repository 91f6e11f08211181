import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { typeOfSql } from "../../src/domain/column-type.js";
import { jsonText } from "../../src/workbench/sql/json-text.js";
import { MAX_TYPED_DEPTH } from "../../src/workbench/sql/nesting.js";
import { createProject } from "../support/project.js";
import { useReader } from "../unit/read/reader.js";

const { read, refusal, place, query } = useReader();
const lists = (depth, leaf = "1.50") => `${"[".repeat(depth)}${leaf}${"]".repeat(depth)}`;
const objects = (depth, leaf = "1.50") => `${'{"a":'.repeat(depth)}${leaf}${"}".repeat(depth)}`;
const jsonl = (...values) => values.map((value, id) => `{"id":${id},"v":${value}}\n`).join("");

test.each(["duckdb", "delta"])("values nested to the limit reach %s as JSON, digit for digit", async (to) => {
  const project = await createProject({ to, primaryKeys: ["id"] });
  await project.put({ "1.jsonl": jsonl(lists(64)) });
  await project.run();
  await project.put({ "2.jsonl": jsonl(lists(40), objects(64)), "3.jsonl": '{"id":2,"v":[1]}' });
  await project.run();
  expect(await project.rows()).toEqual([`0,${lists(40)}`, `1,${objects(64)}`, "2,[1]"]);
});

test.each([
  [lists, MAX_TYPED_DEPTH.lists],
  [objects, MAX_TYPED_DEPTH.structs],
])("a column has a type up to a depth, and past it only if the share has one: %#", async (nest, most) => {
  const typeAt = async (depth, held) => (await read({ "a.jsonl": jsonl(nest(depth)) }, { held })).types.v;
  expect(await typeAt(most)).toContain("DECIMAL");
  expect(await typeAt(most + 1)).toBe("JSON");
  const deeper = (await typeAt(most)).replace(/DECIMAL\(.*?\)/, nest === lists ? "$&[]" : 'STRUCT("a" $&)');
  expect(await typeAt(most + 1, [{ name: "v", type: typeOfSql(deeper) }])).toBe(deeper);
});

test("a deep Parquet column is JSON too, and lists that would take for ever to read are refused", async () => {
  const file = async (value) => ({ "a.parquet": readFileSync(await place({ sql: `SELECT ${value} AS v` })) });
  expect((await read(await file(lists(12, "DATE '2024-01-01'")))).rows).toEqual([{ v: lists(12, '"2024-01-01"') }]);
  expect(await refusal(await file(lists(21, "1")))).toContain("limit for Parquet");
});

test("a column that is both wide and deep is JSON", async () => {
  const wide = `{${Array.from({ length: 600 }, (_, at) => `"f${at}":1`)}}`;
  const typeOf = async (value) => (await read({ "a.jsonl": jsonl(value) }, { rows: false })).types.v;
  expect(await typeOf(lists(2, wide))).toContain("STRUCT");
  expect(await typeOf(lists(3, wide))).toBe("JSON");
});

test("JSON text is the same whether DuckDB writes all of a value or it is taken apart", async () => {
  const value = `[{'s': 'a"é' || chr(10), 'n': -5, 'b': true, 'd': DATE '0001-01-01', 'x': 0.50::DECIMAL(18,2), 'l': [[], NULL]::INT[][]}, NULL]`;
  const fields = { s: "VARCHAR", n: "INTEGER", b: "BOOLEAN", d: "DATE", x: "DECIMAL(18,2)", l: "INTEGER[][]" };
  const textOf = async (extra) => {
    const typed = Object.entries(fields).map(([name, sql]) => ({ name, type: { ...typeOfSql(sql), ...extra } }));
    const type = { kind: "list", element: { kind: "struct", fields: typed } };
    return (await query(`SELECT ${jsonText(value, type)} AS text`))[0].text;
  };
  const expected = '[{"s":"a\\"é\\n","n":-5,"b":true,"d":"0001-01-01","x":0.50,"l":[[],null]},null]';
  expect([await textOf({ inferred: true }), await textOf({})]).toEqual([expected, expected]);
});

import { gzipSync } from "node:zlib";
import iconv from "iconv-lite";
import { describe, expect, test } from "vitest";
import { useReader } from "./reader.js";

const { read, refusal } = useReader();
const jsonl = (...values) => ({ "a.jsonl": values.map((value) => `{"v":${value}}\n`).join("") });

const RECORDS = [
  { id: 1, name: "Zoë\n", tags: ["a"] },
  { id: 2, name: "", tags: [] },
];
const CLEAN = RECORDS.map((record) => `${JSON.stringify(record)}\n`).join("");

describe("a re-saved file gives the clean file's result", () => {
  test.each([
    ["a.jsonl", CLEAN],
    ["a.NDJSON", `\ufeff\r\n${CLEAN.replaceAll("\n", "\r\n  \r\n")}`],
    ["lines.json", CLEAN.trimEnd()],
    ["array.jsonl", JSON.stringify(RECORDS, null, 2)],
    ["joined.json", RECORDS.map((record) => JSON.stringify(record, null, "\t")).join("")],
    ["no-extension", JSON.stringify(RECORDS)],
    ["misnamed.csv", CLEAN],
    ["escaped.jsonl", CLEAN.replace("ë", "\\u00eb").replace('"id"', '"\\u0069d"')],
    ["keys.jsonl", CLEAN.replace('"id":2,"name":""', '"NAME ":"","Id":2')],
    ["utf16.jsonl", iconv.encode(CLEAN, "utf-16le", { addBOM: true })],
    ["a.jsonl.gz", gzipSync(CLEAN)],
  ])("%s", async (key, content) => {
    expect((await read({ [key]: content })).rows).toEqual([
      { id: "1", name: "Zoë\n", tags: "[a]" },
      { id: "2", name: "", tags: "[]" },
    ]);
  });
});

describe("values", () => {
  test.each([
    [["0.1000000000000000055511", "1"], "DECIMAL(38,22)", ["0.1000000000000000055511", "1.0000000000000000000000"]],
    [["123456789012345678901234567890"], "DECIMAL(38,0)", ["123456789012345678901234567890"]],
    [["1e2", "1.234"], "DECIMAL(18,3)", ["100.000", "1.234"]],
    [["NaN", "-Infinity", "0.5"], "DOUBLE", ["nan", "-inf", "0.5"]],
    [['"12"', '"true"', '"null"'], "VARCHAR", ["12", "true", "null"]],
    [["1.50", '"x"', "true", "[1.50]"], "VARCHAR", ["1.50", "x", "true", "[1.50]"]],
    [['"2024-01-01T10:00:00Z"', "null"], "TIMESTAMP WITH TIME ZONE", ["2024-01-01 10:00:00+00", null]],
    [["null"], "unknown", [null]],
    [["[12345678901234567890.10,null]", "[]"], "DECIMAL(38,2)[]", ["[12345678901234567890.10, NULL]", "[]"]],
    [['[1.50,"1.5 \\"x\\""]'], "VARCHAR[]", [`[1.50, '1.5 "x"']`]],
    [
      ['{"a":1}', '{"b":["2024-01-01"]}', "{}", "null"],
      'STRUCT("a" BIGINT, "b" DATE[])',
      ["{'a': 1, 'b': NULL}", "{'a': NULL, 'b': [2024-01-01]}", "{'a': NULL, 'b': NULL}", null],
    ],
    [["{ }", "null"], "VARCHAR", ["{}", null]],
    [["[[1.10],2]"], "JSON", ["[[1.10],2]"]],
    [['{"a":1,"A":2}'], "JSON", ['{"a":1,"A":2}']],
    [['{"a":1,"a":2}'], "JSON", ['{"a":1,"a":2}']],
    [['{"":1}'], "JSON", ['{"":1}']],
  ])("%j is %s", async (values, type, expected) => {
    const { rows, types } = await read(jsonl(...values));
    expect([types.v, rows.map(({ v }) => v)]).toEqual([type, expected]);
  });

  test("nested fields widen across files and formats, whatever their case", async () => {
    const { rows } = await read({
      "a.jsonl": '{"v":{"n":1,"it\'s":{}}}',
      "b.jsonl": '{"v":{"N":2.5}}',
      "c.parquet": { sql: `SELECT {'it''s': {'x': true}} AS v` },
    });
    expect(rows.map(({ v }) => v)).toEqual([
      "{'it\\'s': {'x': NULL}, 'n': 1.0}",
      "{'it\\'s': NULL, 'n': 2.5}",
      "{'it\\'s': {'x': true}, 'n': NULL}",
    ]);
  });

  test("an object whose keys are data is delivered as JSON", async () => {
    const { types } = await read(jsonl(...Array.from({ length: 1001 }, (_, n) => `{"user${n}":1}`)));
    expect(types.v).toBe("JSON");
  });

  test("keys of one record that differ by case are two columns, in every record", async () => {
    expect((await read({ "a.jsonl": '{"ID":1}\n{"ID":2,"id":3}\n{}\n' })).rows).toEqual([
      { id: null, ID_2: "1" },
      { id: "3", ID_2: "2" },
      { id: null, ID_2: null },
    ]);
  });

  test("settings apply to a record's own strings", async () => {
    const settings = { nullValues: ["NA"], dateFormat: "%d/%m/%Y", skipRows: 1, columns: { n: "integer" } };
    const { rows } = await read({ "a.jsonl": '// note\n{"a":"NA","d":"01\\/02\\/2024","n":"12"}' }, settings);
    expect(rows).toEqual([{ a: null, d: "2024-02-01", n: "12" }]);
  });

  test("a json override keeps strings and numbers apart", async () => {
    const { rows } = await read(jsonl('"12"', "12", '"a\\nb"', '{"a": 1.10}', "null"), { columns: { v: "json" } });
    expect(rows.map(({ v }) => v)).toEqual(['"12"', "12", '"a\\nb"', '{"a": 1.10}', null]);
  });
});

test.each([
  ['{"a":1}\n{"a":tru}\n', /line 2, column "a": expected a value, but found "tru}"/],
  ['{"a":1}\r\n{"a":01}\n', /line 2, column "a": expected a number/],
  ['{"a":1,}', /line 1: expected a key/],
  ['{"a":1}\n{"a":"x\n{"a":2}', /line 2, column "a": expected a closing quote/],
  ['{"a":"\\ud800"}', /half of a surrogate pair/],
  ['{"a":["\\x"]}', /valid escapes/],
  ['{"a":1}\n{"a":1,"a":2}', /line 2, column "a": the record has this key twice/],
  ['[{"a":1},\n{"a":2}', /line 2: the file ends inside/],
  ['[{"a":1},]', /expected an object for each row/],
  ["[1,2]", /expected an object for each row, but found "1,2]"/],
])("%j is refused", async (content, message) => {
  expect(await refusal({ "a.json": content })).toMatch(message);
});

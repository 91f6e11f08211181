import { expect, test } from "vitest";
import { sqlType, typeOfSql } from "../../../src/domain/column-type.js";
import { UNKNOWN } from "../../../src/domain/type-model.js";
import { exactCast } from "../../../src/workbench/read/exact-cast.js";
import { literal } from "../../../src/workbench/sql/sql.js";
import { useReader } from "./reader.js";

const { query } = useReader();
const LOST = undefined;

test.each([
  ["'12'", "BIGINT", "12"],
  ["'1.50'", "DECIMAL(4,1)", "1.5"],
  ["'2.5'", "BIGINT", LOST],
  ["'00501'", "BIGINT", LOST],
  ["''", "BIGINT", LOST],
  ["'2024-02-29'", "DATE", "2024-02-29"],
  ["'epoch'", "DATE", LOST],
  ["300", "TINYINT", LOST],
  ["-1", "UBIGINT", LOST],
  ["9007199254740993", "DOUBLE", LOST],
  ["100.00", "INTEGER", "100"],
  ["0.25", "DECIMAL(1,1)", LOST],
  ["0.1::DOUBLE", "DECIMAL(3,2)", "0.10"],
  ["1e18::DOUBLE", "BIGINT", "1000000000000000000"],
  ["'nan'::DOUBLE", "BIGINT", LOST],
  ["0.123456789::DOUBLE", "FLOAT", LOST],
  ["1", "BOOLEAN", "true"],
  ["2", "BOOLEAN", LOST],
  ["TIMESTAMP '2024-01-01 00:00:00'", "DATE", "2024-01-01"],
  ["TIMESTAMP '2024-01-01 00:00:01'", "DATE", LOST],
  ["TIMESTAMP '2024-01-01 00:00:01'", "TIMESTAMP WITH TIME ZONE", LOST],
  ["'2024-01-01 00:00:00.000000001'::TIMESTAMP_NS", "TIMESTAMP", LOST],
  ["DATE '9999-01-01'", "TIMESTAMP_NS", LOST],
  ["'é'", "BLOB", "\\xC3\\xA9"],
  ["'\\xC3\\xA9'::BLOB", "VARCHAR", "é"],
  ["{'a': [12345678901234567890.10]}", "VARCHAR", '{"a":[12345678901234567890.10]}'],
  [`['0.1000000000000000055511'::JSON]`, "VARCHAR", '["0.1000000000000000055511"]'],
  ["['1', NULL]", "BIGINT[]", "[1, NULL]"],
  ["[[1.5]]", "BIGINT[][]", LOST],
  ["{'a': 1, 'b': NULL::INTEGER}", "STRUCT(A VARCHAR, c DATE)", "{'A': 1, 'c': NULL}"],
  ["{'a': 1, 'b': 2}", "STRUCT(a BIGINT)", LOST],
  ["MAP {'1': 2}", "MAP(BIGINT, VARCHAR)", "{1=2}"],
  ["MAP {'1': 2, '1.0': 3}", "MAP(BIGINT, INTEGER)", LOST],
  [`'{"a/b":[0.1000000000000000055511]}'`, 'STRUCT("a/b" DECIMAL(23,22)[])', "{'a/b': [0.1000000000000000055511]}"],
  [`'{"a":1,"b":2}'`, "STRUCT(a BIGINT)", LOST],
  [`'{"k":1}'::JSON`, "MAP(VARCHAR, BIGINT)", "{k=1}"],
  ["'[1,'", "BIGINT[]", LOST],
  ["'1.5'::JSON", "DECIMAL(2,1)", "1.5"],
])("%s as %s is %s", async (source, to, expected) => {
  const [{ type }] = await query(`SELECT typeof(${source}) AS type`);
  const { value, lossless } = exactCast("v", typeOfSql(type), typeOfSql(to));
  const [row] = await query(
    `SELECT (${value})::VARCHAR AS value, ${lossless} AS lossless FROM (SELECT ${source} AS v)`,
  );
  expect(row).toMatchObject(expected === LOST ? { lossless: false } : { value: expected, lossless: true });
});

const SAMPLES = {
  VARCHAR: [
    "",
    "x",
    "1e999",
    "-0",
    "[1,{}]",
    '{"a":"x"}',
    "2024-13-01",
    "infinity",
    "99999999999 years",
    "2024-01-01 00:00 Mars",
  ],
  BLOB: ["\\xFF", "1"],
  JSON: ['"x"', "null", "[1.5]", '{"a":1,"a":2}'],
  UUID: ["123e4567-e89b-12d3-a456-426614174000"],
  BOOLEAN: ["true"],
  INTERVAL: ["1 day"],
  TINYINT: ["-128"],
  UBIGINT: ["18446744073709551615"],
  "DECIMAL(38,10)": ["-9999999999999999999999999999.9999999999", "0"],
  DOUBLE: ["nan", "-inf", "1e308", "5e-324"],
  DATE: ["infinity", "5877641-06-25", "0044-03-15 (BC)"],
  TIME: ["24:00:00"],
  TIMESTAMP_NS: ["2262-01-01 00:00:00.000000001"],
  "TIMESTAMP WITH TIME ZONE": ["294246-01-01 00:00:00+00"],
  "VARCHAR[]": ["[x, NULL]", "[]"],
  "STRUCT(a DOUBLE)": ["{'a': 1e308}"],
  "MAP(VARCHAR, VARCHAR)": ["{x=y}"],
  "MAP(TINYINT, TINYINT)": ["{1=2}"],
  BIT: ["101"],
};

test.each(Object.entries(SAMPLES))("%s converts to every type without an error", async (name, samples) => {
  const rows = [...samples.map(literal), "NULL"].map((text) => `(CAST(${text} AS ${name}))`);
  const targets = [...Object.keys(SAMPLES).map(typeOfSql), UNKNOWN, { kind: "struct", fields: [] }];
  const checks = targets.map((to) => {
    const { value, lossless } = exactCast("v", typeOfSql(name), to);
    return `typeof(${value}) = typeof(NULL::${sqlType(to)}) AND CASE
      WHEN v IS NULL THEN ${lossless} AND (${value}) IS NULL
      WHEN v::VARCHAR = 'null' THEN ${to === UNKNOWN || lossless}
      ELSE ((${value})::VARCHAR IS NOT NULL) >= (${lossless}) END`;
  });
  for (const { v, sound } of await query(`SELECT v::VARCHAR AS v, [${checks}] AS sound FROM (VALUES ${rows}) t(v)`)) {
    expect(targets.filter((_, at) => sound[at] !== true).map(sqlType), v).toEqual([]);
  }
});

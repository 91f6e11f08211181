import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { useReader } from "./reader.js";

const { read, refusal, place, query } = useReader();
const file = (value) => ({ sql: `SELECT ${value} AS v` });

test.each([
  "18446744073709551615::UBIGINT",
  "0.1::FLOAT",
  "1.50::DECIMAL(38,30)",
  "'\\xAA'::BLOB",
  "'2024-01-01 00:00:00.123456789+00'::TIMESTAMPTZ_NS",
  "'infinity'::DATE",
  "'01:02:03.123456789'::TIME_NS",
  "INTERVAL 1 MONTH",
  `'{"a": 1.10}'::JSON`,
  "{'a b': [MAP {'k': 1.5}], 'n': NULL::INTEGER}",
  "{'a': 1}::VARIANT",
])("%s arrives as it is", async (value) => {
  const [{ text, type }] = await query(`SELECT (${value})::VARCHAR AS text, typeof(${value}) AS type`);
  const { rows, parts } = await read({ "a.parquet": file(value) });
  expect(rows).toEqual([{ v: text }]);
  expect(await query(`SELECT typeof(v) AS type FROM '${parts[0].path}'`)).toEqual([{ type }]);
});

test("files of different schemas are widened, never cast to the first one's types", async () => {
  const { rows, types } = await read({ a: file("1"), b: file("2.25"), c: file("NULL::DOUBLE"), "d.csv": "v\n3.125\n" });
  expect([types.v, rows.map(({ v }) => v)]).toEqual(["DECIMAL(18,3)", ["1.000", "2.250", null, "3.125"]]);
});

test("a distant date doesn't widen to nanoseconds, at any depth", async () => {
  const fine = "'2024-01-01 00:00:00.123456789'::TIMESTAMP_NS";
  expect((await read({ a: file("DATE '2024-01-01'"), b: file(fine) })).types.v).toBe("TIMESTAMP_NS");
  expect((await read({ a: file("DATE '9999-01-01'"), b: file(fine) })).types.v).toBe("VARCHAR");
  expect((await read({ a: file("[{'d': DATE '9999-01-01'}]"), b: file(`[{'d': ${fine}}]`) })).types.v).toBe("JSON");
  const beside = (near) => file(`MAP {DATE '9999-01-01': {'far': DATE '9999-01-01', 'near': ${near}}}`);
  expect((await read({ a: beside("DATE '2024-01-01'"), b: beside(fine) })).types.v).toContain('"near" TIMESTAMP_NS');
});

test("overrides are checked, and name the row", async () => {
  const numbers = { "a.parquet": { sql: "SELECT unnest([1, 2.5])::DOUBLE AS v" } };
  expect((await read(numbers, { columns: { v: "decimal(3,1)" } })).rows).toEqual([{ v: "1.0" }, { v: "2.5" }]);
  expect(await refusal(numbers, { columns: { v: "integer" } })).toContain('row 2, column "v": "2.5"');
  expect(await refusal({ a: file("'\\xAA'::BLOB") }, { asText: ["v"] })).toContain("exactly as text");
});

test("a gzipped file is read", async () => {
  const bytes = readFileSync(await place(file("7")));
  expect((await read({ "a.parquet.gz": gzipSync(bytes) })).rows).toEqual([{ v: "7" }]);
});

test("the damaged file among sound ones is named", async () => {
  const sound = { sql: "SELECT 'value ' || range AS v FROM range(1000)" };
  const bytes = readFileSync(await place(sound));
  const page = Buffer.from(bytes).fill(0xff, 10, 500);
  expect(await refusal({ a: sound, b: page, c: sound })).toMatch(/^File "b": it can't be read as Parquet/);
  expect(await refusal({ a: sound, b: bytes.subarray(0, -20) })).toMatch(/^File "b": it can't be read as Parquet/);
  expect(await refusal({ "a.parquet": "id\n1\n" })).toContain("doesn't start as a Parquet file does");
});

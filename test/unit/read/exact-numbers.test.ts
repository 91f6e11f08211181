import fc from "fast-check";
import { expect, test } from "vitest";
import { digit, exact, NUMBER_KINDS, numberOf, zeros } from "../../support/numbers.js";
import { useReader } from "./reader.js";

const { read } = useReader();
const RUNS = { seed: Number(process.env.SEED ?? 3), numRuns: Number(process.env.RUNS ?? 8) };

const column = fc.oneof(
  ...[...NUMBER_KINDS, fc.oneof(...NUMBER_KINDS)].map((kind) => fc.array(kind, { minLength: 1, maxLength: 3 })),
);
const table = fc.array(column, { minLength: 12, maxLength: 12 });

const rowsOf = (columns) => [0, 1, 2].map((row) => columns.map((values) => values[row % values.length]));
const csv = (rows, delimiter = ",") =>
  [rows[0].map((_, at) => `c${at}`), ...rows].map((row) => row.join(delimiter)).join("\n");
const jsonl = (rows, wrap = String) =>
  rows.map((row) => `{${row.map((text, at) => `"c${at}":${wrap(text)}`)}}`).join("\n");

const FORMS = {
  CSV: (rows) => ({ "a.csv": csv(rows) }),
  "CSV with decimal commas": (rows) => ({ "a.csv": csv(rows, ";").replaceAll(".", ",") }),
  JSON: (rows) => ({ "a.jsonl": jsonl(rows) }),
  "a file for each row": ([a, b, c]) => ({ "a.csv": csv([a]), "b.jsonl": jsonl([b]), "c.csv": csv([c]) }),
  "JSON lists": (rows) => ({ "a.jsonl": jsonl(rows, (text) => `[${text}]`) }),
  "JSON objects across files": (rows) =>
    Object.fromEntries(rows.map((row, at) => [`${at}.jsonl`, jsonl([row], (text) => `{"a":[{"b":${text}}],"z":"x"}`)])),
};

/** The number in a delivered value, which is the only one in a nested value too. */
const delivered = (text) => exact(/[+-]?(\d|[.,]\d)[\d.eE+-]*(,\d[\deE+-]*)?/.exec(text)[0]);

test.each(Object.keys(FORMS))("every number arrives with its exact value: %s", async (form) => {
  const seen = new Set();
  const property = fc.asyncProperty(table, async (columns) => {
    const given = rowsOf(columns);
    const { rows, types } = await read(FORMS[form](given), { header: true });
    for (const type of Object.values(types)) seen.add(/DECIMAL|DOUBLE|VARCHAR/.exec(type)?.[0]);
    expect(rows.map((row) => Object.values(row).map(delivered))).toEqual(given.map((row) => row.map(exact)));
  });
  await fc.assert(property, RUNS);
  expect([...seen]).toEqual(expect.arrayContaining(["DECIMAL", "DOUBLE"]));
});

test.each([
  ["integer", 0, 2n ** 63n],
  ["decimal(18,6)", 6, 10n ** 18n],
  ["decimal(38,19)", 19, 10n ** 38n],
])("%s takes just the numbers that it holds, exactly", async (type, scale, bound) => {
  const fits = ({ units, exponent }) =>
    exponent + scale >= 0 && (units < 0n ? -units : units) * 10n ** BigInt(exponent + scale) < bound;
  const padded = fc
    .tuple(digit("", "+", "-"), zeros(3), numberOf(3, 6))
    .map(([sign, lead, text]) => sign + lead + text.replace("-", ""));
  const values = fc.array(fc.oneof(padded, ...NUMBER_KINDS.slice(0, 5), NUMBER_KINDS[6]), {
    minLength: 20,
    maxLength: 20,
  });
  const property = fc.asyncProperty(values, async (texts) => {
    const files = Object.fromEntries(texts.map((text, at) => [`${at}.csv`, csv([[text]])]));
    const { rows } = await read(files, {
      columns: { c0: type },
      header: true,
      decimalSeparator: ".",
      skipBadFiles: true,
    });
    expect(rows.map(({ c0 }) => exact(c0))).toEqual(texts.map(exact).filter(fits));
  });
  await fc.assert(property, { ...RUNS, numRuns: Math.ceil(RUNS.numRuns / 4) });
});

test("an exponent is applied before the digits are counted", async () => {
  const { rows, types } = await read({ "a.csv": "a,b\n0.0000000000000000015e+18,125e-2\n1,0.1234567890123456\n" });
  expect(rows[0]).toEqual({ a: "1.5", b: "1.2500000000000000" });
  expect(types).toEqual({ a: "DECIMAL(18,1)", b: "DECIMAL(18,16)" });
});

test("a double with needless digits is text, unless the column is one of doubles already", async () => {
  const files = { "a.csv": "v\n1e-300\n0.10000000000000001\n" };
  expect((await read(files)).types).toEqual({ v: "VARCHAR" });
  expect((await read(files, { held: [{ name: "v", type: { kind: "float", bits: 64 } }] })).types).toEqual({
    v: "DOUBLE",
  });
});

test("exponents are read in every field of a wide object, and strings beside them are left alone", async () => {
  const numbers = Array.from({ length: 300 }, (_, at) => `"f${at}":-125e-2`);
  const { rows } = await read({ "a.jsonl": `{"v":{"s":"\\"15e-1\\" é","n":-Infinity,${numbers}}}\n{"v":null}` });
  expect(rows[0].v).toMatch(/^\{'s': '?"15e-1" é'?, 'n': -inf, 'f0': -1.25, .* 'f299': -1.25\}$/);
  expect(rows[1].v).toBeNull();
});

test("a declared type takes an exponent with zeros in front, as Pascal writes it", async () => {
  const columns = { a: "double", b: "decimal(9,2)", c: "integer" };
  const { rows } = await read({ "a.csv": "a,b,c\n1.5E+0116,1.25E+0001,2000E-0003\n" }, { columns });
  expect(rows).toEqual([{ a: "1.5e+116", b: "12.50", c: "2" }]);
});

import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { exact, NUMBER_KINDS } from "../support/numbers.js";
import { createProject } from "../support/project.js";

const SEED = Number(process.env.SEED ?? 3);
const ROWS = Number(process.env.ROWS ?? 60);

/** A column of each kind, and one of them all. */
const COLUMNS = [...NUMBER_KINDS, fc.oneof(...NUMBER_KINDS)].map((kind, at) =>
  fc.sample(kind, { seed: SEED + at, numRuns: ROWS, unbiased: true }),
);

const digitsOf = (text) => String(exact(text).units).replace("-", "").length;

/** The nearest double, with as many digits as the text has. `columns: double` refuses a number that it would round. */
function asDouble(text) {
  const value = Number(text);
  if (!Number.isFinite(value)) return "1";
  const digits = digitsOf(text);
  // Halfway between two spellings, JavaScript rounds up and printf to even.
  if (digitsOf(value.toExponential(100)) === digits + 1) return String(value);
  const spelled = value.toExponential(digits - 1);
  return isDeepStrictEqual(exact(spelled), exact(text)) ? text : spelled;
}

/** With a plus or zeros in front, which only CSV allows. */
const padded = (text, row) => text.replace(/^-?/, (sign) => (sign || ["", "+"][row % 2]) + "0".repeat(row % 3));

test("the command delivers each number with its exact value, or the nearest double if told to", async () => {
  const doubles = COLUMNS.map((values) => values.map(asDouble));
  const csv = (columns) => [["id", ...columns.map((_, at) => `c${at}`)], ...rowsOf(columns)].join("\n");
  const rowsOf = (columns) => columns[0].map((_, row) => [row, ...columns.map((values) => values[row])]);
  const jsonl = (columns) =>
    rowsOf(columns)
      .map(([id, ...texts]) => `{"id":${id},${texts.map((text, at) => `"c${at}":${text}`)}}`)
      .join("\n");
  const declared = Object.fromEntries(COLUMNS.map((_, at) => [`c${at}`, "double"]));
  const withPadding = (columns) => columns.map((values) => values.map(padded));
  const entities = {
    csv: ["a.csv", csv, COLUMNS],
    padded: ["a.csv", csv, withPadding(COLUMNS)],
    jsonl: ["a.jsonl", jsonl, COLUMNS],
    csv_doubles: ["a.csv", csv, withPadding(doubles), declared],
    jsonl_doubles: ["a.jsonl", jsonl, doubles, declared],
  };
  const project = await createProject();
  for (const [name, [file, write, given, columns]] of Object.entries(entities)) {
    await project.source.put(`${name}/${file}`, write(given));
    project.edit(({ transfers }) => {
      delete transfers.sales.entities.orders;
      transfers.sales.entities[name] = { location: `${name}/`, columns };
    });
  }
  const { code, stdout } = await project.cli("run");
  expect(code, stdout).toBe(0);

  const types = new Set();
  for (const [name, [, , given, columns]] of Object.entries(entities)) {
    const texts = given.map((_, at) => `CAST(c${at} AS VARCHAR) AS c${at}`);
    const rows = await project.share.query(`SELECT ${texts} FROM ${name} ORDER BY id`);
    const value = columns ? (text) => Number(text) + 0 : exact;
    expect(
      given.map((_, at) => rows.map((row) => value(row[`c${at}`]))),
      name,
    ).toEqual(given.map((values) => values.map(value)));
    if (!columns) for (const type of Object.values(await project.types(name))) types.add(type.replace(/\(.*/, ""));
  }
  expect([...types]).toEqual(expect.arrayContaining(["DECIMAL", "DOUBLE", "VARCHAR"]));
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { sqlType, widen } from "../../../src/domain/column-type.js";
import { UNKNOWN } from "../../../src/domain/type-model.js";
import { literal } from "../../../src/workbench/sql/sql.js";
import { sampleSize } from "../../support/sample.js";
import { useReader } from "./reader.js";

const { read } = useReader();
const RUNS = { seed: Number(process.env.SEED ?? 5), numRuns: Number(process.env.RUNS ?? sampleSize(15, 50)) };

const digits = (most) => fc.bigInt(0n, 10n ** BigInt(most) - 1n).map(String);
const moment = fc.date({ min: new Date("0001-01-01"), max: new Date("9999-12-31"), noInvalidDate: true });
const awkward = fc.constantFrom(
  '"',
  ",",
  ";",
  "\t",
  "|",
  "\n",
  "\r",
  "\r\n",
  " ",
  "'",
  "\\",
  "#",
  "\0",
  "\x1e",
  "\x1f",
  "NA",
  "é",
  "😀",
  "a",
);

/** Each kind of column: its values as text, how Parquet stores them, and whether JSON writes them bare. */
const KINDS = [
  { sql: "BIGINT", bare: true, values: fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n).map(String) },
  { sql: "DECIMAL(38,0)", bare: true, values: digits(38) },
  {
    sql: "DECIMAL(38,18)",
    bare: true,
    values: fc.tuple(fc.constantFrom("", "-"), digits(19), digits(17)).map(([sign, a, b]) => `${sign}${a}.${b}1`),
  },
  {
    sql: "DECIMAL(38,18)",
    bare: true,
    values: fc
      .tuple(fc.integer({ min: 1, max: 9 }), digits(8), fc.integer({ min: -9, max: 15 }))
      .map(([a, b, power]) => `${a}.${b}e${power}`),
  },
  { sql: "BOOLEAN", bare: true, values: fc.boolean().map(String) },
  { sql: "DATE", values: moment.map((date) => date.toISOString().slice(0, 10)) },
  { sql: "TIMESTAMP", values: moment.map((date) => date.toISOString().replace("T", " ").replace("Z", "001")) },
  { sql: "VARCHAR", values: digits(6).map((text) => `0${text}`) },
  { sql: "VARCHAR", values: fc.string({ unit: awkward, maxLength: 6 }) },
  { sql: "VARCHAR", values: fc.string({ unit: "grapheme", maxLength: 6 }).map((text) => `${text}x`) },
];

const writers = {
  csv: (names, _, rows, { delimiter, lineEnd, quoteAll }) => {
    const cell = (value) => {
      if (value === null) return "";
      const quoted = quoteAll || value === "" || /["\r\n]/.test(value) || value.includes(delimiter);
      return quoted ? `"${value.replaceAll('"', '""')}"` : value;
    };
    return [names, ...rows].map((row) => row.map(cell).join(delimiter) + lineEnd).join("");
  },
  jsonl: (names, kinds, rows, { lineEnd }) => rows.map((row) => jsonRecord(names, kinds, row) + lineEnd).join(""),
  json: (names, kinds, rows, { lineEnd }) =>
    `[${rows.map((row) => jsonRecord(names, kinds, row)).join(`,${lineEnd}`)}]`,
  parquet: (names, kinds, rows) => {
    const cells = (row) => row.map((value, at) => `${value === null ? "NULL" : literal(value)}::${kinds[at].sql}`);
    return { sql: `FROM (VALUES ${rows.map((row) => `(${cells(row)})`)}) t(${names})` };
  },
};

function jsonRecord(names, kinds, row) {
  return `{${row.map((value, at) => `"${names[at]}":${kinds[at].bare ? value : JSON.stringify(value)}`)}}`;
}

/** A table as files, each with its own format and dialect. `mixed` lets each file pick its own kinds of column too. */
function tables(formats, mixed) {
  return fc.array(fc.constantFrom(...KINDS), { minLength: 1, maxLength: 4 }).chain((shared) => {
    const kinds = fc.tuple(
      ...shared.map((kind) => (mixed ? fc.oneof(fc.constant(kind), fc.constantFrom(...KINDS)) : fc.constant(kind))),
    );
    const file = kinds.chain((own) =>
      fc.record({
        kinds: fc.constant(own),
        format: fc.constantFrom(...formats),
        delimiter: fc.constantFrom(",", ";", "\t", "|"),
        lineEnd: fc.constantFrom("\n", "\r\n", "\r"),
        quoteAll: fc.boolean(),
        rows: fc.array(fc.tuple(...own.map(({ values }) => fc.option(values))), { minLength: 1, maxLength: 6 }),
      }),
    );
    return fc.array(file, { minLength: 1, maxLength: 3 });
  });
}

function save(files) {
  const entries = files.map((file, at) => {
    const names = ["id", ...file.kinds.map((_, column) => `v${column}`)];
    const rows = file.rows.map((row, id) => [String(id), ...row]);
    return [`${at}.${file.format}`, writers[file.format](names, [KINDS[0], ...file.kinds], rows, file)];
  });
  return Object.fromEntries(entries);
}

/** A number in units of 10^-40, so that equal numbers are equal however they are spelled. */
function comparable(value, { bare, sql }) {
  if (value === null || !bare || sql === "BOOLEAN") return value;
  const [, whole, fraction = "", power = 0] = /^(-?\d+)(?:\.(\d+))?(?:e(.*))?$/.exec(value);
  return BigInt(whole + fraction) * 10n ** BigInt(40 - fraction.length + Number(power));
}

test.each([["csv"], ["jsonl", "json"], ["parquet"], Object.keys(writers)])(
  "random tables, split across files, read back the same (formats from %s)",
  async (...formats) => {
    const property = fc.asyncProperty(tables(formats, false), async (files) => {
      const [{ kinds }] = files;
      const { rows } = await read(save(files));
      expect(rows.map((row) => kinds.map((kind, at) => comparable(row[`v${at}`], kind)))).toEqual(
        files.flatMap((file) => file.rows.map((row) => kinds.map((kind, at) => comparable(row[at], kind)))),
      );
    });
    await fc.assert(property, RUNS);
  },
);

test("files read together get the type that they widen to when read apart, or else text", async () => {
  const property = fc.asyncProperty(tables(Object.keys(writers), true), async (files) => {
    const contents = save(files);
    const apart = [];
    for (const [key, content] of Object.entries(contents)) {
      apart.push((await read({ [key]: content }, { rows: false })).model);
    }
    for (const [name, together] of (await read(contents, { rows: false })).model) {
      const widened = apart.reduce((type, model) => type && widen(type, model.get(name)), UNKNOWN);
      expect(together, sqlType(together)).toEqual(widened ?? { kind: "text" });
    }
  });
  await fc.assert(property, RUNS);
});

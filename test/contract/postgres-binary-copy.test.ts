import { writeFile } from "node:fs/promises";
import fc from "fast-check";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { Session } from "../../connectors/postgres/session.js";
import { sqlType } from "../../src/domain/column-type.js";
import { identifier, literal } from "../../src/workbench/sql/sql.js";
import { hasPostgres } from "../support/postgres/database.js";
import { postgresPlace } from "../support/postgres/kinds.js";
import { COLUMNS, columnsOf, ShareDriver, TARGET } from "../support/share-driver.js";

const SEED = 20_261;
const SAMPLES = 150;
/** Each sample is repeated, so that a table has several of DuckDB's chunks. */
const ROWS = 2500;

const integer = (bits: bigint, signed = true) =>
  fc.bigInt(signed ? -(2n ** (bits - 1n)) : 0n, 2n ** (signed ? bits - 1n : bits) - 1n).map(String);
const decimal = (precision: number, scale: number) =>
  fc
    .tuple(fc.constantFrom("", "-"), fc.bigInt(0n, 10n ** BigInt(precision) - 1n), fc.nat(precision))
    .map(([sign, value, cut]) => [
      sign,
      String(value / 10n ** BigInt(cut % 3 === 0 ? cut : 0)).padStart(precision, "0"),
    ])
    .map(([sign, digits]) => `${sign}0${digits.slice(0, precision - scale)}.${digits.slice(precision - scale)}`);
const iso = (min: string, max: string) =>
  fc
    .date({ min: new Date(min), max: new Date(max), noInvalidDate: true })
    .map((date) => date.toISOString().slice(0, -1));
const withMicroseconds = (times: fc.Arbitrary<string>) =>
  fc.tuple(times, fc.integer({ min: 100, max: 999 })).map((parts) => parts.join(""));
const MOMENT = withMicroseconds(iso("0001-01-01", "9999-12-31"));
const TEXT = fc.string({ unit: "binary", maxLength: 80, size: "max" }).map((text) => text.replaceAll("\0", ""));
const FLOATS = ["nan", "inf", "-inf", "-0.0"];
const MOMENTS = [
  "infinity",
  "-infinity",
  "4714-11-24 (BC)",
  "1999-12-31 23:59:59.999999",
  "2000-01-01",
  "294246-01-01",
];

/** Each type's random values, and then its edge cases. */
const VALUES: Record<string, [fc.Arbitrary<string>, ...string[]]> = {
  BOOLEAN: [fc.boolean().map(String)],
  TINYINT: [integer(8n), "-128"],
  SMALLINT: [integer(16n), "-32768"],
  INTEGER: [integer(32n), "-2147483648"],
  BIGINT: [integer(64n), "-9223372036854775808", "9223372036854775807"],
  UTINYINT: [integer(8n, false), "255"],
  USMALLINT: [integer(16n, false), "65535"],
  UINTEGER: [integer(32n, false), "4294967295"],
  UBIGINT: [integer(64n, false), "18446744073709551615"],
  FLOAT: [fc.float().map(String), ...FLOATS],
  DOUBLE: [fc.double().map(String), ...FLOATS],
  ...Object.fromEntries(
    [
      [1, 0],
      [2, 2],
      [4, 1],
      [9, 3],
      [18, 0],
      [18, 2],
      [18, 18],
      [19, 4],
      [38, 0],
      [38, 9],
      [38, 38],
    ].map(([precision, scale]) => {
      const most = `${"9".repeat(precision - scale)}.${"9".repeat(scale)}`;
      return [`DECIMAL(${precision},${scale})`, [decimal(precision, scale), "0", most, `-${most}`]];
    }),
  ),
  "DECIMAL(30,0)": [decimal(30, 0), ...[32n, 64n, 96n].map((bits) => String(-(2n ** bits)))],
  DATE: [MOMENT.map((text) => text.slice(0, 10)), "infinity", "-infinity", "4714-11-24 (BC)", "5874897-12-31"],
  TIME: [MOMENT.map((text) => text.slice(11)), "00:00:00", "24:00:00"],
  TIME_NS: [MOMENT.map((text) => text.slice(11))],
  TIMESTAMP: [MOMENT, ...MOMENTS],
  "TIMESTAMP WITH TIME ZONE": [MOMENT, ...MOMENTS],
  TIMESTAMP_MS: [iso("0001-01-01", "9999-12-31"), "infinity", "-infinity"],
  TIMESTAMP_NS: [withMicroseconds(iso("1700-01-01", "2200-01-01")), "infinity", "-infinity"],
  UUID: [fc.uuid(), "00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff"],
  VARCHAR: [TEXT, "", "twelve bytes", "thirteen byte", "\uFEFF\\.\r\n\\.\n", "long ".repeat(20_000)],
  BLOB: [fc.uint8Array({ maxLength: 40 }).map((bytes) => Buffer.from(bytes).toString("hex").replace(/../g, "\\x$&"))],
  JSON: [TEXT.map((text) => JSON.stringify({ text })), "null", " [1.10] "],
  'STRUCT("a" INTEGER, "b" DATE[])': [integer(32n).map((a) => `{'a': ${a}, 'b': [2026-01-01, NULL]}`)],
  BIT: [integer(16n, false).map((text) => Number(text).toString(2))],
};

/** A share, and the format of each COPY that it has been sent. */
async function start() {
  const place = await postgresPlace();
  const copyIn = vi.spyOn(Session.prototype, "copyIn");
  onTestFinished(() => copyIn.mockRestore());
  const formats = () => copyIn.mock.calls.map(([sql]) => /FORMAT (\w+)/.exec(sql)?.[1]);
  return { ...place, driver: await ShareDriver.open(place), formats };
}

describe.skipIf(!hasPostgres)("binary COPY", () => {
  it("loads every type that has a binary form as text COPY does", async () => {
    const { driver, reader, formats } = await start();
    const types = Object.fromEntries(Object.keys(VALUES).map((type, at) => [`c${at}`, type]));
    const samples = Object.values(VALUES).map(([random, ...edges], at) => [
      ...edges,
      null,
      ...fc.sample(random, { seed: SEED + at, numRuns: SAMPLES }),
    ]);
    const texts = driver.bench.scratchPath("jsonl");
    const row = (id: number) => ({ id, texts: samples.map((values) => values[id % values.length]) });
    await writeFile(texts, Array.from({ length: ROWS }, (_, id) => JSON.stringify(row(id))).join("\n"));
    const from = `read_ndjson(${literal(texts)}, columns = {id: 'BIGINT', texts: 'VARCHAR[]'})`;
    // A column of arrays makes the whole table go as text.
    for (const [target, more] of Object.entries({ as_binary: {}, as_text: { list: "INTEGER[]" } })) {
      const columns = columnsOf({ ...types, id: "BIGINT", ...more });
      const values = columns.map(({ name, type }, at) => {
        const value = name === "id" ? name : `texts[${at + 1}]`;
        return `CAST(${value} AS ${sqlType(type)}) AS ${identifier(name)}`;
      });
      const path = driver.bench.scratchPath("parquet");
      await driver.bench.write(`SELECT ${values} FROM ${from}`, path);
      const shadow = { target, generation: "first" };
      await driver.share.create(shadow, columns);
      await driver.share.apply(shadow, { columns, changes: [], insert: [path], rows: ROWS });
      await driver.share.publish({ target, shadow: "first", base: undefined, mark: "m1" });
    }
    expect(formats()).toEqual(["binary", "csv"]);
    const shown = Object.entries(types).map(([name, type]) => `${name}::text AS ${identifier(type)}`);
    const read = (table: string) => reader.query(`SELECT ${shown} FROM acme.${table} ORDER BY id`);
    const [binary, text] = [await read("as_binary"), await read("as_text")];
    for (let id = 0; id < ROWS; id++) expect(binary[id]).toEqual(text[id]);
  });

  it.each([
    ["DATE", "5877642-06-25 (BC)"],
    ["DATE", "5877612-06-23 (BC)"],
    ["DATE", "5881580-07-10"],
    ["TIMESTAMP", "290309-12-22 (BC) 00:00:00"],
  ])("refuses the %s %s, and doesn't wrap it around", async (type, value) => {
    const { driver } = await start();
    await expect(driver.live({ columns: columnsOf({ far: type }), insert: [[value]] })).rejects.toMatchObject({
      code: "schema",
      message: expect.stringContaining("its calendar doesn't reach that far"),
    });
  });

  it("sends text to a column that someone has given another type of the same width", async () => {
    const { driver, writer, reader, formats } = await start();
    const live = await driver.live({ insert: [["1", "a"]] });
    await writer.query(`ALTER TABLE acme.${TARGET} ALTER id TYPE real`);
    await driver.apply(live, await driver.batch({ columns: COLUMNS, insert: [["2", "b"]] }));
    expect(formats()).toEqual(["binary", "csv"]);
    expect(await reader.query(`SELECT id FROM acme.${TARGET} ORDER BY id`)).toEqual([{ id: 1 }, { id: 2 }]);
  });
});

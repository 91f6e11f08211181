import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import { useReader } from "./reader.js";

const ROOT = fileURLToPath(new URL("../../../../shared/public-files", import.meta.url));
const { read, refusal, query } = useReader();
const readPublic = (key, settings) => read({ [key]: { path: join(ROOT, key) } }, settings);
const readParquet = (name) => readPublic(`parquet-testing/${name}.parquet`);

describe.skipIf(!existsSync(ROOT))("public files (skipped without ../shared/public-files)", () => {
  test("csv-spectrum", async () => {
    const names = readdirSync(join(ROOT, "csv-spectrum/csvs"));
    expect(names).toHaveLength(11);
    for (const name of names) {
      const answer = readFileSync(join(ROOT, "csv-spectrum/json", name.replace(".csv", ".json")), "utf8");
      expect((await readPublic(`csv-spectrum/csvs/${name}`)).rows, name).toEqual(JSON.parse(answer));
    }
  });

  test("alltypes_plain", async () => {
    const { rows, types } = await readParquet("alltypes_plain");
    expect([rows.length, types.timestamp_col]).toEqual([8, "TIMESTAMP"]);
    expect(rows.find(({ id }) => id === "4").timestamp_col).toBe("2009-03-01 00:00:00");
  });

  test("an INT96 timestamp keeps its nanoseconds or its distant year", async () => {
    const bytes = readFileSync(join(ROOT, "parquet-testing/alltypes_plain.parquet"));
    // An INT96 is the nanoseconds since midnight, and then the Julian day.
    const midnight = Buffer.alloc(12);
    midnight.writeInt32LE(2_454_892, 8);
    const at = bytes.indexOf(midnight);
    const edited = (nanoseconds, day) => {
      const copy = Buffer.from(bytes);
      copy.writeInt32LE(day, copy.writeBigInt64LE(nanoseconds, at));
      return copy;
    };
    const moments = async (files) =>
      (await read(files)).rows.filter(({ id }) => id === "4").map((row) => row.timestamp_col);
    expect(await moments({ a: edited(7n, 2_454_892), b: bytes })).toEqual([
      "2009-03-01 00:00:00.000000007",
      "2009-03-01 00:00:00",
    ]);
    expect(await moments({ a: edited(7000n, 5_373_484) })).toEqual(["9999-12-31 00:00:00.000007"]);
    expect(await refusal({ a: bytes, b: edited(7n, 5_373_484) })).toMatch(/"b": its INT96 timestamps have both/);
  });

  test.each(["byte_array_decimal", "int32_decimal"])("%s", async (name) => {
    const [{ path, rows }] = (await readParquet(name)).parts;
    expect([rows, await query(`SELECT sum(value)::VARCHAR AS sum FROM '${path}'`)]).toEqual([24, [{ sum: "300.00" }]]);
  });

  test("nested_lists, nulls and datapage_v2", async () => {
    const lists = (await readParquet("nested_lists.snappy")).rows;
    expect([lists.length, lists[0].a]).toEqual([3, "[[[a, b], [c]], [NULL, [d]]]"]);
    expect((await readParquet("nulls.snappy")).rows).toHaveLength(8);
    const pages = (await readParquet("datapage_v2.snappy")).rows;
    expect([pages.length, pages.find(({ b }) => b === "4").a]).toEqual([5, null]);
  });

  test("delta_encoding_optional_column equals its CSV", async () => {
    const stored = await readParquet("delta_encoding_optional_column");
    const expected = await readPublic("parquet-testing/delta_encoding_optional_column_expect.csv");
    expect(stored.rows).toHaveLength(100);
    expect(stored.rows.map(Object.values)).toEqual(expected.rows.map(Object.values));
  });

  test("penguins", async () => {
    const { rows, types } = await readPublic("vega-datasets/penguins.json");
    expect([rows.length, types["Body Mass (g)"]]).toEqual([344, "BIGINT"]);
    expect(rows.reduce((sum, row) => sum + Number(row["Body Mass (g)"]), 0)).toBe(1_437_000);
    expect(rows.filter(({ Sex }) => Sex === null)).toHaveLength(10);
  });
});

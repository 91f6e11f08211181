import { expect, test } from "vitest";
import { NumberedFiles } from "../../../src/domain/file-series.js";

const [A, B] = ["0b0e7c1a-3f52-4d8e-9a41-7c2d5e6f8a90", "f3c9d2b4-81a7-4c65-b0de-19e8a7c6b5d4"];

test.each([
  ["events-9.json", ["events-10.json"], true],
  ["clicks-09.json", ["views-10.json", "clicks-10.json"], true],
  ["host2-09.json", ["host1-10.json", "host2-10.json"], true],
  ["orders_2026-01-31.csv", ["orders_2026-02-01.csv"], true],
  ["orders+0+0000000000.avro", ["orders+0+0000001000.avro"], true],
  [`stream-1-2026-01-05-10-00-00-${B}`, [`stream-1-2026-01-05-10-05-00-${A}`], true],
  ["events-10.json", ["events-9.json"], false],
  ["orders.csv", ["orders (1).csv"], false],
  ["orders_v1.csv", ["orders_v2.csv"], false],
  ["000001_0", ["000002_0"], false],
  [`data_${A}_0_1_0.csv.gz`, [`data_${B}_0_3_0.csv.gz`], false],
  [`part-00003-${A}.c000.parquet`, [`part-00007-${B}.c000.parquet`], false],
  [`${A}-0.parquet`, [`${B}-0.parquet`, `${B}-1.parquet`], false],
  [`20260105_060000_00012_abcde_${A}`, [`20260106_060000_00031_abcde_${B}`], false],
])("after %s, %j continue a series: %s", (earlier, names, expected) => {
  const files = new NumberedFiles(names.map((name) => ({ key: `2026/01/${name}` })));
  expect(files.continueFrom(`2026/01/${earlier}`)).toBe(expected);
});

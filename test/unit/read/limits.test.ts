import { expect, test } from "vitest";
import { MAX_COLUMNS, MAX_DEPTH, MAX_RECORD_BYTES, MIB } from "../../../src/workbench/read/limits.js";
import { readFiles } from "../../../src/workbench/read/read-files.js";
import { Workbench } from "../../../src/workbench/session/workbench.js";
import { useReader } from "./reader.js";

const { read, refusal, place, folder } = useReader();
const names = (count) => Array.from({ length: count }, (_, at) => `c${at}`);
const nested = (depth) => `{"v":${'{"a":['.repeat(depth / 2)}1${"]}".repeat(depth / 2)}}`;

test("a record of several megabytes is read, and one past the limit is refused", async () => {
  const long = "é\n".repeat(2 * MIB);
  expect((await read({ "a.csv": `a,b\n1,"${long}"\n2,x\n` })).rows[0].b === long).toBe(true);
  const endless = "x".repeat(MAX_RECORD_BYTES + 1);
  expect(await refusal({ "a.csv": `a\n1\n${endless}` })).toMatch(/line 3: .* limit of 32 MiB/);
  expect(await refusal({ "a.jsonl": `{"a":1}\n{"a":"${endless}"}` })).toMatch(/line 2: .* limit of 32 MiB/);
});

test("the most columns are read, and one more is refused", async () => {
  const csv = (count) => ({ "a.csv": `${names(count)}\n${names(count).fill(1)}\n` });
  expect((await read(csv(MAX_COLUMNS), { rows: false })).parts[0].columns).toHaveLength(MAX_COLUMNS);
  expect(await refusal(csv(MAX_COLUMNS + 1))).toContain("limit of 4,096");
  const keys = names(MAX_COLUMNS + 1).map((name) => `{"${name}":1}\n`);
  expect(await refusal({ "a.jsonl": keys.join("") })).toMatch(/line 4097: .* limit of 4,096/);
});

test("the deepest value is read, and a deeper one is refused", async () => {
  // DuckDB's time to print a list as text doubles with each level.
  expect((await read({ "a.json": nested(MAX_DEPTH) }, { rows: false })).parts).toMatchObject([{ rows: 1 }]);
  expect(await refusal({ "a.json": nested(200_000) })).toMatch(/column "v": .* limit of 64 levels/);
  const deep = `${"[".repeat(MAX_DEPTH + 1)}1${"]".repeat(MAX_DEPTH + 1)}`;
  expect(await refusal({ "a.parquet": { sql: `SELECT ${deep} AS v` } })).toContain("limit of 64 levels");
});

test("a file that expands without bound is refused", async () => {
  // A zstd frame of run-length blocks, each of which is 128 KiB of spaces.
  const frame = Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0, 0x38, ...Array(100_000).fill([2, 0, 0x10, 0x20]).flat()]);
  expect(await refusal({ "a.json.zst": frame })).toContain("limit of 500 times its size");
});

test("an abort stops the reading, and is no file's fault", async () => {
  const bench = await Workbench.open(folder(), { signal: AbortSignal.abort() });
  const files = [{ key: "a.csv", path: await place("a\n1\n"), modified: 0 }];
  const request = { files, options: {}, overrides: [], folder: folder(), skipBadFiles: true };
  await expect(readFiles(bench, request)).rejects.toMatchObject({ code: "interrupted" });
  await bench.close();
});

import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { FAST_FROM_BYTES } from "../../../src/workbench/read/limits.js";
import { ScanAhead, WORTH_A_THREAD } from "../../../src/workbench/read/scan-ahead.js";
import { Workbench } from "../../../src/workbench/session/workbench.js";
import { MODIFIED, useReader } from "./reader.js";

const { read, refusal, place, folder } = useReader();

const PADDING = "x".repeat(8192);
const ROWS = WORTH_A_THREAD.inAll / PADDING.length / 2;
const lines = (line) => Array.from({ length: ROWS }, (_, at) => `${line(at)}\n`).join("");

const COMMAS = `id,note,padding\n${lines((at) => `${at},"a ""quoted""\nline, ${at}",${PADDING}`)}`;
const SEMICOLONS = Buffer.from(`\uFEFFpadding;id;note\r\n${lines((at) => `${PADDING};${-at};é${at}\r`)}`);
const RAGGED = `${COMMAS}1,2,3,4\n`;

test("large CSV files are scanned in threads, and bad, small and unclean JSON files are left to the caller", async () => {
  const contents = {
    "a.csv": COMMAS,
    "bad.csv": RAGGED,
    "small.csv": "id\n1\n",
    "json.txt": lines(() => JSON.stringify({ padding: [PADDING] })),
  };
  const files = [];
  for (const [key, content] of Object.entries(contents)) {
    files.push({ key, path: await place(content), modified: MODIFIED });
  }
  const bench = await Workbench.open(folder());
  const hints = { asked: new Map(), held: new Map(), identifying: new Set() };
  const ahead = new ScanAhead(bench, files, { options: {}, fastFrom: FAST_FROM_BYTES, ...hints });
  const scans = await Promise.all(files.map((file) => ahead.of(file)));
  ahead.remove();
  expect(scans.map((result) => result?.scan.rows)).toEqual([ROWS, undefined, undefined, undefined]);
  expect(readdirSync(bench.folder)).toEqual([]);
  await bench.close();
});

test("files that are scanned in threads give what each gives alone", async () => {
  const contents = { "a.csv": COMMAS, "small.csv": "id,note,padding\n7,n,p\n", "b.csv": SEMICOLONS };
  const alone = [];
  for (const [key, content] of Object.entries(contents)) alone.push(...(await read({ [key]: content })).rows);
  const together = await read(contents);
  expect(together.types).toEqual({ id: "BIGINT", note: "VARCHAR", padding: "VARCHAR" });
  expect(together.rows).toHaveLength(2 * ROWS + 1);
  expect(together.rows).toEqual(alone);
});

test("a fault that a thread meets is reported as it is alone, and the file can be skipped", async () => {
  const contents = { "a.csv": COMMAS, "bad.csv": RAGGED };
  expect(await refusal(contents)).toBe(await refusal({ "bad.csv": RAGGED }));
  expect((await read(contents, { skipBadFiles: true })).rows).toHaveLength(ROWS);
});

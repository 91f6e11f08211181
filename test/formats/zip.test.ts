import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { hasFileWriters, useFileWriters } from "../support/file-writers/writers.js";
import { useReader } from "../unit/read/reader.js";

const { read, refusal } = useReader();
const python = useFileWriters();
const CSV = String.raw`'id,name\n1,Ann\n'`;
const ROWS = [{ id: "1", name: "Ann" }];

describe.skipIf(!hasFileWriters())("zip files from Python's zipfile", () => {
  test.each([
    `zipped({'a.csv': ${CSV}})`,
    `zipped({'a.csv': ${CSV}}, zipfile.ZIP_STORED)`,
    `zipped({'a.csv': ${CSV}}, zip64=True)`,
    `zipped({'a.csv': ${CSV}}, seekable=False)`,
    `zipped({'out/': '', 'out/März.txt': ${CSV}, '__MACOSX/out/._März.txt': 'x', 'out/.DS_Store': 'x'})`,
    `zipped({'README.txt': 'x', 'layout.pdf': 'x', '../a.csv': ${CSV}})`,
    `zipped({'a.jsonl': '{"id":1,"name":"Ann"}'})`,
    "zipped({'a.avro': avro(record('R', id='long', name='string'), [{'id': 1, 'name': 'Ann'}])})",
    "zipped({'a.xlsx': book([['id', 'name'], [1, 'Ann']])})",
  ])("%s gives its one data file, whatever its name", async (file) => {
    const bytes = await python(file);
    expect((await read({ data: bytes })).rows).toEqual(ROWS);
    expect((await read({ "a.csv.zip": bytes }, { compression: "zip" })).rows).toEqual(ROWS);
  });

  test("a warning names the documents that aren't read, unless `member` is set", async () => {
    const files = { "a.zip": await python(`zipped({'a.csv': ${CSV}, 'license.txt': 'x', '.DS_Store': 'x'})`) };
    expect((await read(files)).warnings).toEqual([expect.stringContaining('"a.csv" is read, and not "license.txt".')]);
    expect((await read(files, { member: "a.csv" })).warnings).toEqual([]);
  });

  test("an empty one has no rows", async () => {
    expect((await read({ "a.zip": await python("zipped({})") })).rowsByFile.get("a.zip")).toBe(0);
  });

  test("`member` chooses among several", async () => {
    const files = { "a.zip": await python(`zipped({'d/users_7.csv': ${CSV}, 'd/orders_7.csv': 'x'})`) };
    expect(await refusal(files)).toMatch(/several of its members .*users_7.csv.*orders_7.csv.*`fileOptions.member`/s);
    expect((await read(files, { member: "users_*.csv" })).rows).toEqual(ROWS);
    expect((await read(files, { member: "d/users_7.csv" })).rows).toEqual(ROWS);
    expect(await refusal(files, { member: "*.csv" })).toMatch(
      /several of its members match.*parts of one table must be unzipped/s,
    );
    expect(await refusal(files, { member: "x.csv" })).toMatch(/none of its members matches "x.csv"/);
  });

  test.each([
    [`zipped({'a.csv': ${CSV}}, zipfile.ZIP_STORED).replace(b'Ann', b'Amy')`, /"a.csv" fails its checksum/],
    [`zipped({'a.csv': ${CSV}})[:-10]`, /zip data is damaged or cut short/],
    [`zipped({'a.csv': ${CSV}}, zipfile.ZIP_BZIP2)`, /"a.csv" is compressed with bzip2/],
    [`zipped({'a.zip': zipped({'a.csv': ${CSV}})})`, /a zip file inside compressed data/],
    ["zipped({'a.json': '5'})", /line 1/],
    ["zipped({'mimetype': 'x', 'content.xml': '<a/>'})", /an OpenDocument file/],
    ["zipped({str(n): '' for n in range(10001)}, zipfile.ZIP_STORED)", /more members than the limit of 10,000/],
  ])("%s is refused", async (file, message) => {
    expect(await refusal({ "a.zip": await python(file) })).toMatch(message);
  });

  test("what a member's entry says of encryption and size is checked", async () => {
    const bytes = await python(`zipped({'a.csv': ${CSV} * 100})`);
    const withField = (offset: number, value: number): Record<string, Buffer> => {
      const copy = Buffer.from(bytes);
      copy.writeUInt32LE(value, bytes.indexOf("PK\x01\x02") + offset);
      return { "a.zip": copy };
    };
    expect(await refusal(withField(8, 0x80001))).toMatch(/"a.csv" is encrypted/);
    expect(await refusal(withField(24, 2 ** 30))).toMatch(/more than the limit of 500 times/);
    expect(await refusal(withField(24, 100))).toMatch(/too many bytes/);
  });

  test("a file that contradicts `compression` is refused", async () => {
    expect(await refusal({ "a.zip": gzipSync("a\n1\n") }, { compression: "zip" })).toMatch(
      /is zip, but the file is gzip/,
    );
  });
});

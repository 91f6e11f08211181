import { gzipSync } from "node:zlib";
import iconv from "iconv-lite";
import { describe, expect, test } from "vitest";
import { useReader } from "./reader.js";

const { read, refusal, place, query } = useReader();

const CLEAN = 'id,name,amount,day\n1,"Zoë, €",12.50,2024-01-31\n2,"say ""hi""",-1234.25,2024-02-29\n3,Bo,,2024-03-01\n';
const ROWS = [
  { id: "1", name: "Zoë, €", amount: "12.50", day: "2024-01-31" },
  { id: "2", name: 'say "hi"', amount: "-1234.25", day: "2024-02-29" },
  { id: "3", name: "Bo", amount: null, day: "2024-03-01" },
];
const separated = (delimiter) => CLEAN.replace(/,(?! €)/g, delimiter);

describe("a re-saved file gives the clean file's result", () => {
  test.each([
    ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
    ["CR", CLEAN.replaceAll("\n", "\r")],
    ["mixed line ends", CLEAN.replace("\n", "\r\n")],
    ["no last line end", CLEAN.trimEnd()],
    ["a DOS end mark", `${CLEAN}\x1a`],
    ["semicolons", separated(";")],
    ["tabs", separated("\t")],
    ["bars", separated("|")],
    ["a space after each comma", separated(", ")],
    ["a sep= line", `sep=;\n${separated(";")}`],
    ["decimal commas", separated(";").replaceAll(".", ",")],
    ["thousands points", separated(";").replaceAll(".", ",").replace("1234", "1.234")],
    ["thousands commas", CLEAN.replace("-1234.25", '"-1,234.25"')],
    ["exponents", CLEAN.replace("12.50", "1.25e+01")],
    ["slashes in dates", CLEAN.replaceAll(/-(\d\d)-/g, "/$1/")],
    ["backslash escapes", CLEAN.replaceAll('""hi""', '\\"hi\\"')],
    ["single quotes", CLEAN.replace('"Zoë, €"', "'Zoë, €'").replace('"say ""hi"""', `'say "hi"'`)],
    ["a UTF-8 mark", `\ufeff${CLEAN}`],
    ["UTF-16LE", iconv.encode(CLEAN, "utf-16le", { addBOM: true })],
    ["UTF-16BE", iconv.encode(CLEAN, "utf-16be", { addBOM: true })],
    ["gzip in two members", Buffer.concat([gzipSync(CLEAN.slice(0, 20)), gzipSync(CLEAN.slice(20))])],
    ["a title", `Sales report\n\n${CLEAN}`],
    ["a padded title", `Sales report,,,\n,,,\n${CLEAN}`],
    ["a title with no gap", `Sales report\n${CLEAN}`],
    ["a title in the second column", `,Sales report,,\n${CLEAN}`],
    ["a title and a table beside an empty column", `Sales report,,,\n${CLEAN}`.replaceAll(/^(?=.)/gm, ",")],
    ["comments below the header", `${CLEAN.replace("\n1", "\n# checked, twice\n#draft\n1")}# end,,,\n`],
    ["a comment as wide as the table", CLEAN.replace("\n2", "\n# id, name, amount, day\n2")],
    ["a header between the rows", CLEAN.replace("\n3", "\nid,name,amount,day\n3")],
    ["a row of units", CLEAN.replace("\n1", "\n,,EUR,(UTC)\n1")],
    ["a row of totals", `${CLEAN}Total,,-1221.75,\n`],
    ["totals after a gap, labelled in another column", `${CLEAN},,,\n,Grand total:,"-1,221.75",\n\n`],
    ["dates with the day first", CLEAN.replaceAll(/(\d{4})-(\d\d)-(\d\d)/g, "$3.$2.$1")],
    ["dates with the month first", CLEAN.replaceAll(/(\d{4})-0(\d)-0?(\d+)/g, "$2/$3/$1")],
    ["export details", `Account:,42\nPeriod:,March\n\n${CLEAN}`],
    ["comments", `# Exported: today, 9:00\n# Source: ERP\n${CLEAN}`],
    ["blank rows", `\n${CLEAN.replace("\n2", "\n\n  \n2")},,,\n\n`],
    ["a trailing delimiter", CLEAN.replaceAll("\n", ",\n")],
    ["a trailing delimiter on rows only", CLEAN.replaceAll(/(\d)\n/g, "$1,\n")],
    ["spaces around names", CLEAN.replace("id,name", " id,name ")],
  ])("%s", async (_, content) => {
    const { rows, types } = await read({ "DATA.CSV": content });
    expect(rows).toEqual(ROWS);
    expect(types).toEqual({ id: "BIGINT", name: "VARCHAR", amount: "DECIMAL(18,2)", day: "DATE" });
  });

  test("zstd", async () => {
    const path = await place("");
    await query(
      `COPY (FROM read_csv('${await place(CLEAN)}', all_varchar = true)) TO '${path}' (FORMAT csv, COMPRESSION zstd)`,
    );
    expect((await read({ "a.csv.ZST": { path } })).rows).toEqual(ROWS);
  });

  test("each zstd frame's checksum is verified", async () => {
    // From the zstd command: a header and two rows, 100,000 rows in two blocks, and a row without a checksum.
    const [first, long, unchecked] = [
      "28b52ffd045839000069640a310a320ae9cd5357",
      "28b52ffd045854000010330a0100fbffe50e0b4d0000083301003c0d39100220eb758d",
      "28b52ffd0058110000340a",
    ];
    const skippable = "502a4d18020000000000";
    const file = (...frames: string[]) => ({ "a.csv.zst": Buffer.from(frames.join(""), "hex") });
    const { rowsByFile } = await read(file(first, skippable, unchecked, long), { rows: false });
    expect(rowsByFile.get("a.csv.zst")).toBe(100_003);
    const changed = first.replace("0a310a", "0a370a");
    for (const frames of [[changed], [changed, long], [long, unchecked, changed]])
      expect(await refusal(file(...frames))).toMatch(/zstd data is damaged.*fails its checksum/);
    expect(await refusal(file(first.slice(0, -4)))).toMatch(/zstd data is damaged or cut short/);
  });

  test("the clean file raises no warning, and each guess raises one for all its files", async () => {
    expect((await read({ "a.csv": CLEAN })).warnings).toEqual([]);
    const guessed = `Title\n\n${CLEAN}Total,,-1221.75,\n`;
    expect((await read({ "a.csv": guessed, "b.csv": guessed })).warnings).toEqual([
      expect.stringMatching(/^File "a.csv" \(and 1 other\): .*header is on line 3.*`fileOptions.skipRows`/),
      expect.stringMatching(/totals.*`fileOptions.skipFooter`/),
    ]);
  });
});

describe("headers", () => {
  test.each([
    ["repeated and empty names", "a,a,,a_2,A\nq,r,s,t,u\n", { a: "q", a_3: "r", column_3: "s", a_2: "t", A_4: "u" }],
    ["an index column", ",a\n0,x\n", { column_1: "0", a: "x" }],
    ["years", "country,2020,2021\nFR,10,20\n", { country: "FR", 2020: "10", 2021: "20" }],
    ["dates", "sku,2024-01-01\nA,5\n", { sku: "A", "2024-01-01": "5" }],
    ["a hash", "#,name\n1,x\n", { "#": "1", name: "x" }],
    ["one column and a trailing comma", "a,\nx,\n", { a: "x" }],
    ["an unnamed last column", "name,\nx,y\n", { name: "x", column_2: "y" }],
    ["commas in semicolon fields", "name;price, EUR\nx;1,5\n", { name: "x", "price, EUR": "1.5" }],
    ["semicolons in comma fields", "id,tags\n1,a;b;c\n", { id: "1", tags: "a;b;c" }],
    ["a sparse first row", "a,b,c\nx,,\n\nu,v,w\n", { a: "x", b: null, c: null }],
    ["missing values in the first row", "a,b\nx,NA\ny,1\n", { a: "x", b: "NA" }],
  ])("%s", async (_, content, first) => {
    expect((await read({ "a.csv": content })).rows[0]).toEqual(first);
  });

  test("a first row like the rest is data, with a warning", async () => {
    const { rows, warnings } = await read({ "a.csv": "1,Ann\n2,Bo\n" });
    expect(rows[0]).toEqual({ column_1: "1", column_2: "Ann" });
    expect(warnings).toEqual([expect.stringContaining("`fileOptions.header`")]);
  });

  test("a file of one column keeps the rows that hold another delimiter", async () => {
    const { rows } = await read({ "a.csv": "note\nplain\na; b\nmore\nlast\n" });
    expect(rows.map(({ note }) => note)).toEqual(["plain", "a; b", "more", "last"]);
  });
});

describe("settings", () => {
  test.each([
    [{ delimiter: "||" }, "a||b\n1|2||3\n", { a: "1|2", b: "3" }],
    [{ delimiter: "¦" }, "a¦b\n£¦3\n", { a: "£", b: "3" }],
    [{ delimiter: "," }, "a, b\nx, y\n", { a: "x", b: " y" }],
    [{ quote: "" }, 'a,b\n"x,y"\n', { a: '"x', b: 'y"' }],
    [{ quote: "~" }, "a,b\n~x,y~,z\n", { a: "x,y", b: "z" }],
    [{ escape: "\\" }, 'a\n"x\\\\y\\n"\n', { a: "x\\y\\n" }],
    [{ header: false }, "a,b\n", { column_1: "a", column_2: "b" }],
    [{ header: true }, "1,2\n3,4\n", { 1: "3", 2: "4" }],
    [{ skipRows: 2 }, 'x,"y\n\na,b\n1,2\n', { a: "1", b: "2" }],
    [{}, '\ufeff"a",b\r\n\ufeff"a",b\r\n1,x\r\n\ufeff"a",b\r\n', { a: "1", b: "x" }],
    [{ encoding: "euc-kr" }, iconv.encode("a\n서울\n", "cp949"), { a: "서울" }],
    [{ skipRows: 0 }, "tags\na|b\n", { tags: "a|b" }],
    [{ encoding: "shift_jis" }, iconv.encode("a\n東京\n", "shift_jis"), { a: "東京" }],
    [{ encoding: "windows-1252" }, "a\né\n", { a: "Ã©" }],
    [{ encoding: "windows-1252" }, iconv.encode("a\n“€”\n", "windows-1252"), { a: "“€”" }],
    [{ encoding: "windows-1250" }, iconv.encode("a\nŁódź\n", "windows-1250"), { a: "Łódź" }],
    [{ encoding: "windows-1250" }, "\ufeffa\nŁódź\n", { a: "Łódź" }],
    [{ encoding: "utf-16be" }, iconv.encode("a\nŁódź\n", "utf-16be"), { a: "Łódź" }],
    [{ nullValues: ["NA", ""] }, 'a,b,c,d\nNA,"NA","",NAB\n', { a: null, b: null, c: null, d: "NAB" }],
    [{ decimalSeparator: "," }, 'a,b,c\n"1,234",1.234,1.5\n', { a: "1.234", b: "1234", c: "1.5" }],
    [{ decimalSeparator: "," }, "a\n1,5\n", { a: "1.5" }],
    [{ decimalSeparator: "." }, 'a,b\n"1,234",1.234\n', { a: "1234", b: "1.234" }],
    [
      { dateFormat: "%d/%m/%Y" },
      "a,b,c\n1/2/2024,2024-03-04,1/2/24\n",
      { a: "2024-02-01", b: "2024-03-04", c: "1/2/24" },
    ],
    [{ dateFormat: "%Y%m%d" }, "a,b\n20240201,202421\n", { a: "2024-02-01", b: "202421" }],
    [{ timestampFormat: "%d.%m.%Y %H:%M %z" }, "a\n01.02.2024 10:00 +01\n", { a: "2024-02-01 09:00:00+00" }],
    [{ format: "csv" }, '{"a":1}\nx\n', { '{"a":1}': "x" }],
    [{ compression: "gzip" }, gzipSync("a\n1\n"), { a: "1" }],
  ])("%j", async (options, content, row) => {
    expect((await read({ "a.txt": content }, options)).rows).toEqual([row]);
  });

  test("a date format that isn't one is a fault of the config", async () => {
    await expect(read({ "a.csv": "a\nx\n" }, { dateFormat: "%Q" })).rejects.toMatchObject({ code: "config" });
  });
});

describe("faults far into a file", () => {
  const start = (row) => `${row.replace(/\w+/, "id")}${row.repeat(200_000)}`;
  const last = async (contents) => {
    const { parts, rowsByFile } = await read(contents, { rows: false });
    const [{ name }] = await query(
      `SELECT name FROM '${parts[0].path}' WHERE _freshet_row = ${[...rowsByFile.values()]}`,
    );
    return name;
  };

  test("a late backslash or bare quote is still detected", async () => {
    expect(await last({ "a.csv": `${start("1,name\n")}2,"a \\"b\\""\n` })).toBe('a "b"');
    expect(await last({ "a.tsv": `${start("1\tname\n")}2\t"Al" Y\n` })).toBe('"Al" Y');
    expect(await last({ "a.csv": `${start("1,name\n")}2,a\\,b\n` })).toBe("a,b");
  });

  test("a byte that is not UTF-8 in a UTF-8 file names its line", async () => {
    const content = Buffer.concat([Buffer.from(start("1,é\n")), Buffer.from([0x32, 0x2c, 0xe9, 0x0a])]);
    expect(await refusal({ "a.csv": content })).toMatch(/line 200002: the text is not valid UTF-8.*encoding/);
  });
});

describe("text that starts as another format does", () => {
  const across257 = (word) => `id,note\n1,${"x".repeat(245)}${word} o preço\n`;
  test.each([
    across257("ajustar"),
    ...["ORC", "PK", "BZh91AY", "ARROW1", "GIF89a", "SQLite format 3", "%PDF-1.4", "PAR1"].map(
      (name) => `${name}\nx\n`,
    ),
    ...["PAR1,PAR2", "<html>,b", "<html_id>,b", "<?xml?>,b", "[],b", "{},b", "[id],b"].map(
      (names) => `${names}\nx,y\n`,
    ),
    ...["Obj\x01b", "PARE\x01b"].map((names) => `${names}\nx\x01y\n`),
    "PK\x01\x01c\nx\x01y\x01z\n",
    "\x01\x01\x01\x01e\nv\x01w\x01x\x01y\x01z\n",
  ])("%j is a CSV", async (content) => {
    for (const format of [undefined, "csv"]) {
      expect((await read({ "a.csv": content, "b.txt": content }, { format, header: true })).rows).toHaveLength(2);
    }
  });

  test.each([
    ["a tar archive", `${"a.csv".padEnd(257, "\0")}ustar\x0000`],
    ["a tar archive", `${"a.csv".padEnd(257, "\0")}ustar  \0`],
    ["Avro", "Obj\x01\x04\x14avro.codec\x08null"],
    ["an ORC file", "ORC\n\x0b\n\x03\0\0\0"],
    ["an HTML or XML page", '<?xml version="1.0"?>\n<Error>Denied, again</Error>'],
    ["a PDF", "%PDF-1.4\n1 0 obj\n"],
    ["binary data", "\0\0\0\0\0"],
  ])("%s is still refused, whatever the setting", async (name, content) => {
    expect(await refusal({ "a.csv": content }, { format: "csv" })).toContain(`it is ${name}`);
  });
});

describe("refusals name the cause and the way out", () => {
  test.each([
    ["two delimiters", "a,b;c\nd,e;f\n", /"," or by ";".*`fileOptions.delimiter`/],
    ["a title or a value", "tags\na|b\nc|d\n", /line 2.*`fileOptions.skipRows` to 1/],
    ["a header narrower than its rows", "a,b\nx,y,z\nu,v,w\n", /line 2: the row has 3 fields/],
    ["unquoted decimal commas", "amount\n1,5\n2,5\n", /line 2: the row has 2 fields/],
    ["an unclosed quote", 'a,b\n1,"x\n2,y\n', /line 2, column "b": a quote is never closed/],
    ["text after a quote", 'a,b\n1,2\n"x"y,3\n', /line 3, column "a": text follows.*`fileOptions.quote`/],
    ["a broken header", '"a"b,c\n1,2\n', /line 1.*text follows/],
    ["Cyrillic", iconv.encode("name\nМосква\n", "windows-1251"), /line 2.*`fileOptions.encoding`/],
    ["two encodings", Buffer.from("name\n\xc3\xa9\n\xe9t\n", "latin1"), /line 3.*not valid UTF-8/],
    ["Polish", iconv.encode("city\nŁódź\n", "windows-1250"), /line 2.*`fileOptions.encoding`/],
    ["Western", iconv.encode(CLEAN, "windows-1252"), /line 2.*`fileOptions.encoding`/],
    ["a cut character", Buffer.from("a\né").subarray(0, -1), /line 2.*not valid UTF-8/],
    ["UTF-16LE without a mark", iconv.encode("id\n1\n", "utf-16le"), /UTF-16.*`fileOptions.encoding`/],
    ["UTF-16BE without a mark", iconv.encode("id\n1\n", "utf-16be"), /UTF-16.*`fileOptions.encoding`/],
    ["cut gzip", gzipSync(CLEAN).subarray(0, -6), /gzip data is damaged or cut short/],
    ["cut zstd", Buffer.from([0x28, 0xb5, 0x2f, 0xfd, 0x20, 9, 0x49, 0, 0, 0x61]), /zstd data is damaged/],
    ["cut zip", "PK\x03\x04rest", /zip data is damaged or cut short/],
    ["an error page", "<!DOCTYPE html>\n<html>", /HTML/],
  ])("%s", async (_, content, message) => {
    expect(await refusal({ "a.csv": content })).toMatch(message);
  });

  test("a Korean syllable that only Windows has", async () => {
    const files = { "a.csv": iconv.encode("a\n똠방\n", "cp949") };
    expect(await refusal(files, { encoding: "euc-kr" })).toMatch(/not valid EUC-KR/);
  });

  test("a setting that a file contradicts", async () => {
    expect(await refusal({ "a.csv": CLEAN }, { compression: "zstd" })).toContain("is not compressed");
    expect(await refusal({ "a.csv": { sql: "SELECT 1" } }, { format: "csv" })).toContain("it is Parquet");
  });
});

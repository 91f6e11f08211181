import { describe, expect, test } from "vitest";
import { useReader } from "./reader.js";

const { read, refusal } = useReader();

async function lines(content: string, options = {}): Promise<string[]> {
  const { rows } = await read({ "a.csv": content }, options);
  return rows.map((row) => Object.values(row).join("~"));
}

describe("backslash escapes in unquoted fields", () => {
  const UNLOAD = 'id|note\n1|a\\|b\n2|two\\\nlines\n3|back\\\\slash\\\\\n4|\\"hi\\"\n5|\\N\n6|\\\\N\n7|C:\\temp\n';
  const NOTES = ["a|b", "two\nlines", "back\\slash\\", '"hi"', null, "\\N", "C:\\temp"];

  test.each([{ escape: "\\" }, { escape: "\\", delimiter: "|", quote: "" }, {}])("with %j", async (options) => {
    const { rows, warnings } = await read({ "a.csv": UNLOAD }, { ...options, nullValues: ["\\N"] });
    expect(rows.map(({ note }) => note)).toEqual(NOTES);
    expect(warnings).toEqual("escape" in options ? [] : [expect.stringContaining("`fileOptions.escape`")]);
  });

  test("quoted fields have the same escapes, and later lines keep their numbers", async () => {
    expect(await lines('a|b\n"x\\|y"|"p\\\nq"\n', { escape: "\\" })).toEqual(["x|y~p\nq"]);
    expect(await refusal({ "a.csv": "a|b\nx|p\\\nq\ny|z|z\n" }, { escape: "\\" })).toContain("line 4");
  });

  test("a backslash is only a backslash where the rows fit with it", async () => {
    expect(await lines("dir,n\nC:\\a\\,1\n\\\\host,2\n")).toEqual(["C:\\a\\~1", "\\\\host~2"]);
    expect(await lines('dir,say\nC:\\a\\,"\\"hi\\""\n', { escape: "\\" })).toEqual(['C:\\a\\~"hi"']);
  });
});

describe("rows that only look like a layout's are data", () => {
  test.each([
    ["colours", "colour,n\n#ff0000,1\n#abc,\n", 2],
    ["hashtags in one column", "tag\n#summer\n# winter\n", 2],
    ["serial numbers", "id,n\n1,5\n#2,6\n", 2],
    ["a count's name", "metric,n\nsales,5\n# of orders,6\n", 2],
    ["a company called Total", "name,country,n\nShell,UK,5\nBP,UK,6\nTotal,FR,7\n", 3],
    ["a kind of row called total", "kind,n\nnet,5\ntotal,5\nnet,1\ntotal,11\n", 4],
    ["a last word", "word,meaning\nsome,a few\ntotal,all\n", 2],
    ["a last row without a key", "id,n\na,10\nb,20\n,30\n", 3],
    ["an unknown first value", "name,age\nAnn,unknown\nBo,5\nCy,6\n", 3],
    ["a first code with a letter", "code,name\nA1,x\n123,y\n456,z\n", 3],
  ])("%s", async (_, content, count) => {
    expect(await lines(content)).toHaveLength(count);
  });

  test("a cut row of colours is no comment", async () => {
    expect(await refusal({ "a.csv": "colour,n\n#ff0000,1\n#abc\n" })).toMatch(/line 3: the row has 1 field/);
  });
});

describe("a row that may not be data fails, and the named setting decides", () => {
  const TABLE = "name,n\nAnn,1\nBo,2\nCy,4\n";
  const below = (row: string): string => TABLE.replace("\n", `\n${row}\n`);

  test.each([
    ["totals that aren't sums", `${TABLE}Total,2.33\n`, 5, { skipFooter: 1 }, { skipFooter: 0 }],
    ["sums without a label", `${TABLE},7\n`, 5, { skipFooter: 1 }, { skipFooter: 0 }],
    ["sums with a longer label", `${TABLE}Total sales,7\n`, 5, { skipFooter: 1 }, { skipFooter: 0 }],
    ["a second header", below("Kunde,Anzahl"), 2, { headerRows: 2 }, { headerRows: 1 }],
    ["a comment with a delimiter", below("# first, draft"), 2, { comment: "#" }, { comment: "" }],
  ])("%s", async (_, content, line, without, asData) => {
    const [setting] = Object.keys(without);
    expect(await refusal({ "a.csv": content })).toMatch(new RegExp(`line ${line}: .*\`fileOptions.${setting}\``));
    expect(await lines(content, without)).toEqual(["Ann~1", "Bo~2", "Cy~4"]);
    expect(await lines(content, asData)).toHaveLength(4);
    const { rows, warnings } = await read({ "a.csv": content }, { hasOlderReader: true });
    expect([rows.length, warnings[0]]).toEqual([4, expect.stringContaining(`\`fileOptions.${setting}\``)]);
  });

  test.each(["Yhteensä,,11", ",,11"])("the sums %s below numbered rows", async (row) => {
    expect(await refusal({ "a.csv": `id,name,n\n1,a,5\n2,b,6\n${row}\n` })).toMatch(/line 4: .*skipFooter/);
  });

  test("names of groups above the header", async () => {
    const content = "Who,,Sold,\nid,name,n,price\n1,Ann,2,3.5\n";
    expect(await refusal({ "a.csv": content })).toMatch(/line 2: .*`skipRows`/);
    expect(await lines(content, { skipRows: 1 })).toEqual(["1~Ann~2~3.5"]);
  });

  test("notes below the table", async () => {
    const content = `${TABLE}\nSource: ERP\n,\nPrinted "today\n\n`;
    expect(await refusal({ "a.csv": content })).toMatch(/line 6: .*`skipFooter`/);
    expect(await lines(content, { skipFooter: 2 })).toHaveLength(3);
  });
});

test("the last row of a file of many chunks is found", async () => {
  const content = `name,n\n${"some name,2\n".repeat(200_000)}Total,400000\n`;
  for (const options of [{}, { skipFooter: 1 }]) {
    const { rowsByFile } = await read({ "a.csv": content }, { ...options, rows: false });
    expect(rowsByFile.get("a.csv")).toBe(200_000);
  }
});

test("dates and numbers in forms that aren't read stay as spelled, each with a warning", async () => {
  const dates = ["14.03.26", "14. März 2026", "14. 3. 2026", "2026.03.14", "2026年3月14日"];
  const times = ["2026-03-14 09:30:00 CET", "2026-03-14 09:30:00 +0100", "Sat, 14 Mar 2026 09:30:00 GMT"];
  const warned = [...dates, ...times, "1'234.50", "1,23,456.50", "2026-03-14T09:30:00Z"];
  const first = [...warned, "1.2.3", "10.0.0.1", "12 Main Street"];
  const second = first.with(warned.length - 1, "2026-03-14T09:30:00");
  const content = [first.map((_, at) => `c${at}`), first, second].map((row) => row.join(";")).join("\n");
  const { rows, warnings } = await read({ "a.csv": content });
  expect(rows.map((row) => Object.values(row))).toEqual([first, second]);
  expect(warnings).toEqual(warned.map((_, at) => expect.stringContaining(`Column "c${at}" stays text`)));
});

test("many small files with other headers make one part, in which each value has its column", async () => {
  const numbers = Array.from({ length: 20 }, (_, at) => at);
  const file = (n) => (n % 2 ? `own_${n},id\nx${n},${n}\n` : `id,note,own_${n}\n${n},"a\nb",${n}.5\n`);
  const { parts, rows } = await read(Object.fromEntries(numbers.map((n) => [`${n}.csv`, file(n)])));
  expect(parts).toHaveLength(1);
  expect(rows.map((row) => Object.fromEntries(Object.entries(row).filter(([, value]) => value !== null)))).toEqual(
    numbers.map((n) => ({
      id: `${n}`,
      ...(n % 2 ? { [`own_${n}`]: `x${n}` } : { note: "a\nb", [`own_${n}`]: `${n}.5` }),
    })),
  );
});

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { isTotalLabel, TOTAL_LABEL, TOTAL_WORDS } from "../../../src/workbench/read/csv/total-labels.js";
import { useReader } from "./reader.js";

const { read, refusal } = useReader();

/** Rows are written with `/` between them, and a subtotal starts with `>`. */
const csv = (rows: string): string => `${rows.replaceAll(">", "").replaceAll("/", "\n")}\n`;

describe("subtotals fail their file, until `subtotals` decides", () => {
  test.each([
    ["Excel's", "area,item,n/N,a,10/N,b,20/>N Total,,30/S,c,5/>S Total,,5/>Grand Total,,35"],
    ["Excel's, above", "area,item,n/>Grand Total,,35/>N Total,,30/N,a,10/N,b,20/>S Total,,5/S,c,5"],
    ["of groups of one row", "k,n/a,5/>a Total,5/b,7/>b Total,7/>Grand Total,12"],
    ["in one group only", "item,n/a,1/b,2/>Subtotal,3/c,9"],
    ["beside their group's name", "area,item,n/N,a,10/N,b,20/>N,Total,30/S,c,5/S,d,6/>S,Total,11"],
    ["in a column of dates", "day,n/2026-01-01,4/2026-01-01,5/>2026-01-01 Total,9/2026-01-02,7/>2026-01-02 Total,7"],
    ["beside averages", "item,n,price/a,2,1.50/b,4,2.50/>** TOTAL:,6,2.00/c,1,9.00/d,3,1.00/>** TOTAL:,4,5.00"],
    ["of rounded amounts", "item,n/a,0.33/b,0.33/c,0.33/>North total (3),1.00/d,-2.50/e,1.25/>South total (2),-1.25"],
    ["with decimal commas", "Ort;Wert/a;1.000,50/b;2,25/>Nord Ergebnis;1.002,75/c;1,5/>Süd Ergebnis;1,5"],
    [
      "on two levels",
      "k,n/a,1/b,4/>A total,5/c,7/d,9/>B total,16/>EU total,21/e,2/f,6/>C total,8/>US total,8/>Total,29",
    ],
    ["around a company", "k,n/Shell,10/Total Energies,25/BP,7/>Total Oil,42/RWE,3/Total Energies,8/>Total Power,11"],
    ["in Russian", "k,n/а,10/б,20/>ИТОГО,30/в,1/г,5/>Итого,6"],
  ])("%s", async (_, table) => {
    const [files, rows] = [{ "a.csv": csv(table) }, table.split("/")];
    const line = rows.findIndex((row) => row.startsWith(">")) + 1;
    expect(await refusal(files)).toMatch(new RegExp(`line ${line}: .*subtotal.*\`fileOptions.subtotals\``));
    const clean = await read({ "a.csv": csv(rows.filter((row) => !row.startsWith(">")).join("/")) });
    const skipped = await read(files, { subtotals: "skip" });
    expect([skipped.rows, skipped.types, skipped.warnings]).toEqual([clean.rows, clean.types, []]);
    expect((await read(files, { subtotals: "keep" })).rows).toHaveLength(rows.length - 1);
  });

  test("a group may span many chunks", async () => {
    const content = `name,n\n${"some name,2\n".repeat(200_000)}Subtotal,400000\nother,1\n`;
    expect(await refusal({ "a.csv": content })).toContain("line 200002");
  });

  test("`skip` fails for a subtotal that doesn't add up, and leaves out one of a single row", async () => {
    const wrong = csv("k,n/a,1/b,4/A total,5/c,7/d,9/B total,99/e,1/f,1/C total,2");
    expect(await refusal({ "a.csv": wrong }, { subtotals: "skip" })).toMatch(/line 7: .*has no sum/);
    expect((await read({ "a.csv": csv("k,n/a,4/A total,4") }, { subtotals: "skip" })).rows).toHaveLength(1);
  });

  test("an older reader's table goes on getting them, with a warning", async () => {
    const { rows, warnings } = await read({ "a.csv": csv("k,n/a,1/b,4/Subtotal,5/c,7") }, { hasOlderReader: true });
    expect([rows.length, warnings]).toEqual([4, [expect.stringContaining("`fileOptions.subtotals`")]]);
  });
});

describe("ordinary rows are data, with or without `skip`", () => {
  test.each([
    ["a company", "name,n/Shell,5/BP,6/Total Energies,12/Eni,4"],
    ["a company in the third of some numbered rows", "id,name/1,Shell/2,BP/3,Total Energies/4,Eni"],
    ["a company called Total there", "id,name,n/1,Shell,5/2,BP,9/3,Total,4/4,Eni,1"],
    ["a company with one sum by chance", "name,n,price/Shell,2,1.50/BP,3,2.50/Total Energies,5,9.10/Eni,1,3.00"],
    ["a company with a sum by chance, and its own text", "name,land,n/Shell,UK,5/BP,UK,6/Total,FR,11/Eni,IT,1"],
    ["a category", "kind,n/Partial,5/None,6/Total,8/Partial,1/Total,3/None,2"],
    ["a last result", "Posten,Wert/Umsatz,100/Kosten,80/Ergebnis,20"],
    ["zeros", "name,n/Shell,0/BP,0/Total Energies,0/Eni,0"],
  ])("%s", async (_, table) => {
    for (const options of [{}, { subtotals: "skip" }])
      expect((await read({ "a.csv": csv(table) }, options)).rows).toHaveLength(table.split("/").length - 1);
  });
});

test("a category that now and then has a sum is data", async () => {
  const rows = Array.from(
    { length: 600 },
    (_, at) => `${["Net", "Tax", "Total"][at % 3]},${1 + (((at * at) % 7) % 3)}`,
  );
  expect((await read({ "a.csv": csv(`kind,n/Net,1/Tax,1/Total,2/${rows.join("/")}/Net,1`) })).rows).toHaveLength(604);
});

test("the test of a field's bytes agrees with the pattern", () => {
  const words = TOTAL_WORDS.flatMap((word) => [word, word.toUpperCase()]);
  const piece = fc.oneof(fc.constantFrom(...words), fc.constantFrom(" ", ":", "*", "-", "(", ")", " (x)", "é", "1"));
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 5 }), (pieces) => {
      const bytes = Buffer.from(`x${pieces.join("")}y`);
      return isTotalLabel(bytes, 1, bytes.length - 1) === TOTAL_LABEL.test(pieces.join(""));
    }),
    { numRuns: 5000 },
  );
});

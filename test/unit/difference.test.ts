import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { describe } from "../../src/workbench/rows/conform.js";
import { differenceBetween } from "../../src/workbench/rows/difference.js";
import { compareHashed, compareTables, hashBasis, hashedRows, totalOf } from "../../src/workbench/rows/hashed-rows.js";
import type { Rows } from "../../src/workbench/rows/rows.js";
import { Workbench } from "../../src/workbench/session/workbench.js";

const folder = mkdtempSync(join(tmpdir(), "difference-"));
const bench = await Workbench.open(folder);
afterAll(async () => {
  await bench.close();
  rmSync(folder, { recursive: true });
});

async function rows(names: string, values: string): Promise<Rows> {
  const from = `(FROM (VALUES ${values}) AS listed (${names}))`;
  return { columns: await describe(bench, from), from };
}

async function listed({ from }: Rows): Promise<string[]> {
  const found = await bench.query<{ row: string }>(`SELECT concat_ws(' ', *COLUMNS(*)) AS row FROM ${from} ORDER BY 1`);
  return found.map(({ row }) => row);
}

test("pairs rows by their keys, across a wider type and a new column, whatever the added columns hold", async () => {
  const had = await rows("id, v, _freshet_row", "(1, 10, 1), (2, 20, 2), (3, 30, 3), (NULL, 40, 4), (5, 50, 5)");
  const has = await rows(
    "id, v, note, _freshet_row",
    "(1, 10.0, NULL, 9), (2, 20.5, NULL, 2), (NULL, 40.0, 'x', 4), (5, 50.0, NULL, 5), (5, 50.0, NULL, 6)",
  );
  const { added, changed, replaced, removed, counts } = await differenceBetween(bench, { had, has }, ["ID"]);
  expect(counts).toEqual({ added: 1, changed: 2, removed: 1 });
  expect(await listed(added)).toEqual([expect.stringMatching(/^5 50.0 [56]$/)]);
  expect(await listed(changed)).toEqual(["2 20.5 2", "40.0 x 4"]);
  expect(await listed(replaced)).toEqual(["2 20 2", "40 4"]);
  expect(await listed(removed)).toEqual(["3 30 3"]);
});

test.each([[[]], [["id", "withheld"]]])("finds no changed row by the keys %j", async (keys) => {
  const sides = { had: await rows("id, v", "(1, 'a'), (2, 'b')"), has: await rows("id, v", "(1, 'a'), (2, 'c')") };
  expect((await differenceBetween(bench, sides, keys)).counts).toEqual({ added: 1, changed: 0, removed: 1 });
});

test("hashes give the counts that the values do, with repeated rows and keys, and nested values", async () => {
  const side = fc.array(fc.tuple(fc.constantFrom("1", "2", "NULL"), fc.constantFrom("[]", "[1]", "NULL")), {
    maxLength: 4,
  });
  for (const [common, gone, come] of fc.sample(fc.tuple(side, side, side), { seed: 7, numRuns: 12 })) {
    const sideOf = (own: string[][]): Promise<Rows> =>
      rows("id, v", [["3", "[3]"], ...common, ...own].map((row) => `(${row})`).join());
    const [had, has] = [await sideOf(gone), await sideOf(come)];
    const basis = hashBasis(had.columns, has.columns, ["id"]);
    const hashed = { had: hashedRows(had, "'a'", basis), has: hashedRows(has, "'a'", basis) };
    const { counts } = await differenceBetween(bench, { had, has }, ["id"]);
    for (const compare of [compareHashed, compareTables])
      expect((await compare(bench, hashed, basis)).counts, JSON.stringify([common, gone, come])).toEqual(counts);
  }
});

test("the checksum has the value that stored receipts add to, in every version of DuckDB", async () => {
  const { checksum } = await totalOf(
    bench,
    hashedRows(await rows("id, note", "(-1, 'a text of 18 bytes'), (2, NULL)"), "NULL"),
  );
  expect(checksum).toBe("1526462658f9d978");
});

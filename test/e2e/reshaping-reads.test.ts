import { describe, expect, test } from "vitest";
import type { Extract } from "../../src/ports/table-source.js";
import { createProject } from "../support/project.js";
import { sampleCases } from "../support/sample.js";
import { intercepting } from "../support/share-faults.js";
import { WAREHOUSES } from "../support/warehouses.js";

const ROWS = 1000;
const IDS = Array.from({ length: ROWS }, (_, id) => id);
const FROM_ARCHIVE = /takes the other rows from the archive/;

/** A delivered table whose `note` is masked. It has two rows for each `version`, and `where` admits the even ids. */
async function createMasked(settings) {
  const project = await createProject({
    from: "duckdb",
    cursor: "version",
    where: { side: ["0"] },
    mask: { note: "null" },
    ...settings,
  });
  await project.source.execute(
    `CREATE TABLE orders (id BIGINT, version BIGINT, side BIGINT, note VARCHAR);
     INSERT INTO orders VALUES ${IDS.map((id) => `(${id}, ${id >> 2}, ${id % 2}, 'n${id}')`)}`,
  );
  await project.run();
  return project;
}

/** How many values of `note` some work reads from the source. */
async function notesRead(project, work: () => Promise<unknown>): Promise<number> {
  let rows = 0;
  project.connectors = intercepting(async (name: string, call: () => Promise<Extract>) => {
    const result = await call();
    if (/^extract(Differing)?$/.test(name) && result.columns.some((one) => /^note$/i.test(one.name)))
      rows += result.rows;
    return result;
  }, "source");
  await work();
  return rows;
}

const work = async (project) => (await project.plan("backfill")).forecast.find(({ topic }) => topic === "repair").text;
const inSource = async (project) =>
  (await project.source.query("SELECT * FROM orders WHERE side = 0")).map((row) => Object.values(row).join()).sort();

describe.for(
  sampleCases(
    WAREHOUSES.map(({ name }) => name),
    1,
  ),
)("from %s", (from) => {
  test("removing a mask, and renaming the key, read only the rows that have changed", async () => {
    const project = await createMasked({ from, primaryKeys: ["id"] });
    await project.source.execute("UPDATE orders SET note = 'synced' WHERE id = 2; DELETE FROM orders WHERE id = 4");
    await project.run();
    await project.source.execute(
      `UPDATE orders SET note = 'edited' WHERE id = 20; UPDATE orders SET side = 1 - side WHERE id IN (30, 31);
       DELETE FROM orders WHERE id = 500; INSERT INTO orders VALUES (5000, 7, 0, 'late')`,
    );
    project.set({ mask: undefined });
    expect(await work(project)).toMatch(FROM_ARCHIVE);
    expect(await notesRead(project, () => project.backfill())).toSatisfy((rows) => rows >= 4 && rows < ROWS / 10);
    expect(await project.rows()).toEqual(await inSource(project));

    project.set({ rename: { id: "number", version: "revision" }, primaryKeys: ["number"], cursor: "revision" });
    expect(await notesRead(project, () => project.backfill())).toBe(0);
    expect((await project.columns()).slice(0, 2)).toEqual(["number", "revision"]);
    await project.source.execute("DELETE FROM orders WHERE id = 600");
    expect(await notesRead(project, () => project.run())).toBeLessThan(ROWS / 10);
    expect([await project.rows(), await project.reasons()]).toEqual([await inSource(project), []]);
  });
});

test.for(
  sampleCases(
    [
      ["has only grown", "INSERT INTO orders VALUES (5000, 900, 0, 'new')", true],
      ["has lost one of two rows with a cursor value", "DELETE FROM orders WHERE id = 400", false],
      ["has moved a row out of where", "UPDATE orders SET side = 1 WHERE id = 400", false],
      ["has updated a row", "UPDATE orders SET note = 'edited' WHERE id = 400", false],
    ] as const,
    1,
  ),
)("an append whose source %s gets the source's rows, as its plan says", async ([, change, isArchived]) => {
  const project = await createMasked({ pattern: "append", ttl: "none" });
  await project.source.execute(change);
  await project.run();
  await project.dismiss();
  project.set({ mask: undefined });
  expect(FROM_ARCHIVE.test(await work(project))).toBe(isArchived);
  expect(await notesRead(project, () => project.backfill())).toSatisfy((rows) => (rows === 0) === isArchived);
  expect(await project.rows()).toEqual(await inSource(project));
});

test("an append's erased row doesn't pass for a deleted one with the same cursor value", async () => {
  const project = await createMasked({ pattern: "append", ttl: "none" });
  await project.engine().erase({}, { where: { id: ["400"] } });
  await project.source.execute("DELETE FROM orders WHERE id = 402");
  await project.run();
  project.set({ mask: undefined });
  await project.backfill();
  expect(await project.rows()).toEqual((await inSource(project)).filter((row) => !row.startsWith("400,")));
});

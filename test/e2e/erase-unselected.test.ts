import { expect, test } from "vitest";
import { createProject } from "../support/project.js";
import { sampleTests } from "../support/sample.js";
import { intercepting } from "../support/share-faults.js";
import { filesIn, textOfFiles } from "../support/stored-text.js";
import { tableCustomers } from "../support/table-customers.js";

sampleTests(3);

const ANN = { where: { email: ["ann@x"] } };
const MERGE = { pattern: "merge", primaryKeys: ["id"], cursor: "seen" };
const csv = (...rows: string[]) => `id,seen,name,email\n${rows.join("\n")}\n`;
const erase = async (project, request, options = {}) => (await project.engine(options).erase({}, request)).erasures[0];
const outcomes = ({ places }) => places.map(({ status, rows }) => `${status} ${rows}`);
const stored = (project) => textOfFiles(filesIn(project.home, ".freshet", "share", "c0", "c1", "c2"));

test("from files: a share without the column loses the rows, and rows of a file that has gone are named", async () => {
  const project = await createProject({ select: ["id", "name"], ...MERGE });
  await project.put({ "1.csv": csv("1,1,Older,old@x", "2,1,Bob,bob@x", "3,1,Annabel,ann@x") });
  await project.run();
  await project.put({ "2.csv": csv("1,2,Annabel,ann@x", "3,2,Cat,cat@x", "4,1,Dan,dan@x") });
  await project.backfill();
  expect(outcomes(await erase(project, { ...ANN, dryRun: true }))).toEqual(["erased 1"]);
  expect(outcomes(await erase(project, ANN))).toEqual(["erased 1"]);
  for (const step of ["run", "backfill", "rollback"]) {
    expect(await project.rows()).toEqual(["2,Bob", "3,Cat", "4,Dan"]);
    expect(await stored(project)).not.toMatch(/Annabel|ann@x/);
    await project[step]();
  }

  const other = await createProject({ select: ["id", "name"] });
  await other.put({
    "1.csv": csv("1,1,Annabel,ann@x", "2,1,Bob,bob@x"),
    "2.csv": csv("3,1,Cat,cat@x", "4,1,Dan,dan@x"),
  });
  await other.run();
  await other.put({ "2.csv": csv("5,1,Annabel,ann@x", "4,1,Dan,dan@x") });
  const record = await erase(other, ANN);
  expect([outcomes(record), await other.rows()]).toEqual([["unreached 1"], ["2,Bob", "3,Cat", "4,Dan"]]);
  expect(record.places[0].notes).toEqual([expect.stringMatching(/^2 rows of the share couldn't be matched/)]);
  await erase(other, { where: { email: ["bob@x"] } });
  expect(await other.rows()).toEqual(["3,Cat", "4,Dan"]);
});

test("from a table: rows are found by key or by their values, and another's equal row stays", async () => {
  const project = await tableCustomers([
    { ...MERGE, select: ["id", "note"] },
    { pattern: "append", cursor: "seen", select: ["region"] },
    { pattern: "overwrite", exclude: ["secret"], rename: { note: "text" } },
  ]);
  await project.source.execute(
    `INSERT INTO orders VALUES (1, 1, 'EU', 'Annabel', 'ann@x'), (2, 1, 'EU', 'Bob', 'bob@x'), (3, 1, 'EU', 'Cat', 'cat@x'), (4, 1, 'US', 'Dan', 'dan@x')`,
  );
  await project.all();
  const request = { where: { secret: ["ann@x"] } };
  const down = intercepting(
    async (name, call) => (name === "extract" ? Promise.reject(new Error("down")) : call()),
    "source",
  );
  expect(await erase(project, request, { connectors: down })).toMatchObject({ finishedAt: null });
  expect(outcomes(await erase(project, {}))).toEqual(["erased 1", "erased 1", "erased 1"]);
  expect(outcomes(await erase(project, request))).toEqual(["erased 0", "erased 0", "erased 0"]);
  expect(outcomes(await erase(project, { where: { secret: ["bob@x"] } }))).toEqual([
    "erased 1",
    "erased 1",
    "erased 1",
  ]);
  const scope = { transfers: ["c0", "c1", "c2"] };
  const expectGone = async () => {
    const rows = [await project.rowsOf(0), await project.rowsOf(1), await project.rowsOf(2)];
    expect(rows).toEqual([
      ["3", "4"],
      ["EU", "US"],
      ["3", "4"],
    ]);
    expect(await stored(project)).not.toMatch(/Annabel|ann@x/);
  };
  await expectGone();
  const { verifications } = await project.engine().verify(scope, { repair: true });
  expect(verifications.map(({ differences }) => differences)).toEqual([[], [], []]);
  for (const kind of ["run", "backfill", "rollback"]) {
    await project.all(kind, scope);
    await expectGone();
  }
});

test("from a table: a row that the source has deleted is named, and an entity without the column is left alone", async () => {
  const project = await tableCustomers([
    { ...MERGE, select: ["id"] },
    { location: "items", select: ["id"] },
  ]);
  await project.add([1, 1, "EU"], [2, 1, "US"]);
  await project.source.execute("CREATE TABLE items AS SELECT 1 AS id, 2 AS price");
  await project.all();
  await project.source.execute("DELETE FROM orders WHERE id = 1");
  expect(outcomes(await erase(project, { where: { secret: ["EU-secret"] } }))).toEqual([
    "unreached 0",
    "lacksColumn 0",
  ]);
});

test.for([undefined, ["id", "name"]])(
  "a first backfill doesn't publish rows that were erased as it loaded, with select %s",
  async (select) => {
    const project = await createProject({ to: "delta", select, ...MERGE });
    await project.put({ "1.csv": csv("1,1,Annabel,ann@x", "2,1,Bob,bob@x") });
    const calls: string[] = [];
    const connectors = intercepting(async (name, call) => {
      if (name === "create" && !calls.includes(name)) await erase(project, ANN, { leaseWait: 0 });
      calls.push(name);
      return call();
    });
    const { error } = await project.attempt("run", {}, { connectors });
    expect([error?.code, calls.includes("publish")]).toEqual(["superseded", false]);
    await project.run();
    expect(await project.rows()).toEqual([expect.stringContaining("Bob")]);
    expect(await stored(project)).not.toMatch(/Annabel|ann@x/);
  },
);

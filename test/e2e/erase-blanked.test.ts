import { expect, test } from "vitest";
import { createProject } from "../support/project.js";
import { sampleTests } from "../support/sample.js";
import { intercepting } from "../support/share-faults.js";
import { filesIn, textOfFiles } from "../support/stored-text.js";
import { tableCustomers } from "../support/table-customers.js";

sampleTests(2);

const ANN = { where: { secret: ["ann@x"] } };
const MERGE = { pattern: "merge", primaryKeys: ["id"], cursor: "seen" };
const LACKING = { ...MERGE, select: ["id", "note"] };
const PEOPLE = `INSERT INTO orders VALUES (1, 1, 'EU', 'Annabel', 'ann@x'), (2, 1, 'EU', 'Bob', 'bob@x'),
  (3, 1, 'EU', 'Cat', 'cat@x'), (4, 1, 'US', 'Dan', NULL)`;
const erase = async (project, request, scope = {}, options = {}) =>
  (await project.engine(options).erase(scope, request)).erasures[0];
const outcomes = ({ places }) => places.map(({ status, rows }) => `${status} ${rows}`);
const stored = (project) => textOfFiles(filesIn(project.home, ".freshet", "share", "c0", "c1", "c2"));

/** Customers whose archives share nothing, since each was added after the others had run. */
async function separateCustomers(entities) {
  const project = await tableCustomers(entities);
  await project.source.execute(PEOPLE);
  const { transfers } = project.config;
  const all = { ...transfers };
  for (const name of Object.keys(all)) {
    project.edit((config) => Object.assign(config, { transfers: { [name]: all[name] } }));
    await project.all();
  }
  project.edit((config) => Object.assign(config, { transfers: all }));
  return project;
}

test.for([
  "UPDATE orders SET secret = NULL, seen = 2 WHERE id = 1",
  "UPDATE orders SET secret = 'deleted-1@invalid', seen = 2 WHERE id = 1",
  "DELETE FROM orders WHERE id = 1",
])(
  "another entity's archive finds the rows, after it has been erased itself, and they stay out: %s",
  async (change) => {
    const project = await separateCustomers([MERGE, LACKING, { pattern: "overwrite", select: ["id", "note"] }]);
    await project.source.execute(change);
    expect(outcomes(await erase(project, { ...ANN, dryRun: true }))).toEqual(["erased 1", "erased 1", "erased 1"]);
    // The erasure stops after the entity that has the column, and another command carries on.
    let extracts = 0;
    const connectors = intercepting(
      async (name, call) => (name === "extract" && extracts++ > 0 ? Promise.reject(new Error("down")) : call()),
      "source",
    );
    expect(outcomes(await erase(project, ANN, {}, { connectors }))).toEqual(["erased 1", "pending 0", "pending 0"]);
    expect(outcomes(await erase(project, {}))).toEqual(["erased 1", "erased 1", "erased 1"]);
    for (const kind of ["run", "backfill"]) {
      await project.all(kind, { transfers: ["c0", "c1", "c2"] });
      for (const at of [0, 1, 2]) expect(await project.rowsOf(at)).toEqual(["2", "3", "4"]);
      expect(await stored(project)).not.toMatch(/Annabel|ann@x/);
    }
    await project.source.execute(
      "DELETE FROM orders WHERE id = 1; INSERT INTO orders VALUES (1, 3, 'EU', 'Eve', 'eve@x')",
    );
    await project.all();
    for (const at of [0, 1, 2]) expect(await project.rowsOf(at)).toEqual(["1", "2", "3", "4"]);
  },
);

test("an entity outside the scope finds a deleted row without any key, and a row that has passed to another stays", async () => {
  const keyless = await separateCustomers([
    { pattern: "append", cursor: "seen" },
    { pattern: "append", cursor: "seen", select: ["note"], rename: { secret: "email" } },
  ]);
  await keyless.source.execute("DELETE FROM orders WHERE id = 1");
  expect(outcomes(await erase(keyless, ANN, { transfers: ["c1"] }))).toEqual(["erased 1"]);
  expect([await keyless.rowsOf(0), await keyless.rowsOf(1)]).toEqual([
    ["1", "2", "3", "4"],
    ["Bob", "Cat", "Dan"],
  ]);

  const project = await separateCustomers([LACKING, MERGE]);
  await project.source.execute("UPDATE orders SET secret = 'bob@x', note = 'Bob too', seen = 2 WHERE id = 1");
  const record = await erase(project, ANN);
  expect(record.unreached.join()).toMatch(/1 row of .* once had the value, but the source has another.* erase by "id"/);
  await project.all();
  expect(await project.rowsOf(0, 2)).toEqual(["1,Bob too", "2,Bob", "3,Cat", "4,Dan"]);
  expect(await stored(project)).not.toMatch(/Annabel|ann@x/);
});

test("a file that the source has rewritten is judged by another entity's copy, and its blanked row stays out", async () => {
  const csv = (email: string) => `id,seen,note,secret\n1,1,Annabel,${email}\n2,1,Bob,bob@x\n`;
  const project = await createProject(LACKING);
  await project.put({ "1.csv": csv("ann@x") });
  await project.run();
  project.edit((config) => {
    config.shares.c0 = { type: "duckdb", path: "./c0.duckdb" };
    const whole = { source: "landing", share: "c0", entities: { orders: { location: "orders/", ...MERGE } } };
    config.transfers = { all: whole, ...config.transfers };
  });
  await project.engine().run();
  await project.put({ "1.csv": csv("") });
  expect(outcomes(await erase(project, { where: { secret: ["zoe@x"] } }))).toEqual(["erased 0", "erased 0"]);
  expect(outcomes(await erase(project, ANN))).toEqual(["erased 1", "erased 1"]);
  await project.backfill();
  expect(await project.rows()).toEqual(["2,Bob"]);
  expect(await stored(project)).not.toMatch(/Annabel|ann@x/);
});

test("where nothing links the value to a row, the command says so and exits 3", async () => {
  const project = await separateCustomers([LACKING]);
  await project.source.execute("UPDATE orders SET secret = NULL WHERE id = 1");
  const { code, stdout } = await project.cli("erase", "--where", "secret=ann@x", "--yes");
  expect([code, stdout.replace(/\s+/g, " ")]).toEqual([
    3,
    expect.stringMatching(/No row matched\..* only be found by its key\..*freshet erase c0.* --where id=VALUE --yes/),
  ]);
  // Here the source still gives the key, so the row stays out when it is blanked afterwards.
  expect(outcomes(await erase(project, { where: { secret: ["bob@x"] } }))).toEqual(["erased 1"]);
  await project.source.execute("UPDATE orders SET secret = '', seen = 2 WHERE id = 2");
  await project.all();
  expect(await project.rowsOf(0)).toEqual(["1", "3", "4"]);
});

test("a key that another person has taken since the last sync keeps its row, and a placeholder that was synced doesn't", async () => {
  const project = await separateCustomers([MERGE]);
  await project.source.execute("UPDATE orders SET secret = '[Redacted]', seen = 2 WHERE id IN (2, 3)");
  await project.all();
  await project.source.execute("UPDATE orders SET secret = 'eve@x', note = 'Eve', seen = 3 WHERE id = 1");
  await erase(project, { where: { secret: ["ann@x", "bob@x"] } });
  await project.all();
  expect(await project.rowsOf(0, 3)).toEqual(["1,3,EU", "3,2,EU", "4,1,US"]);
});

test("a key that was found in one customer's files says nothing of another's", async () => {
  const project = await createProject({ ...MERGE, globs: ["acme/*"] });
  project.edit(({ transfers: { sales } }) => {
    sales.entities.others = { ...sales.entities.orders, globs: ["globex/*"] };
  });
  const csv = (...rows: string[]) => `id,seen,note,secret\n${rows.join("\n")}\n`;
  await project.put({
    "acme/1.csv": csv("1,1,Annabel,ann@x", "2,1,Bob,"),
    "globex/1.csv": csv("1,1,Dan,", "2,1,Annabel,ann@x"),
  });
  await project.engine().run();
  expect(outcomes(await erase(project, ANN))).toEqual(["erased 1", "erased 1"]);
  await project.put({ "acme/2.csv": csv("1,2,Annabel,"), "globex/2.csv": csv("2,2,Annabel,") });
  await project.engine().run();
  expect([await project.rows(), await project.rows("others")]).toEqual([["2,1,Bob,"], ["1,1,Dan,"]]);
});

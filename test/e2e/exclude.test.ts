import { expect, test } from "vitest";
import { createProject } from "../support/project.js";
import { traces } from "../support/traces.js";

const PEOPLE = "id,name,ssn\n1,Ann,secret-1\n";

test("an excluded column is withdrawn by the next run, and a misspelt one stops it", async () => {
  const project = await createProject({ primaryKeys: ["id"], backfill: { onChange: "pause" } });
  await project.put({ "a.csv": PEOPLE });
  await project.run();
  project.set({ exclude: ["snn"] });
  expect((await project.attempt()).error.message).toMatch(/exclude names the column "snn".*Did you mean "ssn"\?/s);

  project.set({ exclude: ["SSN"] });
  await project.put({ "b.csv": "id,name,ssn,city\n2,Bo,secret-2,Oslo\n" });
  expect((await project.run()).withdrawal.removed.columns).toEqual(["ssn"]);
  expect([await project.rows(), await project.reasons()]).toEqual([["1,Ann,", "2,Bo,Oslo"], []]);
  expect(traces(project, "secret-")).toEqual([]);

  project.set({ exclude: ["sssn"] });
  expect([(await project.attempt()).status === "succeeded", traces(project, "secret-")]).toEqual([false, []]);
  project.set({ exclude: undefined });
  await project.run();
  expect(await project.rows()).toEqual(["1,Ann,secret-1,", "2,Bo,secret-2,Oslo"]);
});

test("an excluded column isn't archived, may leave the files, and can't come back under another name", async () => {
  const project = await createProject({ exclude: ["ssn"] });
  await project.put({ "a.csv": PEOPLE });
  await project.run();
  expect(traces(project, "secret-", [".freshet", "share"])).toEqual([]);
  await project.put({ "b.csv": "id,name\n2,Bo\n" });
  await project.run();

  await project.put({ "c.csv": "id,name,social\n3,Cy,secret-3\n" });
  for (const kind of ["run", "backfill"])
    expect((await project.attempt(kind)).error.message).toMatch(/"c.csv" lacks the column "ssn".*the new "social"/);
  expect(await project.rows()).toEqual(["1,Ann", "2,Bo"]);
});

test("a source table that renames an excluded column stops the run", async () => {
  const project = await createProject({ from: "duckdb", primaryKeys: ["id"], exclude: ["id", "ssn"] });
  await project.source.execute("CREATE TABLE orders AS SELECT 1 AS id, 'Ann' AS name, 'secret-1' AS ssn");
  await project.run();
  await project.source.execute("UPDATE orders SET name = 'Anne'");
  await project.run();
  expect(await project.rows()).toEqual(["Anne"]);
  await project.source.execute("ALTER TABLE orders RENAME ssn TO social");
  expect((await project.attempt()).error.message).toMatch(/lacks the column "ssn".*the new "social"/);
});

test("an entity's exclude adds to its dataset's, and beside select a misspelt name still stops the run", async () => {
  const project = await createProject({ use: "people", exclude: ["name"], select: ["id", "name", "ssn"] });
  const inherit = (exclude) => project.edit((config) => Object.assign(config, { datasets: { people: { exclude } } }));
  await project.put({ "a.csv": "id,name,ssn,dob\n1,Ann,secret-1,x\n" });
  inherit(["snn"]);
  expect((await project.attempt()).error.message).toMatch(/Did you mean "ssn"/);
  inherit(["ssn"]);
  await project.run();
  inherit(["ssn", "dob"]);
  await project.run();
  expect([await project.rows(), await project.reasons()]).toEqual([["1"], []]);
});

test.for([{ exclude: ["a"] }, { rename: { a: "b" } }, { mask: { a: "hash" } }])(
  "a copy of files refuses %j",
  async (settings) => {
    const project = await createProject({ to: "local", ...settings });
    await expect(project.attempt()).rejects.toThrow(/byte for byte.*export/);
  },
);

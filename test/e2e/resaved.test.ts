import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createProject } from "../support/project.js";
import { sampleCases } from "../support/sample.js";

async function load(body) {
  const project = await createProject();
  await project.put({ "a.csv": body });
  const { warnings } = await project.run();
  return { rows: await project.rows(), warnings };
}

test("a space after each comma is dropped, though a quoted field has none before it", async () => {
  expect(await load('id, name, n\n1, Lee, 2\n2,"Smith, Ann", 3\n')).toEqual({
    rows: ["1,Lee,2", "2,Smith, Ann,3"],
    warnings: [],
  });
  expect((await load('"id","name"\n"1","Lee"\n"2", Ann\n')).rows).toEqual(["1,Lee", "2, Ann"]);
});

test.each(sampleCases(["\u22127.25", "(7.25)", "7.25-", "$7.25", "7.25 €", "12%", "１２．５", "about 7"], 3))(
  "%s arrives as it is written, with a warning that says why its column is text",
  async (value) => {
    const { rows, warnings } = await load(`id,n\n1,1.5\n2,${value}\n`);
    expect([rows[1], warnings]).toEqual([`2,${value}`, [expect.stringContaining(`line 3 has "${value}"`)]]);
  },
);

test.each(["00501", "+4915112345678", "555-0100"])("the code %s needs no warning", async (value) => {
  expect((await load(`id,n\n1,10001\n2,${value}\n`)).warnings).toEqual([]);
});

test("a config may end its lines with CR, and is told of a no-break space", async () => {
  const project = await createProject();
  const text = readFileSync(project.path("freshet.yaml"), "utf8");
  writeFileSync(project.path("freshet.yaml"), text.replaceAll("\n", "\r"));
  expect(project.engine().entities()).toHaveLength(1);
  writeFileSync(project.path("freshet.yaml"), text.replace("type: ", "type:\u00a0"));
  expect(() => project.engine()).toThrow(/3:5: This line has a no-break space/);
});

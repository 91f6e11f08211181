import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createDailyProject } from "../support/daily-project.js";

const CAVEAT = expect.stringMatching(/only once the rows have been read: the shrink guard/);
const MANY = Array(300).fill(1);

test.for(["local", "duckdb"])(
  "a rollback from %s that would shrink a table is blocked in its dry run too",
  async (from) => {
    const project = await (await createDailyProject({ from })).deliver(1);
    await project.fill(2, ...MANY);
    await project.backfill();

    const { blockers } = await project.plan("rollback");
    expect(blockers).toEqual([{ code: "shrink", message: expect.stringMatching(/remove 300 of 301 rows/) }]);
    expect((await project.attempt("rollback")).blockers).toEqual(blockers);
    expect((await project.plan("rollback", { allowShrink: true })).blockers).toEqual([]);
    await project.attempt("rollback", { allowShrink: true });
    expect(await project.amounts()).toBe("10:1");
  },
);

test.for([
  ["run", { pattern: "overwrite", cursor: undefined }],
  ["backfill", {}],
])("a %s that reads a table whole warns that it may yet be found to shrink", async ([kind, settings]) => {
  const project = await createDailyProject({ from: "duckdb", ...settings });
  await project.fill(2, ...MANY);
  await project.deliver(1);
  await project.fill(2);

  expect((await project.plan(kind)).warnings).toContainEqual(CAVEAT);
  expect((await project.plan(kind, { allowShrink: true })).warnings).not.toContainEqual(CAVEAT);
  expect(await project.blockers(kind)).toEqual(["shrink"]);
});

test.for(["local", "duckdb"])("from %s, a flag that allows shrinking silences that warning", async (from) => {
  const project = await (await createDailyProject({ from })).deliver(1);
  project.set({ primaryKeys: ["id"] });
  await project.flag();
  expect((await project.plan()).warnings).toContainEqual(CAVEAT);
  await project.flag({ allowShrink: true });
  expect(await project.plan()).toMatchObject({ trigger: "flagged", warnings: expect.not.arrayContaining([CAVEAT]) });
});

test("with the state lost, a flag's dry run is refused as the flag is", async () => {
  const project = await (await createDailyProject()).deliver(1);
  rmSync(join(project.home, ".freshet"), { recursive: true });
  const { blockers } = await project.plan("nextRun", { adopt: true });
  expect(blockers).toMatchObject([{ code: "foreignData" }]);
  expect((await project.engine().flag({ transfers: ["sales"] }, { adopt: true })).flags).toMatchObject([{ blockers }]);
});

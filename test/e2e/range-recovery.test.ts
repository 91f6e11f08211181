import fc from "fast-check";
import { expect, test } from "vitest";
import { checkpoint, runWithFault, sampleFaultSteps } from "../support/crash.js";
import { createDailyProject, day } from "../support/daily-project.js";
import { sampleCases, sampleSize } from "../support/sample.js";

const RANGE = { range: { from: day(1), to: day(2) } };
const [OLD, NEW] = ["10:1 20:1 30:1", "10:2 11:2 20:2 30:1"];

async function corrected(settings) {
  const project = await (await createDailyProject(settings)).deliver(1, 2, 3);
  project.edit((config) => Object.assign(config.transfers.sales, { concurrency: 1 }));
  await project.fill(1, 2, 2);
  await project.fill(2, 2);
  return project;
}

test.for(sampleCases([{ from: "duckdb", to: "duckdb" }, { to: "local" }], 1))(
  "a range backfill with %j survives a crash at every step, and can then be rolled back",
  async (settings, { annotate }) => {
    const project = await corrected(settings);
    const reset = checkpoint(project);
    const next = await sampleFaultSteps(project, "backfill", 3, RANGE);
    let step = next(0);
    for (; ; step = next(step)) {
      reset();
      if (!(await runWithFault(project, "backfill", "crash", step, RANGE))) break;
      if (project.share.query) expect([OLD, NEW], `step ${step}`).toContain(await project.amounts());

      const [record] = await project.records();
      await (record.interrupted ? project.manage("resume", record.id) : project.run());
      expect([await project.amounts(), (await project.record(record.id)).status], `step ${step}`).toEqual([
        NEW,
        "succeeded",
      ]);
      expect((await project.record(record.id)).changed, `step ${step}`).toEqual([day(1), day(2)]);
      await project.rollback();
      expect(await project.amounts(), `step ${step}`).toBe(OLD);
    }
    expect(step).toBeGreaterThan(8);
    await annotate(`${step - 1} steps`);
  },
);

test("a backfill that was cut off is resumed by the next run", async () => {
  const project = await corrected({ from: "duckdb" });
  await runWithFault(project, "backfill", "crash", 5, RANGE);
  expect(await project.records({ limit: 1 })).toMatchObject([{ status: "running", interrupted: true }]);
  expect((await project.run()).kind).toBe("backfill");
  expect(await project.amounts()).toBe(NEW);
});

test("a rollback that was cut off goes back one backfill, and no further", async () => {
  const project = await corrected({ to: "local" });
  await project.range(2, 2);
  await project.range(1, 1);
  // So that no sync delivers the corrected file again.
  project.set({ readyWhen: "never" });
  const reset = checkpoint(project);
  const next = await sampleFaultSteps(project, "rollback", 3);
  for (let step = next(0); ; step = next(step)) {
    reset();
    if (!(await runWithFault(project, "rollback", "crash", step))) return expect(step).toBeGreaterThan(4);
    await project.run();
    expect(await project.amounts(), `step ${step}`).toBe("10:1 20:2 30:1");
  }
});

const row = fc.tuple(fc.nat(3), fc.nat(2), fc.boolean());
const files = fc.array(fc.array(row, { minLength: 1, maxLength: 4 }), { minLength: 3, maxLength: 3 });

test.for(sampleCases(["merge", "replaceGroups"], 1))(
  "under %s, redoing the rewritten days gives what a full backfill does",
  async (pattern) => {
    const property = fc.asyncProperty(
      files,
      files,
      fc.shuffledSubarray([1, 2, 3], { minLength: 1 }),
      async (first, second, rewritten) => {
        const keyed = {
          pattern,
          primaryKeys: ["k"],
          deleteFlags: ["gone"],
          cursor: pattern === "merge" ? "c" : undefined,
        };
        const project = await createDailyProject({ ...keyed, fileOrder: "name" });
        const put = (number, rows, tag) =>
          project.put({
            [`dt=${day(number)}/a.csv`]: `k,c,gone,tag\n${rows.map((one, at) => `${one},${tag}${number}${at}\n`).join("")}`,
          });
        for (const number of [1, 2, 3]) await put(number, first[number - 1], "old");
        await project.run();
        for (const number of rewritten) await put(number, second[number - 1], "new");
        for (const number of rewritten) await project.range(number, number, { allowShrink: true });

        const rows = await project.rows();
        expect((await project.verify()).differences).toEqual([]);
        await project.backfill({ allowShrink: true });
        expect(rows).toEqual(await project.rows());
      },
    );
    await fc.assert(property, { seed: 6, numRuns: sampleSize(1, 5), endOnFailure: true });
  },
);

// What a range reads: only its own slices, and many small ones in groups.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Job } from "../../src/engine/entity/job.js";
import { ShareTable } from "../../src/engine/targets/tables/share-table.js";
import { createDailyProject, day, statuses } from "../support/daily-project.js";
import { rotateTests } from "../support/sample.js";

const DAYS = Array.from({ length: 20 }, (_, at) => at + 1);
const SOURCES = [{ slicedBy: "path" }, { slicedBy: "column" }, { from: "duckdb", primaryKeys: ["id"] }];

/** Each day has been delivered with the amount 1, and now has 20. */
async function corrected(settings) {
  const project = await (await createDailyProject(settings)).deliver(...DAYS);
  for (const number of DAYS) await project.fill(number, 20);
  return project;
}

/** Each read of slices has a job of its own. */
function spyOnReads() {
  const spy = vi.spyOn(Job.prototype, "fork");
  onTestFinished(() => spy.mockRestore());
  return spy;
}

const amounts = (amountOf) => DAYS.map((number) => `${number * 10}:${amountOf(number)}`).join(" ");

test("a range counts the rows of its own slices, and looks for gaps only if it empties or fills one", async () => {
  const project = await (await createDailyProject({ slicedBy: "column" })).deliver(1, 2, 3);
  const histogram = vi.spyOn(ShareTable.prototype, "histogram");
  onTestFinished(() => histogram.mockRestore());
  const wholeCounts = () => histogram.mock.calls.filter(([, , span]) => span === undefined).length;
  await project.fill(2, 20, 30);
  await project.range(2, 2);
  expect(wholeCounts()).toBe(0);
  await project.fill(5, 1);
  await project.range(5, 5);
  expect([wholeCounts(), await project.events()]).toEqual([1, expect.arrayContaining(["gap.found"])]);
});

describe.each(SOURCES)("under %j", (settings) => {
  rotateTests(settings, SOURCES);

  test("the slices after the trial are one read, and each is compared and rolled back as its own", async () => {
    const project = await corrected(settings);
    await project.fill(7, 1);
    const reads = spyOnReads();
    const run = await project.range(1, 20);
    expect(reads).toHaveBeenCalledTimes(2);
    expect(run.changed).toEqual(DAYS.filter((number) => number !== 7).map(day));
    expect(run.slices).toMatchObject(DAYS.map(() => ({ before: { rows: 1 }, after: { rows: 1 } })));
    expect(await project.amounts()).toBe(amounts((number) => (number === 7 ? 1 : 20)));
    expect(await project.verify()).toMatchObject({ drift: false });
    await project.rollback();
    expect(await project.amounts()).toBe(amounts(() => 1));
  });

  test("a slice that fails takes no other of its group with it", async () => {
    const project = await corrected(settings);
    await project.corrupt(7);
    const run = await project.tryRange(1, 20);
    expect(statuses(run)).toBe(DAYS.map((number) => (number === 7 ? "failed" : "succeeded")).join(" "));
    expect(await project.amounts()).toBe(amounts((number) => (number === 7 ? 1 : 20)));
  });

  test("a pause keeps the group in hand, and resuming reads only the rest", async () => {
    const project = await corrected(settings);
    const { fork } = Job.prototype;
    const reads = spyOnReads().mockImplementation(async function (work) {
      if (reads.mock.calls.length === 2) await project.manage("pause", (await project.records())[0].id);
      return fork.call(this, work);
    });
    const run = await project.tryRange(1, 20);
    expect([run.status, new Set(run.slices.map(({ status }) => status))]).toEqual(["blocked", new Set(["staged"])]);
    expect(await project.amounts()).toBe(amounts(() => 1));
    await project.manage("resume", run.backfillId);
    expect([reads.mock.calls.length, await project.amounts()]).toEqual([2, amounts(() => 20)]);
  });
});

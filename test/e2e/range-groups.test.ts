// What a range reads: only its own slices, and many small ones in groups.
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Job } from "../../src/engine/entity/job.js";
import { ShareTable } from "../../src/engine/targets/tables/share-table.js";
import { createDailyProject, day, statuses } from "../support/daily-project.js";
import { queryFile } from "../support/duckdb-file.js";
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

test.for(SOURCES.slice(1))(
  "under %j, syncs and ranges find gaps without counting the whole share",
  async (settings) => {
    const project = await (await createDailyProject(settings)).deliver(1, 2, 3);
    const [histogram, tally] = [vi.spyOn(ShareTable.prototype, "histogram"), vi.spyOn(ShareTable.prototype, "tally")];
    onTestFinished(() => void vi.restoreAllMocks());
    const announced = async () =>
      (await project.engine().history({ transfers: ["sales"], entities: ["orders"] })).events
        .filter(({ event }) => event === "gap.found")
        .map(({ details }) => details.gaps.map(({ slice }) => slice).join())
        .sort();
    await project.fill(2, 20, 30);
    await project.range(2, 2);
    await project.fill(5, 1);
    await project.range(5, 5);
    expect(await announced()).toEqual([day(4)]);
    await project.deliver(7);
    await project.fill(2, 20);
    await project.run();
    expect(await announced()).toEqual([day(4), day(6)]);
    await project.fill(2);
    await project.run();
    expect([await project.amounts(), await announced()]).toEqual(["10:1 30:1 50:1 70:1", [2, 4, 6].map(day)]);
    expect([histogram.mock.calls.filter(([, , span]) => !span), tally.mock.calls]).toEqual([[], []]);
  },
);

test("a range counts the share if its own slices show that rows were removed by hand", async () => {
  const project = await (await createDailyProject({ slicedBy: "column", primaryKeys: ["id"] })).deliver(1, 2, 3);
  await queryFile(project.path("share.duckdb"), "DELETE FROM orders WHERE id <> 20", "READ_WRITE");
  const tally = vi.spyOn(ShareTable.prototype, "tally");
  onTestFinished(() => tally.mockRestore());
  expect((await project.range(3, 3)).slices).toMatchObject([{ before: { rows: 0 }, after: { rows: 1 } }]);
  expect([tally.mock.calls.length, (await project.status()).live.rows]).toEqual([1, 2]);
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
    expect([run.status, new Set(run.slices.map(({ status }) => status))]).toEqual(["paused", new Set(["staged"])]);
    expect(await project.amounts()).toBe(amounts(() => 1));
    await project.manage("resume", run.backfillId);
    expect([reads.mock.calls.length, await project.amounts()]).toEqual([2, amounts(() => 20)]);
  });
});

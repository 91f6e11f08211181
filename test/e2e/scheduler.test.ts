import { renameSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { CONNECTORS } from "../../src/connectors.js";
import { DAY, HOUR, MINUTE, SECOND } from "../../src/domain/duration.js";
import { Service } from "../../src/engine/service/service.js";
import { createDailyProject, day, days } from "../support/daily-project.js";
import { serve } from "../support/served.js";
import { intercepting } from "../support/share-faults.js";

/** A project whose service has a clock that the test moves, and ticks only when it does. */
async function scheduled(schedule, start, { timezone, connectors = CONNECTORS, ...settings } = {}) {
  const project = await createDailyProject({ to: "local", ...settings });
  let now = Date.parse(start);
  project.options.now = () => now;
  project.edit((config) => Object.assign(config.transfers.sales, { schedule, timezone }));
  await project.fill(1, 1);
  const open = () => {
    const service = new Service(connectors, { config: project.path("freshet.yaml"), ...project.options });
    onTestFinished(() => service.stop());
    service.tick();
    return service;
  };
  return Object.assign(project, {
    service: open(),
    open,
    skip(time) {
      now += time;
    },
    async pass(time, step = time) {
      for (const end = now + time; now < end; ) {
        now += step;
        this.service.tick();
        await this.service.settled();
      }
    },
    async starts(entity = "orders") {
      const { runs } = await project.engine().history({ entities: [entity] }, 100);
      return runs.map(({ startedAt }) => startedAt.slice(5, 16)).reverse();
    },
    activity: async () => (await project.service.engine("test").activity()).transfers[0],
  });
}

/** Holds up every copy to the share until `release`. */
function held() {
  const gate = { calls: 0, release: () => {} };
  const opened = new Promise((resolve) => Object.assign(gate, { release: resolve }));
  const connectors = intercepting(async (name, call) => {
    if (name === "copyFrom" && ++gate.calls) await opened;
    return call();
  });
  return { gate, connectors };
}

test.for([
  ["30 2 * * *", "2026-03-07T12:00Z", ["03-08T07:00", "03-09T06:30"]],
  ["30 1 * * *", "2026-10-31T12:00Z", ["11-01T05:30", "11-02T06:30"]],
])("in New York, %s fires once on the day that the clocks change", async ([cron, start, expected]) => {
  const project = await scheduled(cron, start, { timezone: "America/New_York" });
  await project.pass(2 * DAY, 10 * MINUTE);
  expect(await project.starts()).toEqual(expected);
});

test("after downtime there is one run to catch up, by however many services", async () => {
  const project = await scheduled("*/15 * * * *", "2026-09-20T00:01Z");
  await project.service.stop();
  project.skip(5 * HOUR);
  const services = [project.open(), project.open()];
  await Promise.all(services.map((service) => service.settled()));
  [project.service] = services;
  await project.pass(15 * MINUTE, MINUTE);
  expect(await project.starts()).toEqual(["09-20T05:01", "09-20T05:15"]);
  expect((await project.activity()).entities[0].lastRun.actor).toBe("schedule");
});

test("a long run overlaps neither itself nor a requested one, shows its progress, and is followed by one catch-up", async () => {
  const { gate, connectors } = held();
  const project = await scheduled("* * * * *", "2026-09-20T00:00:30Z", { connectors });
  for (let count = 0; count < 5; count++) {
    project.skip(MINUTE);
    project.service.tick();
    await vi.waitFor(() => expect(gate.calls).toBe(1), 20_000);
  }
  for (let click = 0; click < 3; click++) project.service.run("ops", {});
  expect((await project.activity()).entities).toMatchObject([{ running: true, progress: { total: { files: 1 } } }]);
  gate.release();
  await project.service.settled();
  await project.pass(3 * SECOND, SECOND);
  const { runs } = await project.engine().history();
  expect(runs.map(({ actor, status }) => `${actor} ${status}`)).toEqual([
    "ops succeeded",
    "schedule succeeded",
    "schedule succeeded",
  ]);
  expect((await project.engine().runLog({}, runs[2].id)).lines.map(({ message }) => message)).toEqual([
    "run started",
    "backfill succeeded",
  ]);
});

test("a failing entity is tried less and less often, holds up no other, and recovers", async () => {
  const project = await scheduled("* * * * *", "2026-09-20T00:00:30Z");
  project.edit((config) => Object.assign(config.transfers.sales.entities, { other: { location: "other/" } }));
  project.service = project.open();
  vi.useFakeTimers({ toFake: ["Date"], now: 0 });
  onTestFinished(() => vi.useRealTimers());
  await project.pass(10 * MINUTE, MINUTE);
  expect((await project.starts("other")).map((time) => time.slice(-2))).toEqual(["01", "02", "03", "05", "09"]);
  expect([(await project.starts()).length, (await project.activity()).schedule.failures]).toEqual([10, 5]);

  await project.source.put("other/a.csv", "");
  await project.engine().run({ entities: ["other"] });
  await project.pass(MINUTE);
  expect([(await project.starts("other")).length, (await project.activity()).schedule.failures]).toEqual([7, 0]);
});

test("a daily run that fails, or is due during a backoff, is made up for without waiting a day", async () => {
  const project = await scheduled("0 0 * * *", "2026-09-20T23:59:50Z");
  renameSync(project.path("landing"), project.path("away"));
  await project.attempt();
  await project.pass(40 * SECOND, 10 * SECOND);
  expect((await project.activity()).schedule).toMatchObject({ failures: 2, nextRun: "2026-09-21T00:01:20.000Z" });
  renameSync(project.path("away"), project.path("landing"));
  await project.pass(MINUTE, 10 * SECOND);
  expect([await project.amounts(), (await project.activity()).schedule.nextRun]).toEqual([
    "10:1",
    "2026-09-22T00:00:00.000Z",
  ]);
});

test("a backfill that someone asks for, and that fails, holds up no sync", async () => {
  const project = await scheduled("* * * * * *", "2026-09-20T00:00Z", { to: "duckdb", primaryKeys: ["id"] });
  await project.run();
  project.set({ primaryKeys: ["nothing"] });
  project.service = project.open();
  expect((await project.attempt("backfill")).status).toBe("failed");
  await project.pass(SECOND);
  expect((await project.activity()).entities[0].lastRun).toMatchObject({ kind: "sync", status: "succeeded" });
});

test("a scheduled run that an edit overtakes is done again, and one that is queued heeds a pause", async () => {
  const { gate, connectors } = held();
  const project = await scheduled("0 0 * * *", "2026-09-20T23:59Z", { connectors });
  project.skip(MINUTE);
  project.service.tick();
  await vi.waitFor(() => expect(gate.calls).toBe(1), 20_000);
  project.set({ version: "2" });
  await project.engine().setSchedulePaused({}, true);
  gate.release();
  await project.pass(2 * SECOND, SECOND);
  expect((await project.activity()).entities[0].lastRun.error.code).toBe("superseded");
  await project.engine().setSchedulePaused({}, false);
  await project.pass(SECOND);
  expect((await project.activity()).entities[0].lastRun.status).toBe("succeeded");
});

test("what was requested outlasts a stop", async () => {
  const project = await scheduled(undefined, "2026-09-20T00:00Z");
  await project.run();
  await project.fill(1, 2);
  await project.range(1, 1);
  project.service.rollback("ops", {});
  await project.service.stop();
  await project.open().settled();
  expect([await project.amounts(), (await project.activity()).entities[0].lastRun.actor]).toEqual(["10:1", "ops"]);
});

test("a paused schedule starts nothing, across a restart, and catches up once when it is resumed", async () => {
  const project = await scheduled("0 * * * *", "2026-09-20T00:30Z");
  await project.engine().setSchedulePaused({}, true);
  project.service = project.open();
  await project.pass(3 * HOUR, HOUR);
  expect([await project.starts(), (await project.activity()).schedule]).toMatchObject([
    [],
    { paused: true, nextRun: null },
  ]);
  await project.engine().setSchedulePaused({}, false);
  await project.pass(2 * MINUTE, MINUTE);
  expect([await project.starts(), (await project.activity()).schedule.nextRun]).toEqual([
    ["09-20T03:31"],
    "2026-09-20T04:00:00.000Z",
  ]);
});

test("a stop interrupts a run cleanly, and the next start owes it", async () => {
  const { gate, connectors } = held();
  const project = await scheduled("0 0 * * *", "2026-09-20T23:59Z", { connectors });
  project.skip(MINUTE);
  project.service.tick();
  await vi.waitFor(() => expect(gate.calls).toBe(1), 20_000);
  const stopped = project.service.stop();
  gate.release();
  await stopped;
  expect((await project.status()).lastRun.error.code).toBe("interrupted");
  await project.open().settled();
  expect([await project.amounts(), await project.records({ statuses: ["running"] })]).toEqual(["10:1", []]);
});

test("a broken edit is shown while the last good config runs on, and a good one is followed", async () => {
  const project = await scheduled("0 * * * *", "2026-09-20T00:30Z");
  writeFileSync(project.path("freshet.yaml"), "transfers: [");
  await project.pass(HOUR, 30 * MINUTE);
  expect((await project.service.engine("test").activity()).config.error.problems).toMatchObject([{ line: 1 }]);
  project.edit((config) => Object.assign(config.transfers.sales, { schedule: "45 * * * *" }));
  await project.pass(30 * MINUTE, 5 * MINUTE);
  expect([await project.starts(), (await project.service.engine("test").activity()).config.error]).toEqual([
    ["09-20T01:00", "09-20T01:45"],
    null,
  ]);
});

test("an edit raises a recommendation with no run, and reverting it clears that", async () => {
  const project = await scheduled(undefined, "2026-09-20T00:00Z");
  await project.run();
  for (const version of ["2", undefined]) {
    project.set({ version });
    await project.pass(2 * SECOND, SECOND);
    expect((await project.activity()).entities[0].recommended).toBe(version !== undefined);
  }
  expect((await project.events()).slice(1)).toEqual(["backfill.recommended", "recommendation.cleared"]);
});

test("stored backfills start at their time, or at once, and a deferred retry is taken up", async () => {
  const project = await scheduled(undefined, "2026-09-20T00:00Z", { to: "duckdb" });
  await project.deliver(2);
  await project.fill(1, 2);
  await project.corrupt(2);
  const submit = async (number, at) =>
    (await project.service.engine("ops").submitBackfill({}, { range: { from: day(number), to: day(number) }, at }))
      .runs[0];
  const [later, now] = [await submit(1, "2026-09-20T01:00"), await submit(2)];
  await project.pass(59 * MINUTE);
  expect((await project.records({ limit: 2 })).map(({ status }) => status)).toEqual(["failed", "scheduled"]);

  await project.fill(2, 2);
  expect((await project.engine().manageBackfill("retry", now.backfillId, {}, { defer: true })).runs).toEqual([]);
  await project.pass(MINUTE);
  expect([await project.amounts(), (await project.record(later.backfillId)).author]).toEqual(["10:2 20:2", "ops"]);
});

test("the calendar sets the share's slices against the source's TTL", async () => {
  const project = await scheduled(undefined, "2026-09-10T12:00Z", { ttl: "5d" });
  for (const number of [1, 2, 4, 6, 7]) await project.put({ [`dt=${day(number)}/a.csv`]: "" }, new Date(day(number)));
  await project.run();
  await project.remove(`dt=${day(1)}`, `dt=${day(4)}`);
  await project.tryRange(7, 7, { at: "2026-09-11" });
  const calendar = async () => (await project.engine().calendar({})).calendars[0];
  const standings = async () => (await calendar()).slices.map(({ standing }) => standing).join(" ");
  expect(await calendar()).toMatchObject({ ttl: 5 * DAY, windowStart: day(5), expired: { files: 2 } });
  expect((await calendar()).slices.map(({ slice }) => slice)).toEqual(days(1, 2, 3, 4, 5, 6, 7));
  expect(await standings()).toBe("expired present gap expired gap present scheduled");
  project.set({ version: "2" });
  expect(await standings()).toBe("wouldBeLost present gap wouldBeLost gap present scheduled");
  renameSync(project.path("landing"), project.path("away"));
  expect(await calendar()).toMatchObject({ expired: null, unknown: [expect.any(String)] });
});

test("through the command: serve follows the schedule, with commands beside it, and stops with exit 0", async () => {
  const project = await createDailyProject({ to: "local" });
  project.edit((config) => Object.assign(config.transfers.sales, { schedule: "* * * * * *" }));
  await project.fill(1, 1);
  const { child, stop } = await serve(project);
  await vi.waitFor(async () => expect(await project.amounts()).toBe("10:1"), 30_000);
  expect((await project.cli("run")).code).toBe(0);
  expect((await project.cli("schedule", "pause", "sales")).stdout).toMatch(/sales .* paused/);
  await stop();
  expect(child.exitCode).toBe(0);
});

import { existsSync, readdirSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { DAY, HOUR } from "../../src/domain/duration.js";
import { State } from "../../state/state.js";
import { createDailyProject, day, days, statuses } from "../support/daily-project.js";
import { sampleTests } from "../support/sample.js";
import { intercepting } from "../support/share-faults.js";

sampleTests(8);

/** Options under which `work` is done just after the nth slice has been read. */
function afterSlice(nth, work, to = "duckdb") {
  let count = 0;
  const [role, ...names] = to === "local" ? ["share", "private.copyFrom"] : ["source", "stat", "extract"];
  const connectors = intercepting(async (name, call) => {
    const result = await call();
    if (names.includes(name) && ++count === nth) await work();
    return result;
  }, role);
  return { connectors };
}

async function changed(settings) {
  const project = await (await createDailyProject(settings)).deliver(1, 2, 3);
  for (const number of [1, 2, 3]) await project.fill(number, 2);
  const latest = async () => (await project.records())[0].id;
  return Object.assign(project, { latest });
}

/** The generations besides the live one that the archive, or a file share's private place, has anything of. */
function leftovers(project) {
  if (project.share.query) {
    const state = State.open(project.path(".freshet"), { create: false });
    const others = state.generations.of(1).filter(({ status }) => status !== "live");
    state.close();
    return others;
  }
  const folder = project.path("_freshet_share/orders");
  return existsSync(folder) ? readdirSync(folder).filter((name) => /^\d{8}_/.test(name)) : [];
}

describe.each(["duckdb", "local"])("in a %s share", (to) => {
  test("a paused backfill keeps what it has read, lets syncs go on, and resumes", async () => {
    const project = await changed({ to });
    const run = await project.tryRange(
      1,
      3,
      {},
      afterSlice(2, async () => project.manage("pause", await project.latest()), to),
    );
    expect([run.status, run.blockers[0].code, statuses(run)]).toEqual(["paused", "paused", "queued staged staged"]);
    expect(await project.amounts()).toBe("10:1 20:1 30:1");
    expect((await project.tryRange(3, 3)).blockers).toMatchObject([{ code: "overlap" }]);

    await project.fill(3, 3);
    expect((await project.run()).kind).toBe("sync");
    expect((await project.status()).backfills).toMatchObject([
      { status: "paused", sliceCounts: { queued: 1, staged: 2 } },
    ]);
    const { backfill } = await project.manage("resume", run.backfillId);
    expect([backfill.status, await project.amounts()]).toEqual(["succeeded", "10:2 20:2 30:3"]);
  });

  test("a cancelled backfill leaves no slice queued and no shadow, and the same request then runs", async () => {
    const project = await changed({ to });
    const run = await project.tryRange(
      1,
      3,
      {},
      afterSlice(1, async () => project.manage("cancel", await project.latest()), to),
    );
    expect([run.status, statuses(run)]).toEqual(["cancelled", "cancelled cancelled cancelled"]);
    expect(await project.record(run.backfillId)).toMatchObject({ status: "cancelled", finishedAt: expect.any(String) });
    expect([await project.amounts(), leftovers(project)]).toEqual(["10:1 20:1 30:1", []]);
    await project.range(1, 3);
    expect(await project.amounts()).toBe("10:2 20:2 30:2");
  });

  test("delete frees what was replaced and keeps the record, as the end of keepPreviousFor does", async () => {
    const project = await changed({ to });
    const { backfillId } = await project.range(1, 1);
    expect(leftovers(project)).toHaveLength(1);
    const { backfill } = await project.manage("delete", backfillId);
    expect([backfill.status, backfill.deletedAt, leftovers(project)]).toEqual(["succeeded", expect.any(String), []]);
    expect(await project.blockers("rollback")).toEqual(["rollback"]);

    await project.range(2, 2, { set: { keepPreviousFor: "30d" } });
    for (const [after, left] of [
      [29, 1],
      [31, 0],
    ]) {
      project.options.now = () => Date.now() + after * DAY;
      await project.run();
      expect(leftovers(project)).toHaveLength(left);
    }
  });
});

test("a flag's description goes to the backfill that it leads to, and to no later one", async () => {
  const project = await (await createDailyProject()).deliver(1);
  await project.corrupt(1);
  await project.engine().flag({ transfers: ["sales"] }, {}, "First try");
  expect((await project.attempt()).status).toBe("failed");
  await project.fill(1, 2);
  await project.engine().flag({ transfers: ["sales"] }, {}, "New prices");
  const { backfillId } = await project.run();
  await project.backfill();
  expect((await project.engine().listBackfills({ search: "new prices" })).backfills).toMatchObject([
    { id: backfillId },
  ]);
});

test("one that is set for later is started by the first run after that, under the settings of its creation", async () => {
  const project = await changed({ from: "duckdb" });
  project.options.actor = "ops";
  const at = new Date(Date.now() + HOUR).toISOString();
  const { status, backfillId } = await project.tryRange(1, 2, { at, description: "Prices", set: { concurrency: "2" } });
  expect(status).toBe("scheduled");
  project.edit((config) => Object.assign(config.transfers.sales, { timezone: "Asia/Tokyo" }));
  await project.run();
  expect(await project.record(backfillId)).toMatchObject({
    status: "scheduled",
    startAt: at,
    description: "Prices",
    author: "ops",
    config: { definition: { cursor: "placed" }, settings: { concurrency: 2, timezone: "UTC" } },
  });

  project.options.now = () => Date.now() + 2 * HOUR;
  expect(await project.run()).toMatchObject({ backfillId, changed: days(1, 2) });
  expect(await project.records({ statuses: ["scheduled", "running"] })).toEqual([]);
});

test.for([[{ range: { from: day(1), to: day(3) } }], [{}]])(
  "%j stops if its definition has changed by its start",
  async ([request]) => {
    const project = await changed({ from: "duckdb" });
    const { backfillId } = await project.attempt("backfill", {
      ...request,
      at: new Date(Date.now() + HOUR).toISOString(),
    });
    project.set({ version: "2" });
    project.options.now = () => Date.now() + 2 * HOUR;
    expect((await project.attempt()).error.message).toMatch(
      /definition of sales\.orders has changed since the backfill/,
    );
    expect((await project.record(backfillId)).status).toBe("failed");
    expect(await project.amounts()).toMatch(/^10:1 20:1 30:1/);
  },
);

test("commands that don't suit a backfill's status are refused", async () => {
  const project = await changed({ to: "local" });
  const { backfillId } = await project.range(1, 1);
  for (const action of ["pause", "resume", "cancel", "retry"]) {
    await expect(project.manage(action, backfillId)).rejects.toThrow(/its status is succeeded/);
  }
  const later = await project.tryRange(1, 1, { at: "2999-01-01" });
  await expect(project.manage("delete", later.backfillId)).rejects.toThrow(/cancel it first/);
  await project.manage("pause", later.backfillId);
  expect(await project.manage("resume", later.backfillId)).toMatchObject({
    backfill: { status: "scheduled" },
    runs: [],
  });
  await expect(project.record("nothing")).rejects.toThrow(/There is no backfill "nothing"/);
  expect((await project.records({ limit: 1, after: later.backfillId })).map(({ id }) => id)).toEqual([backfillId]);
});

describe("a long backfill", () => {
  /** Starts a run, and waits until that is in line for the entity. */
  async function queueRun(project) {
    const run = project.attempt("run", {}, { leaseWait: 200 });
    const state = State.open(project.path(".freshet"), { create: false });
    await vi.waitFor(() => expect(state.claims.holder("next:1")).toBeDefined(), 20_000);
    state.close();
    return { run };
  }

  test.for(["local", "duckdb"])("from %s gives way to a sync, and catches up before it publishes", async (from) => {
    const project = await changed({ from, primaryKeys: ["id"] });
    let sync = { run: undefined };
    const run = await project.tryRange(
      1,
      3,
      {},
      afterSlice(1, async () => {
        await project.fill(3, 3);
        await project.fill(4, 1);
        sync = await queueRun(project);
      }),
    );
    const synced = await sync.run;
    expect([synced.kind, synced.status, run.status]).toEqual(["sync", "succeeded", "succeeded"]);
    const { runs } = await project.engine().history();
    expect(runs.map(({ status }) => status)).toEqual(["succeeded", "succeeded", "succeeded"]);
    expect(Date.parse(synced.finishedAt)).toBeLessThan(Date.parse(run.finishedAt));
    expect(await project.amounts()).toBe("10:2 20:2 30:3 40:1");
  });

  test("that is full gives way between its units, and can be paused there", async () => {
    const project = await createDailyProject({ to: "local" });
    await project.put(Object.fromEntries(Array.from({ length: 1001 }, (_, at) => [`f${at}.csv`, ""])));
    await project.run();
    const during = (work) => {
      let done = null;
      const connectors = intercepting(async (name, call) => {
        if (name === "copyFrom") done ??= work();
        await done;
        return call();
      });
      return { connectors };
    };

    let sync = { run: undefined };
    const run = await project.attempt(
      "backfill",
      {},
      during(async () => {
        await project.fill(1, 1);
        sync = await queueRun(project);
      }),
    );
    expect(await sync.run).toMatchObject({ kind: "sync", status: "succeeded", files: { loaded: 1 } });
    expect([run.status, run.files.loaded]).toEqual(["succeeded", 1002]);

    const paused = await project.attempt(
      "backfill",
      {},
      during(async () => project.manage("pause", (await project.records())[0].id)),
    );
    expect([paused.status, (await project.run()).kind]).toEqual(["paused", "sync"]);
    expect((await project.manage("resume", paused.backfillId)).runs).toMatchObject([
      { status: "succeeded", files: { loaded: 2 } },
    ]);
  });
});

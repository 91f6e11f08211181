// A restated partition replaces its own rows, and a deleted file asks what to do.
import { describe, expect, test } from "vitest";
import { BROKEN, csv, fed, MERGE, ORDERS } from "../support/feeds.js";
import { daysAgo } from "../support/project.js";
import { sampleTests } from "../support/sample.js";

sampleTests(3);

describe("a partition folder", () => {
  const DAYS = [{ "dt=2026-01-01/part-a.csv": csv("1,10") }, { "dt=2026-01-02/part-a.csv": csv("2,20", "3,30") }];
  const ids = async (project) => (await project.rows()).map((row) => row.split(",", 2).join());

  test.each([
    ["30d", "run"],
    [undefined, "run"],
    [undefined, "backfill"],
  ])("that is restated replaces its rows, under the ttl %s in a %s", async (ttl, kind) => {
    const project = await fed({ ttl }, ...DAYS);
    await project.remove("dt=2026-01-02/part-a.csv");
    await project.put({ "dt=2026-01-02/part-b.csv": csv("2,21") });
    await project[kind]();
    expect([await ids(project), await project.reasons()]).toEqual([["1,10", "2,21"], []]);
  });

  test.each([
    ["remove", "put"],
    ["put", "remove"],
  ])("is restated by a %s and then a %s, with a sync between", async (...steps) => {
    const project = await fed({ ttl: "30d" }, ...DAYS);
    for (const step of steps) {
      await project[step](step === "put" ? { "dt=2026-01-02/part-b.csv": csv("2,21") } : "dt=2026-01-02/part-a.csv");
      await project.run();
    }
    expect([await ids(project), await project.reasons()]).toEqual([["1,10", "2,21"], []]);
  });

  test.each([["1d"], [undefined]])(
    "that has expired under the ttl %s keeps its rows when a late file comes",
    async (ttl) => {
      const project = await fed({ ttl }, ...DAYS);
      await project.remove("dt=2026-01-01/part-a.csv");
      await project.run();
      await project.put({ "dt=2026-01-01/late.csv": csv("4,40") });
      await project.run();
      expect(await ids(project)).toEqual(["1,10", "2,20", "3,30", "4,40"]);
    },
  );

  test.each([["30d"], [undefined]])(
    "that is written again in fewer parts loses the last, under the ttl %s",
    async (ttl) => {
      const project = await fed(
        { ttl },
        { "dt=2026-01-02/part-0.csv": csv("1,10"), "dt=2026-01-02/part-1.csv": csv("2,20") },
      );
      await project.remove("dt=2026-01-02/part-1.csv");
      await project.put({ "dt=2026-01-02/part-0.csv": csv("1,11", "2,21") });
      await project.run();
      expect([await ids(project), await project.reasons()]).toEqual([["1,11", "2,21"], []]);
    },
  );

  test("keeps the rows of a series' last file, which went before its ttl, and says so", async () => {
    const project = await fed({ ttl: "30d" }, { "2026/01/02/events-09.csv": csv("1,10") });
    await project.remove("2026/01/02/events-09.csv");
    await project.put({ "2026/01/02/events-10.csv": csv("2,20") });
    await project.run();
    expect([await ids(project), await project.reasons()]).toEqual([["1,10", "2,20"], ["fileDeleted"]]);
  });

  describe.each([
    ["region=eu/part-a.csv", "region=eu/part-b.csv", false],
    ["region=eu/part-a.csv", "region=eu/part-b.csv", true],
    ["region=eu/export-1.csv", "region=eu/export-2.csv", false],
    ["dt=2026-01-02/part-a.csv", "dt=2026-01-02/part-b.csv", true],
  ])("in which %s gives way to %s without a ttl (a sync between: %s)", (old, next, hasSyncBetween) => {
    test.each([
      ["keep", undefined, ["1,10", "2,20"]],
      ["remove", undefined, ["2,20"]],
      ["remove", "30d", ["2,20"]],
    ])("is blocked until onDeleted is %s, and the ttl %s", async (onDeleted, ttl, rows) => {
      const project = await fed({ backfill: { onExpired: "keep" } }, { [old]: csv("1,10") });
      await project.remove(old);
      if (hasSyncBetween) await project.run();
      await project.put({ [next]: csv("2,20") });
      for (const kind of ["run", "backfill", "run"]) {
        const message = expect.stringContaining(`In "${old.split("/")[0]}/"`);
        expect((await project.attempt(kind)).blockers).toEqual([{ code: "ambiguous", message }]);
      }
      expect(await ids(project)).toEqual(["1,10"]);
      project.set({ onDeleted });
      project.edit((config) => Object.assign(config.sources.landing, { ttl }));
      await project.run();
      expect(await ids(project)).toEqual(rows);
    });
  });

  test("whose old files are purged as new ones come is never blocked, and loses no row", async () => {
    const project = await fed({}, { "region=eu/a.csv": csv("1,10") }, { "region=eu/b.csv": csv("2,20") });
    await project.remove("region=eu/a.csv");
    await project.put({ "region=eu/c.csv": csv("3,30") });
    await project.run();
    await project.remove("region=eu/b.csv", "region=eu/c.csv");
    await project.run();
    await project.put({ "region=eu/d.csv": csv("4,40") }, daysAgo(-2));
    await project.run();
    expect(await ids(project)).toEqual(["1,10", "2,20", "3,30", "4,40"]);
  });

  test.each([
    ["clear", ["2,0"]],
    ["part-b.csv", ["2,22"]],
    ["part-c.csv", ["2,22"]],
    ["late.csv", ["2,20", "2,22", "3,30"]],
  ])("whose restatement was undone isn't doubled by %s", async (next, rows) => {
    const project = await fed({}, ...DAYS);
    await project.remove("dt=2026-01-02/part-a.csv");
    await project.put({ "dt=2026-01-02/part-b.csv": csv("2,0") });
    const { id: run } = await project.run();
    await project.engine().undo(ORDERS, { run });
    if (next === "part-c.csv") await project.remove("dt=2026-01-02/part-b.csv");
    if (next === "clear") await project.engine().undo(ORDERS, { run, clear: true });
    else await project.put({ [`dt=2026-01-02/${next}`]: csv("2,22") });
    await project.run();
    expect(await ids(project)).toEqual(["1,10", ...rows]);
  });

  test.each([["30d"], [undefined]])("isn't restated under onDeleted: keep and the ttl %s", async (ttl) => {
    const project = await fed({ ttl, onDeleted: "keep" }, ...DAYS);
    await project.remove("dt=2026-01-02/part-a.csv");
    await project.put({ "dt=2026-01-02/part-b.csv": csv("4,40") });
    await project.run();
    expect(await ids(project)).toEqual(["1,10", "2,20", "3,30", "4,40"]);
  });

  test.each(["run", "backfill"])("that a %s restated isn't doubled by a rollback that keeps it", async (kind) => {
    const project = await fed({}, ...DAYS);
    if (kind === "run") await project.backfill();
    await project.remove("dt=2026-01-02/part-a.csv");
    await project.put({ "dt=2026-01-02/part-b.csv": csv("2,21") });
    await project[kind]();
    await project.remove("dt=2026-01-02/part-b.csv");
    await project.rollback({ onExpired: "keep" });
    expect(await ids(project)).toEqual(["1,10", "2,21"]);
  });

  test("gets back what a backfill dropped from a rollback that keeps a late file", async () => {
    const project = await fed({}, ...DAYS);
    await project.remove("dt=2026-01-01/part-a.csv");
    await project.backfill({ onExpired: "drop" });
    await project.put({ "dt=2026-01-01/late.csv": csv("4,40") });
    await project.run();
    await project.remove("dt=2026-01-01/late.csv");
    await project.rollback({ onExpired: "keep" });
    expect(await ids(project)).toEqual(["1,10", "2,20", "3,30", "4,40"]);
  });

  test("keeps its rows while the file that restates it is skipped", async () => {
    const project = await fed({ ttl: "30d", onBadFile: "skip" }, ...DAYS);
    await project.remove("dt=2026-01-02/part-a.csv");
    await project.put({ "dt=2026-01-02/part-b.csv": BROKEN });
    for (const _ of [1, 2]) await project.run();
    expect(await ids(project)).toEqual(["1,10", "2,20", "3,30"]);
  });
});

describe("a file that is deleted before its ttl", () => {
  async function deleted(settings) {
    const project = await fed(
      { ...MERGE, ttl: "30d", ...settings },
      { "a.csv": csv("1,10", "2,20") },
      { "b.csv": csv("2,21", "3,30") },
    );
    await project.remove("b.csv");
    await project.run();
    return project;
  }

  test("keeps its rows and recommends a backfill, until it is back or that is dismissed", async () => {
    const project = await deleted();
    expect([await project.rows(), await project.reasons()]).toEqual([["1,10", "2,21", "3,30"], ["fileDeleted"]]);
    await project.put({ "b.csv": csv("2,21", "3,30") });
    await project.run();
    expect(await project.reasons()).toEqual([]);
    await project.remove("b.csv");
    await project.run();
    await project.dismiss();
    await project.run();
    expect(await project.reasons()).toEqual([]);
  });

  test("goes under onDeleted: remove, and the rows that it had beaten come back", async () => {
    const project = await deleted({ onDeleted: "remove" });
    expect([await project.rows(), await project.reasons()]).toEqual([["1,10", "2,20"], []]);
  });

  test("counts as expired under onDeleted: keep", async () => {
    const project = await deleted({ onDeleted: "keep" });
    expect([await project.reasons(), await project.blockers("backfill")]).toEqual([[], ["loss"]]);
  });
});

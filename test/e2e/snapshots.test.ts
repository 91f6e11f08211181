// A snapshot replaces the files before it, a restated partition its own rows, and a deleted file asks what to do.
import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createProject, daysAgo } from "../support/project.js";
import { sampleTests } from "../support/sample.js";

sampleTests(6);

const ORDERS = { transfers: ["sales"] };
const MERGE = { primaryKeys: ["id"] };
const csv = (...rows) => `id,price\n${rows.join("\n")}\n`;
const BROKEN = "id,price\n1,2,3,4\n5\n";

async function fed(settings, ...drops) {
  const project = await createProject(settings);
  for (const [at, files] of drops.entries()) await project.put(files, daysAgo(drops.length - at));
  await project.run();
  return project;
}

const loadTimes = async (project) =>
  Object.fromEntries(
    (await project.share.query("SELECT id, CAST(_freshet_loaded_at AS VARCHAR) AS t FROM orders")).map(({ id, t }) => [
      id,
      t,
    ]),
  );

describe.each([[{}], [MERGE], [{ ...MERGE, select: ["id", "price"] }]])("snapshots under %j", (keys) => {
  const settings = { ...keys, snapshots: "full_*.csv" };

  test("are read only from the newest on, and write only the rows that differ", async () => {
    const project = await fed(settings, { "full_a.csv": BROKEN }, { "full_b.csv": csv("1,10", "2,20", "3,30") });
    const before = await loadTimes(project);
    await project.put({ "full_c.csv": csv("4,40", "2,21", "1,10") });
    const run = await project.run();
    expect([await project.rows(), run.rows.loaded]).toEqual([["1,10", "2,21", "4,40"], 2]);
    expect((await loadTimes(project))[1]).toBe(before[1]);
    expect([(await project.run()).files.loaded, await project.reasons()]).toEqual([0, []]);
    expect((await project.engine().verify(ORDERS)).verifications[0]).toMatchObject({
      differences: [],
      pending: { files: 0 },
    });
    await project.put({ "full_d.csv": csv("4,40", "2,21") }, daysAgo(-1));
    await project.run();
    expect(await project.rows()).toEqual(["2,21", "4,40"]);
    expect(await project.backfill()).toMatchObject({ loss: { files: 0 } });
    expect(await project.rows()).toEqual(["2,21", "4,40"]);
  });

  test("take the deltas after them, and none from before", async () => {
    const project = await fed(
      settings,
      { "d0.csv": csv("9,90") },
      { "full_a.csv": csv("1,10") },
      { "d1.csv": csv("2,20") },
    );
    expect(await project.rows()).toEqual(["1,10", "2,20"]);
    await project.put({ "full_b.csv": csv("3,30"), "d2.csv": csv("4,40") }, daysAgo(0.5));
    await project.put({ "late.csv": csv("8,80") }, daysAgo(0.7));
    await project.run();
    expect(await project.rows()).toEqual(["3,30", "4,40"]);
  });

  test.each(["run", "file"])("are undone by %s, which brings back what they had replaced", async (by) => {
    const project = await fed(settings, { "full_a.csv": csv("1,10", "2,20") }, { "d.csv": csv("3,30") });
    await project.put({ "full_b.csv": csv("1,10", "2,0") });
    const { id } = await project.run();
    await project.engine().undo(ORDERS, by === "run" ? { run: id } : { file: "full_b.csv" });
    expect(await project.rows()).toEqual(["1,10", "2,20", "3,30"]);
    await project.run();
    expect(await project.rows()).toEqual(["1,10", "2,20", "3,30"]);
  });

  test.each([
    [{}, ["1,10", "2,0"]],
    [{ "full_c.csv": csv("1,10", "4,40") }, ["1,10", "4,40"]],
  ])("take their place in the order when their undo is cleared after %j", async (later, rows) => {
    const project = await fed(settings, { "full_a.csv": csv("1,10", "2,20") }, { "d.csv": csv("3,30") });
    await project.put({ "full_b.csv": csv("1,10", "2,0") }, daysAgo(0.5));
    await project.run();
    await project.engine().undo(ORDERS, { file: "full_b.csv" });
    await project.put(later);
    await project.run();
    await project.engine().undo(ORDERS, { file: "full_b.csv", clear: true });
    expect(await project.rows()).toEqual(rows);
    await project.run();
    expect(await project.rows()).toEqual(rows);
  });

  test("outlast the archive", async () => {
    const project = await fed(settings, { "full_a.csv": csv("1,10", "2,20") });
    await project.put({ "full_b.csv": csv("1,10", "2,21") }, daysAgo(0.5));
    await project.run();
    rmSync(project.path(".freshet/archive"), { recursive: true });
    await project.put({ "d.csv": csv("5,50") }, daysAgo(0.2));
    await project.run();
    expect(await project.rows()).toEqual(["1,10", "2,21", "5,50"]);
    await project.put({ "full_c.csv": csv("1,10", "3,30") });
    await project.run();
    expect(await project.rows()).toEqual(["1,10", "3,30"]);
  });
});

describe("a snapshot", () => {
  test("keeps as many equal rows as it has", async () => {
    const project = await fed({ snapshots: "full.csv" }, { "full.csv": csv("1,10", "1,10", "2,20") });
    for (const rows of [
      ["1,10", "2,20"],
      ["1,10", "1,10", "1,10", "2,20"],
      ["1,10", "1,10"],
    ]) {
      await project.put({ "full.csv": csv(...rows) });
      await project.run();
      expect(await project.rows()).toEqual(rows);
    }
  });

  test("may be a folder of parts, which waits for its marker", async () => {
    const parts = (name, a, b) => ({ [`${name}/part-0.csv`]: csv(a), [`${name}/part-1.csv`]: csv(b) });
    const project = await fed(
      { snapshots: "full_*/", readyWhen: "_SUCCESS" },
      { ...parts("full_1", "1,10", "2,20"), "full_1/_SUCCESS": "" },
    );
    await project.put(parts("full_2", "1,11", "3,30"), daysAgo(0.1));
    await project.run();
    expect(await project.rows()).toEqual(["1,10", "2,20"]);
    await project.put({ "full_2/_SUCCESS": "" });
    await project.run();
    expect(await project.rows()).toEqual(["1,11", "3,30"]);
  });

  test.each(["modified", "name"])(
    "goes by the dates in the names under fileOrder: %s, and loses ties to its deltas",
    async (fileOrder) => {
      const project = await fed(
        { ...MERGE, fileOrder, snapshots: "full_*" },
        { "delta_2026-01-03.csv": csv("1,13") },
        { "full_2026-01-02.csv": csv("1,12", "2,22") },
        { "full_2026-01-01.csv": csv("1,11", "9,90"), "delta_2026-01-01.csv": csv("8,80") },
      );
      expect(await project.rows()).toEqual(["1,13", "2,22"]);
    },
  );

  test("that is only touched keeps its deltas, and one that has expired its rows", async () => {
    const project = await fed(
      { snapshots: "full*", ttl: "1d" },
      { "old.csv": csv("9,90") },
      { "full.csv": csv("1,10") },
      { "d.csv": csv("2,20") },
    );
    await project.put({ "full.csv": csv("1,10") }, daysAgo(0.9));
    await project.run();
    expect(await project.rows()).toEqual(["1,10", "2,20"]);
    await project.remove("full.csv");
    project.options.now = () => daysAgo(-1).getTime();
    await project.run();
    expect([await project.rows(), await project.blockers("backfill")]).toEqual([["1,10", "2,20"], ["loss"]]);
    await project.backfill({ onExpired: "keep" });
    expect(await project.rows()).toEqual(["1,10", "2,20"]);
  });

  test("replaces nothing if it is empty or bad, or through a range", async () => {
    const project = await fed({ snapshots: "full_*", onBadFile: "skip" }, { "full_a.csv": csv("1,10") });
    await project.put({ "full_b.csv": "id,price\n" });
    expect(await project.blockers()).toEqual(["shrink"]);
    await project.put({ "full_b.csv": BROKEN });
    expect((await project.attempt()).error.message).toMatch(/full_b\.csv.*must be whole/s);
    const today = new Date().toISOString().slice(0, 10);
    expect([await project.blockers("backfill", { range: { from: today, to: today } }), await project.rows()]).toEqual([
      ["range"],
      ["1,10"],
    ]);
  });

  test("that has expired isn't kept beside the earlier one by a rollback", async () => {
    const project = await fed({ snapshots: "full_*" }, { "full_a.csv": csv("1,10") });
    await project.backfill();
    await project.put({ "full_b.csv": csv("1,11") });
    await project.run();
    await project.remove("full_b.csv");
    expect([await project.blockers("rollback", { onExpired: "keep" }), await project.rows()]).toEqual([
      ["loss"],
      ["1,11"],
    ]);
  });

  test("isn't one until a backfill, when the setting is new", async () => {
    const project = await fed({}, { "full_a.csv": csv("1,10") }, { "full_b.csv": csv("1,11") });
    project.set({ snapshots: "full_*" });
    await project.run();
    expect([await project.rows(), await project.reasons()]).toEqual([["1,10", "1,11"], ["snapshots"]]);
    await project.backfill();
    expect(await project.rows()).toEqual(["1,11"]);
  });
});

describe("a snapshot that has been superseded", () => {
  const [A, B] = [csv("1,10", "2,20"), csv("1,11", "2,21")];

  test("stays so when it or its delta is copied again, and is new when it is rewritten", async () => {
    const early = { "full_a.csv": A, "d.csv": csv("3,30") };
    const project = await fed({ snapshots: "full_*" }, early);
    await project.put({ "full_b.csv": B }, daysAgo(0.5));
    await project.run();
    await project.put(early, daysAgo(0.4));
    await project.backfill();
    expect(await project.rows()).toEqual(["1,11", "2,21"]);
    await project.remove("full_a.csv");
    await project.run();
    await project.put(early, daysAgo(0.3));
    await project.run();
    expect(await project.rows()).toEqual(["1,11", "2,21"]);
    await project.put({ "full_a.csv": csv("1,12", "2,22") });
    await project.run();
    expect(await project.rows()).toEqual(["1,12", "2,22"]);
  });

  test("stops the run if it was never read, and is written again with its old size", async () => {
    const project = await fed({ snapshots: "full_*" }, { "full_a.csv": A }, { "full_b.csv": B });
    await project.put({ "full_a.csv": A });
    expect((await project.attempt()).error.message).toMatch(/"full_a.csv".*can't tell.*"!full_a.csv"/s);
    project.set({ globs: ["!full_a.csv"] });
    await project.run();
    expect(await project.rows()).toEqual(["1,11", "2,21"]);
  });

  test("is new for good when only one of its parts differs", async () => {
    const parts = (name, row) => ({ [`${name}/p0.csv`]: csv("1,10"), [`${name}/p1.csv`]: csv(row) });
    const project = await fed({ snapshots: "full_*/" }, parts("full_a", "2,20"));
    await project.put(parts("full_b", "2,21"), daysAgo(0.5));
    await project.run();
    await project.put(parts("full_a", "2,22"), daysAgo(0.2));
    for (const _ of [1, 2]) await project.run();
    expect(await project.rows()).toEqual(["1,10", "2,22"]);
  });
});

describe("without readyWhen, a snapshot of parts", () => {
  const FIRST = { "full_1/part-0.csv": csv("1,10"), "full_1/part-1.csv": csv("2,20") };

  test("waits for a marker like the last one's, which the globs needn't select", async () => {
    const project = await fed({ snapshots: "full_*/", globs: ["**/*.csv"] }, { ...FIRST, "full_1/_SUCCESS": "" });
    await project.put({ "full_2/part-0.csv": csv("1,11") }, daysAgo(0.5));
    expect((await project.run()).warnings).toEqual([expect.stringMatching(/"full_2\/".*"full_2\/_SUCCESS"/)]);
    expect(await project.rows()).toEqual(["1,10", "2,20"]);
    await project.put({ "full_2/part-1.csv": csv("2,21"), "full_2/_SUCCESS": "" });
    await project.run();
    expect(await project.rows()).toEqual(["1,11", "2,21"]);
  });

  test("that is written again in place changes nothing until it has been still for an hour", async () => {
    const project = await fed({ snapshots: "full_*/" }, FIRST, { "d.csv": csv("3,30") });
    await project.remove("full_1/part-1.csv");
    await project.put({ "full_1/part-0.csv": csv("1,11", "4,40") });
    await project.run();
    expect(await project.rows()).toEqual(["1,10", "2,20", "3,30"]);
    project.options.now = () => daysAgo(-0.05).getTime();
    await project.run();
    expect(await project.rows()).toEqual(["1,11", "4,40"]);
  });
});

describe("a number after a snapshot's date", () => {
  const [FIRST, SECOND] = [{ "full_20261230_1.csv": csv("1,10") }, { "full_20261230_2.csv": csv("2,20") }];

  test.each([
    ["parts", ["1,10", "2,20"]],
    ["separate", ["2,20"]],
  ])("stops the run until sameDateSnapshots says %s", async (sameDateSnapshots, rows) => {
    const project = await fed({ snapshots: "full_*.csv" }, FIRST);
    await project.put(SECOND, daysAgo(0.5));
    expect((await project.attempt()).error.message).toMatch(/_2.csv".*_1.csv".*sameDateSnapshots/s);
    project.set({ sameDateSnapshots });
    await project.run();
    expect([await project.rows(), await project.reasons()]).toEqual([rows, []]);
  });

  test.each([
    ["full_*.csv", "full_20261230_eu.csv", "full_20261230_us.csv"],
    ["dt=*/region=*/*.csv", "dt=2026-12-30/region=n/a.csv", "dt=2026-12-30/region=s/a.csv"],
  ])("or a word, under %s, stops the run until they are called parts", async (snapshots, one, other) => {
    const project = await fed({ snapshots }, { [one]: csv("1,10") });
    await project.put({ [other]: csv("2,20") }, daysAgo(0.5));
    expect((await project.attempt()).error.message).toMatch(/may be the parts of one snapshot.*sameDateSnapshots/s);
    project.set({ sameDateSnapshots: "parts" });
    await project.run();
    expect((await project.rows()).map((row) => row.split(",", 2).join())).toEqual(["1,10", "2,20"]);
  });

  test("waits if it may be a first part", async () => {
    const project = await fed({ snapshots: "full_*.csv" }, { "full_20261229.csv": csv("1,9", "2,19") });
    await project.put(FIRST);
    expect((await project.run()).warnings).toEqual([expect.stringContaining("more parts may follow")]);
    expect(await project.rows()).toEqual(["1,9", "2,19"]);
  });

  test("that counts parts keeps them together when an undo is cleared", async () => {
    const project = await fed(
      { snapshots: "full_*.csv", sameDateSnapshots: "parts" },
      { "full_20261229.csv": csv("1,9") },
    );
    await project.put({ ...FIRST, ...SECOND }, daysAgo(0.5));
    const { id: run } = await project.run();
    await project.engine().undo(ORDERS, { run });
    await project.engine().undo(ORDERS, { run, clear: true });
    expect(await project.rows()).toEqual(["1,10", "2,20"]);
  });
});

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

  test.each([
    ["2026/01/02/events-09.csv", "2026/01/02/events-10.csv", undefined],
    ["2026/01/02/events-09.csv", "2026/01/02/events-10.csv", "30d"],
    ["region=eu/part-a.csv", "region=eu/part-b.csv", undefined],
  ])("keeps the rows of %s beside those of %s under the ttl %s, and says so", async (old, next, ttl) => {
    const project = await fed({ ttl }, { [old]: csv("1,10") });
    await project.remove(old);
    await project.put({ [next]: csv("2,20") });
    const { warnings } = await project.run();
    await project.run();
    expect(await ids(project)).toEqual(["1,10", "2,20"]);
    if (ttl) expect(await project.reasons()).toEqual(["fileDeleted"]);
    else expect(warnings.join()).toContain(`New files have taken the place of "${old}"`);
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

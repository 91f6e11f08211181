// A snapshot replaces the files before it.
import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { BROKEN, csv, fed, MERGE, ORDERS } from "../support/feeds.js";
import { daysAgo } from "../support/project.js";
import { sampleTests } from "../support/sample.js";

sampleTests(4);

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

  test.each([
    ["full_*/", "full_1/", "full_2/"],
    ["full_*", "full_1_", "full_2_"],
  ])("under %s waits while a copy that keeps the old times goes on", async (snapshots, first, next) => {
    const project = await fed({ snapshots }, { [`${first}part-0.csv`]: csv("1,10", "2,20", "3,30") });
    const copy = (number, row) => project.put({ [`${next}part-${number}.csv`]: csv(row) }, daysAgo(0.5));
    const waitsAfter = async (days, why) => {
      project.options.now = () => daysAgo(-days).getTime();
      expect((await project.run()).warnings).toEqual([expect.stringContaining(why)]);
      expect(await project.rows()).toEqual(["1,10", "2,20", "3,30"]);
    };
    await copy(0, "1,11");
    await waitsAfter(0, "more parts may follow");
    const temporary = `${next}part-2.csv`.replace(/[^/]+$/, ".$&.Gv4H3x");
    await project.put({ [temporary]: "id,pr" });
    await waitsAfter(1, "shows a writer at work");
    await project.remove(temporary);
    await copy(2, "3,31");
    await waitsAfter(1, "part 1 is missing");
    await copy(1, "2,21");
    await project.run();
    expect(await project.rows()).toEqual(["1,11", "2,21", "3,31"]);
  });

  test("isn't taken for empty when a copy has brought only its marker", async () => {
    const project = await fed({ snapshots: "full_*/" }, FIRST);
    await project.put({ "full_2/_SUCCESS": "" }, daysAgo(0.5));
    await project.put({ "full_2/.part-0.csv.Gv4H3x": "id,pr", "d.csv": csv("3,30") });
    await project.run();
    expect(await project.rows()).toEqual(["1,10", "2,20", "3,30"]);
  });

  test("that is written again in place changes nothing until it has been still for an hour", async () => {
    const project = await fed({ snapshots: "full_*/" }, FIRST, { "d.csv": csv("3,30") });
    project.options.now = Date.now;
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
    project.options.now = Date.now;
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

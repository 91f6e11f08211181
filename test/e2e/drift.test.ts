import { describe, expect, test } from "vitest";
import { createDailyProject, day, days } from "../support/daily-project.js";
import { sampleCases, sampleTests } from "../support/sample.js";

sampleTests(8);

const NONE = { missing: 0, changed: 0, extra: 0, expired: 0, undecided: 0 };

describe("verify", () => {
  test.for(
    sampleCases(
      [
        { from: "local" },
        { from: "local", primaryKeys: ["id"] },
        { from: "duckdb" },
        { from: "duckdb", primaryKeys: ["id"] },
        { from: "duckdb", pattern: "overwrite", cursor: undefined },
      ],
      2,
    ),
  )("with %j, tells lag from drift, and repairs only what differs", async (settings) => {
    const project = await (await createDailyProject(settings)).deliver(1, 2, 3);
    await project.fill(4, 1);
    const lagging = await project.verify();
    expect([lagging.drift, lagging.pending.files + lagging.pending.rows]).toEqual([false, 1]);
    await project.run();

    const untouched = () => project.share.query("SELECT CAST(_freshet_loaded_at AS VARCHAR) FROM orders WHERE id = 30");
    const before = await untouched();
    await project.share.execute(`DELETE FROM orders WHERE id = 10; UPDATE orders SET amount = 7 WHERE id = 20;
      INSERT INTO orders (id, placed, amount) VALUES (99, '${day(9)}', 1)`);
    const found = await project.verify();
    expect(found.counts).toEqual({ ...NONE, missing: 1, changed: 1, extra: 1 });
    expect(found.differences.slice(0, 2)).toMatchObject([
      { kind: "missing", slice: day(1) },
      { kind: "changed", slice: day(2) },
    ]);
    await project.run();
    expect(await project.reasons()).toEqual(settings.pattern === "overwrite" ? [] : ["drift"]);

    await project.verify({ repair: true });
    expect([await project.amounts(), await untouched()]).toEqual(["10:1 20:1 30:1 40:1", before]);
    expect([(await project.status()).live.rows, await project.reasons()]).toEqual([4, []]);
  });

  test.for(["duckdb", "local"])("to %s: rolling back a repair brings drift back, and auto leaves it", async (to) => {
    const project = await (await createDailyProject({ to, backfill: { onChange: "auto" } })).deliver(1, 2);
    if (to === "local") await project.share.put(`orders/dt=${day(2)}/a.csv`, `id,placed,amount\n20,${day(2)},7\n`);
    else await project.share.execute("UPDATE orders SET amount = 7 WHERE id = 20");
    await project.verify({ repair: true });
    expect([await project.amounts(), await project.reasons()]).toEqual(["10:1 20:1", []]);
    await project.rollback();
    expect((await project.run()).kind).toBe("sync");
    expect([await project.amounts(), await project.reasons()]).toEqual(["10:1 20:7", ["drift"]]);
  });

  test.for(
    sampleCases(
      [
        { to: "local" },
        { to: "duckdb" },
        { to: "duckdb", slicedBy: "column" },
        { to: "duckdb", primaryKeys: ["id"] },
        { from: "duckdb" },
        { from: "duckdb", primaryKeys: ["id"] },
      ],
      2,
    ),
  )("with %j, a slice leaves the drift when it is rewritten, and a rollback brings it back", async (settings) => {
    const project = await (await createDailyProject(settings)).deliver(1, 2, 3, 4);
    const drifted = async () => (await project.status()).backfill.reasons.flatMap(({ slices }) => slices);
    const proof = async () => (await project.status()).provedEqual?.by;
    if (settings.to !== "local") await project.share.execute("UPDATE orders SET amount = 7 WHERE id < 40");
    for (const n of settings.to === "local" ? [1, 2, 3] : [])
      await project.share.put(`orders/dt=${day(n)}/a.csv`, `id,placed,amount\n${n}0,${day(n)},7\n`);
    await project.verify();
    await project.run();

    await project.verify({ repair: true, range: { from: day(1), to: day(1) } });
    expect([await project.amounts(), await drifted()]).toEqual(["10:1 20:7 30:7 40:1", days(2, 3)]);
    await project.range(2, 2);
    expect([await project.amounts(), await drifted()]).toEqual(["10:1 20:1 30:7 40:1", days(3)]);
    expect(await proof()).toBe("backfill");
    await project.rollback();
    expect([await project.amounts(), await drifted()]).toEqual(["10:1 20:7 30:7 40:1", days(2, 3)]);

    await project.range(2, 3);
    expect([await project.amounts(), await drifted(), await proof()]).toEqual(["10:1 20:1 30:1 40:1", [], undefined]);
    await project.verify();
    expect(await proof()).toBe("verify");
  });

  test("a range doesn't clear the drift that it leaves, nor does repairing a day lose a row that has moved", async () => {
    const files = await (await createDailyProject({ to: "local" })).deliver(1);
    await files.share.put(`orders/dt=${day(1)}/stray.csv`, "");
    await files.verify();
    await files.range(1, 1);
    expect(await files.reasons()).toEqual(["drift"]);

    const table = await (await createDailyProject({ from: "duckdb", primaryKeys: ["id"] })).deliver(1, 2);
    await table.share.execute(`UPDATE orders SET placed = '${day(2)}', amount = 7 WHERE id = 10`);
    await table.verify({ repair: true, range: { from: day(2), to: day(2) } });
    expect(await table.amounts()).toBe("10:7 20:1");
    await table.verify({ repair: true, range: { from: day(1), to: day(1) } });
    expect(await table.amounts()).toBe("10:1 20:1");
  });

  test("a range over a day that has wholly expired says that it drops and loads nothing", async () => {
    const project = await (await createDailyProject({ slicedBy: "column" })).deliver(1, 2);
    await project.remove(`dt=${day(1)}/a.csv`);
    const request = { range: { from: day(1), to: day(1) }, onExpired: "drop" };
    for (const { forecast, warnings } of [
      await project.plan("backfill", request),
      await project.range(1, 1, request),
    ]) {
      expect(forecast.map(({ topic }) => topic)).not.toContain("loss");
      expect(warnings.join(" ")).toMatch(/drops none of it.*There is nothing to load/);
    }
    expect(await project.amounts()).toBe("10:1 20:1");
  });

  test("rows of an expired file that have gone from the share are put back from the archive", async () => {
    const project = await (await createDailyProject()).deliver(1, 2);
    await project.remove(`dt=${day(1)}/a.csv`);
    await project.share.execute("DELETE FROM orders WHERE id = 10");
    const found = await project.verify({ repair: true });
    expect(found).toMatchObject({ drift: false, counts: { missing: 1 } });
    expect([await project.reasons(), await project.amounts()]).toEqual([[], "10:1 20:1"]);
  });

  test("rows that may have expired from a table are removed only with consent", async () => {
    const settings = { from: "duckdb", primaryKeys: ["id"], cursor: undefined, partition: undefined };
    const project = await (await createDailyProject(settings)).deliver(1, 2);
    await project.fill(1);
    expect((await project.verify({ repair: true })).drift).toBe(true);
    expect(await project.amounts()).toBe("10:1 20:1");
    await project.verify({ repair: true, onExpired: "drop" });
    expect(await project.amounts()).toBe("20:1");
  });

  test("it is refused where the share isn't meant to match, and says so of a dropped column", async () => {
    const project = await createDailyProject();
    expect((await project.verify()).status).toBe("blocked");
    await project.deliver(1);
    project.set({ columns: { amount: "string" } });
    expect((await project.verify()).blockers[0].message).toMatch(/recommended \(columns\)/);
    project.set({ columns: undefined });
    await project.share.execute("ALTER TABLE orders DROP COLUMN amount");
    const [{ error }] = (await project.engine().verify({})).verifications;
    expect([error.message, await project.reasons()]).toEqual([
      expect.stringMatching(/lost the column "amount"/),
      ["drift"],
    ]);
  });
});

describe("gaps", () => {
  test("each is announced once, and a dismissed one is on the record", async () => {
    const project = await (await createDailyProject({ to: "local" })).deliver(1, 5);
    await project.deliver(6);
    const dismiss = (...periods) => project.engine().dismissGaps({}, periods, "Closed");
    expect((await dismiss(`${day(2)}..${day(3)}`)).dismissals).toMatchObject([{ gaps: days(2, 3) }]);
    await expect(dismiss(day(5))).rejects.toThrow(/no open gap/);
    expect(await project.status()).toMatchObject({
      gaps: [{ slice: day(4) }],
      dismissedGaps: days(2, 3).map((slice) => ({ slice, note: "Closed" })),
    });
    expect((await project.events()).filter((event) => event.startsWith("gap"))).toEqual(["gap.found", "gap.dismissed"]);
    const { events } = await project.engine().history();
    expect(events.find(({ event }) => event === "gap.dismissed").message).toBe(`${day(2)} to ${day(3)}: Closed`);
  });

  test("a frozen one is offered its dismissal, and no backfill that the gate would refuse", async () => {
    const project = await (await createDailyProject({ to: "local", backfill: { frozenBefore: day(3) } })).deliver(1, 4);
    const fill = `freshet backfill sales --entity orders --from ${day(3)} --to ${day(3)}`;
    expect(await project.status()).toMatchObject({
      gaps: [{ command: `freshet dismiss sales --entity orders --gap ${day(2)} --note TEXT` }, { command: fill }],
      warnings: [expect.stringContaining(`no backfill can fill it: ${day(2)}.`)],
    });
    expect((await project.cli("status")).stdout.match(/freshet backfill [^`]*/g)).toEqual([fill]);
    const { events } = await project.engine().history();
    expect(events.find(({ event }) => event === "gap.found").details.command).toBe(`${fill} --reprocess none`);
  });

  test("there are none without a partition, after the last slice, or in an hour that the clocks skip", async () => {
    const project = await (await createDailyProject({ to: "local", partition: undefined })).deliver(1, 5);
    expect((await project.status()).gaps).toEqual([]);
    project.edit((config) => Object.assign(config.transfers.sales, { timezone: "America/New_York" }));
    project.set({ partition: { path: "YYYY/MM/DD/HH" } });
    await project.put({ "2026/03/08/01/a": "", "2026/03/08/04/a": "", "2999/01/01/00/a": "" });
    await project.run();
    expect((await project.status()).gaps.map(({ slice }) => slice)).toEqual(["2026-03-08T03"]);
  });
});

describe("downstream", () => {
  /** `onward` is written first, and reads what `sales` delivers. */
  async function chain(to, entity) {
    const project = await createDailyProject({ to, slicedBy: to === "local" ? "path" : "column" });
    project.edit((config) => {
      const { partition } = config.transfers.sales.entities.orders;
      config.sources.middle = project.share.asSource ?? project.share.settings;
      config.shares.far = { type: "duckdb", path: "./far.duckdb" };
      config.transfers = {
        onward: { source: "middle", share: "far", entities: { copy: { partition, ...entity } } },
        ...config.transfers,
      };
    });
    for (const number of [1, 2, 3]) await project.fill(number, 1);
    return project;
  }

  test.for(
    sampleCases(
      [
        ["local", { location: "orders/" }],
        ["duckdb", { location: "orders", cursor: "placed" }],
      ],
      1,
    ),
  )("of a %s share runs second, and hears which dates changed", async ([to, entity]) => {
    const project = await chain(to, entity);
    const { runs } = await project.engine().run();
    expect(runs.map(({ transfer, status }) => `${transfer} ${status}`)).toEqual([
      "sales succeeded",
      "onward succeeded",
    ]);
    expect(await project.reasons("copy")).toEqual([]);

    for (const number of [1, 2]) {
      await project.fill(number, 2);
      await project.range(number, 3);
    }
    expect((await project.status("copy")).backfill.reasons).toMatchObject([{ code: "upstream", slices: days(1, 2) }]);
    await project.engine().backfill({ transfers: ["onward"] }, { range: { from: day(1), to: day(2) } });
    expect(await project.reasons("copy")).toEqual([]);

    await project.backfill();
    expect((await project.status("copy")).backfill.reasons).toMatchObject([{ code: "upstream", slices: null }]);
  });

  test.for(
    sampleCases(
      [
        ["local", { location: "orders/" }, {}],
        ["duckdb", { location: "orders", cursor: "placed" }, { sequential: true }],
      ],
      1,
    ),
  )("of a %s share is behind again once its range backfill is rolled back", async ([to, entity, pace]) => {
    const project = await chain(to, entity);
    const onward = { transfers: ["onward"] };
    const behind = async () => (await project.status("copy")).backfill.reasons.flatMap(({ slices }) => slices);
    await project.engine().run();
    for (const number of [1, 2, 3]) await project.fill(number, 2);
    await project.range(1, 3);

    await project.engine().backfill(onward, { range: { from: day(1), to: day(2) }, ...pace });
    expect(await behind()).toEqual(days(3));
    expect((await project.engine().rollback(onward, { onExpired: "drop" })).runs).toMatchObject([
      { status: "succeeded" },
    ]);
    expect(await behind()).toEqual(days(1, 2, 3));
  });

  test("through a view hears of it too", async () => {
    const project = await chain("duckdb", { location: "big" });
    await project.run();
    await project.share.execute("CREATE VIEW big AS SELECT id, placed FROM main.orders WHERE amount > 0");
    await project.engine().run();
    await project.backfill();
    expect(await project.reasons("copy")).toEqual(["upstream"]);
  });
});

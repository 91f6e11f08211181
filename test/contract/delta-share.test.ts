// What the delta share promises beyond the contract of every table share.
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { checkpointKey, commitKey } from "../../connectors/delta/layout.js";
import { DeltaShare } from "../../connectors/delta/share.js";
import { FreshetError } from "../../src/domain/errors.js";
import { Workbench } from "../../src/workbench/session/workbench.js";
import { deltaPlace } from "../support/delta/kinds.js";
import { Lake } from "../support/delta/lake.js";
import { hasMinio } from "../support/minio.js";
import { openLocal } from "../support/open-stores.js";
import { sampleCases } from "../support/sample.js";
import { COLUMNS, columnsOf, ShareDriver, TARGET } from "../support/share-driver.js";
import { mayWrite } from "../support/share-faults.js";
import { scratchFolder } from "../support/stores.js";

const [A, B, C, D] = ["a", "b", "c", "d"].map((note, at) => [String(at + 1), note]);
const LIVE = { target: TARGET };
const EVERYTHING = { target: TARGET, replacedBefore: Number.MAX_SAFE_INTEGER };
const NOTHING = { target: TARGET, replacedBefore: 0 };

/** A share on a folder. `hooks.around(name, call, key)`, once set, is put around each call to either of its stores. */
async function start(tuning = {}) {
  const lake = await Lake.create("local");
  const hooks = {};
  const wrap = (store) =>
    new Proxy(store, {
      get(_, name) {
        // Without these, files move as they do to and from a bucket.
        if (name === "pathOf" || name === "copyFrom") return undefined;
        return (...args) => {
          const call = () => store[name](...args);
          return hooks.around && name !== "list" && name !== "close"
            ? hooks.around(name, call, args[0]?.key ?? args[0])
            : call();
        };
      },
    });
  async function open() {
    const [store, hidden] = ["lake", "_freshet_lake"].map((name) => wrap(openLocal(join(lake.home, name))));
    const options = { signal: new AbortController().signal, concurrency: 1, scratch: scratchFolder(), tuning };
    const share = new DeltaShare({ store, private: hidden }, { store: "lake/", private: "private/" }, options);
    onTestFinished(() => share.close());
    return share;
  }
  const driver = await ShareDriver.open({ ...deltaPlace(lake), open });
  const apply = async (step) => driver.apply(LIVE, await driver.batch(step));
  const paths = async () => [...(await lake.snapshot()).files.keys()];
  const stored = async () => (await lake.keys("orders/")).filter((key) => !key.startsWith("_delta_log/"));
  return { lake, hooks, driver, share: driver.share, apply, paths, stored };
}

describe("a merge", () => {
  it("reads only the files whose bounds admit a key, and rewrites only those that hold one", async () => {
    const { driver, hooks, apply, paths } = await start();
    await driver.live({
      insert: [
        ["10", "hit"],
        ["19", "stays"],
      ],
    });
    for (const ids of [
      ["20", "29"],
      ["30", "39"],
      [null, "49"],
    ])
      await apply({ insert: ids.map((id) => [id, "stays"]) });
    const [hit, admits, apart, withNull] = await paths();

    const read = [];
    hooks.around = (name, call, key) => {
      if (name === "read" && key.endsWith(".parquet")) read.push(key.slice("orders/".length));
      return call();
    };
    const later = await ShareDriver.open(driver.place);
    const remove = await later.match({ id: "BIGINT" }, [["10"], ["25"], ["40"], ["99"]]);
    await later.apply(LIVE, await later.batch({ remove, insert: [["10", "new"]] }));
    expect(read).toEqual([hit, admits]);
    const after = await paths();
    expect([after.slice(0, 3), after.length]).toEqual([[admits, apart, withNull], 5]);
    expect((await driver.seen()).map(([id]) => id)).toEqual(["10", "19", "20", "29", "30", "39", "49", null]);
  });

  it("rewrites one small file for a key, since rows with keys are sorted and cut into ranges", async () => {
    const { lake, driver, paths } = await start({ fileRows: 1000, smallFiles: 2 });
    await driver.live({});
    const [path, keys] = [driver.bench.scratchPath("parquet"), COLUMNS.slice(0, 1)];
    await driver.bench.write("SELECT CAST(range * 7919 % 5000 AS INTEGER) AS id FROM range(5000)", path);
    const ranges = async () =>
      [...(await lake.snapshot()).files.values()]
        .map(({ stats }) => JSON.parse(stats))
        .map(({ minValues, maxValues }) => [minValues.id, maxValues.id]);
    const update = async (...ids) => {
      const insert = ids.map((id) => [id, "new"]);
      const remove = { ...(await driver.match({ id: "INTEGER" }, insert)), hasNulls: false };
      await driver.apply(LIVE, { ...(await driver.batch({ remove, insert })), keys });
    };
    // One unsorted file, as earlier releases wrote, is cut up when it is first rewritten.
    await driver.apply(LIVE, { ...(await driver.batch({})), insert: [path], rows: 5000 });
    await update("4999");
    expect((await ranges()).slice(0, 4)).toEqual([0, 1000, 2000, 3000].map((low) => [low, low + 999]));

    await driver.apply(LIVE, { ...(await driver.batch({ remove: "all" })), insert: [path], rows: 5000, keys });
    expect(await ranges()).toEqual([0, 1000, 2000, 3000, 4000].map((low) => [low, low + 999]));
    const before = await paths();
    await update("2500");
    const after = await paths();
    expect(before.filter((one) => !after.includes(one))).toEqual([before[2]]);
    await update("500", "4500");
    expect(await ranges()).toEqual(expect.arrayContaining([0, 4000].map((low) => [low, low + 999])));
    expect((await lake.read()).columns).toEqual(COLUMNS.map(({ name }) => name));
    expect(await driver.share.tally(LIVE)).toMatchObject({ rows: 5000 });
  });

  it("keeps every file when a column is added, and none when one is widened", async () => {
    const { driver, apply, paths } = await start();
    await driver.live({ insert: [A] });
    const before = await paths();
    await apply({ columns: columnsOf({ id: "INTEGER", note: "VARCHAR", added: "DATE" }) });
    expect(await paths()).toEqual(before);
    await apply({ columns: columnsOf({ id: "BIGINT", note: "VARCHAR", added: "DATE" }) });
    expect([(await paths()).includes(before[0]), await driver.seen()]).toEqual([false, [[...A, null]]]);
  });
});

describe("files", () => {
  it("are of bounded size, and a large one isn't compacted", async () => {
    const fileSize = 1_000_000;
    const { lake, driver, apply, paths } = await start({ fileSize, smallFiles: 4 });
    await driver.live({});
    const path = driver.bench.scratchPath("parquet");
    await driver.bench.write(
      "SELECT CAST(range AS INTEGER) AS id, md5(CAST(range AS VARCHAR)) AS note FROM range(200000)",
      path,
    );
    await driver.apply(LIVE, { ...(await driver.batch({})), insert: [path], rows: 200_000 });
    const files = [...(await lake.snapshot()).files.values()];
    expect(files.length).toBeGreaterThan(3);
    expect(Math.max(...files.map(({ size }) => size))).toBeLessThan(2 * fileSize);

    const large = files.filter(({ size }) => size > fileSize / 2).map((file) => file.path);
    for (const row of [A, B, C, D]) await apply({ insert: [row] });
    const { actions } = (await lake.commits()).at(-1);
    const changes = actions.flatMap(({ add, remove }) => add?.dataChange ?? remove?.dataChange ?? []);
    expect([actions[0].commitInfo.operation, changes]).toEqual(["OPTIMIZE", Array(5).fill(false)]);
    expect(await paths()).toEqual(expect.arrayContaining(large));
    expect(await driver.share.inspect(TARGET)).toEqual({ mark: "m1xxxxx" });
    expect(await driver.share.tally(LIVE)).toMatchObject({ rows: 200_004 });
  });

  it("of shadows stay out of the table's folder, and their values out of its log", async () => {
    const { lake, driver, apply } = await start();
    await driver.live({ insert: [A] });
    await apply({});
    await driver.shadow("g2", { insert: [["9", "secret"]] });
    const keys = await lake.keys();
    expect(keys).toHaveLength(3);
    for (const key of keys) expect((await lake.bytes(key)).includes("secret")).toBe(false);
  });
});

describe("a commit that is cut off at any write", () => {
  const [OLD, NEW] = [
    [A, B],
    [B, C],
  ];
  const COMMITS = {
    async sync(driver) {
      const remove = await driver.match({ id: "INTEGER" }, [["1"], ["3"]]);
      await driver.share.apply(LIVE, await driver.batch({ remove, insert: [C] }), {
        base: "m1",
        mark: "m2",
      });
    },
    publish: (driver) => driver.share.publish({ ...LIVE, shadow: "g2", previous: "g1", base: "m1", mark: "m2" }),
  };

  it.each(sampleCases(Object.keys(COMMITS), 1))(
    "leaves rows and mark of before or after a %s, and no litter",
    async (kind) => {
      const outcomes = new Set();
      const first = await start({ checkpointInterval: 1 });
      await first.driver.live({ insert: OLD });
      if (kind === "publish") await first.driver.shadow("g2", { insert: NEW });
      for (let step = 1, reached = true; reached; step++) {
        const { lake, hooks, driver, paths, stored } = await start({ checkpointInterval: 1 });
        cpSync(first.lake.home, lake.home, { recursive: true });
        let writes = 0;
        // The last write takes effect unanswered, and nothing after it does.
        hooks.around = async (name, call) => {
          const result = writes < step ? await call() : undefined;
          if (mayWrite(name)) writes++;
          if (writes >= step) throw new FreshetError("unreachable", "Killed.", "");
          return result;
        };
        await COMMITS[kind](driver).catch(() => {});
        [reached, hooks.around] = [writes >= step, undefined];

        const later = await ShareDriver.open(driver.place);
        const { mark } = await later.share.inspect(TARGET);
        outcomes.add(mark);
        await later.share.storage.tidy(EVERYTHING);
        const expected = mark === "m2" ? NEW : OLD;
        expect([await later.scan(LIVE), await later.seen()]).toEqual([expected, expected]);
        expect(await stored()).toEqual((await paths()).sort());
        if (mark === "m1") await COMMITS[kind](later);
        expect([await later.share.inspect(TARGET), await later.scan(LIVE)]).toEqual([{ mark: "m2" }, NEW]);
      }
      expect([...outcomes]).toEqual(["m1", "m2"]);
    },
  );

  it("leaves no table, if it was the first", async () => {
    const { hooks, driver, stored, paths } = await start();
    hooks.around = (name, call) => (name === "writeIfAbsent" ? Promise.reject(new Error("killed")) : call());
    await expect(driver.live({ insert: [A] })).rejects.toThrow("killed");
    hooks.around = undefined;
    expect([(await stored()).length, await driver.share.inspect(TARGET)]).toEqual([1, undefined]);
    await driver.live({ insert: [A] });
    await driver.share.storage.tidy(NOTHING);
    expect(await stored()).toEqual(await paths());
  });

  it("can be done again, if it was a removal", async () => {
    const first = await start({ checkpointInterval: 1 });
    await first.driver.live({ insert: [A] });
    await first.apply({ remove: "all", insert: [C] });
    await first.lake.files.put("orders/README.md", "someone else's");
    for (let step = 1, reached = true; reached; step++) {
      const { lake, hooks, driver, share } = await start({ checkpointInterval: 1 });
      cpSync(first.lake.home, lake.home, { recursive: true });
      let writes = 0;
      hooks.around = (name, call) =>
        mayWrite(name) && ++writes >= step ? Promise.reject(new Error("killed")) : call();
      await share.remove(TARGET, "m1x").catch(() => {});
      [reached, hooks.around] = [writes >= step, undefined];
      await (await driver.place.open()).remove(TARGET, "m1x");
      expect(await driver.place.footprint()).toEqual(["orders/README.md"]);
    }
  });
});

describe("a writer that is overtaken just before it commits", () => {
  it.each([
    ["another writer", (rival, batch) => rival.apply(LIVE, batch, { base: "m1", mark: "r" }), "r", [A, B]],
    ["a clean-up that takes its files for litter", (rival) => rival.storage.tidy(NOTHING), "m1", [A]],
  ])("by %s fails, and leaves nothing", async (_, overtake, mark, rows) => {
    const { hooks, driver, apply, paths, stored } = await start();
    await driver.live({ insert: [A] });
    const [rival, batch] = [await driver.place.open(), await driver.batch({ insert: [B] })];
    hooks.around = async (name, call) => {
      if (name !== "writeIfAbsent") return call();
      hooks.around = undefined;
      await overtake(rival, batch);
      return call();
    };
    await expect(apply({ insert: [C] })).rejects.toMatchObject({ code: "superseded" });
    expect([await rival.inspect(TARGET), await driver.seen()]).toEqual([{ mark }, rows]);
    expect(await stored()).toEqual((await paths()).sort());
  });
});

describe("what isn't Freshet's", () => {
  it("is foreign even when it is no table, and outlasts an adoption and its clean-up", async () => {
    const { lake, driver, share } = await start();
    await lake.files.put("orders/notes/a.parquet", "theirs");
    expect([await share.inspect(TARGET), await share.sharing.table(TARGET)]).toEqual([{}, undefined]);
    await driver.live({ insert: [A] });
    await share.storage.tidy(EVERYTHING);
    expect([await driver.seen(), String(await lake.bytes("orders/notes/a.parquet"))]).toEqual([[A], "theirs"]);
  });

  it("takes the mark from a table that it changes, which is then neither tidied nor published", async () => {
    const { lake, driver, share } = await start();
    await driver.live({ insert: [A] });
    await lake.tamper(TARGET, "DELETE FROM {}");
    const before = await driver.place.footprint();
    await share.storage.tidy(EVERYTHING);
    expect([await share.inspect(TARGET), await share.sharing.table(TARGET)]).toEqual([{}, undefined]);
    const attempt = share.apply(LIVE, await driver.batch({ insert: [B] }), { base: "m1", mark: "m2" });
    await expect(attempt).rejects.toMatchObject({ code: "superseded" });
    expect(await driver.place.footprint()).toEqual(before);
  });

  it("leaves the mark by its upkeep, however much of the log is tidied away afterwards", async () => {
    const { lake, driver, share, apply } = await start({ checkpointInterval: 1 });
    await driver.live({ insert: [A] });
    await apply({ insert: [B] });
    const { mark } = await share.inspect(TARGET);
    await lake.commit(TARGET, 2, [{ commitInfo: { operation: "VACUUM END" } }]);
    await share.storage.tidy(EVERYTHING);
    expect(await lake.keys("orders/")).not.toContain(commitKey(1));
    expect([await share.inspect(TARGET), await share.tally(LIVE)]).toMatchObject([{ mark }, { rows: 2 }]);
  });

  it.each([
    [{ protocol: { minReaderVersion: 2, minWriterVersion: 5 } }, "it needs reader version 2 and writer version 5"],
    [
      { add: { path: "../x.parquet", size: 1, modificationTime: 0, dataChange: true } },
      "it has files outside its folder",
    ],
    [{ add: "nonsense" }, `${commitKey(1)} is damaged`],
  ])("is refused clearly when it can't be understood", async (action, reason) => {
    const { lake, driver, share } = await start();
    await driver.live({});
    await lake.commit(TARGET, 1, [action]);
    await expect(share.tally(LIVE)).rejects.toThrow(
      `Freshet can't use the Delta table lake/orders/: ${reason}. Choose`,
    );
  });
});

describe("lost files", () => {
  it("stop a sync that needs them, and are made again by a backfill", async () => {
    const { lake, driver, paths } = await start();
    await driver.live({ insert: [A] });
    rmSync(join(lake.home, "_freshet_lake"), { recursive: true });
    await lake.files.remove(`orders/${(await paths())[0]}`);
    const later = await ShareDriver.open(driver.place);
    const sync = later.apply(LIVE, await later.batch({ remove: await later.match({ id: "INTEGER" }, [["1"]]) }));
    await expect(sync).rejects.toThrow(/orders.*parquet is missing.*--full/);
    await later.shadow("g2", { insert: [C] });
    await later.share.publish({ ...LIVE, shadow: "g2", previous: "g1", base: "m1", mark: "m2" });
    expect(await later.seen()).toEqual([C]);
  });

  it("are named when they are a damaged checkpoint", async () => {
    const { lake, driver, apply } = await start({ checkpointInterval: 1 });
    await driver.live({ insert: [A] });
    await apply({ insert: [B] });
    await lake.files.put(`orders/${checkpointKey(1)}`, "not Parquet");
    const attempt = (await driver.place.open()).tally(LIVE);
    await expect(attempt).rejects.toThrow(`${checkpointKey(1)} is damaged`);
  });

  it("don't include a checkpoint that the machine had no memory to read", async () => {
    const { driver, apply } = await start({ checkpointInterval: 1 });
    await driver.live({ insert: [A] });
    await apply({ insert: [B] });
    const share = await driver.place.open();
    const query = vi.spyOn(Workbench.prototype, "query");
    onTestFinished(() => query.mockRestore());
    query.mockRejectedValueOnce(new Error("Out of Memory Error: failed to allocate data of size 16.0 MiB"));
    const error = await share.tally(LIVE).catch((thrown) => thrown);
    expect(query.mock.calls[0][0]).toContain("to_json(action)");
    expect(error.message).toMatch(/memory/i);
    expect(error.message).not.toMatch(/damaged|move that folder/);
    expect(await share.tally(LIVE)).toMatchObject({ rows: 2 });
  });
});

describe("what Delta can't hold", () => {
  it.each([
    ["DATE", "infinity", "infinity"],
    ["TIMESTAMP[]", "[2026-01-01, -infinity]", "-infinity"],
    [
      "MAP(VARCHAR, STRUCT(a TIMESTAMP_NS[]))",
      "{k={'a': ['2026-01-01 00:00:00.000000001']}}",
      "2026-01-01 00:00:00.000000001",
    ],
  ])("is refused in a %s, by column and value", async (type, value, shown) => {
    const { driver } = await start();
    const attempt = driver.live({
      columns: columnsOf({ day: "DATE", "a b": type }),
      insert: [[], ["2026-01-01", value]],
    });
    await expect(attempt).rejects.toThrow(`The column "a b" has the value "${shown}", which a Delta table can't hold`);
  });

  it("includes fields that differ only in case", async () => {
    const { driver } = await start();
    const attempt = driver.live({ columns: columnsOf({ a: 'STRUCT("É" INTEGER, "é" INTEGER)[]' }) });
    await expect(attempt).rejects.toThrow('The column "a" has both "É" and "é"');
  });
});

describe.each(["local", ...(hasMinio ? ["s3"] : [])])("a table published from a store of type %s", (type) => {
  it("lists the latest version's files, and reads a replaced one until it is tidied away", async () => {
    const lake = await Lake.create(type);
    const driver = await ShareDriver.open(deltaPlace(lake));
    const server = await driver.place.open();
    expect(await server.sharing.table(TARGET)).toBeUndefined();
    await driver.live({ insert: [A] });
    await driver.apply(LIVE, await driver.batch({ insert: [B] }));
    const first = await server.sharing.table(TARGET);
    await driver.apply(LIVE, await driver.batch({ remove: await driver.match({ id: "INTEGER" }, [["1"]]) }));

    const table = await server.sharing.table(TARGET);
    const [replaced, kept] = first.files;
    expect(table).toMatchObject({ version: 2, id: first.id, files: [kept] });
    expect(JSON.parse(table.schemaString).fields.map(({ name }) => name)).toEqual(COLUMNS.map(({ name }) => name));
    expect(JSON.parse(kept.stats)).toMatchObject({ numRecords: 1, minValues: { id: 2 }, maxValues: { note: "b" } });
    const bytes = await lake.bytes(`orders/${kept.key}`);
    const read = async (file, range?) => buffer((await server.sharing.read(TARGET, file, range)).body);
    expect(await read(kept)).toEqual(bytes);
    expect(await read(kept, { start: 4, end: kept.size })).toEqual(bytes.subarray(4));
    expect(await read(replaced)).toHaveLength(replaced.size);
    await driver.share.storage.tidy({ target: TARGET, replacedBefore: Infinity });
    await expect(read(replaced)).rejects.toMatchObject({ code: "fileChanged" });

    const url = await server.sharing.presign(TARGET, kept.key, 60_000);
    expect(url !== undefined).toBe(type === "s3");
    if (!url) return;
    const answer = await fetch(url, { headers: { range: "bytes=4-" } });
    expect([answer.status, Buffer.from(await answer.arrayBuffer())]).toEqual([206, bytes.subarray(4)]);
    expect((await fetch(url.replace("X-Amz-Expires=60&", "X-Amz-Expires=61&"))).status).toBe(403);
  });

  it("is the new one when the table has been removed and made again", async () => {
    const driver = await ShareDriver.open(deltaPlace(await Lake.create(type)));
    const server = await driver.place.open();
    await driver.live({ insert: [A] });
    const first = await server.sharing.table(TARGET);
    await driver.share.remove(TARGET, "m1");
    await driver.live({});
    const second = await server.sharing.table(TARGET);
    expect([second.version, second.files, second.id === first.id]).toEqual([0, [], false]);
  });
});

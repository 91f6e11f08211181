import { createHash } from "node:crypto";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { typeOfSql } from "../../src/domain/column-type.js";
import { UnloadShare } from "../../src/engine/targets/exports/unload-share.js";
import { Workbench } from "../../src/workbench/session/workbench.js";
import { parquet } from "../../src/workbench/sql/sql.js";
import { writeParts } from "../../src/workbench/write/write-parts.js";
import { openLocal } from "../support/open-stores.js";
import { contentOf, keysIn, scratchFolder, textAt } from "../support/stores.js";

const TARGET = "orders/";
const LIVE = { target: TARGET };
const MANIFEST = `${TARGET}manifest.json`;
const ID = { name: "id", type: typeOfSql("BIGINT") };
const DAY = { name: "day", type: typeOfSql("DATE") };
const COLUMNS = [ID, DAY];

/** A share of rows whose `id` gives their day: 21 is on 2 January 1970, and those under 10 have none. */
async function unloaded(pattern = "append") {
  const [store, hidden] = [openLocal(scratchFolder()), openLocal(scratchFolder())];
  const bench = await Workbench.open(scratchFolder());
  onTestFinished(() => bench.close());
  // The clock goes back, and the folders must still sort in the order of their delivery.
  let [clock, commits] = [10_000, 0];
  const job = {
    route: LIVE,
    transfer: { concurrency: 2 },
    now: () => clock--,
    state: { entities: { setNote: () => true } },
    bench: async () => bench,
    generation: () => undefined,
  };
  const definition = { pattern, primaryKeys: [], cursor: "day", fileOptions: { format: "csv", header: false } };
  const open = () => new UnloadShare(job, { store, private: hidden }, definition);

  async function rows(ids) {
    const path = bench.scratchPath("parquet");
    const day = "DATE '1969-12-31' + CAST(nullif(id // 10, 0) AS INTEGER) AS day";
    await bench.write(`SELECT id, ${day} FROM unnest([${ids}]::BIGINT[]) AS ids(id)`, path);
    return path;
  }
  async function commit(ids, remove) {
    const batch = {
      columns: COLUMNS,
      changes: [],
      remove,
      insert: [await rows(ids)],
      rows: ids.length,
    };
    await open().apply(LIVE, batch, { base: commits ? `${commits}` : undefined, mark: `${++commits}` });
  }
  const keys = async () => (await keysIn(store, TARGET)).map((key) => key.slice(TARGET.length));
  const folders = async () => (await keys()).filter((key) => key.endsWith("/_SUCCESS")).map((key) => key.split("/")[0]);
  return {
    store,
    hidden,
    bench,
    open,
    commit,
    keys,
    folders,
    like: async (ids, columns = [DAY]) => ({ path: await rows(ids), columns }),
    put: (key, text) => store.write(TARGET + key, contentOf(text)),
    remove: (...gone) => store.remove(gone.map((key) => TARGET + key)),
    parts: () => keysIn(hidden, `${TARGET}parts/`),
    async deliver(ids, remove) {
      await commit(ids, remove);
      await open().exports.write();
    },
    /** The ids in each complete folder. */
    async read() {
      const texts = await Promise.all((await folders()).map((one) => textAt(store, `${TARGET}${one}/part-00000.csv`)));
      return texts.map((text) => (text.match(/^\d+/gm) ?? []).map(Number).sort((a, b) => a - b));
    },
  };
}

/** Makes the `nth` write or removal fail before it takes effect, as a kill would. */
function cutOff(stores, nth) {
  let calls = 0;
  for (const store of stores) {
    for (const method of ["write", "remove"]) {
      const real = store[method].bind(store);
      vi.spyOn(store, method).mockImplementation((...args) =>
        ++calls === nth ? Promise.reject(new Error("killed")) : real(...args),
      );
    }
  }
}

describe("removing rows", () => {
  test("moves the rest of each folder that loses some into one new folder", async () => {
    const share = await unloaded();
    for (const ids of [[11], [12, 21], [22, 31], [41]]) await share.deliver(ids);
    const before = await share.folders();
    await share.deliver([23], await share.like([20]));
    expect(await share.read()).toEqual([[11], [41], [12, 23, 31]]);
    expect((await share.folders()).slice(0, 2)).toEqual([before[0], before[3]]);
    expect([(await share.open().tally(LIVE)).rows, await share.open().exports.audit()]).toEqual([5, []]);

    const parts = await share.parts();
    await share.deliver([], await share.like([20]));
    expect(await share.read()).toEqual([[11], [41], [12, 31]]);
    expect((await share.parts()).map((part) => parts.includes(part))).toEqual([true, true, true, true]);
  });

  test("matches NULL, and by any columns", async () => {
    const share = await unloaded();
    await share.deliver([1, 2, 11]);
    await share.deliver([12, 21]);
    await share.deliver([], await share.like([1, 21], [ID, DAY]));
    expect(await share.read()).toEqual([[2, 11, 12]]);
    await share.deliver([], await share.like([0, 90]));
    expect(await share.read()).toEqual([[11, 12]]);
  });

  test("leaves an empty folder only as the last", async () => {
    const share = await unloaded();
    await share.deliver([11]);
    await share.deliver([21]);
    await share.deliver([], await share.like([10]));
    expect(await share.read()).toEqual([[21], []]);
    await share.deliver([], await share.like([20]));
    expect(await share.read()).toEqual([[]]);
    await share.deliver([31], await share.like([30]));
    expect(await share.read()).toEqual([[31]]);
  });

  test("under overwrite keeps one folder, as adding does", async () => {
    const share = await unloaded("overwrite");
    await share.deliver([11, 21], "all");
    await share.deliver([31]);
    await share.deliver([41], await share.like([40]));
    await share.deliver([22], await share.like([20]));
    const before = await share.folders();
    await share.deliver([], await share.like([90]));
    expect([await share.read(), await share.folders()]).toEqual([[[11, 22, 31, 41]], before]);
  });
});

test("each folder's manifest describes its parts, and says what it follows and replaces", async () => {
  const share = await unloaded();
  const last = async () =>
    JSON.parse(await textAt(share.store, `${TARGET}${(await share.folders()).at(-1)}/_manifest`));
  await share.deliver([11]);
  const first = await last();
  expect(first).toEqual({
    version: 1,
    folder: (await share.folders())[0],
    sequence: 1,
    previous: null,
    mode: "replace",
    replaces: [],
    primaryKeys: [],
    format: "csv",
    compression: "none",
    csv: {
      delimiter: ",",
      quote: '"',
      escape: '"',
      header: false,
      nullValue: "",
      dateFormat: null,
      timestampFormat: null,
    },
    columns: [
      { name: "id", type: "BIGINT" },
      { name: "day", type: "DATE" },
    ],
    rows: 1,
    parts: [
      {
        name: "part-00000.csv",
        rows: 1,
        bytes: 14,
        sha256: createHash("sha256").update("11,1970-01-01\n").digest("hex"),
      },
    ],
  });
  await share.deliver([21, 22]);
  const second = await last();
  expect(second).toMatchObject({ sequence: 2, previous: first.folder, mode: "append", replaces: [], rows: 2 });
  await share.deliver([], await share.like([10]));
  expect(await last()).toMatchObject({
    sequence: 3,
    previous: second.folder,
    mode: "append",
    replaces: [first.folder],
    rows: 0,
  });
});

test("a folder whose manifest was written before a kill isn't written again", async () => {
  const share = await unloaded();
  await share.commit([11]);
  cutOff([share.store], 3);
  await expect(share.open().exports.write()).rejects.toThrow("killed");
  expect((await share.keys()).map((key) => key.split("/")[1])).toEqual(["_manifest", "part-00000.csv"]);
  share.store.write.mockClear();
  await share.open().exports.write();
  expect(share.store.write.mock.calls.map(([key]) => key.split("/")[2])).toEqual(["_SUCCESS"]);
});

test.each([
  [{}, "read_parquet(PATH)"],
  [{ format: "csv", compression: "gzip" }, "read_csv(PATH)"],
  [{ format: "csv", escape: "\\", header: false }, "read_csv(PATH, escape = '\\', header = false)"],
  [{ format: "json", compression: "zstd" }, "read_json(PATH)"],
])("under %j, each of several parts has the rows that are stated", async (options, reader) => {
  const { bench } = await unloaded();
  const columns = [ID, { name: "note", type: typeOfSql("VARCHAR") }];
  const from = `(SELECT range AS id, 'a"' || chr(10) || md5(CAST(range AS VARCHAR)) || '\\' AS note FROM range(${options.format ? 30_000 : 260_000}))`;
  const parts = await writeParts(bench, { columns, from }, options, "100KB");
  expect(parts.length).toBeGreaterThan(1);
  for (const { path, rows } of parts) expect(await bench.count(reader.replace("PATH", `'${path}'`))).toBe(rows);
});

test("a merged table's parts and folders stay few", async () => {
  const share = await unloaded("merge");
  const ids = Array.from({ length: 18 }, (_, at) => 10 + at);
  for (const id of ids) await share.deliver([id]);
  expect([await share.read(), (await share.parts()).length]).toEqual([[ids.slice(0, 17), [27]], 10]);
});

test("a histogram and a bounded scan leave out NULL", async () => {
  const share = await unloaded();
  for (const ids of [[11], [1, 12, 21], [22], [31]]) await share.commit(ids);
  expect([...(await share.open().histogram(TARGET, DAY)).values()]).toEqual([2, 2, 1]);
  const [from, below] = ["1970-01-02", "1970-01-03"].map((value) => ({ column: DAY, value }));
  const paths = await share.open().scan(LIVE, { columns: COLUMNS, from, below });
  expect(await share.bench.query(`SELECT id FROM ${parquet(paths)} ORDER BY id`)).toEqual([{ id: 21n }, { id: 22n }]);
});

describe("audit and mend", () => {
  test("find and repair what is missing or changed, and remove only the extra files that are named", async () => {
    const share = await unloaded();
    for (const ids of [[11], [21], [31], [41]]) await share.deliver(ids);
    const [a, b, c, d] = await share.folders();
    await share.put(`${a}/part-00000.csv`, "12,1970-01-01\n");
    await share.remove(`${b}/_SUCCESS`, `${c}/_SUCCESS`, `${c}/part-00000.csv`);
    for (const key of [`${a}/part-00001.csv`, "README", "_freshet_notices/1.json"]) await share.put(key, "theirs");
    const damage = await share.open().exports.audit();
    expect(damage).toEqual([
      { key: `${a}/part-00000.csv`, kind: "changed" },
      { key: `${a}/part-00001.csv`, kind: "extra" },
      { key: `${b}/_SUCCESS`, kind: "missing" },
      { key: `${c}/_SUCCESS`, kind: "missing" },
      { key: `${c}/part-00000.csv`, kind: "missing" },
      { key: "README", kind: "extra" },
    ]);
    await share.open().exports.mend(TARGET, [...damage.toSpliced(1, 1), { key: `${d}/_SUCCESS`, kind: "extra" }]);
    expect([await share.read(), await share.folders()]).toEqual([
      [[11], [21], [31], [41]],
      [a, b, c, d],
    ]);
    expect(await share.open().exports.audit()).toEqual([damage[1]]);
  });

  test("pass over folders that are yet to be written or removed", async () => {
    const share = await unloaded();
    await share.deliver([11]);
    await share.commit([21], "all");
    expect(await share.open().exports.audit()).toEqual([]);
  });

  test("check only presence under a manifest without checksums", async () => {
    const share = await unloaded();
    for (const ids of [[11], [21]]) await share.deliver(ids);
    const older = JSON.parse(await textAt(share.hidden, MANIFEST), (key, value) =>
      key === "files" || key === "order" ? undefined : value,
    );
    await share.hidden.write(MANIFEST, contentOf(JSON.stringify(older)));
    const [a, b] = await share.folders();
    await share.remove(`${a}/_manifest`, `${b}/_manifest`);
    await share.put(`${a}/part-00000.csv`, "12\n");
    await share.remove(`${b}/part-00000.csv`);
    const damage = await share.open().exports.audit();
    expect(damage).toEqual([{ key: `${b}/part-00000.*`, kind: "missing" }]);
    await share.open().exports.mend(TARGET, damage);
    expect([await share.read(), await share.open().exports.audit()]).toEqual([[[12], [21]], []]);
  });

  test("change nothing when the private copy is lost", async () => {
    const share = await unloaded();
    await share.deliver([11]);
    await share.put(`${(await share.folders())[0]}/part-00000.csv`, "12\n");
    await share.hidden.remove(await share.parts());
    await expect(share.open().exports.mend(TARGET, await share.open().exports.audit())).rejects.toThrow();
    await share.open().exports.write();
    expect(await share.read()).toEqual([[12]]);
  });

  test.each([1, 2, 3, 4, 5])("know a folder's checksums after a kill at step %i of writing it", async (step) => {
    const share = await unloaded();
    await share.commit([11]);
    cutOff([share.store, share.hidden], step);
    await expect(share.open().exports.write()).rejects.toThrow("killed");
    await share.open().exports.write();
    expect([await share.read(), await share.open().exports.audit()]).toEqual([[[11]], []]);
    await share.put(`${(await share.folders())[0]}/part-00000.csv`, "12,1970-01-01\n");
    expect(await share.open().exports.audit()).toMatchObject([{ kind: "changed" }]);
  });

  test.each([2, 3, 4, 5, 6, 7])("show no false _SUCCESS after a kill at step %i of mending", async (step) => {
    const share = await unloaded();
    await share.deliver([11]);
    const [folder] = await share.folders();
    await share.put(`${folder}/part-00000.csv`, "12\n");
    await share.put(`${folder}/notes`, "theirs");
    const mend = async () =>
      share.open().exports.mend(
        TARGET,
        (await share.open().exports.audit()).filter(({ kind }) => kind !== "extra"),
      );
    cutOff([share.store, share.hidden], step);
    await expect(mend()).rejects.toThrow("killed");
    expect(await share.read()).toEqual(step === 7 ? [[11]] : []);
    await share.open().exports.write();
    await mend();
    expect([await share.read(), await share.open().exports.audit()]).toEqual([
      [[11]],
      [{ key: `${folder}/notes`, kind: "extra" }],
    ]);
  });
});

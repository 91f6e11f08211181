import { rmSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { DAY } from "../../src/domain/duration.js";
import { ChangeLoader, withoutNulls } from "../support/change-loader.js";
import { checkpoint, runWithFault, sampleFaultSteps } from "../support/crash.js";
import { queryFile } from "../support/duckdb-file.js";
import { hasMinio } from "../support/minio.js";
import { folderPlace } from "../support/places.js";
import { createProject, daysAgo } from "../support/project.js";
import { draw, sampleCases, sampleTests } from "../support/sample.js";
import { filesIn, textOfFiles } from "../support/stored-text.js";
import { scratchFolder } from "../support/stores.js";

sampleTests(8);

const CHANGES = { to: "local", pattern: "changes", primaryKeys: ["id"], export: { format: "jsonl" } };
const SALES = { transfers: ["sales"] };
const ANYWAY = { allowShrink: true, onExpired: "drop" };
const stored = (project) => textOfFiles(filesIn(project.home, "share", "_freshet_share"));

const edits = fc.uniqueArray(
  fc.record({
    id: fc.integer({ min: 1, max: 9 }),
    tenant: fc.constantFrom("a", "a", "b"),
    note: fc.constantFrom("x", "y", "z"),
    gone: fc.constantFrom(false, false, false, true),
  }),
  { selector: ({ id }) => id, minLength: 4, maxLength: 7 },
);

/** Each kind of source, as something that takes some edits. `version` is a column that customers don't get. */
const SOURCES = {
  local: {
    settings: { deleteFlags: ["gone"], exclude: ["version", "gone"], ttl: "none" },
    async apply(project, rows, version, extra) {
      const lines = rows.map((row) => JSON.stringify({ ...row, day: `2026-01-0${1 + (row.id % 3)}`, version, extra }));
      await project.put({ [`${version}.jsonl`]: lines.join("\n") }, daysAgo(20 - version));
    },
  },
  duckdb: {
    settings: { exclude: ["version"], ttl: "none" },
    apply: (project, rows, version, extra) =>
      project.source.execute(
        `CREATE TABLE IF NOT EXISTS orders (id BIGINT, tenant TEXT, note TEXT, day DATE, version INTEGER);
         ${extra ? "ALTER TABLE orders ADD IF NOT EXISTS extra TEXT;" : ""}
         DELETE FROM orders WHERE id IN (${rows.map(({ id }) => id)});
         ${rows
           .filter(({ gone }) => !gone)
           .map(
             ({ id, tenant, note }) =>
               `INSERT INTO orders VALUES (${id}, '${tenant}', '${note}', DATE '2026-01-01' + ${id % 3}, ${version}${extra ? `, '${extra}'` : ""});`,
           )
           .join("")}`,
      ),
  },
};

test.for(sampleCases(Object.keys(SOURCES), 1))(
  "from %s, replaying the changes gives what a table share has",
  { timeout: 120_000 },
  async (from) => {
    const { settings, apply } = SOURCES[from];
    const where = { tenant: "a" };
    const project = await createProject({ from, ...CHANGES, ...settings, where, partition: { column: "day" } });
    project.edit((config) => {
      config.shares.table = { type: "duckdb", path: "./table.duckdb" };
      config.transfers.table = { ...config.transfers.sales, share: "table" };
    });
    const loader = (readsManifests) => new ChangeLoader(project.path("share/orders"), readsManifests);
    const [strict, plain, late] = [loader(true), loader(false), loader(false)];
    const ops = new Set();
    let table: unknown[] = [];
    const step = async (kind, request = ANYWAY) => {
      const { runs } = await project.engine()[kind]({}, request);
      for (const run of runs ?? []) expect(run.status, JSON.stringify(run.error ?? run.blockers)).toBe("succeeded");
      const columns = "COLUMNS(lambda name: NOT starts_with(name, '_freshet'))";
      const lines = await queryFile(
        project.path("table.duckdb"),
        `SELECT CAST(to_json(own) AS TEXT) AS line FROM (SELECT ${columns} FROM orders ORDER BY id) AS own`,
      );
      table = lines.map(({ line }) => withoutNulls(JSON.parse(line)));
      for (const one of [strict, plain, loader(true)]) expect(one.load(), kind).toEqual(table);
      for (const { _op } of strict.rowsOf(strict.folders().at(-1))) ops.add(_op);
    };
    const batches = fc.sample(edits, { seed: draw(from), numRuns: 7 });
    const edit = (version, extra?) => apply(project, batches[version], version, extra);

    await apply(
      project,
      [1, 2, 3].map((id) => ({ id, tenant: "a", note: "w", gone: false })),
      0,
    );
    await step("run");
    late.load();
    await apply(
      project,
      [{ id: 1, note: "v" }, { id: 2, tenant: "b" }, { id: 3 }].map((row) => ({
        tenant: "a",
        note: "w",
        gone: false,
        ...row,
      })),
      1,
    );
    await step("run");
    const folders = strict.folders();
    expect(
      strict
        .rowsOf(folders[1])
        .map(({ _op, id }) => `${_op} ${id}`)
        .sort(),
    ).toEqual(["delete 2", "update 1"]);
    await step("run");
    await step("backfill");
    expect(strict.folders()).toEqual(folders);

    await edit(2);
    await step("run");
    await edit(3);
    await step("backfill");
    await step("rollback");
    await step("run");
    await edit(4, "new");
    await step("run");
    if (from === "local") await step("undo", { file: "4.jsonl", allowShrink: true });
    await edit(5, "newer");
    await step("backfill", { ...ANYWAY, range: { from: "2026-01-01", to: "2026-01-02" } });
    await step("rollback");
    await step("run");
    expect(strict.folders().slice(0, 2)).toEqual(folders);

    // A rollback takes away the column that the backfill has added, which replaces the folders.
    project.set({ exclude: settings.exclude.filter((name) => name !== "version") });
    await step("backfill");
    await edit(6, "newest");
    await step("run");
    await step("rollback");
    expect([strict.folders().length, late.load(), [...ops].sort()]).toEqual([1, table, ["delete", "insert", "update"]]);
  },
);

async function twoTenants(settings = {}) {
  const project = await createProject({ ...CHANGES, where: { tenant: ["acme", "globex"] }, ...settings });
  await project.put({ "1.csv": "id,tenant,note\n1,acme,one\n2,globex,hidden-old\n3,acme,three\n" }, daysAgo(3));
  await project.run();
  await project.put({ "2.csv": "id,tenant,note\n2,globex,hidden-new\n" }, daysAgo(2));
  return project;
}

test("a withdrawal takes excluded data out of old folders, and a prune then the keys that it deleted", async () => {
  const project = await twoTenants();
  await project.run();
  const loader = new ChangeLoader(project.path("share/orders"), false);
  expect(loader.load()).toHaveLength(3);
  project.set({ where: { tenant: "acme" } });
  await project.run();
  expect(await stored(project)).not.toMatch(/globex|hidden/);
  expect(loader.load().map(({ id }) => id)).toEqual([1, 3]);
  for (const _ of ["ends the withdrawal", "finds nothing else"]) await project.engine().prune(SALES, {});
  expect(loader.folders().flatMap((folder) => loader.rowsOf(folder).map(({ _op }) => _op))).toEqual([
    "insert",
    "insert",
  ]);
});

test("excluded data goes even if only old folders have it, and a key that where names isn't deleted by name", async () => {
  const project = await twoTenants({
    primaryKeys: ["id", "tenant"],
    deleteFlags: [{ column: "note", values: ["hidden-new"] }],
  });
  await project.run();
  expect(await stored(project)).toContain("hidden-old");
  project.set({ where: { tenant: "acme" } });
  await project.run();
  expect(await stored(project)).not.toMatch(/globex|hidden/);
});

test("a new mask on the key leaves no raw key in any folder, and later changes go by the hash", async () => {
  const project = await createProject(CHANGES);
  await project.put({ "1.csv": "id,note\nann@example.com,one\n" }, daysAgo(3));
  await project.run();
  project.set({ mask: { id: "hash" } });
  await project.put({ "2.csv": "id,note\nann@example.com,two\n" }, daysAgo(2));
  await project.run();
  expect(await stored(project)).not.toContain("ann@");
  const loader = new ChangeLoader(project.path("share/orders"), true);
  expect([loader.load().map(({ note }) => note), loader.folders().length]).toEqual([["two"], 2]);
});

test("a repair writes a folder of changes again as it was, and other keys need a backfill", async () => {
  const project = await twoTenants({ ttl: "none" });
  await project.run();
  const before = await project.files();
  rmSync(project.path(`share/orders/${Object.keys(before).at(-1)}`));
  expect((await project.engine().verify(SALES, { repair: true })).verifications[0].error).toBeUndefined();
  expect(await project.files()).toEqual(before);
  project.set({ primaryKeys: ["note"] });
  expect((await project.dismiss()).blockers[0].message).toContain("other keys");
});

test("rows that a window has passed are deleted, and leave old folders after keepPreviousFor", async () => {
  const project = await createProject({ ...CHANGES, where: { day: { last: "30d" } }, ttl: "none" });
  const day = (age) => daysAgo(age).toISOString().slice(0, 10);
  await project.put({ "1.csv": `id,day,note\n1,${day(28)},oldest\n2,${day(22)},older\n3,${day(1)},new\n` }, daysAgo(1));
  const loader = new ChangeLoader(project.path("share/orders"), false);
  const after = async (days) => {
    project.options.now = () => Date.now() + days * DAY;
    await project.run();
    return [loader.load().map(({ id }) => id), loader.folders().length];
  };
  expect([await after(0), await after(4), await after(12)]).toEqual([
    [[1, 2, 3], 1],
    [[2, 3], 2],
    [[3], 1],
  ]);
  expect(await stored(project)).not.toMatch(/"oldest|"older/);
});

test("a source's own _op is refused", async () => {
  const project = await createProject(CHANGES);
  await project.put({ "1.csv": "id,_OP\n1,x\n" });
  expect((await project.attempt()).error.message).toContain("has a column _op");
});

test("after a kill at any step, a sync's changes arrive whole and once", async () => {
  const project = await twoTenants();
  const restore = checkpoint(project);
  const next = await sampleFaultSteps(project, "run", 3);
  let step = next(0);
  for (; ; step = next(step)) {
    restore();
    if (!(await runWithFault(project, "run", "crash", step))) break;
    const loader = new ChangeLoader(project.path("share/orders"), true);
    loader.load();
    await project.run();
    expect([loader.load()[1].note, loader.folders().length], `step ${step}`).toEqual(["hidden-new", 2]);
  }
  expect(step).toBeGreaterThan(2);
});

test("a selected _freshet_file is kept up to date, and status says changes", async () => {
  const project = await createProject({ ...CHANGES, select: ["id", "_freshet_file"] });
  for (const age of [2, 1]) {
    await project.put({ [`${age}.csv`]: `id,note\n1,x${age}\n` }, daysAgo(age));
    await project.run();
  }
  expect(new ChangeLoader(project.path("share/orders"), true).load()).toEqual([{ id: 1, _freshet_file: "1.csv" }]);
  const { definition } = await project.status();
  expect([definition.pattern, definition.export]).toEqual(["changes", { format: "jsonl" }]);
});

test("where a new start has no deletes, the folders that are there still replay to the table", async () => {
  const project = await createProject({ ...CHANGES, rename: { nr: "id", prize: "price" }, ttl: "none" });
  const replayed = async (kind = "run") => {
    if (kind) await project[kind](ANYWAY);
    const [strict, plain] = [true, false].map((reads) => new ChangeLoader(project.path("share/orders"), reads).load());
    expect(plain).toEqual(strict);
    return plain.map((row) => Object.entries(row).flat().join(" "));
  };
  await project.put({ "1.csv": "nr,prize\n1,5\n2,5\n3,5\n" }, daysAgo(3));
  await project.run();
  await project.put({ "2.csv": "id,price\n1,6\n" }, daysAgo(2));
  expect(await replayed()).toEqual(["id 1 price 6", "id 2 price 5", "id 3 price 5"]);
  project.set({ where: { id: { not: [2] } } });
  expect(await replayed()).toEqual(["id 1 price 6", "id 3 price 5"]);
  await project.engine().erase(SALES, { where: { id: ["3"] } });
  expect(await replayed("")).toEqual(["id 1 price 6"]);
  project.set({ rename: { nr: "id", prize: "cost", price: "cost" } });
  expect(await replayed("backfill")).toEqual(["id 1 cost 6"]);
  expect(await replayed("rollback")).toEqual(["id 1 price 6"]);
  await project.engine().prune(SALES, {});
  expect(await replayed("")).toEqual(["id 1 price 6"]);
});

test.skipIf(!hasMinio)("from a bucket to a bucket, changes and a merged export give the same rows", async () => {
  const project = await createProject({ ...CHANGES, from: "s3", to: "s3", where: { tenant: { not: ["b"] } } });
  project.edit(({ transfers: { sales } }) => {
    sales.entities.merged = { ...sales.entities.orders, pattern: "merge" };
  });
  const after = async (kind) => {
    const { runs } = await project.engine()[kind](SALES, ANYWAY);
    expect(runs.map(({ status }) => status)).toEqual(["succeeded", "succeeded"]);
    const home = scratchFolder();
    for (const [key, body] of Object.entries(await project.share.read()))
      await folderPlace(home, "copy").put(key, body);
    const [changes, merged] = ["orders", "merged"].map((name) => new ChangeLoader(join(home, "copy", name), true));
    const rows = merged.folders().flatMap((folder) => merged.rowsOf(folder));
    expect(changes.load()).toEqual(rows.sort((a, b) => a.id - b.id));
    return [rows.map(({ id, note }) => `${id} ${note}`), changes.folders().length];
  };
  await project.put({ "1.csv": "id,tenant,note\n1,a,one\n2,a,two\n3,c,three\n" }, daysAgo(3));
  await after("run");
  await project.put({ "2.csv": "id,tenant,note\n1,a,new\n2,b,moved\n" }, daysAgo(2));
  expect(await after("run")).toEqual([["1 new", "3 three"], 2]);
  await project.put({ "3.csv": "id,tenant,note\n4,a,four\n" }, daysAgo(1));
  await after("backfill");
  expect(await after("rollback")).toEqual([["1 new", "3 three"], 4]);
  for (const entity of Object.values(project.config.transfers.sales.entities)) entity.where = { tenant: "a" };
  project.set({});
  expect(await after("run")).toEqual([["1 new", "4 four"], 2]);
  const { verifications } = await project.engine().verify(SALES);
  expect(verifications.map(({ differences }) => differences)).toEqual([[], []]);
});

test("a key that ages out as the folders start afresh is deleted, unless a shorter window withdraws it", async () => {
  const project = await createProject({ ...CHANGES, where: { id: { last: "30d" } }, ttl: "none" });
  const days = [25, 10, 1].map((age) => daysAgo(age).toISOString().slice(0, 10));
  await project.put({ "1.csv": `id\n${days.join("\n")}\n` }, daysAgo(1));
  await project.run();
  const loader = new ChangeLoader(project.path("share/orders"), false);
  loader.load();
  project.options.now = () => Date.now() + 8 * DAY;
  await project.run();
  expect([
    loader
      .load()
      .map(({ id }) => id)
      .sort(),
    loader.folders().length,
  ]).toEqual([days.slice(1), 1]);
  project.set({ where: { id: { last: "12d" } } });
  await project.run();
  expect(loader.folders().flatMap((folder) => loader.rowsOf(folder))).toEqual([{ _op: "insert", id: days[2] }]);
});

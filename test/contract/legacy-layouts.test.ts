// The `legacy` capability of every share, on what the releases in test/releases wrote.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PutBucketVersioningCommand } from "@aws-sdk/client-s3";
import { describe, expect, it, vi } from "vitest";
import { DeltaShare } from "../../connectors/delta/share.js";
import { ParquetFolder } from "../../connectors/duckdb/parquet-folder.js";
import { ROW_ID } from "../../src/domain/added-columns.js";
import { typeOfSql } from "../../src/domain/column-type.js";
import { FreshetError } from "../../src/domain/errors.js";
import { UnloadShare } from "../../src/engine/targets/exports/unload-share.js";
import { parquet } from "../../src/workbench/sql/sql.js";
import { hasMinio } from "../support/minio.js";
import { openLocal } from "../support/open-stores.js";
import { openShare } from "../support/open-tables.js";
import { folderPlace } from "../support/places.js";
import { hasPostgres } from "../support/postgres/database.js";
import { TABLE_SHARES } from "../support/releases/places.js";
import { archivesOf, openArchive } from "../support/releases/project.js";
import { sampleCases, sampleTests } from "../support/sample.js";
import { ShareDriver } from "../support/share-driver.js";
import { mayWrite } from "../support/share-faults.js";
import { SqlError } from "../support/snowflake/sql-text.js";
import { filesIn, textOfBucket, textOfDatabase, textOfFiles } from "../support/stored-text.js";
import { scratchFolder } from "../support/stores.js";

sampleTests(4);

const LIVE = { target: "orders" };
const UNLOAD = { target: "facts/" };
const NOTHING = { tombstones: [], withheld: [] };
const OLDEST = "0.1.0-shares.tar.gz";

const column = (name, sql) => ({ name, type: typeOfSql(sql) });
const [ID, UUID] = [column("id", "BIGINT"), column(ROW_ID, "UUID")];
const isAnnex = (generation) => /^\d{8}w/.test(generation);

function settingsOf({ bucket, database, snowflake }, kind) {
  return {
    duckdb: { type: "duckdb", path: "share.duckdb" },
    postgres: { type: "postgres", url: database.url, schema: "acme" },
    delta: { type: "delta", store: { type: "local", path: "lake" } },
    deltaS3: { type: "delta", store: { ...bucket.settings, type: "s3", prefix: "lake/" } },
    snowflake: { ...snowflake.asShare, database: "VENDOR", schema: "ACME" },
  }[kind];
}

async function start(kind, archive = OLDEST) {
  const project = await openArchive(archive);
  const driver = await ShareDriver.open({ open: () => openShare(settingsOf(project, kind), project.home) });
  const { share, bench } = driver;
  const generations = await share.generations(LIVE.target);
  const previous = { ...LIVE, generation: generations.find((one) => !isAnnex(one)) };
  async function tombstones(table, wanted = [ID]) {
    const { columns } = await share.tally(table);
    const found = await share.legacy.read(table, columns, bench.folder);
    expect(found.withheld).toEqual([]);
    return (await driver.rowsIn(found.tombstones, wanted)).flat();
  }
  const tables = [LIVE, ...generations.map((generation) => ({ ...LIVE, generation }))];
  return { project, driver, share, previous, tables, tombstones, stored: () => storedText(project, kind) };
}

/** All that a kind of share holds, with its private place and a bucket's old versions. */
async function storedText({ home, bucket, database, snowflake }, kind) {
  if (kind === "duckdb") return textOfFiles(filesIn(home, "share.duckdb", "_freshet_share.duckdb"));
  if (kind === "delta") return textOfFiles(filesIn(home, "lake", "_freshet_lake"));
  if (kind === "deltaS3") return textOfBucket(bucket, (key) => key.includes("lake/"));
  if (kind === "postgres") return textOfDatabase(database);
  await snowflake.save();
  return readFileSync(join(home, "snowflake.sql"), "utf8");
}

/** Fails each write to some stores from the `nth` on, as a kill would. */
function killedAt(nth) {
  let writes = 0;
  const wrap = (store) =>
    new Proxy(store, {
      get(_, name) {
        if (typeof store[name] !== "function") return store[name];
        const isWrite = mayWrite(name) && !["list", "pathOf", "close"].includes(name);
        return (...args) => (isWrite && ++writes >= nth ? Promise.reject(new Error("killed")) : store[name](...args));
      },
    });
  return { wrap, isReached: () => writes >= nth };
}

const CASES = archivesOf("-shares").flatMap((archive) => TABLE_SHARES.map((kind) => [kind, archive]));

describe.skipIf(!hasMinio || !hasPostgres)("a release's tombstones", () => {
  it.each(sampleCases(CASES, 2))("in %s of %s are read, and then removed for good", async (kind, archive) => {
    const { project, driver, share, previous, tables, tombstones, stored } = await start(kind, archive);
    const { client, name: Bucket } = project.bucket;
    await client.send(new PutBucketVersioningCommand({ Bucket, VersioningConfiguration: { Status: "Enabled" } }));
    const visible = async () => [
      await share.inspect(LIVE.target),
      await driver.scan(LIVE, { columns: [ID, UUID] }),
      await driver.scan(previous, { columns: [ID, UUID] }),
    ];
    const before = await visible();
    // Clean-up may run before the migration.
    await share.storage?.tidy({ ...LIVE, replacedBefore: 0 });
    const untouched = await stored();
    expect([await tombstones(LIVE), await tombstones(previous)]).toEqual([
      ["2", "3", "5", "6"],
      ["2", "3", "6"],
    ]);
    // Each tombstone has a random id, which only its table's annex has too.
    const ids = [...(await tombstones(LIVE, [UUID])), ...(await tombstones(previous, [UUID]))];
    expect(await stored()).toBe(untouched);
    for (const annex of tables.filter(({ generation }) => isAnnex(generation))) {
      expect(await tombstones(annex)).toEqual([]);
      await share.drop(annex);
    }
    const withoutAnnexes = await stored();
    expect(ids.filter((id) => withoutAnnexes.includes(id))).toEqual(ids);

    await share.legacy.remove(LIVE);
    expect([await tombstones(LIVE), await tombstones(previous)]).toEqual([[], ["2", "3", "6"]]);
    for (const table of [...tables, ...tables]) await share.legacy.remove(table);
    expect([await tombstones(previous), await visible()]).toEqual([[], before]);
    await share.storage?.tidy({ ...LIVE, replacedBefore: Infinity });
    await share.storage?.erase([LIVE.target]);
    const left = await stored();
    expect(ids.filter((id) => left.includes(id))).toEqual([]);

    const { columns } = await share.tally(LIVE);
    await driver.apply(LIVE, await driver.batch({ columns, remove: "all" }));
    await share.publish({ ...LIVE, shadow: previous.generation, previous: "g", base: `${before[0].mark}x`, mark: "m" });
    expect([await driver.scan(LIVE, { columns: [ID, UUID] }), await tombstones(LIVE)]).toEqual([before[2], []]);
  });

  it.each(sampleCases(TABLE_SHARES, 1))("in %s go with a table that was never migrated", async (kind) => {
    const { driver, share, previous, tables, tombstones, stored } = await start(kind);
    const ids = [...(await tombstones(LIVE, [UUID])), ...(await tombstones(previous, [UUID]))];
    expect(tables).toHaveLength(4);
    await share.remove(LIVE.target, (await share.inspect(LIVE.target)).mark);
    for (const table of tables.slice(1)) await share.drop(table);
    await share.storage?.erase([LIVE.target]);
    const left = await stored();
    expect([ids.length, ids.filter((id) => left.includes(id))]).toEqual([7, []]);
    for (const table of [...tables, { target: "absent" }]) {
      expect(await share.legacy.read(table, [ID], driver.bench.folder)).toEqual(NOTHING);
      await share.legacy.remove(table);
    }
    expect([await share.generations(LIVE.target), await share.inspect(LIVE.target)]).toEqual([[], undefined]);
  });

  it.each(sampleCases(TABLE_SHARES, 1))("in %s are those of the last commit that took effect", async (kind) => {
    const { share, tombstones } = await start(kind, "0.1.0-unfinished.tar.gz");
    for (const [target, expected] of Object.entries({ reached: ["1"], unreached: [] })) {
      const found = await share.inspect(target);
      expect(await tombstones({ target })).toEqual(expected);
      await share.legacy.remove({ target });
      expect([await share.inspect(target), await tombstones({ target })]).toEqual([{ mark: found.mark }, []]);
    }
  });

  it("in Delta outlast a commit by clean-up", async () => {
    const { project, share, tombstones } = await start("delta");
    const lake = folderPlace(project.home, "lake/orders/_delta_log");
    await lake.put("00000000000000000004.json", JSON.stringify({ commitInfo: { operation: "VACUUM END" } }));
    await share.storage.tidy({ ...LIVE, replacedBefore: Infinity });
    expect([(await share.sharing.table(LIVE.target)).version, await tombstones(LIVE)]).toEqual([
      5,
      ["2", "3", "5", "6"],
    ]);
  });

  it("in Delta are all there or all gone after a kill at any write", async () => {
    const outcomes = new Set();
    for (let [nth, killed] = [1, undefined]; killed?.isReached() ?? true; nth++) {
      const { project, share, previous, tables, tombstones, stored } = await start("delta");
      for (const annex of tables.filter(({ generation }) => isAnnex(generation))) await share.drop(annex);
      const before = [await tombstones(LIVE, [UUID]), await tombstones(previous, [UUID])];
      killed = killedAt(nth);
      const [store, hidden] = ["lake", "_freshet_lake"].map((name) => killed.wrap(openLocal(join(project.home, name))));
      const options = { signal: new AbortController().signal, concurrency: 1, scratch: scratchFolder() };
      const dying = new DeltaShare({ store, private: hidden }, { store: "lake/", private: "private/" }, options);
      for (const [at, table] of [LIVE, previous].entries()) {
        await dying.legacy.remove(table).catch((error) => expect(error.message).toContain("killed"));
        const found = await tombstones(table, [UUID]);
        expect([before[at], []]).toContainEqual(found);
        outcomes.add(found.length);
        await share.legacy.remove(table);
      }
      await dying.close();
      const left = await stored();
      expect(before.flat().filter((id) => left.includes(id))).toEqual([]);
    }
    expect([...outcomes].sort()).toEqual([0, 3, 4]);
  });

  it("in DuckDB are all gone after a kill among the live table's files", async () => {
    const { project, share, tombstones } = await start("duckdb");
    const files = () => filesIn(project.home, "_freshet_share.duckdb/main/orders/live-tombstones");
    const removal = vi.spyOn(ParquetFolder.prototype, "remove").mockImplementationOnce(async () => {
      rmSync(files()[0]);
      throw new FreshetError("interrupted", "Killed.", "");
    });
    await expect(share.legacy.remove(LIVE)).rejects.toThrow("Killed");
    removal.mockRestore();
    expect([await tombstones(LIVE), files().length]).toEqual([[], 1]);
    await share.legacy.remove(LIVE);
    expect(files()).toEqual([]);
  });

  it("in Snowflake are dropped by the next call after a kill before their DROP", async () => {
    const { project, share, tombstones, stored } = await start("snowflake");
    const tableCount = async () => (await stored()).match(/^CREATE TABLE/gm).length;
    const [{ standIn }, before] = [project.snowflake, await tableCount()];
    const { around } = standIn;
    standIn.around = (sql, run) => (sql.startsWith("DROP") ? Promise.reject(new SqlError("000603", "Killed.")) : run());
    await expect(share.legacy.remove(LIVE)).rejects.toThrow("Killed");
    standIn.around = around;
    expect([await tombstones(LIVE), await tableCount()]).toEqual([[], before]);
    await share.legacy.remove(LIVE);
    expect(await tableCount()).toBe(before - 1);
  });
});

describe.skipIf(!hasMinio || !hasPostgres)("a release's unload with withheld columns", () => {
  const [PLACED, REGION] = [column("placed", "DATE"), column("region", "VARCHAR")];

  async function startUnload(archive = OLDEST) {
    const project = await openArchive(archive);
    const { home } = project;
    const open = (wrap = (store) => store) => {
      const [store, hidden] = ["folder", "_freshet_folder"].map((name) => wrap(openLocal(join(home, name))));
      const state = { entities: { setNote: () => true } };
      const job = { route: UNLOAD, transfer: { concurrency: 2 }, now: Date.now, state, generation: () => undefined };
      const definition = { pattern: "append", primaryKeys: [], cursor: "placed", fileOptions: {} };
      return new UnloadShare({ ...job, bench: async () => driver.bench }, { store, private: hidden }, definition);
    };
    const driver = await ShareDriver.open({ open });
    const { share, bench } = driver;
    const tables = [UNLOAD, { ...UNLOAD, generation: (await share.generations())[0] }];
    const shown = async (table) => [
      await share.tally(table),
      await driver.scan(table, { columns: [UUID, ID, REGION] }),
    ];
    const withheld = async (table) =>
      driver.rowsIn((await share.legacy.read(table, [], bench.folder)).withheld, [UUID, PLACED, REGION, ID]);
    const secrets = async () =>
      (await textOfFiles(filesIn(home, "folder", "_freshet_folder"))).match(/region|placed|2026-09-0\d|"EU"/g) ?? [];
    return { home, open, driver, share, tables, shown, withheld, secrets };
  }

  it.each(archivesOf("-shares"))("of %s has the same ids before and after they are removed", async (archive) => {
    const { home, driver, share, tables, shown, withheld, secrets } = await startUnload(archive);
    const visible = async () => [await share.inspect(), await textOfFiles(filesIn(home, "folder"))];
    const [before, [tally, rows], previous] = [await visible(), await shown(UNLOAD), await shown(tables[1])];
    expect(tally.columns.map(({ name }) => name)).toEqual(["id", "amount", "_freshet_loaded_at", ROW_ID]);
    const days = { 1: "2026-09-01", 2: "2026-09-02", 4: "2026-09-03" };
    expect(rows.map(([, id, region]) => [id, region]).sort()).toEqual(Object.keys(days).map((id) => [id, null]));
    expect(await withheld(UNLOAD)).toEqual(rows.map(([uuid, id]) => [uuid, days[id], "EU", null]));
    const match = await driver.match({ [ROW_ID]: "UUID" }, [[rows[1][0]]]);
    expect(await driver.scan(UNLOAD, { columns: [UUID, ID, REGION], match })).toEqual([rows[1]]);
    const batch = await driver.batch({ columns: tally.columns, remove: match });
    await expect(driver.apply(UNLOAD, batch)).rejects.toThrow("must be migrated");

    await share.legacy.remove(UNLOAD);
    expect((await withheld(tables[1])).map(([uuid]) => uuid)).toEqual(previous[1].map(([uuid]) => uuid));
    expect(await secrets()).not.toEqual([]);
    for (const table of [...tables, { ...UNLOAD, generation: "absent" }]) await share.legacy.remove(table);
    expect([await visible(), await shown(UNLOAD), await shown(tables[1])]).toEqual([before, [tally, rows], previous]);
    expect([await withheld(UNLOAD), await secrets(), await share.exports.audit()]).toEqual([[], [], []]);

    await driver.apply(UNLOAD, batch);
    await share.exports.write();
    const parts = filesIn(home, "folder").filter((path) => path.endsWith(".parquet"));
    const exported = await driver.bench.query(`FROM ${parquet(parts)}`);
    expect(exported.map(Object.keys)).toEqual(Array(2).fill(["id", "amount"]));
  });

  it("exports neither them nor the ids when a folder is mended before the migration", async () => {
    const { home, driver, share } = await startUnload();
    const [part] = filesIn(home, "folder").filter((path) => path.endsWith(".parquet"));
    rmSync(part);
    await share.exports.mend(UNLOAD.target, await share.exports.audit());
    expect((await driver.bench.query(`FROM ${parquet([part])}`)).map(Object.keys)).toEqual(
      Array(3).fill(["id", "amount"]),
    );
    expect((await share.legacy.read(UNLOAD, [], driver.bench.folder)).withheld).toHaveLength(1);
  });

  it("has all of them or none after a kill at any write", async () => {
    const outcomes = new Set();
    for (let [nth, killed] = [1, undefined]; killed?.isReached() ?? true; nth++) {
      const { open, share, tables, shown, withheld, secrets } = await startUnload();
      const [before, all] = [await shown(UNLOAD), await withheld(UNLOAD)];
      await share.legacy.remove(tables[1]);
      killed = killedAt(nth);
      await open(killed.wrap)
        .legacy.remove(UNLOAD)
        .catch((error) => expect(error.message).toBe("killed"));
      const found = await withheld(UNLOAD);
      expect([all, []]).toContainEqual(found);
      if (killed.isReached()) outcomes.add(found.length);
      await share.legacy.remove(UNLOAD);
      expect([await shown(UNLOAD), await secrets()]).toEqual([before, []]);
    }
    expect([...outcomes]).toEqual([3, 0]);
  });

  it("gives each row of a part of many row groups its own id, the same each time", async () => {
    const { home, driver, share } = await startUnload();
    const { bench } = driver;
    const { drops } = JSON.parse(readFileSync(join(home, "_freshet_folder/facts/manifest.json"), "utf8"));
    const part = join(home, "_freshet_folder/facts/parts", drops[0].parts[0].name);
    const rows = "SELECT range AS id, CAST(range AS VARCHAR) AS region FROM range(50000)";
    await bench.run(`COPY (${rows}) TO '${part}' (ROW_GROUP_SIZE 2048)`);
    await bench.run("SET threads = 4; SET preserve_insertion_order = false");
    const { withheld } = await share.legacy.read(UNLOAD, [], bench.folder);
    const from = { column: ID, value: "30000" };
    const late = await share.scan(UNLOAD, { columns: [ID, UUID], from, folder: bench.folder });
    await share.legacy.remove(UNLOAD);
    const after = await share.scan(UNLOAD, { columns: [ID, UUID], folder: bench.folder });
    const joined = (paths) =>
      bench.count(
        `${parquet(paths)} JOIN ${parquet(withheld)} w USING (${ROW_ID}) WHERE CAST(id AS VARCHAR) = w.region`,
      );
    expect([await joined(late), await joined(after)]).toEqual([20_000, 50_000]);
  });
});

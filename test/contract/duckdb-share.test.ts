import { randomBytes } from "node:crypto";
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import Sqlite from "better-sqlite3";
import { describe, expect, it } from "vitest";
import { parquet } from "../../src/workbench/sql/sql.js";
import { holdOpen, queryFile } from "../support/duckdb-file.js";
import { COLUMNS, columnsOf, ShareDriver, TARGET } from "../support/share-driver.js";
import { duckdbPlace } from "../support/table-shares.js";

const [A, B, C] = ["a", "b", "c"].map((note, at) => [String(at + 1), note]);
const LIVE = { target: TARGET };

async function start(settings?) {
  const place = duckdbPlace(settings);
  return { ...place, driver: await ShareDriver.open(place) };
}

describe("the file", () => {
  it("holds only live tables and marks between runs, with no log beside it and no lock on it", async () => {
    const { driver, home, path } = await start({ schema: "Acme Corp" });
    await driver.live({ insert: [A] });
    await driver.shadow("g2", { insert: [B] });
    await driver.share.publish({ ...LIVE, shadow: "g2", previous: "g1", base: "m1", mark: "m2" });
    await driver.shadow("g3", { insert: [C] });
    await driver.apply(LIVE, await driver.batch({ insert: [A] }));

    expect(readdirSync(home).sort()).toEqual(["_freshet_share.duckdb", "share.duckdb"]);
    const names = "SELECT table_schema || '.' || table_name AS name FROM information_schema.tables ORDER BY 1";
    expect(await queryFile(path, names)).toEqual([{ name: "Acme Corp.orders" }, { name: "_freshet._freshet_commits" }]);
    await (await holdOpen(path)).release();
    rmSync(join(home, "_freshet_share.duckdb"), { recursive: true });
    expect(await driver.seen()).toEqual([A, B]);
  });

  it.each(["new folder/it's [1]*.duckdb", "main.db", "orders.csv"])("may be named %s", async (file) => {
    const { driver } = await start({ file });
    await driver.live({ insert: [A] });
    await driver.share.storage.erase();
    expect(await driver.scan(LIVE)).toEqual([A]);
  });

  it("may not have a question mark in its path", async () => {
    await expect(duckdbPlace({ file: "what?.duckdb" }).open()).rejects.toMatchObject({ code: "config" });
  });

  it("holds Parquet's GEOMETRY, and says what to do about VARIANT", async () => {
    const { driver } = await start();
    const publish = (type) => driver.live({ columns: columnsOf({ value: type }), insert: [["POINT (1 2)"]] });
    await expect(publish("VARIANT")).rejects.toThrow(/"value" holds VARIANT.*json or string under `columns`/);
    await publish("GEOMETRY");
    expect(await driver.seen()).toEqual([["POINT (1 2)"]]);
  });

  it.each([
    ["orders", "ORDERS"],
    ["Émile", "émile"],
  ])("takes %s and %s for one table, as the config does", async (first, second) => {
    const { driver } = await start();
    await driver.live({ insert: [A] }, first);
    await driver.apply({ target: second }, await driver.batch({ insert: [B] }));
    expect([await driver.place.tables(), await driver.seen(first)]).toEqual([[first], [A, B]]);
  });

  it("gives up a view of the target's name only to a publication", async () => {
    const { driver } = await start();
    await driver.place.tamper(TARGET, "CREATE VIEW {} AS SELECT 1 AS id, 'a' AS note");
    expect(await driver.share.inspect(TARGET)).toEqual({});
    await driver.shadow("g2", { insert: [B] });
    await driver.share.publish({ ...LIVE, shadow: "g2", previous: "g1", base: undefined, mark: "m1" });
    expect([await driver.seen(), await driver.scan({ ...LIVE, generation: "g1" })]).toEqual([[B], [A]]);
  });

  it("takes a sync and a backfill after its private folder is lost", async () => {
    const { driver, home } = await start();
    await driver.live({ insert: [A] });
    rmSync(join(home, "_freshet_share.duckdb"), { recursive: true });
    await driver.apply(LIVE, await driver.batch({ insert: [B] }));
    await driver.shadow("g2", { insert: [C] });
    await driver.share.publish({ ...LIVE, shadow: "g2", previous: "g1", base: "m1x", mark: "m2" });
    expect([await driver.seen(), await driver.scan({ ...LIVE, generation: "g1" })]).toEqual([[C], [A, B]]);
  });
});

describe("a publication from a query", () => {
  const publish = async (driver: ShareDriver, rows: string[][], count = rows.length): Promise<void> => {
    const query = { columns: COLUMNS, from: `(FROM ${parquet([await driver.parquet(COLUMNS, rows)])})`, rows: count };
    await driver.share.publish({ ...LIVE, shadow: "g2", query, base: "m1", mark: "m2" });
  };

  it("commits nothing if it gives another number of rows", async () => {
    const { driver, home } = await start();
    await driver.live({ insert: [A] });
    await expect(publish(driver, [B, C], 3)).rejects.toMatchObject({ code: "checkFailed" });
    expect([await driver.seen(), await driver.share.inspect(TARGET)]).toEqual([[A], { mark: "m1" }]);
    expect(readdirSync(join(home, "_freshet_share.duckdb"))).toEqual(["main"]);
  });

  it.each([
    ["a small table", "CREATE TABLE theirs AS SELECT 1 AS id", false],
    ["a larger table", "CREATE TABLE theirs AS SELECT 1 AS id FROM range(9)", true],
    ["a generated column", "CREATE TABLE theirs (n INTEGER, id AS (n)); INSERT INTO theirs VALUES (1)", true],
  ])("keeps %s and a view, and leaves none of the old rows' bytes", async (_, theirs, needsCopy) => {
    const { driver, path } = await start();
    const secret = randomBytes(8).toString("hex");
    await driver.live({ insert: [["1", secret]] });
    await queryFile(
      path,
      `${theirs}; CREATE VIEW ids AS SELECT id FROM theirs UNION SELECT id FROM orders`,
      "READ_WRITE",
    );
    await publish(driver, [B, C]);
    const { ino } = statSync(path);
    await driver.live({ insert: [A] }, "another");
    await driver.share.storage.eraseDeleted();
    expect([statSync(path).ino !== ino, readFileSync(path).includes(secret)]).toEqual([needsCopy, false]);
    expect(await queryFile(path, "FROM ids ORDER BY id")).toEqual([{ id: 1 }, { id: 2 }, { id: 3 }]);
    expect(await driver.share.inspect(TARGET)).toEqual({ mark: "m2" });
  });
});

describe("a reader in another process", () => {
  it("fails a commit after a wait, naming itself, and doesn't stop Freshet reading", async () => {
    const { driver, path } = await start();
    await driver.live({ insert: [A] });
    const { pid } = await holdOpen(path);
    const error = await driver.apply(LIVE, await driver.batch({ insert: [B] })).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: "locked", transient: true });
    for (const part of [path, `PID ${pid}`, "Close it there"]) expect(error.message).toContain(part);
    expect([await driver.share.inspect(TARGET), await driver.scan(LIVE)]).toEqual([{ mark: "m1" }, [A]]);
  });

  it("delays a commit until it lets go", async () => {
    const { driver, path } = await start();
    await driver.live({ insert: [A] });
    const reader = await holdOpen(path);
    const commit = driver.apply(LIVE, await driver.batch({ insert: [B] }));
    expect(await Promise.race([commit, setTimeout(300, "waiting")])).toBe("waiting");
    await reader.release();
    await commit;
    expect(await driver.seen()).toEqual([A, B]);
  });

  it("doesn't hold up an interruption, or the share in another file", async () => {
    const [{ driver, path, open }, other] = [await start(), await start()];
    await driver.live({ insert: [A] });
    await holdOpen(path);
    const controller = new AbortController();
    const share = await open(controller.signal);
    await share.inspect(TARGET);
    const commit = share.apply(LIVE, await driver.batch({}), { base: "m1", mark: "m2" }).catch(({ code }) => code);
    await other.driver.live({ insert: [B] });
    controller.abort();
    expect(await commit).toBe("interrupted");
  });
});

describe("erase", () => {
  it("leaves no trace of removed rows in the file's bytes", async () => {
    const { driver, path } = await start();
    const secret = randomBytes(12).toString("hex");
    await driver.live({ insert: [A, ["2", secret], C] });
    await driver.apply(LIVE, await driver.batch({ remove: await driver.match({ id: "INTEGER" }, [["2"]]) }));
    // A column's statistics keep the first bytes of its least and greatest values.
    const traces = () => [secret, secret.slice(0, 8)].map((text) => readFileSync(path).includes(text));
    expect(traces()).toEqual([true, true]);
    await driver.share.storage.erase();
    expect(traces()).toEqual([false, false]);
    expect([await driver.seen(), await driver.share.inspect(TARGET)]).toEqual([[A, C], { mark: "m1x" }]);
  });

  it("keeps other people's tables and views, the file's permissions, and a link to it", async () => {
    const { driver, home, path } = await start();
    await driver.live({ insert: [A] });
    await driver.place.tamper(
      "theirs",
      "CREATE TABLE {} AS SELECT 'x' AS x; CREATE VIEW joined AS SELECT x, note FROM theirs, orders",
    );
    renameSync(path, join(home, "real.duckdb"));
    symlinkSync("real.duckdb", path);
    chmodSync(path, 0o640);
    const before = await driver.place.footprint();
    await driver.share.storage.erase();
    expect([lstatSync(path).isSymbolicLink(), statSync(path).mode & 0o777]).toEqual([true, 0o640]);
    expect(await driver.place.footprint()).toEqual(before);
    expect(await driver.seen("joined")).toEqual([["x", "a"]]);
    expect(await driver.scan(LIVE)).toEqual([A]);
  });

  it("keeps a newer storage format, with what only that holds, and other people's constraints", async () => {
    const { driver, home, path } = await start();
    await queryFile(
      join(home, "other.duckdb"),
      `ATTACH '${path}' AS newer (STORAGE_VERSION 'latest'); USE newer; CREATE TABLE theirs AS SELECT CAST(1 AS VARIANT) AS v;
       CREATE TABLE z (id INTEGER PRIMARY KEY); CREATE TABLE a (id INTEGER REFERENCES z (id));
       INSERT INTO z VALUES (1); INSERT INTO a VALUES (1); USE file; DETACH newer`,
      "READ_WRITE",
    );
    await driver.live({ insert: [A] });
    await driver.share.storage.eraseDeleted();
    expect(await queryFile(path, "SELECT CAST(v AS VARCHAR) AS v, id FROM theirs, a")).toEqual([{ v: "1", id: 1 }]);
  });

  it("replaces the file once for two entities that have both deleted rows", async () => {
    const { driver, path } = await start();
    const other = await ShareDriver.open(driver.place);
    const remove = async (by: ShareDriver, id: string): Promise<void> => {
      const { mark } = await by.share.inspect(TARGET);
      const batch = await by.batch({ remove: await by.match({ id: "INTEGER" }, [[id]]) });
      await by.share.apply(LIVE, batch, { base: mark, mark: `m-${id}` });
    };
    const isReplacedBy = async ({ share }: ShareDriver): Promise<boolean> => {
      const { ino } = statSync(path);
      await share.storage.eraseDeleted();
      return statSync(path).ino !== ino;
    };
    await driver.live({ insert: [A, B, C] });
    await remove(driver, "1");
    await remove(other, "2");
    expect([await isReplacedBy(driver), await isReplacedBy(other)]).toEqual([true, false]);
    await remove(other, "3");
    expect(await isReplacedBy(other)).toBe(true);
  });

  it("creates no file", async () => {
    const { driver } = await start();
    await driver.share.storage.erase();
    expect(await driver.place.footprint()).toEqual([]);
  });
});

describe("a path that isn't a database", () => {
  it.each([
    ["text", (path) => writeFileSync(path, "id,note\n".repeat(5000))],
    ["empty", (path) => writeFileSync(path, "")],
    ["SQLite", (path) => new Sqlite(path).exec("CREATE TABLE orders (id)").close()],
    [
      "cut short",
      (path) => queryFile(path, "CREATE TABLE t AS FROM range(9)", "READ_WRITE").then(() => truncateSync(path, 13_000)),
    ],
    ["a folder", (path) => mkdirSync(path)],
  ])("is refused and left alone when it is %s", async (_, make) => {
    const { driver, path } = await start();
    await make(path);
    const content = () => (statSync(path).isFile() ? readFileSync(path, "latin1") : readdirSync(path));
    const before = content();
    const refusal = { code: "io", message: expect.stringContaining(`${path} is not a DuckDB database, or is damaged`) };
    await expect(driver.share.inspect(TARGET)).rejects.toMatchObject(refusal);
    await expect(driver.live({ insert: [A] })).rejects.toMatchObject(refusal);
    expect(content()).toEqual(before);
  });
});

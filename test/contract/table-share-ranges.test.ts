// What a backfill of a range of slices needs of a table share.
import { describe, expect, it } from "vitest";
import { FILE, LOADED_AT } from "../../src/domain/added-columns.js";
import { FILE_COLUMNS, LOADED_COLUMN } from "../../src/domain/schema.js";
import { HISTOGRAM_CASES, inSpan, spanOf } from "../support/histograms.js";
import { rotateTests } from "../support/sample.js";
import { COLUMNS, columnsOf, ShareDriver, TARGET } from "../support/share-driver.js";
import { TABLE_SHARES } from "../support/table-shares.js";

const INSTANT = "TIMESTAMP WITH TIME ZONE";
const [A, B, C] = ["a", "b", "c"].map((note, at) => [String(at + 1), note]);

const TIMED = columnsOf({ id: "INTEGER", day: "DATE", placed: "TIMESTAMP", [FILE]: "VARCHAR" });
/** Rows 1 to 3 are a day or a microsecond apart, row 4 is NULL but for its id, and row 5 is just before row 1. */
const TIMED_ROWS = [
  ...[1, 2, 3].map((n) => [
    `${n}`,
    `2026-01-0${n}`,
    `1969-12-31 23:59:59.99999${n}`,
    `${n}.csv`,
    `2026-01-01 10:00:00.00000${n}+00`,
  ]),
  ["4"],
  ["5", "2025-12-31", "1969-12-31 23:59:59.99999", "5.csv", "2026-01-01 10:00:00+00"],
];

// Which store holds a Delta table makes no difference to a range, and the main suite runs on both.
const KINDS = TABLE_SHARES.filter(({ available, name }) => available && name !== "delta on S3");

describe.each(KINDS)("ranges in the $name share", (kind) => {
  rotateTests(kind, KINDS);

  const start = async () => ShareDriver.open(await kind.place());

  /** `ids` gives those that a scan finds. */
  async function timed(status) {
    const driver = await start();
    const step = { columns: TIMED, insert: TIMED_ROWS };
    const table = await (status === "live" ? driver.live(step) : driver.shadow("g1", step));
    const ids = async (scan) => (await driver.scan(table, { columns: TIMED, ...scan })).map(([id]) => id).join("");
    return { driver, table, ids };
  }
  const bound = (at, row) => ({ column: TIMED[at], value: TIMED_ROWS[row - 1][at] });

  it.each(["shadow", "live"])("scans a %s table from a bound, with or without another and a match", async (status) => {
    const { driver, ids } = await timed(status);
    expect(await ids({ from: bound(4, 2) })).toBe("23");
    for (const at of [1, 2, 4]) expect(await ids({ from: bound(at, 2), below: bound(at, 3) })).toBe("2");
    const match = await driver.match({ [FILE]: "VARCHAR" }, [["1.csv"], ["3.csv"], [null]]);
    expect(await ids({ match, from: bound(2, 2) })).toBe("3");
    expect(await ids({ match, from: bound(1, 1), below: bound(4, 3) })).toBe("1");

    const finer = (name, type, value) => ({ column: columnsOf({ [name]: type })[0], value });
    expect(await ids({ from: finer("day", "TIMESTAMP", "2026-01-02 00:00:01") })).toBe("3");
    const [from, below] = [1, 2].map((n) => finer("placed", "TIMESTAMP_NS", `1969-12-31 23:59:59.99999${n}001`));
    expect(await ids({ from, below })).toBe("2");
  });

  it("scans and removes by a load time, a NULL file, a timestamp and a date", async () => {
    const { driver, table, ids } = await timed("live");
    for (const [types, value, found] of [
      [{ [LOADED_AT]: INSTANT }, TIMED_ROWS[1][4], "2"],
      [{ [FILE]: "VARCHAR" }, null, "4"],
      [{ placed: "TIMESTAMP" }, TIMED_ROWS[2][2], "3"],
      [{ day: "DATE" }, TIMED_ROWS[0][1], "1"],
    ]) {
      const match = await driver.match(types, [[value]]);
      expect(await ids({ match })).toBe(found);
      await driver.apply(table, await driver.batch({ columns: TIMED, remove: match }));
    }
    expect(await ids({})).toBe("5");
  });

  it("counts the live rows by the quarter of an hour", async () => {
    const driver = await start();
    const columns = columnsOf(Object.fromEntries(HISTOGRAM_CASES.map(({ type }, at) => [`Column "${at}"`, type])));
    const held = (value) => {
      if (/^(snowflake|delta)/.test(kind.name) && value.endsWith("infinity")) return null;
      return /^(postgres|delta)/.test(kind.name) ? value.replace(".999999999", ".999999") : value;
    };
    const rows = HISTOGRAM_CASES.flatMap(({ values }, at) =>
      values.map((value) => [...Array(at).fill(null), held(value)]),
    );
    await driver.live({ columns, insert: rows });
    for (const [at, { histogram }] of HISTOGRAM_CASES.entries()) {
      expect(await driver.share.histogram(TARGET, columns[at])).toEqual(histogram);
      expect(await driver.share.histogram(TARGET, columns[at], spanOf(columns[at]))).toEqual(inSpan(histogram));
    }
    expect(await driver.share.histogram(TARGET, LOADED_COLUMN)).toEqual(new Map());
    await expect(driver.share.histogram("other", LOADED_COLUMN)).rejects.toMatchObject({ code: "notFound" });
  });

  it.each([
    ["adds", { id: "INTEGER", note: "VARCHAR", added: "DATE" }, ""],
    ["adds and widens", { id: "DECIMAL(12,1)", note: "VARCHAR", added: "DATE" }, ".0"],
  ])("lets a shadow take a batch that %s columns twice, and keys that it has", async (_, types, fraction) => {
    const driver = await start();
    const columns = columnsOf(types);
    const table = await driver.shadow("g1", { insert: [A] });
    const step = { before: COLUMNS, columns, insert: [[...A, "2026-01-01"]] };
    for (const _ of [1, 2]) await driver.apply(table, await driver.batch(step));
    await driver.share.publish({ target: TARGET, shadow: "g1", base: undefined, mark: "m1" });
    expect(await driver.scan({ target: TARGET }, { columns })).toEqual(
      ["2026-01-01", "2026-01-01", null].map((added) => [`1${fraction}`, "a", added]),
    );
  });

  it("keeps a generation as it was, through syncs, publications and tidying", async () => {
    const driver = await start();
    const live = await driver.live({ insert: [A] });
    const kept = await driver.shadow("kept", { insert: [B] });
    const columns = columnsOf({ id: "DECIMAL(12,1)", note: "VARCHAR", added: "DATE" });
    await driver.apply(live, await driver.batch({ before: COLUMNS, columns, remove: "all", insert: [C] }));
    await driver.shadow("g2", { insert: [C] });
    await driver.share.publish({ target: TARGET, shadow: "g2", previous: "g1", base: "m1x", mark: "m2" });
    await driver.share.drop({ target: TARGET, generation: "g1" });
    await driver.share.storage?.tidy();
    await driver.share.storage?.erase([TARGET]);

    const later = await ShareDriver.open(driver.place);
    expect(await later.share.generations(TARGET)).toContain("kept");
    expect([await later.scan(kept), await later.seen()]).toEqual([[B], [C]]);
  });

  it("scans, tallies and removes rows that someone else has inserted", async () => {
    const driver = await start();
    const columns = [COLUMNS[0], ...FILE_COLUMNS];
    const time = "1970-01-01 00:00:01+00";
    const live = await driver.live({ columns, insert: [["1", "a.csv", time, "1", time]] });
    for (const types of [{ [FILE]: "VARCHAR" }, { [LOADED_AT]: INSTANT }]) {
      await driver.place.tamper(TARGET, "INSERT INTO {} (id) VALUES (2)");
      expect((await driver.share.tally(live)).rows).toBe(2);
      const match = await driver.match(types, [[null]]);
      expect(await driver.scan(live, { columns, match })).toEqual([["2", null, null, null]]);
      await driver.apply(live, await driver.batch({ columns, remove: match }));
    }
    expect((await driver.seen()).map(([id]) => id)).toEqual(["1"]);
  });

  it("refuses a target that is too long for it at once, and never cuts one short", async () => {
    const driver = await start();
    const limit = { postgres: 63, snowflake: 255 }[kind.name];
    const longest = "_freshet_notices_".padEnd(limit ?? 1000, "x");
    await driver.live({ insert: [A] }, longest);
    const beyond = await driver.share.inspect(`${longest}x`).catch(({ code }) => code);
    expect([await driver.seen(longest), beyond]).toEqual([[A], limit && "config"]);
  });

  it("delivers a table of notices like any other", async () => {
    const driver = await start();
    const target = `_freshet_notices_${TARGET}`;
    const columns = columnsOf({ kind: "VARCHAR", full: "BOOLEAN", at: INSTANT });
    const [one, two] = ["a", "b"].map((note) => [note, "true", "2026-01-01 10:00:00.000001+00"]);
    await driver.live({ insert: [A] });
    const notices = await driver.live({ columns, insert: [one] }, target);
    await driver.apply(notices, await driver.batch({ columns, insert: [two] }));
    await driver.share.exports?.write(target);
    await driver.share.access?.grant(target);
    expect((await driver.place.tables()).sort()).toEqual([target, TARGET]);
    expect([await driver.seen(target), await driver.seen()]).toEqual([[one, two], [A]]);
    expect([await driver.share.inspect(target), await driver.share.inspect(TARGET)]).toEqual([
      { mark: "m1x" },
      { mark: "m1" },
    ]);
  });
});

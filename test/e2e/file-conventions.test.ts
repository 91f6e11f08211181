import Database from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { createProject, daysAgo, type Project } from "../support/project.js";

const DAY_FIRST = "id,day\n1,14/03/2026\n";
const EITHER = "id,day\n2,02/04/2026\n";
const DATES = ["1,2026-03-14", "2,2026-04-02"];

async function syncing(files: Record<string, string>, settings = {}): Promise<Project> {
  const project = await createProject(settings);
  for (const [key, body] of Object.entries(files)) {
    await project.put({ [key]: body });
    await project.run();
  }
  return project;
}

/** Makes the table one whose columns an earlier release decided. */
function asOlderReader(project: Project): void {
  const state = new Database(project.path(".freshet/state.db"));
  state.exec("UPDATE generations SET position = '{}'");
  state.close();
}

describe("the order of day and month", () => {
  test("is learnt by one sync, and followed by the next and by a backfill", async () => {
    const project = await syncing({ "b.csv": DAY_FIRST, "a.csv": EITHER });
    expect(await project.rows()).toEqual(DATES);
    await project.backfill();
    expect(await project.rows()).toEqual(DATES);
    project.set({ version: "2" });
    await project.backfill();
    expect([await project.rows(), (await project.status()).improvements]).toEqual([DATES, []]);
  });

  test("outlasts the file that showed it", async () => {
    const project = await syncing({ "a.csv": DAY_FIRST }, { pattern: "overwrite" });
    await project.put({ "a.csv": EITHER });
    await project.run();
    await project.backfill();
    expect(await project.rows()).toEqual(["2,2026-04-02"]);
  });

  test("that comes too late for the share is an improvement, which a backfill makes to expired rows too", async () => {
    const project = await createProject({ ttl: "10d", backfill: { onExpired: "keep" } });
    await project.put({ "a.csv": "id,day,n\n2,02/04/2026,2.500\n".replaceAll(",", ";") }, daysAgo(20));
    await project.run();
    await project.remove("a.csv");
    await project.put({ "b.csv": "id;day;n\n1;14/03/2026;1,5\n" });
    await project.run();
    expect(await project.rows()).toEqual(["1,14/03/2026,1,5", "2,02/04/2026,2.500"]);
    expect(await project.status()).toMatchObject({
      improvements: [expect.stringContaining('"day"'), expect.stringContaining('"n"')],
      backfill: { recommended: false },
    });
    await project.backfill();
    expect(await project.rows()).toEqual(["1,2026-03-14,1.5", "2,2026-04-02,2500.0"]);
    expect((await project.status()).improvements).toEqual([]);
  });

  test("stops a sync where a file has the other", async () => {
    const project = await syncing({ "a.csv": DAY_FIRST, "b.csv": EITHER });
    await project.put({ "c.csv": "id,day\n3,03/15/2026\n" });
    expect((await project.attempt()).error.message).toMatch(/day first.*month first in "c.csv".*dateFormat/);
    await project.backfill();
    expect(await project.rows()).toEqual(["1,14/03/2026", "2,02/04/2026", "3,03/15/2026"]);
  });
});

test("2.500 follows the separator that earlier files have shown, and stops a sync where none has", async () => {
  const project = await syncing({ "a.csv": "k;n\nA;1,5\n", "b.csv": "k;n\nB;2.500\n" });
  expect(await project.rows()).toEqual(["A,1.5", "B,2500.0"]);
  const whole = await syncing({ "a.csv": "k;n\nA;75\n" });
  await whole.put({ "b.csv": "k;n\nB;2.500\n" });
  expect((await whole.attempt()).error.message).toContain("`fileOptions.decimalSeparator`");
});

test("a table of an older reader syncs as it did, and status says what a backfill would change", async () => {
  const project = await syncing({ "a.csv": "k,day,n\nA,soon,1.5\n" });
  asOlderReader(project);
  await project.put({ "b.csv": "k;day;n\nB;14/03/2026;2.500\nC;15/03/2026;75\nTotal;;3\n" });
  await project.run();
  expect(await project.rows()).toEqual(["A,soon,1.500", "B,14/03/2026,2.500", "C,15/03/2026,75.000", "Total,,3.000"]);
  expect(await project.reasons()).toEqual([]);
  expect((await project.cli("status")).stdout).toMatch(/"day".*DATE.*decimalSeparator.*skipFooter.*backfill sales/s);
  expect((await project.attempt("backfill")).error.message).toContain("`fileOptions.skipFooter`");
});

describe("files without a header", () => {
  const [THREE, FOUR] = ["1,Ann,5\n", "2,Bo,x,6\n"];

  test("of two widths are refused together", async () => {
    const project = await createProject();
    await project.put({ "a.csv": THREE, "b.csv": FOUR });
    expect((await project.attempt()).error.message).toMatch(/"b.csv".*4 fields, where "a.csv" has 3/);
  });

  test("are refused in a later sync, whatever columns are selected", async () => {
    const project = await syncing({ "a.csv": FOUR }, { fileOptions: { header: false }, select: ["column_3"] });
    await project.put({ "b.csv": THREE });
    expect((await project.attempt()).error.message).toMatch(/"b.csv".*3 fields, where .* have 4/);
  });

  test.each([
    ["rows without one", "id,name\n1,Ann\n", "2,Bo\n", "looks like data"],
    ["a first row that reads as one", "1,Ann\n", "none yet,Bo\n3,Cy\n", "looks like a header"],
    ["rows of only text", "name,city\nAnn,Rome\n", "Bo,Oslo\nCy,Bern\n", "may be data"],
    ["one row of only text", "Ann,Rome\nBo,Oslo\n", "Cy,Bern\n", "may be data"],
  ])("aren't mixed with others: %s", async (_, first, second, problem) => {
    const project = await syncing({ "a.csv": first });
    await project.put({ "b.csv": second });
    const message = new RegExp(`"b.csv": its first row ${problem}.*\`fileOptions.header\``);
    for (const kind of [undefined, "backfill"]) expect((await project.attempt(kind)).error.message).toMatch(message);
    project.set({ fileOptions: { header: false } });
    await project.backfill();
    expect(await project.rows()).toEqual((first + second).trim().split("\n").sort());
  });

  test("are skipped alike by a sync and a backfill", async () => {
    const project = await syncing({ "b.csv": THREE, "a.csv": FOUR }, { onBadFile: "skip" });
    await project.backfill();
    expect([await project.rows(), (await project.status()).skipped]).toMatchObject([["1,Ann,5"], [{ key: "a.csv" }]]);
  });
});

import { describe, expect, test } from "vitest";
import { createProject, daysAgo } from "../support/project.js";

const MERGE = { primaryKeys: ["k"], cursor: "c", deleteFlags: [{ column: "v", values: ["DEL"] }] };
const csv = (...rows) => `k,c,v\n${rows.join("\n")}\n`;

/** Syncs after each file, checks that a backfill agrees, and gives the rows. */
async function afterRuns(settings, ...files) {
  const project = await createProject(settings);
  for (const [at, body] of files.entries()) {
    await project.put({ [`${at}.csv`]: body }, daysAgo(files.length - at));
    await project.run();
  }
  const synced = await project.rows();
  await project.backfill();
  expect(await project.rows()).toEqual(synced);
  return synced;
}

describe("merge", () => {
  test("duplicates in a batch", async () => {
    expect(await afterRuns(MERGE, csv("1,2,new", "1,1,old", "2,5,x", "2,5,y"))).toEqual(["1,2,new", "2,5,y"]);
  });

  test("a delete in a batch, in either order", async () => {
    const rows = ["1,1,a", "1,2,DEL", "2,1,DEL", "2,2,b", "3,1,DEL"];
    expect(await afterRuns(MERGE, csv(...rows))).toEqual(["2,2,b"]);
    expect(await afterRuns(MERGE, csv(...rows.toReversed()))).toEqual(["2,2,b"]);
  });

  test("out of order, a run each", async () => {
    expect(await afterRuns(MERGE, csv("1,5,a"), csv("1,3,DEL"), csv("2,5,DEL"), csv("2,3,b"))).toEqual(["1,5,a"]);
  });

  test.each([[MERGE], [{}]])("a tie in the cursor across runs, under %j", async (settings) => {
    expect(await afterRuns(settings, csv("1,10:00,a"), csv("2,10:00,a"), csv())).toHaveLength(2);
  });

  test("a cursor keeps its microseconds", async () => {
    const rows = await afterRuns(
      MERGE,
      csv("1,2026-01-01 10:00:00.000900,new"),
      csv("1,2026-01-01 10:00:00.000600,old"),
    );
    expect(rows).toEqual(["1,2026-01-01 10:00:00.0009,new"]);
  });

  test("NULL is the lowest cursor, and equals NULL as a key", async () => {
    expect(await afterRuns(MERGE, csv("1,1,a", ",1,x"), csv("1,,b", ",2,y"))).toEqual([",2,y", "1,1,a"]);
  });

  test("keys compare column by column", async () => {
    expect(await afterRuns({ primaryKeys: ["k", "c"] }, csv("a,bc,1"), csv("ab,c,2"))).toHaveLength(2);
  });

  test("a bare flag means is true", async () => {
    const settings = { primaryKeys: ["k"], deleteFlags: ["v"] };
    expect(await afterRuns(settings, csv("1,1,false", "2,1,false", "3,1,"), csv("2,2,true"))).toEqual([
      "1,1,false",
      "3,1,",
    ]);
  });

  test.each([
    ["modified", "a"],
    ["name", "b"],
  ])("fileOrder %s settles a tie", async (fileOrder, winner) => {
    const project = await createProject({ primaryKeys: ["k"], fileOrder });
    await project.put({ "a.csv": csv("1,1,a") }, daysAgo(1));
    await project.put({ "b.csv": csv("1,1,b") }, daysAgo(2));
    await project.run();
    expect(await project.rows()).toEqual([`1,1,${winner}`]);
  });

  test.each([
    [{ primaryKeys: ["k"] }, 'File "b.csv": there is no key column "k"'],
    [{ primaryKeys: ["v"], cursor: "when" }, 'cursor names the column "when"'],
  ])("a missing column under %j fails, and folds no rows", async (settings, message) => {
    const project = await createProject(settings);
    await project.put({ "a.csv": csv("1,1,a"), "b.csv": "c,v\n1,b\n2,c\n" });
    expect((await project.attempt()).error.message).toContain(message);
  });
});

test("replaceGroups: the newest file holding a key replaces all of its rows", async () => {
  const settings = { pattern: "replaceGroups", primaryKeys: ["k"] };
  const rows = await afterRuns(settings, csv("1,1,a", "1,2,b", "2,1,c"), csv("1,3,d", "1,3,d"));
  expect(rows).toEqual(["1,3,d", "1,3,d", "2,1,c"]);
});

describe("append", () => {
  test("a rewritten file replaces its own rows, and a file that leaves keeps them", async () => {
    const project = await createProject();
    await project.put({ "a.csv": csv("1,1,a", "2,1,a"), "b.csv": csv("3,1,b") });
    await project.run();
    await project.put({ "a.csv": csv("1,2,a") });
    await project.remove("b.csv");
    await project.run();
    expect([await project.rows(), await project.reasons()]).toEqual([["1,2,a", "3,1,b"], []]);
    expect((await project.status()).live).toMatchObject({ files: 2, rows: 2 });
  });

  test("takes every format in one entity, and says which file each row came from", async () => {
    const project = await createProject();
    await project.put({ "a.csv": "id\n1\n", "b.jsonl": '{"id":2}\n', "it's [c]*.json": '[{"id":3}]', _SUCCESS: "" });
    await project.run();
    const rows = await project.share.query("SELECT _freshet_file AS file FROM orders ORDER BY id");
    expect(rows.map(({ file }) => file)).toEqual(["a.csv", "b.jsonl", "it's [c]*.json"]);
  });
});

test("overwrite: the table is whatever matches now, and an unchanged source isn't read", async () => {
  const project = await createProject({ pattern: "overwrite" });
  await project.put({ "a.csv": csv("1,1,a"), "b.csv": csv("2,1,b") });
  await project.run();
  await project.remove("a.csv");
  expect((await project.run()).files).toEqual({ loaded: 1, removed: 1 });
  expect(await project.rows()).toEqual(["2,1,b"]);
  expect((await project.run()).files).toEqual({ loaded: 0, removed: 0 });
});

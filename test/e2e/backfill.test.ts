import { describe, expect, test } from "vitest";
import { FreshetError } from "../../src/domain/errors.js";
import { createProject } from "../support/project.js";
import { intercepting } from "../support/share-faults.js";

async function built(settings = {}) {
  const project = await createProject(settings);
  await project.put({ "a.csv": "id,old,code\n1,x,10\n", "b.csv": "id,old,code\n2,y,20\n" });
  expect(await project.run()).toMatchObject({ kind: "backfill", trigger: "firstRun", rows: { loaded: 2 } });
  return project;
}

describe("the schema", () => {
  test("is reset by a backfill to exactly what the files have now", async () => {
    const project = await built();
    await project.put({ "a.csv": "id,code\n1,2026-01-01\n", "b.csv": "id,code\n2,2026-01-02\n" });
    await project.backfill();
    expect(await project.types()).toEqual({ id: "BIGINT", code: "DATE" });
    const { events } = await project.engine().history();
    expect(events.find(({ event }) => event === "schema.changed").message).toBe(
      'Changed "code" from BIGINT to DATE. Dropped "old".',
    );
  });

  test("gains columns and wider numbers in a sync", async () => {
    const project = await built();
    await project.put({ "c.csv": "CODE,id,old,note\n2.5,3,,hi\n" });
    await project.run();
    expect(await project.types()).toEqual({ id: "BIGINT", old: "VARCHAR", code: "DECIMAL(18,1)", note: "VARCHAR" });
    expect(await project.rows()).toEqual(["1,x,10.0,", "2,y,20.0,", "3,,2.5,hi"]);
    expect([await project.reasons(), (await project.events()).at(-1)]).toEqual([[], "schema.changed"]);
  });

  test("keeps each value's spelling where the column is text", async () => {
    const project = await built();
    await project.put({ "c.csv": "id,old\n3,1.50\n" });
    await project.run();
    expect((await project.rows()).at(-1)).toBe("3,1.50,");
  });

  test("is JSON where files disagree on a nested value, and then takes any shape", async () => {
    const project = await createProject();
    await project.put({ "a.jsonl": '{"o":{"m":1.10}}\n', "b.jsonl": '{"o":[1]}\n' });
    await project.run();
    await project.put({ "c.jsonl": '{"o":{"m":{"p":2}}}\n' });
    await project.run();
    expect([await project.types(), await project.rows()]).toEqual([
      { o: "JSON" },
      ["[1]", '{"m":1.10}', '{"m":{"p":2}}'],
    ]);
  });

  test("is text where files in different units disagree", async () => {
    const project = await createProject();
    const names = Array.from({ length: 1000 }, (_, at) => `a${at}.csv`);
    await project.put({ ...Object.fromEntries(names.map((name) => [name, "n\n1.50\n"])), "z.csv": "n\nx\n" });
    await project.run();
    expect(new Set(await project.rows())).toEqual(new Set(["1.50", "x"]));
  });
});

describe("a backfill that fails half-way", () => {
  test("at a bad file leaves the live table as it was and the flag set", async () => {
    const project = await built();
    await project.put({ "b.csv": "id,code\n2,20\n3,30,surplus\n" });
    await project.flag();
    const run = await project.attempt();
    expect(run).toMatchObject({ kind: "backfill", status: "failed", error: { code: "badFile" } });
    expect(run.error.message).toContain('"b.csv", line 3');
    expect(await project.rows()).toEqual(["1,x,10", "2,y,20"]);
    expect((await project.status()).backfill.onNextRun).toBe(true);

    await project.put({ "b.csv": "id,code\n2,20\n" });
    expect((await project.run()).kind).toBe("backfill");
    expect((await project.status()).backfill.onNextRun).toBe(false);
  });

  test("because the definition was edited under it commits nothing", async () => {
    const project = await built();
    await project.flag();
    await project.put({ "c.csv": "id\n3\n" });
    const connectors = intercepting((name, call) => {
      if (name === "stat") project.set({ version: "edited" });
      return call();
    }, "source");
    expect((await project.attempt("run", {}, { connectors })).error.code).toBe("superseded");
    expect([(await project.rows()).length, (await project.status()).backfill.onNextRun]).toEqual([2, true]);
  });

  test("resumes from its finished units, unless its definition has changed", async () => {
    const project = await built({ from: "local" });
    const refusing = intercepting((name, call) => {
      if (name === "publish") throw new FreshetError("unreachable", "No answer.", "Run again.");
      return call();
    });
    let reads = 0;
    const counting = intercepting((name, call) => {
      // Each file that has been read is checked to be unchanged.
      if (name === "stat") reads++;
      return call();
    }, "source");
    project.set({ version: "2" });
    const failed = await project.attempt("backfill", {}, { connectors: refusing });
    const resumed = await project.attempt("backfill", {}, { connectors: counting });
    expect([resumed.status, resumed.backfillId, reads]).toEqual(["succeeded", failed.backfillId, 0]);

    const again = await project.attempt("backfill", {}, { connectors: refusing });
    project.set({ version: "3" });
    expect((await project.attempt("backfill", {}, { connectors: counting })).backfillId).not.toBe(again.backfillId);
    expect(reads).toBeGreaterThan(0);
  });
});

describe("backfill on next run", () => {
  const kinds = async (project) => (await project.engine().run()).runs.map(({ kind }) => kind);

  test("is for one entity or all, and can be taken back", async () => {
    const project = await built();
    project.edit((config) => {
      config.transfers.sales.entities.copy = { location: "orders/" };
    });
    await kinds(project);
    await project.flag();
    expect(await kinds(project)).toEqual(["backfill", "sync"]);
    await project.engine().flag({ transfers: ["sales"] });
    await project.engine().unflag({ entities: ["orders"] });
    expect(await kinds(project)).toEqual(["sync", "backfill"]);
  });

  test("as true is honoured again only after a run has seen it absent", async () => {
    const project = await built();
    project.set({ backfillOnNextRun: true });
    expect([await kinds(project), await kinds(project)]).toEqual([["backfill"], ["sync"]]);
    project.set({ backfillOnNextRun: undefined });
    await kinds(project);
    project.set({ backfillOnNextRun: true });
    expect(await kinds(project)).toEqual(["backfill"]);
  });

  test("as a label is honoured once ever, also on the transfer", async () => {
    const project = await built();
    const seen = [];
    for (const label of ["a", "a", "b", undefined, "a"]) {
      project.edit((config) => Object.assign(config.transfers.sales, { backfillOnNextRun: label }));
      seen.push(...(await kinds(project)));
    }
    expect(seen).toEqual(["backfill", "sync", "backfill", "sync", "sync"]);
  });
});

test("a source with no data yet makes no table, and the first data does", async () => {
  const project = await createProject();
  expect((await project.run()).warnings[0]).toContain("no file with data yet");
  expect((await project.status()).state).toBe("new");
  await project.put({ "a.csv": "id\n1\n" });
  expect([(await project.run()).kind, await project.rows()]).toEqual(["backfill", ["1"]]);
});

test("a table that was dropped by hand is built again, with a warning", async () => {
  const project = await built();
  await project.share.execute("DROP TABLE orders");
  expect((await project.run()).warnings[0]).toContain("no longer holds");
  expect(await project.rows()).toHaveLength(2);
});

import { randomBytes } from "node:crypto";
import { existsSync, statSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createProject, type Project } from "../support/project.js";
import { sampleTests } from "../support/sample.js";
import { intercepting } from "../support/share-faults.js";
import { traces } from "../support/traces.js";

sampleTests(7);

const MERGE = { pattern: "merge", primaryKeys: ["id"], cursor: "version" };
const DELETE = "DELETE FROM base WHERE id = 3";

/** Text that doesn't compress. It is its column's greatest value, so its start is in the statistics too. */
const marker = (): string => `z${randomBytes(16).toString("hex")}`;

interface Started {
  readonly project: Project;
  /** Whether the share's file, its log or its private folder has any of the marker that row 3 has. */
  isReadable(): boolean;
}

async function start(settings: object): Promise<Started> {
  const secret = marker();
  const project = await createProject({ from: "duckdb", ...settings });
  await project.source.execute(
    `CREATE TABLE base AS SELECT range AS id, 1 AS version, 'acme' AS tenant, true AS consents, false AS deleted,
       DATE '2026-09-01' AS placed, if(range = 3, '${secret}', 'n' || range) AS note FROM range(20);
     CREATE VIEW orders AS SELECT * EXCLUDE (consents) FROM base WHERE consents`,
  );
  await project.run();
  expect(traces(project, secret)).toEqual([project.path("share.duckdb")]);
  return { project, isReadable: () => traces(project, secret.slice(0, 8)).length > 0 };
}

describe("a DuckDB share's bytes", () => {
  test.each([
    ["the source deletes", MERGE, DELETE],
    ["the source deletes while it adds another", MERGE, "UPDATE base SET id = 30, note = 'n30' WHERE id = 3"],
    ["leaves a view", MERGE, "UPDATE base SET consents = false WHERE id = 3"],
    [
      "moves to another tenant",
      { ...MERGE, where: { tenant: "acme" } },
      "UPDATE base SET tenant = 'initech', version = 2 WHERE id = 3",
    ],
    [
      "gets a delete flag",
      { ...MERGE, deleteFlags: ["deleted"] },
      "UPDATE base SET deleted = true, version = 2 WHERE id = 3",
    ],
    ["an overwrite lacks", { pattern: "overwrite" }, DELETE],
  ])("keep nothing of a row that %s", async (_, settings, change) => {
    const { project, isReadable } = await start(settings);
    await project.source.execute(change);
    expect((await project.run()).warnings).toEqual([]);
    expect([(await project.rows()).filter((row) => row.startsWith("3,")), isReadable()]).toEqual([[], false]);
  });

  test("keep nothing of a row that a backfill leaves out", async () => {
    const { project, isReadable } = await start(MERGE);
    await project.source.execute(DELETE);
    await project.backfill();
    expect([(await project.rows()).length, isReadable()]).toEqual([19, false]);
  });

  describe("after a range backfill", () => {
    const settings = { ...MERGE, partition: { column: "placed" } };
    const range = { from: "2026-09-01", to: "2026-09-01" };

    test.each([
      ["deleted", DELETE],
      ["replaced with an older one", "UPDATE base SET version = 0, note = 'old' WHERE id = 3"],
    ])("keep nothing of a row that was %s", async (_, change) => {
      const { project, isReadable } = await start(settings);
      await project.source.execute(change);
      await project.backfill({ range });
      expect(isReadable()).toBe(false);
    });

    test("aren't all written again if rows were only updated, and lose a copy that a kill has left", async () => {
      const { project } = await start(settings);
      const { ino } = statSync(project.path("share.duckdb"));
      const abandoned = project.path(`_freshet_share.duckdb/1-${ino}.partial`);
      writeFileSync(abandoned, "rows");
      await project.source.execute("UPDATE base SET note = 'new', version = id - 3 WHERE id IN (4, 5)");
      await project.backfill({ range });
      expect((await project.rows()).filter((row) => row.endsWith("new"))).toHaveLength(2);
      expect([statSync(project.path("share.duckdb")).ino, existsSync(abandoned)]).toEqual([ino, false]);
    });
  });

  test("keep nothing of a row that has left a source file", async () => {
    const [project, secret] = [await createProject({ pattern: "append" }), marker()];
    await project.put({ "a.csv": `id,note\n1,a\n2,${secret}\n`, "b.csv": "id,note\n3,c\n4,d\n" });
    await project.run();
    expect(traces(project, secret)).toEqual([project.path("share.duckdb")]);
    await project.put({ "a.csv": "id,note\n1,a\n5,e\n" });
    await project.run();
    expect([await project.rows(), traces(project, secret.slice(0, 8))]).toEqual([["1,a", "3,c", "4,d", "5,e"], []]);
  });

  test("lose a deleted row in the next run, if the first couldn't replace the file", async () => {
    const { project, isReadable } = await start({ ...MERGE, where: { tenant: "acme" } });
    await project.source.execute(DELETE);
    const connectors = intercepting((name: string, call: () => unknown) =>
      name === "storage.eraseDeleted" ? Promise.reject(new Error("The disk is full.")) : call(),
    );
    const run = await project.attempt("run", {}, { connectors });
    expect([run.status, run.warnings, isReadable()]).toEqual([
      "succeeded",
      [expect.stringContaining("disk is full")],
      true,
    ]);
    await project.run();
    expect(isReadable()).toBe(false);
  });

  test("aren't all written again by a sync that only adds and updates rows", async () => {
    const { project } = await start(MERGE);
    const { ino } = statSync(project.path("share.duckdb"));
    await project.source.execute(
      "UPDATE base SET note = 'new' WHERE id = 4; INSERT INTO base VALUES (20, 2, 'acme', true, false, NULL, 'new')",
    );
    await project.run();
    expect((await project.rows()).filter((row) => row.endsWith("new"))).toHaveLength(2);
    expect(statSync(project.path("share.duckdb")).ino).toBe(ino);
  });
});

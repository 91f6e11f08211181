import { describe, expect, test } from "vitest";
import { createProject, daysAgo } from "../support/project.js";
import { rotateTests, sampleCases } from "../support/sample.js";
import { createTableProject } from "../support/table-project.js";
import { WAREHOUSES } from "../support/warehouses.js";

const KINDS = WAREHOUSES.map(({ name }) => name);
const MERGE = { primaryKeys: ["id"], cursor: "placed", deleteFlags: [{ column: "note", values: ["DEL"] }] };

/** A third of the routes, as a Latin square: each source meets each share, and each of them meets each pattern. */
const routes = (third) =>
  KINDS.flatMap((from, row) => KINDS.filter((_, column) => (row + column) % 3 === third).map((to) => ({ from, to })));

describe("tables to tables", () => {
  test.for(sampleCases(routes(0), 1))(
    "overwrite follows the source, and publishes nothing while that is unchanged, from $from to $to",
    async ({ from, to }) => {
      const project = await createTableProject({ from, to });
      await project.insert([1, 1, "a"], [2, 2, "b"]);
      await project.run();
      const before = await project.share.read("orders");
      expect((await project.run()).rows.loaded).toBe(0);
      expect(await project.share.read("orders")).toEqual(before);
      await project.source.execute("UPDATE orders SET note = CASE WHEN id = 1 THEN 'b' ELSE 'a' END");
      expect([(await project.run()).kind, await project.notes()]).toEqual(["sync", ["1b", "2a"]]);
    },
  );

  test.for(sampleCases(routes(1), 1))(
    "append reads on from its cursor, drops what has expired on consent, rolls back and keeps, from $from to $to",
    async ({ from, to }) => {
      const project = await createTableProject({ from, to, cursor: "placed" });
      await project.insert([1, 1, "a"], [2, 2, "b"], [3, 3, "c"]);
      await project.run();
      await project.insert([4, 3, "d"]);
      await project.source.execute("DELETE FROM orders WHERE id < 3");
      expect((await project.run()).rows.loaded).toBe(1);

      expect((await project.plan("backfill")).loss).toEqual({
        files: 0,
        rows: 2,
        from: "2026-01-01",
        to: "2026-01-02",
      });
      expect(await project.blockers("backfill")).toEqual(["loss"]);
      await project.backfill({ onExpired: "drop" });
      expect(await project.notes()).toEqual(["3c", "4d"]);
      await project.rollback();
      expect(await project.notes()).toEqual(["1a", "2b", "3c", "4d"]);

      await project.source.execute("ALTER TABLE orders ADD COLUMN extra BIGINT");
      await project.backfill({ onExpired: "keep" });
      expect([await project.notes(), (await project.columns()).at(-1)]).toEqual([["1a", "2b", "3c", "4d"], "extra"]);
    },
  );

  test.for(sampleCases(routes(2), 1))(
    "merge takes updates and delete flags, and agrees with a backfill, from $from to $to",
    async ({ from, to }) => {
      const project = await createTableProject({ from, to, ...MERGE });
      await project.insert([1, 1, "a"], [2, 1, "b"], [3, 1, "c"]);
      await project.run();
      await project.source.execute("DELETE FROM orders WHERE id < 3");
      await project.insert([1, 2, "z"], [2, 2, "DEL"], [4, 2, "d"]);
      expect([(await project.run()).rows.loaded, await project.notes()]).toEqual([3, ["1z", "3c", "4d"]]);
      await project.backfill();
      expect(await project.notes()).toEqual(["1z", "3c", "4d"]);
    },
  );
});

describe.each(KINDS)("files to %s", (to) => {
  rotateTests(to, KINDS);
  const csv = (...rows) => `k,c,v\n${rows.join("\n")}\n`;

  test.each([
    [{ pattern: "append" }, ["1,1,a", "1,2,DEL", "2,1,b", "2,2.5,c", "3,1,x"]],
    [{ pattern: "merge", cursor: "c" }, ["2,2.5,c", "3,1,x"]],
    [{ pattern: "replaceGroups" }, ["2,2.5,c", "3,1,x"]],
  ])("%j syncs, widens, drops, rolls back and keeps", async (settings, expected) => {
    const keyed =
      settings.pattern === "append" ? {} : { primaryKeys: ["k"], deleteFlags: [{ column: "v", values: ["DEL"] }] };
    const project = await createProject({ to, ttl: "10d", ...settings, ...keyed });
    const rows = async () => (await project.rows()).map((line) => line.replace(".0,", ","));
    await project.put({ "old.csv": csv("1,1,a", "2,1,b", "3,1,x") }, daysAgo(20));
    await project.run();
    await project.remove("old.csv");
    await project.put({ "new.csv": csv("1,2,DEL", "2,2.5,c") });
    await project.run();
    expect(await rows()).toEqual(expected);

    await project.backfill({ onExpired: "drop" });
    expect(await rows()).not.toContain("3,1,x");
    await project.rollback();
    await project.backfill({ onExpired: "keep" });
    expect(await rows()).toEqual(expected);
  });

  test("overwrite", async () => {
    const project = await createProject({ to, pattern: "overwrite" });
    for (const row of ["1,1,a", "2,2,b"]) {
      await project.put({ "all.csv": csv(row) });
      await project.run();
      expect(await project.rows()).toEqual([row]);
    }
  });
});

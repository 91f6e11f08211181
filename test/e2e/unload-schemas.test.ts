import { afterAll, describe, expect, test } from "vitest";
import { hasPython, Python } from "../support/delta/python.js";
import { createProject } from "../support/project.js";
import { sampleCases } from "../support/sample.js";

const python = new Python();
afterAll(() => python.stop());

const row = (id, values) => `SELECT ${id} AS id, DATE '2026-01-0${id}' AS day, ${values}`;

/** An `append` unload that has delivered the first row. `grow` makes the source the first and the second. */
async function unloaded(format, first) {
  const project = await createProject({ from: "duckdb", to: "local", cursor: "day", fileOptions: { format } });
  await project.source.execute(`CREATE TABLE orders AS ${first}`);
  await project.run();
  return Object.assign(project, {
    grow: (next) => project.source.execute(`CREATE OR REPLACE TABLE orders AS FROM orders UNION ALL BY NAME ${next}`),
    async read() {
      const path = project.path("share/orders");
      const rows = await python.call("read_folder", { path, format: format.replace("jsonl", "json") });
      return rows.map((line) => line.replace(/^\d,[^,]*,/, ""));
    },
  });
}

describe.skipIf(!hasPython)("an append unload, read by pyarrow", () => {
  test.for(
    sampleCases(
      [
        ["parquet", "1.5::DECIMAL(4,1) AS v", "1.25::DECIMAL(6,2) AS v", ["1.5"], ["1.50", "1.25"]],
        ["parquet", "1 AS v", "3000000000 AS v", ["1"], ["1", "3000000000"]],
        ["parquet", "{a: 1} AS v", "{a: 2, b: 3} AS v", ["{'a': 1}"], ["{'a': 1, 'b': None}", "{'a': 2, 'b': 3}"]],
        ["csv", "1 AS v", "1.5 AS v", ["1"], ["1.0", "1.5"]],
        ["jsonl", "1 AS v", "2 AS v, 'new' AS w", ["1"], ["1,", "2,new"]],
      ],
      1,
    ),
  )("in %s stops at %s then %s, and a backfill mends it", async ([format, first, second, before, after]) => {
    const project = await unloaded(format, row(1, first));
    await project.grow(row(2, second));
    expect((await project.attempt()).error).toMatchObject({
      code: "schema",
      message: expect.stringMatching(/^Column "[vw]" is .* in the delivered folders.*freshet backfill sales/),
    });
    expect([await project.read(), await project.reasons()]).toEqual([before, ["schema"]]);
    await project.backfill();
    expect([await project.read(), await project.reasons()]).toEqual([after, []]);
  });

  test("in CSV goes on when only the digits grow", async () => {
    const project = await unloaded("csv", row(1, "1 AS v, 1.5 AS w"));
    await project.grow(row(2, "3000000000 AS v, 1.25 AS w"));
    await project.run();
    expect(await project.read()).toEqual(["1,1.5", "3000000000,1.25"]);
  });

  test("loses its empty first folder when rows come", async () => {
    const project = await unloaded("csv", `${row(1, "1 AS v")} LIMIT 0`);
    await project.grow(row(2, "2 AS v, 3 AS w"));
    await project.run();
    expect(await project.read()).toEqual(["2,3"]);
  });

  test("stops at another format, until that is reverted", async () => {
    const project = await unloaded("parquet", row(1, "1 AS v"));
    await project.grow(row(2, "2 AS v"));
    project.set({ fileOptions: { format: "csv" } });
    expect((await project.attempt()).error.message).toContain("written in another format");
    expect((await project.plan()).error.message).toContain("written in another format");
    expect((await project.dismiss()).status).toBe("blocked");
    project.set({ fileOptions: { format: "parquet" } });
    await project.run();
    expect([await project.read(), await project.reasons()]).toEqual([["1", "2"], []]);
  });

  test("takes a wider range only if that replaces every folder", async () => {
    const project = await unloaded("parquet", row(1, "1.5 AS v"));
    await project.grow(row(2, "2.5 AS v"));
    await project.run();
    await project.source.execute("ALTER TABLE orders ALTER v TYPE DECIMAL(9,2); UPDATE orders SET v = v + 0.25");
    const range = (from) => ({ range: { from, to: "2026-01-02" } });
    expect((await project.attempt("backfill", range("2026-01-02"))).error.message).toContain("as one table");
    expect(await project.read()).toEqual(["1.5", "2.5"]);
    await project.backfill(range("2026-01-01"));
    expect(await project.read()).toEqual(["1.75", "2.75"]);
  });
});

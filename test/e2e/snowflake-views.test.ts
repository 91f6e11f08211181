import { expect, test } from "vitest";
import { createDailyProject, day } from "../support/daily-project.js";
import { createProject } from "../support/project.js";

test("a secure view that is re-created is reported with both times, and auto rebuilds it with its new columns", async () => {
  const project = await createProject({
    from: "snowflake",
    location: "PUBLIC.MY_VIEW",
    backfill: { onViewChange: "auto" },
  });
  const create = (name, query) => project.source.execute(`CREATE OR REPLACE SECURE VIEW ${name} AS ${query}`);
  const status = async () => {
    const { code, json } = await project.cli("status", "--check", "--json");
    return { code, ...json.transfers[0].entities[0] };
  };
  await create("MY_VIEW", "SELECT 1 AS id");
  expect((await project.cli("run")).code).toBe(0);

  await create("MYXVIEW", "SELECT 2 AS id");
  expect(await status()).toMatchObject({ code: 0, unknown: [expect.stringContaining("text is hidden")] });

  await create("MY_VIEW", "SELECT 1 AS id, 'x' AS note");
  const { code, backfill } = await status();
  const [{ before, after, message }] = backfill.reasons;
  expect([code, backfill.reasons.map((reason) => reason.code)]).toEqual([3, ["viewRecreated", "viewDefinition"]]);
  expect(Date.parse(after)).toBeGreaterThan(Date.parse(before));
  expect(message).toContain(`created at ${before}, and is now created at ${after}`);

  expect((await project.cli("run", "--json")).json.runs).toMatchObject([{ kind: "backfill", trigger: "auto" }]);
  expect([await project.columns(), (await status()).code]).toEqual([["id", "note"], 0]);
});

test("a view's days are backfilled one by one, and its gaps are found", async () => {
  const project = await (await createDailyProject({ from: "snowflake" })).deliver(1, 2, 4);
  for (const number of [1, 2, 3]) await project.fill(number, 2);
  expect((await project.status()).gaps).toMatchObject([{ slice: day(3), inSource: true }]);
  await project.range(2, 3);
  expect(await project.amounts()).toBe("10:1 20:2 30:2 40:1");
});

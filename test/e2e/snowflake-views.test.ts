import Sqlite from "better-sqlite3";
import { expect, test } from "vitest";
import { createDailyProject, day } from "../support/daily-project.js";
import { createProject } from "../support/project.js";
import { sampleTests } from "../support/sample.js";

sampleTests(4);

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

const dynamic = (name, query, lag = "1 hour") =>
  `CREATE OR REPLACE DYNAMIC TABLE ${name} TARGET_LAG = '${lag}' WAREHOUSE = loading AS ${query}`;

test.for([
  ["a view two levels down", (query) => `CREATE OR REPLACE VIEW low AS ${query}`, "top"],
  ["a secure view beneath", (query) => `CREATE OR REPLACE SECURE VIEW low AS ${query}`, "top"],
  ["a dynamic table beneath", (query) => dynamic("low", query), "top"],
  ["a dynamic table", (query) => dynamic("low", query), "low"],
])("%s that is redefined recommends a backfill, and an upgrade doesn't", async ([, create, location]) => {
  const project = await createProject({ from: "snowflake", location });
  await project.source.execute(`${create("SELECT 1 AS id")};
    CREATE VIEW middle AS SELECT id FROM low; CREATE VIEW top AS SELECT id FROM public.middle`);
  await project.run();
  // As 0.1.0 left it, which took a dynamic table for a plain one.
  const state = new Sqlite(project.path(".freshet/state.db"));
  const old = location === "top" ? "json_remove(definition, '$.view.beneath')" : "json_set(definition, '$.view', NULL)";
  state.exec(`UPDATE generations SET definition = ${old}; DELETE FROM notes WHERE name = 'sourceReads'`).close();
  expect(await project.reasons()).toEqual([]);
  await project.source.execute(create("SELECT 2 AS id"));
  expect((await project.status()).backfill.reasons).toMatchObject([
    { code: "viewDefinition", message: expect.stringContaining("PUBLIC.LOW changed") },
  ]);
});

test("what the role can't see beneath a view is unknown, and is followed once it can", async () => {
  const project = await createProject({ from: "snowflake", location: "top", backfill: { ignoreIdenticalView: true } });
  const { execute } = project.source;
  await execute(`${dynamic("low", "SELECT 1 AS id")}; CREATE VIEW top AS SELECT id FROM low;
    REVOKE SELECT ON DYNAMIC TABLE low FROM ROLE freshet`);
  await project.run();
  await execute("DROP VIEW top; CREATE VIEW top AS SELECT id FROM low");
  expect(await project.status()).toMatchObject({
    unknown: [expect.stringMatching(/table or view .*PUBLIC\.LOW/)],
    backfill: { reasons: [] },
  });
  await execute("GRANT SELECT ON DYNAMIC TABLE low TO ROLE freshet");
  expect(await project.status()).toMatchObject({ unknown: [], backfill: { reasons: [] } });
  await project.run();
  await execute(dynamic("low", "SELECT 1 AS id", "2 hours"));
  expect(await project.reasons()).toEqual([]);
  await execute(dynamic("low", "SELECT 2 AS id"));
  expect(await project.reasons()).toEqual(["viewRecreated", "viewDefinition"]);
});

const rate = (body, secure = "") => `CREATE OR REPLACE ${secure} FUNCTION rate() RETURNS NUMBER AS '${body}'`;

/** The source `top` calls `net`, which reads the view `fees`, which calls `rate`. */
async function withFunctions(secure = "") {
  const project = await createProject({ from: "snowflake", location: "top" });
  await project.source.execute(`${rate("2", secure)}; CREATE VIEW fees AS SELECT rate() AS fee;
    CREATE FUNCTION net(a NUMBER, b NUMBER DEFAULT 0) RETURNS NUMBER AS 'SELECT a - b - MAX(fee) FROM fees';
    CREATE VIEW top AS SELECT ABS(public.net(10)) AS amount`);
  return project;
}

test.for([
  [
    "0.1.0",
    "json_remove(definition, '$.view.beneath', '$.view.beneathVersion'); DELETE FROM notes WHERE name = 'sourceReads'",
  ],
  ["0.2.0", "json_remove(json_set(definition, '$.view.beneath', json('{}')), '$.view.beneathVersion')"],
])("a function that is redefined recommends a backfill, and an upgrade from %s doesn't", async ([, asItWas]) => {
  const project = await withFunctions();
  await project.run();
  new Sqlite(project.path(".freshet/state.db")).exec(`UPDATE generations SET definition = ${asItWas}`).close();
  expect(await project.status()).toMatchObject({ unknown: [], backfill: { reasons: [] } });
  await project.source.execute(`${rate("2")}; CREATE FUNCTION unused() RETURNS NUMBER AS '1'`);
  expect(await project.run()).toMatchObject({ kind: "sync" });
  expect(await project.reasons()).toEqual([]);
  await project.source.execute(rate("3"));
  expect((await project.status()).backfill.reasons).toMatchObject([
    { code: "viewDefinition", message: expect.stringContaining("PUBLIC.RATE changed:\n- body: 2\n+ body: 3") },
  ]);
  await project.backfill();
  expect([await project.rows(), await project.reasons()]).toEqual([["7"], []]);
});

test("a function that the role can't see is unknown, and a secure one counts by its creation time", async () => {
  const project = await withFunctions("SECURE");
  const { execute } = project.source;
  await execute("REVOKE USAGE ON FUNCTION net(NUMBER, NUMBER) FROM ROLE freshet");
  await project.run();
  expect((await project.status()).unknown).toEqual([expect.stringMatching(/: function \w+\.PUBLIC\.NET\.$/)]);
  await execute("GRANT USAGE ON FUNCTION net(NUMBER, NUMBER) TO ROLE freshet");
  expect(await project.status()).toMatchObject({
    unknown: [expect.stringMatching(/: function \w+\.PUBLIC\.RATE\.$/)],
    backfill: { reasons: [] },
  });
  await execute(rate("3", "SECURE"));
  expect(await project.reasons()).toEqual(["viewDefinition"]);
});

test.for(["sales", "top"])("a policy that is set or redefined recommends a backfill of %s", async (location) => {
  const project = await createProject({ from: "snowflake", location });
  const { execute } = project.source;
  await execute(`CREATE TABLE sales AS SELECT 'EU' AS region; CREATE VIEW top AS SELECT region FROM sales;
    CREATE ROW ACCESS POLICY eu AS (r VARCHAR) RETURNS BOOLEAN -> r = 'EU'`);
  await project.run();
  await execute("ALTER TABLE sales ADD ROW ACCESS POLICY eu ON (region)");
  expect(await project.status()).toMatchObject({
    unknown: [expect.stringMatching(/row access policy on \w+\.PUBLIC\.SALES/)],
    backfill: { reasons: [{ code: "viewDefinition" }] },
  });
  await project.backfill();
  await execute("GRANT APPLY ROW ACCESS POLICY ON ACCOUNT TO ROLE freshet");
  expect(await project.status()).toMatchObject({ unknown: [], backfill: { reasons: [] } });
  await execute("ALTER ROW ACCESS POLICY eu SET BODY -> r = 'US'");
  expect((await project.status()).backfill.reasons).toMatchObject([
    { code: "viewDefinition", message: expect.stringContaining("- r = 'EU'\n+ r = 'US'") },
  ]);
});

test("a backfill is upstream only of the views that read its table", async () => {
  const project = await createProject({ to: "snowflake" });
  await project.put({ "a.csv": "id\n1\n" });
  await project.run();
  await project.share.execute(`CREATE TABLE daily AS SELECT 'EU' AS region, 3 AS orders;
    CREATE VIEW apart AS SELECT region, orders FROM daily;
    ${dynamic("low", "SELECT id FROM orders")}; CREATE VIEW above AS SELECT id FROM low`);
  project.edit((config) => {
    config.sources.middle = project.share.asSource;
    config.shares.far = { type: "duckdb", path: "./far.duckdb" };
    config.transfers.onward = { source: "middle", share: "far", entities: { apart: {}, above: {} } };
  });
  await project.engine().run();
  await project.backfill();
  expect([await project.reasons("apart"), await project.reasons("above")]).toEqual([[], ["upstream"]]);
});

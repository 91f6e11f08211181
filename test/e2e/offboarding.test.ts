import { readFileSync, rmSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { FreshetError } from "../../src/domain/errors.js";
import { createTwoTransfers, openApp } from "../support/api-app.js";
import { createDailyProject } from "../support/daily-project.js";
import { hasMinio } from "../support/minio.js";
import { folderPlace } from "../support/places.js";
import { hasPostgres } from "../support/postgres/database.js";
import { createProject } from "../support/project.js";
import { createReceiver } from "../support/receiver.js";
import { sampleCases } from "../support/sample.js";
import { intercepting, mayWrite } from "../support/share-faults.js";
import { placeIn } from "../support/snowflake/kinds.js";

const SALES = { transfers: ["sales"] };
const LATER = "2099-01-01T00:00:00Z";

const leftovers = async (project) => (await project.engine().status()).leftovers;
const onDisk = async (project, folder) => Object.keys(await folderPlace(project.home, folder).read());

/** With a previous generation, a displaced one, a notice and a backfill that is still to come. */
async function wellUsed(settings) {
  const project = await (await createDailyProject(settings)).deliver(1, 2);
  await project.fill(2, 7);
  await project.backfill();
  await project.fill(1, 987654321);
  await project.range(1, 1);
  expect((await project.attempt("backfill", { at: LATER })).status).toBe("scheduled");
  return project;
}

/** Leaves only the share in the config. */
function removeTransfer(project) {
  project.edit((config) => {
    config.sources = { other: { type: "local", path: "./other" } };
    config.transfers = { other: { source: "other", share: "acme", enabled: false, entities: { other: {} } } };
  });
}

const folders = async (project) => [...(await onDisk(project, "share")), ...(await onDisk(project, "_freshet_share"))];
const tables = async ({ share }) => {
  const sql = `SELECT table_name FROM information_schema.tables WHERE table_schema NOT IN ('pg_catalog', 'information_schema')`;
  return (await share.query(sql)).map(({ table_name }) => table_name).sort();
};
const SPLIT = { primaryKeys: ["id"], select: ["placed", "amount"] };

describe("a purge", () => {
  const KINDS = [
    { name: "a folder", to: "local", holds: folders, left: ["orders/theirs.txt"] },
    { name: "an unload", from: "duckdb", to: "local", holds: folders, left: ["orders/theirs.txt"] },
    {
      name: "a bucket",
      to: "s3",
      skip: !hasMinio,
      holds: ({ share }) => share.bucket.keys(""),
      left: ["share/orders/theirs.txt"],
    },
    {
      name: "DuckDB",
      to: "duckdb",
      ...SPLIT,
      holds: async (project) => [...(await tables(project)), ...(await onDisk(project, "_freshet_share.duckdb"))],
      left: ["_freshet_commits", "theirs"],
    },
    {
      name: "PostgreSQL",
      to: "postgres",
      ...SPLIT,
      skip: !hasPostgres,
      holds: tables,
      left: ["_freshet_grants", "_freshet_tables", "theirs"],
    },
    {
      name: "Snowflake",
      to: "snowflake",
      holds: async ({ share }) => (await placeIn(share).footprint()).filter((name) => name.includes(".")),
      left: ["PUBLIC.THEIRS", "_FRESHET_PUBLIC._FRESHET_GRANTS"],
    },
  ];

  test.each(
    sampleCases(
      KINDS.filter(({ skip }) => !skip),
      2,
    ),
  )(
    "of a transfer that has left the config takes all that Freshet wrote to $name and nothing else, though cut off at every step",
    async ({ name: _name, skip: _skip, holds, left, ...settings }) => {
      const project = await wellUsed(settings);
      const { share } = project;
      await (share.put ? share.put("orders/theirs.txt", "x") : share.execute("CREATE TABLE theirs (n INTEGER)"));
      removeTransfer(project);
      const before = await holds(project);
      const purge = async (request, options) =>
        (await project.engine(options).retire(SALES, { purge: true, ...request })).retirements[0];
      expect(await purge({ dryRun: true })).toMatchObject({
        status: "succeeded",
        places: [{ purged: { generations: 2 } }],
      });
      expect([await holds(project), (await leftovers(project)).length]).toEqual([before, 1]);

      let attempts = 0;
      for (let status = "failed"; status === "failed" && attempts < 30; ) {
        let steps = ++attempts;
        const connectors = intercepting(async (step, call) => {
          const result = await call();
          if (mayWrite(step) && --steps === 0) throw new FreshetError("unreachable", "Cut.", "");
          return result;
        });
        ({ status } = await purge({}, { connectors }));
      }
      expect(attempts).toBeGreaterThan(2);
      expect([await holds(project), await leftovers(project)]).toEqual([left, []]);
      const events = await project.events();
      expect(events.slice(-3)).toEqual(["backfill.cancelled", "entity.retired", "share.purged"]);
    },
  );

  test("leaves no trace in a DuckDB file, needs confirming, and holds until it is taken back", async () => {
    const project = await createProject();
    await project.put({ "a.csv": "id,note\n1,a-private-word\n" });
    await project.run();
    const retire = (...args) => project.cli("retire", "sales", ...args);
    const unconfirmed = await retire("--purge");
    expect([unconfirmed.code, unconfirmed.stderr]).toEqual([2, expect.stringContaining("--yes")]);
    expect((await project.engine().retire(SALES)).retirements[0].warnings[0]).toMatch(/stays readable/);
    expect(readFileSync(project.path("share.duckdb")).includes("a-private-word")).toBe(true);

    expect(await retire("--purge", "--yes")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Removed .*1 row/),
    });
    expect(readFileSync(project.path("share.duckdb")).includes("a-private-word")).toBe(false);
    expect([await project.blockers(), await project.status()]).toMatchObject([
      ["paused"],
      { state: "retired", live: null },
    ]);
    await project.engine().reinstate(SALES);
    expect([(await project.run()).trigger, await project.rows()]).toEqual(["firstRun", ["1,a-private-word"]]);
  });

  test("is blocked by a commit that the state doesn't know, until that is adopted", async () => {
    const project = await (await createDailyProject()).deliver(1);
    rmSync(project.path(".freshet"), { recursive: true });
    const purge = async (adopt) => (await project.engine().retire(SALES, { purge: true, adopt })).retirements[0];
    expect([(await purge(false)).blockers[0].code, await project.amounts()]).toEqual(["foreignData", "10:1"]);
    expect([(await purge(true)).status, await tables(project)]).toEqual(["succeeded", ["_freshet_commits"]]);
  });
});

describe("what is left over", () => {
  test.each(["local", "duckdb"])(
    "at an old target in %s is found from an older state, and purged alone",
    async (to) => {
      const project = await (await createDailyProject({ to, target: "Old Orders" })).deliver(1);
      project.set({ target: undefined });
      await project.run();
      new Sqlite(project.path(".freshet/state.db")).exec("DELETE FROM notes WHERE name = 'placements'").close();
      const command = "freshet retire sales --entity orders --leftovers --purge";
      expect(await leftovers(project)).toMatchObject([
        { cause: "moved", place: expect.stringMatching(/old orders/i), command },
      ]);
      await project.engine().retire(SALES, { leftovers: true, purge: true });
      const held = await (to === "local" ? folders : tables)(project);
      expect([await leftovers(project), held.filter((name) => /old/i.test(name))]).toEqual([[], []]);
      expect([(await project.run()).kind, await project.amounts()]).toEqual(["sync", "10:1"]);
    },
  );

  test("is only state once another entity has adopted the place", async () => {
    const project = await (await createDailyProject()).deliver(1);
    project.edit((config) => Object.assign(config, { transfers: { heir: config.transfers.sales } }));
    await project.engine().backfill({ transfers: ["heir"] }, { adopt: true });
    expect((await leftovers(project))[0].message).toMatch(/only its state/);
    await project.engine().retire(SALES, { purge: true });
    expect([await leftovers(project), await project.amounts()]).toEqual([[], "10:1"]);
  });

  test("is shown and purged through the API, to the tokens that may see it, and says which share to put back", async () => {
    const project = await createTwoTransfers();
    const { api, tokenFor } = await openApp(project);
    const [own, other] = [tokenFor("own", "admin", ["sales"]), tokenFor("hr", "admin", ["payroll"])];
    const { acme } = project.config.shares;
    project.edit(({ transfers, shares }) => Object.assign(transfers, { sales: undefined }) && delete shares.acme);
    const purge = (token, confirm) => api("POST", "/transfers/sales/retirement", { purge: true, confirm }, token);
    for (const path of ["/transfers", "/activity"]) {
      expect((await api("GET", path, undefined, own)).body.leftovers).toMatchObject([{ cause: "removed", files: 3 }]);
      expect((await api("GET", path, undefined, other)).body.leftovers).toEqual([]);
    }
    expect([(await purge(other, "sales")).status, (await purge(own)).status]).toEqual([404, 400]);
    expect((await purge(own, "sales")).body.error.message).toMatch(/Put the share "acme" back/);
    expect(await onDisk(project, "share")).toHaveLength(3);
    project.edit(({ shares }) => Object.assign(shares, { any: acme }));
    expect([(await purge(own, "sales")).status, await folders(project)]).toEqual([200, []]);
  });
});

describe("renamedFrom", () => {
  test("keeps all of the state, is only rehearsed by a command that reads, and is harmless afterwards", async () => {
    const project = await createTwoTransfers();
    const { api, tokenFor, settle } = await openApp(project);
    const token = tokenFor("own", "viewer", ["sales"]);
    await project.flag();
    await project.attempt("backfill", { at: LATER });
    await project.engine().setSchedulePaused(SALES, true);
    const before = structuredClone(project.config.transfers);
    const purchases = { ...before.sales.entities.orders, renamedFrom: "orders", target: "orders" };
    const renamed = { trade: { ...before.sales, renamedFrom: "sales", entities: { purchases } } };
    const use = (transfers) => project.edit((config) => Object.assign(config, { transfers }));
    const expectKept = async (transfer, entity) => {
      const { transfers, leftovers } = await project.engine().status({ transfers: [transfer] });
      const lastRun = { transfer, entity };
      const kept = { state: "live", lastRun, backfill: { onNextRun: true, reasons: [] }, backfills: [lastRun] };
      expect([transfers[0].entities, leftovers]).toMatchObject([[kept], []]);
      expect((await project.engine().activity({ transfers: [transfer] })).transfers[0].schedule.paused).toBe(true);
    };

    use(renamed);
    await expectKept("trade", "purchases");
    use(before);
    await expectKept("sales", "orders");
    use(renamed);
    await settle();
    await expectKept("trade", "purchases");
    expect((await api("GET", "/transfers/trade", undefined, token)).status).toBe(200);
    use({ trade: { ...renamed.trade, renamedFrom: undefined } });
    await expectKept("trade", "purchases");
    const { events } = await project.engine().history();
    expect(events.filter(({ event }) => event === "entity.renamed")).toHaveLength(2);
  });

  test("mends a rename that was first run without it, and says when the target moves", async () => {
    const project = await (await createDailyProject()).deliver(1);
    const { orders } = project.config.transfers.sales.entities;
    const use = (settings) =>
      project.edit(({ transfers }) =>
        Object.assign(transfers.sales, { entities: { purchases: { ...orders, ...settings } } }),
      );
    use({ target: "orders" });
    expect((await project.engine().run()).runs[0].status).toBe("blocked");
    use({ renamedFrom: "orders" });
    expect((await project.engine().plan()).plans[0].warnings).toEqual([expect.stringContaining('`target: "orders"`')]);
    use({ renamedFrom: "orders", target: "orders" });
    expect((await project.engine().run()).runs).toMatchObject([{ kind: "sync", status: "succeeded", warnings: [] }]);
    expect((await project.engine().history({ entities: ["purchases"] })).runs).toHaveLength(3);
  });

  test("follows a transfer and its entity there, back, and there again", async () => {
    const project = await (await createDailyProject({ to: "local" })).deliver(1);
    const { sales } = project.config.transfers;
    const names = [
      ["sales", "orders"],
      ["trade", "purchases"],
    ];
    for (const to of [1, 0, 1]) {
      const [[transfer, entity], [formerTransfer, formerEntity]] = [names[to], names[1 - to]];
      const entities = { [entity]: { ...sales.entities.orders, target: "orders", renamedFrom: formerEntity } };
      project.edit((config) => {
        config.transfers = { [transfer]: { ...sales, renamedFrom: formerTransfer, entities } };
      });
      expect((await project.engine().run()).runs).toMatchObject([{ entity, kind: "sync", status: "succeeded" }]);
    }
  });

  test("renames the origin of an upstream reason", async () => {
    const project = await (await createDailyProject({ to: "local" })).deliver(1);
    project.edit(({ sources, shares, transfers }) => {
      sources.middle = shares.acme;
      shares.far = { type: "local", path: "./far" };
      transfers.onward = { source: "middle", share: "far", entities: { copy: { location: "orders/" } } };
    });
    await project.engine().run();
    await project.fill(1, 5);
    await project.range(1, 1);
    project.edit(({ transfers }) =>
      Object.assign(transfers, { trade: { ...transfers.sales, renamedFrom: "sales" }, sales: undefined }),
    );
    await project.engine().run({ transfers: ["trade"] });
    expect((await project.status("copy")).backfill.reasons[0].message).toContain("trade.orders");
  });
});

test("a disabled entity isn't run, backfilled or alerted on, until it is enabled again", async () => {
  const [project, receiver] = [await createTwoTransfers(), await (await createReceiver()).listen()];
  let now = Date.now();
  await project.attempt("backfill", { at: new Date(now + 60_000).toISOString(), ignoreSchedule: true });
  project.edit((config) => {
    config.alerts = [{ type: "webhook", url: receiver.url }];
    Object.assign(config.transfers.sales, { enabled: false, schedule: "* * * * *" });
  });
  project.options.now = () => now;
  const { settle, api } = await openApp(project, project.options);
  const history = async () => (await project.engine().history(SALES)).runs.length;
  await settle();
  now += 180_000;
  project.set({ version: "2" });
  await settle();
  expect(await project.engine().run()).toMatchObject({
    runs: [{ transfer: "payroll" }],
    skipped: [{ state: "disabled" }],
  });
  expect((await project.engine().run(SALES)).runs[0].blockers[0].message).toMatch(/enabled: false/);
  expect((await api("GET", "/activity")).body.transfers[0]).toMatchObject({
    schedule: { nextRun: null },
    entities: [{ stopped: "disabled" }],
  });
  const alerts = receiver.alerts().filter(({ transfer }) => transfer === "sales");
  expect([await history(), alerts, (await project.status()).state]).toEqual([1, [], "disabled"]);

  project.set({ version: undefined });
  project.edit(({ transfers }) => Object.assign(transfers.sales, { enabled: true }));
  await settle();
  expect((await project.records())[0].status).toBe("succeeded");
});

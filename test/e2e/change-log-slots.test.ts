import { readdirSync, rmSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { pino } from "pino";
import { describe, expect, test } from "vitest";
import { openApp } from "../support/api-app.js";
import { runWithFault, sampleFaultSteps } from "../support/crash.js";
import { hasPostgres } from "../support/postgres/database.js";
import { createLoggedProject, useOwnServer } from "../support/postgres/logged.js";
import { outcomeOf } from "../support/project.js";
import { sampleTests } from "../support/sample.js";
import { filesIn, textOfFiles } from "../support/stored-text.js";

const SALES = { transfers: ["sales"] };

async function started(settings = {}) {
  const project = await createLoggedProject(settings);
  await project.run();
  return project;
}

function inState(project, sql) {
  const state = new Sqlite(project.path(".freshet/state.db"));
  try {
    return state.prepare(sql).all();
  } finally {
    state.close();
  }
}

const published = async (project) =>
  (await project.sql("SELECT tablename FROM pg_publication_tables ORDER BY 1")).map(({ tablename }) => tablename);

const walPosition = async (project) => (await project.sql("SELECT (pg_current_wal_lsn() - '0/0')::float8 AS at"))[0].at;

describe.skipIf(!hasPostgres)("the replication slot", () => {
  useOwnServer();
  sampleTests(6);

  test("serves all customers with one read, and none gets another's key", async () => {
    const project = await createLoggedProject({
      table:
        "CREATE TABLE orders (id text PRIMARY KEY, region text); INSERT INTO orders VALUES ('e1', 'EU'), ('e2', 'EU'), ('u1', 'US')",
      where: { region: ["EU"] },
    });
    project.addCustomer("us", { where: { region: ["US"] } });
    project.addCustomer("all", { where: undefined });
    expect(await project.syncAll()).toEqual(["table"]);
    await project.sql(`INSERT INTO orders VALUES ('foreign-key', 'US'), ('foreign-gone', 'US');
      UPDATE orders SET region = 'US' WHERE id = 'e2'`);
    expect(await project.syncAll()).toEqual(["log 3"]);
    await project.sql("DELETE FROM orders WHERE id = 'foreign-gone'");
    expect(await project.syncAll()).toEqual(["log 0"]);
    expect(await project.rows()).toEqual(["e1,EU"]);
    expect(await project.rowsOf("us")).toEqual(["e2,US", "foreign-key,US", "u1,US"]);
    expect(await project.rowsOf("all")).toEqual(await project.sourceRows());
    expect(await textOfFiles(filesIn(project.home, "share"))).not.toContain("foreign-");
    expect(await project.database.slots()).toHaveLength(1);
  });

  test("advances for one entity, and the archive keeps the keys until the others have had them", async () => {
    const project = await createLoggedProject();
    await project.sql("CREATE TABLE items (LIKE orders INCLUDING ALL); INSERT INTO items TABLE orders");
    project.addCustomer("twin");
    project.addCustomer("items", { location: "items" });
    await project.syncAll();
    for (let id = 1; id <= 6; id++) {
      await project.sql(`UPDATE orders SET note = 'x' WHERE id = ${id}; DELETE FROM items WHERE id = ${id}`);
      const written = await walPosition(project);
      expect(await project.sync()).toEqual(["log 1"]);
      expect((await project.database.slots())[0].position).toBeGreaterThanOrEqual(written);
    }
    expect(await project.syncAll({ transfers: ["twin", "items"] })).toEqual(["log 6", "log 0"]);
    expect(await project.rowsOf("twin")).toEqual(await project.sourceRows());
    expect(await project.rowsOf("items")).toEqual(await project.sourceRows("TABLE items"));
    await project.syncAll();
    expect(inState(project, "SELECT * FROM log_batches")).toEqual([]);
  });

  test("is read although its only entity fails, once the log has piled up", async () => {
    const project = await started();
    project.set({ primaryKeys: ["id"], where: { nowhere: ["x"] } });
    await project.sql("UPDATE orders SET note = 'x' WHERE id = 1");
    await project.sql("SELECT pg_logical_emit_message(true, 'filler', repeat('x', 40000000))");
    const written = await walPosition(project);
    expect((await project.attempt()).status).not.toBe("succeeded");
    expect((await project.database.slots())[0].position).toBeGreaterThanOrEqual(written);
    project.set({ where: undefined });
    expect(await project.sync()).toEqual(["log 1"]);
    await project.expectEqual();
  });

  test("serves processes that run at once, while the table is written to", async () => {
    const project = await createLoggedProject();
    for (const name of ["b", "c"]) project.addCustomer(name);
    for (let round = 0; round < 3; round++) {
      let isRunning = true;
      const runs = Promise.all(["sales", "b", "c"].map((name) => project.cli("run", name))).finally(() => {
        isRunning = false;
      });
      for (let n = 0; isRunning; n++)
        await project.sql(`UPDATE orders SET note = '${round} ${n}' WHERE id = ${(n % 20) + 1}; SELECT pg_sleep(0.02)`);
      expect((await runs).filter(({ code }) => code !== 0)).toEqual([]);
    }
    expect(await project.syncAll()).not.toContain("table");
    await project.expectEqual();
    for (const name of ["b", "c"]) expect(await project.rowsOf(name)).toEqual(await project.sourceRows());
    expect(await project.database.slots()).toHaveLength(1);
  });

  test.each(["crash", "error"])("loses no change to a fault (%s) at any step of a sync", async (fault) => {
    const project = await started();
    const change = (step) =>
      project.sql(`INSERT INTO orders VALUES (${100 + step}, 'EU', 'new'); DELETE FROM orders WHERE id >= 100 AND id < ${100 + step};
        UPDATE orders SET note = 's${step}' WHERE id = 1`);
    await change(0);
    const next = await sampleFaultSteps(project, "run", 4);
    for (let step = next(0), isReached = true; isReached; step = next(step)) {
      await change(step);
      isReached = await runWithFault(project, "run", fault, step);
      expect(await project.sync(), `step ${step}`).toEqual([expect.stringMatching(/^log/)]);
      await project.expectEqual();
    }
  });

  test("is neither lost nor doubled by a crash at a step of the first run", async () => {
    const next = await sampleFaultSteps(await createLoggedProject(), "run", 2);
    for (let step = next(0), isReached = true; isReached; step = next(step)) {
      const project = await createLoggedProject();
      isReached = await runWithFault(project, "run", "crash", step);
      await project.sql("DELETE FROM orders WHERE id = 1");
      await project.run();
      await project.run();
      await project.expectEqual();
      expect(await project.database.slots(), `step ${step}`).toHaveLength(1);
    }
  });

  test("moves only once the archive has the keys, and outlasts a kill of the command that holds it", async () => {
    const project = await started();
    const [before] = await project.database.slots();
    await project.sql("DELETE FROM orders WHERE id = 1");
    project.hooks.around = (name, call) => (name === "log.advance" ? Promise.reject(new Error("Cut off")) : call());
    expect((await project.attempt()).status).toBe("failed");
    expect(await project.database.slots()).toEqual([before]);
    expect(inState(project, "SELECT * FROM log_batches")).toHaveLength(1);

    // The command is killed while it holds the slot's claim, and waits for the table.
    const unlock = await project.begin("LOCK TABLE pg_publication_rel");
    const child = project.start("run");
    const ended = outcomeOf(child);
    const waiting = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
    await expect.poll(() => project.sql(waiting), { timeout: 30_000 }).not.toEqual([]);
    child.kill("SIGKILL");
    await ended;
    await unlock();
    project.hooks.around = (_, call) => call();
    expect(await project.sync()).toEqual(["log 0"]);
    await project.expectEqual();
  });

  test.each([
    ["dropped", (slot) => `SELECT pg_drop_replication_slot('${slot}')`, "was lost"],
    [
      "advanced by another",
      (slot) => `SELECT pg_replication_slot_advance('${slot}', pg_current_wal_lsn())`,
      "is ahead",
    ],
  ])("is repaired by a comparison after it was %s", async (_, damage, warning) => {
    const project = await started();
    const [{ name }] = await project.database.slots();
    await project.sql("DELETE FROM orders WHERE id = 1");
    await project.sql(damage(name));
    expect((await project.status()).log).toMatchObject({ slot: name, lost: warning === "was lost" });
    expect((await project.run()).warnings).toEqual([expect.stringContaining(warning)]);
    await project.expectEqual();
    await project.sql("DELETE FROM orders WHERE id = 2");
    expect(await project.sync()).toEqual(["log 0"]);
    await project.expectEqual();
  });

  test("is repaired when it goes during a read, or its publication was gone for a time", async () => {
    const project = await started();
    await project.sql("DELETE FROM orders WHERE id = 1");
    const [{ name }] = await project.database.slots();
    project.hooks.around = async (call, make) => {
      if (call === "log.peek") await project.sql(`SELECT pg_drop_replication_slot('${name}')`);
      return make();
    };
    expect(await project.sync()).toEqual(["table"]);
    project.hooks.around = (_, call) => call();
    await project.sql("DROP PUBLICATION freshet");
    await project.sql("DELETE FROM orders WHERE id = 2");
    for (let run = 0; run < 2; run++) {
      await project.run();
      await project.expectEqual();
    }
    expect(await project.sync()).toEqual(["log 0"]);
  });

  test("compares the table after a restore of the state, or the loss of archived keys", async () => {
    const project = await createLoggedProject();
    await project.sql("CREATE TABLE items (LIKE orders INCLUDING ALL)");
    project.addCustomer("items", { location: "items" });
    await project.syncAll();
    await project.engine().backUpState(project.path("state.bak"));
    await project.sql("DELETE FROM orders WHERE id = 1");
    await project.syncAll({ transfers: ["items"] });
    await project.engine().restoreState(project.path("state.bak"));
    expect(await project.sync()).toEqual(["table"]);
    await project.expectEqual();

    await project.syncAll();
    await project.sql("DELETE FROM orders WHERE id = 2");
    await project.syncAll({ transfers: ["items"] });
    for (const { segment } of inState(project, "SELECT segment FROM log_batches JOIN chunks ON id = chunk"))
      rmSync(project.path(`.freshet/archive/segments/${segment}.parquet`));
    expect(await project.sync()).toEqual(["table"]);
    await project.expectEqual();
    expect(await project.sync()).toEqual(["log 0"]);
  });

  test("isn't shared between projects, and neither takes the other's publication away", async () => {
    const first = await started();
    const second = await started({ database: first.database });
    expect(await first.database.slots()).toHaveLength(2);
    await first.sql("DELETE FROM orders WHERE id = 1");
    await first.run();
    await first.engine().retire(SALES);
    expect(await second.sync()).toEqual(["log 0"]);
    await second.expectEqual();
  });

  test("waits for no open transaction beyond lockWait, and the table is delivered all the same", async () => {
    const project = await createLoggedProject();
    project.edit(({ sources }) => Object.assign(sources.landing, { lockWait: "1s" }));
    const commit = await project.begin("DELETE FROM orders WHERE id = 1");
    expect((await project.run()).warnings).toEqual([expect.stringContaining("can't be created while")]);
    await commit();
    project.edit(({ sources }) => Object.assign(sources.landing, { lockWait: undefined }));
    expect(await project.sync()).toEqual(["table"]);
    expect(await project.sync()).toEqual(["log 0"]);
    await project.expectEqual();
  });

  test("is neither created nor moved by validate, status or a dry run", async () => {
    const project = await createLoggedProject();
    const look = async () => {
      for (const command of [
        ["validate", "--connect"],
        ["status"],
        ["plan"],
        ["backfill", "sales", "--full", "--dry-run"],
      ])
        expect(await project.cli(...command)).toMatchObject({ code: 0 });
    };
    await look();
    expect([await project.database.slots(), await project.sql("TABLE pg_publication")]).toEqual([[], []]);
    expect(readdirSync(project.home)).not.toContain(".freshet");
    await project.run();
    await project.sql("DELETE FROM orders WHERE id = 1");
    const before = await project.database.slots();
    await look();
    expect(await project.database.slots()).toEqual(before);
  });

  test("shows what it retains in status, the API and the metrics", async () => {
    const project = await started();
    const [{ name }] = await project.database.slots();
    await project.sql("SELECT pg_logical_emit_message(true, 'filler', repeat('x', 2000000))");
    const standing = { slot: name, lost: false, retainedBytes: expect.toSatisfy((bytes) => bytes > 2_000_000) };
    expect((await project.cli("status", "--json")).json.transfers[0].entities[0].log).toEqual(standing);
    expect((await project.cli("status")).stdout).toMatch(new RegExp(`slot ${name} retains [\\d.]+ [MG]B of log`));

    const { api, settle, metrics, token } = await openApp(project);
    expect((await api("GET", "/transfers")).body.transfers[0].entities[0].log).toEqual(standing);
    await settle();
    const [named, totals] = [(await metrics(token)).text, (await metrics()).text];
    expect(
      Number(named.match(new RegExp(`^freshet_slot_retained_bytes{slot="${name}"} (\\d+)`, "m"))[1]),
    ).toBeGreaterThan(0);
    expect(totals).toMatch(/^freshet_log_retained_bytes [1-9]/m);
    expect(totals).not.toContain(name);
  });

  test("is dropped by retire when its last user goes, with the publication that Freshet made", async () => {
    const project = await createLoggedProject();
    await project.sql("CREATE TABLE items (LIKE orders INCLUDING ALL)");
    project.addCustomer("items", { location: "items" });
    await project.syncAll();
    const [{ name }] = await project.database.slots();
    expect((await project.cli("retire", "items")).stdout).not.toContain("slot");
    expect(await published(project)).toEqual(["orders"]);
    expect(await project.sync()).toEqual(["log 0"]);

    expect((await project.cli("retire", "sales", "--dry-run")).stdout).toContain(
      `Would drop the replication slot ${name}.`,
    );
    expect(await project.database.slots()).toHaveLength(1);
    expect((await project.cli("retire", "sales")).stdout).toContain(`Dropped the replication slot ${name}.`);
    expect([await project.database.slots(), await project.sql("TABLE pg_publication")]).toEqual([[], []]);

    await project.sql("DELETE FROM orders WHERE id = 1");
    await project.engine().reinstate(SALES);
    expect(await project.sync()).toEqual(["table"]);
    await project.expectEqual();
  });

  test("fails a retirement that can't drop it, until one can", async () => {
    const project = await started();
    project.hooks.around = (name, call) => (name === "log.dropSlot" ? Promise.reject(new Error("No answer")) : call());
    const retire = async () => (await project.engine().retire(SALES, { purge: true })).retirements[0];
    expect((await retire()).error.message).toContain("still keeps the log");
    project.hooks.around = (_, call) => call();
    expect(await retire()).toMatchObject({ status: "succeeded", droppedSlots: [expect.any(String)] });
  });

  test.each([
    ["stops using the log", { changes: undefined }],
    ["is disabled", { enabled: false }],
  ])("is dropped by the next run when its last entity %s", async (_, edit) => {
    const project = await started();
    project.set(edit);
    expect((await project.cli("status")).stdout).toContain("The next run drops it.");
    await project.engine().run();
    expect(await project.database.slots()).toEqual([]);
    expect((await project.engine().status()).unusedSlots).toEqual([]);
  });

  test("stays while a variable is unset, and is reported once its source has left the config", async () => {
    const project = await started();
    const [{ name }] = await project.database.slots();
    const lines = [];
    project.options.log = pino({}, { write: (line) => lines.push(line) });
    project.edit(({ sources }) => {
      sources.spare = { ...sources.landing };
      sources.landing.url = "$".concat("{FRESHET_TEST_UNSET}");
    });
    await project.engine().run();
    expect(await project.database.slots()).toHaveLength(1);
    expect((await project.cli("state", "forget-slot", name)).code).toBe(2);

    project.edit((config) => {
      config.sources = { landing: { type: "duckdb", path: "./none.duckdb" } };
      config.transfers.sales.entities.orders.changes = undefined;
    });
    await project.engine().run();
    const statement = `SELECT pg_drop_replication_slot('${name}')`;
    expect(lines.join()).toContain(statement);
    expect((await project.cli("status")).stdout).toContain(statement);
    expect((await project.cli("state", "forget-slot", name)).code).toBe(0);
    expect((await project.engine().status()).unusedSlots).toEqual([]);
  });
});

import { describe, expect, test, vi } from "vitest";
import { FreshetError } from "../../src/domain/errors.js";
import { hasPostgres } from "../support/postgres/database.js";
import { createReceiver } from "../support/receiver.js";
import { intercepting } from "../support/share-faults.js";
import { createTableProject } from "../support/table-project.js";

async function alerting(settings) {
  const receiver = await (await createReceiver()).listen();
  const project = await createTableProject(settings);
  await project.insert([1, 1, "a"]);
  project.edit((config) => Object.assign(config, { alerts: [{ type: "webhook", url: receiver.url }] }));
  return { project, failures: () => receiver.alerts("run.failed") };
}

test("only Freshet's own signal makes a run interrupted, whatever the connector says", async () => {
  const { project, failures } = await alerting({});
  const cancelled = (before) =>
    intercepting((name, call) => {
      if (name !== "extract") return call();
      before();
      throw new FreshetError("interrupted", "The statement was cancelled.", "Run again.");
    }, "source");
  const stop = new AbortController();
  const stopped = await project.attempt("run", {}, { connectors: cancelled(() => stop.abort()), signal: stop.signal });
  expect([stopped.error.code, failures()]).toEqual(["interrupted", []]);
  const { error } = await project.attempt("run", {}, { connectors: cancelled(() => {}) });
  expect(error).toMatchObject({ code: "io", message: expect.stringContaining("Freshet didn't ask for that") });
  expect(failures()).toHaveLength(1);
});

describe.skipIf(!hasPostgres)("a PostgreSQL statement", () => {
  test.for([
    ["statement_timeout", /statement timeout.*Raise statement_timeout/],
    ["pg_cancel_backend", /user request.*who cancelled it/],
    ["pg_terminate_backend", /administrator command.*ended the session/],
  ])("that %s ends fails the run with its cause, and alerts", async ([how, cause]) => {
    const { project, failures } = await alerting({ from: "postgres", location: "slow" });
    await project.source.execute("CREATE VIEW slow AS SELECT id FROM orders, pg_sleep(600)");
    if (how === "statement_timeout") {
      project.edit((config) => {
        config.sources.landing.url += "?options=-c%20statement_timeout%3D1000";
      });
    }
    const run = project.attempt();
    const sleeping = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    if (how !== "statement_timeout") {
      const end = async () => expect(await project.source.query(`SELECT ${how}(pid) FROM ${sleeping}`)).toHaveLength(1);
      await vi.waitFor(end, { timeout: 60_000 });
    }
    const { error } = await run;
    expect([error.code === "interrupted", error.message]).toEqual([false, expect.stringMatching(cause)]);
    expect(failures()).toMatchObject([{ message: expect.stringMatching(cause) }]);
  });
});

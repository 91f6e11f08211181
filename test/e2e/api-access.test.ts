import { appendFileSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createTwoTransfers, openApp } from "../support/api-app.js";
import { createProject } from "../support/project.js";
import { createReceiver } from "../support/receiver.js";

const OPEN = ["GET /healthz", "GET /metrics", "GET /*"];
const ADMINS_ONLY = /\/(config|retirement|recipients|accesses|samples|erasures)/;
const UNLIMITED_ONLY = /^\/(recipients|accesses|config)/;
/** Any of these words in an answer would tell of `sales`. */
const OF_SALES = /sales|orders|landing|acme/;

/** Every route under /api that the app has, aimed at a transfer and a backfill. */
function walk(app, name, id) {
  const routes = app.routes
    .filter(({ method, path }) => method !== "ALL" && !OPEN.includes(`${method} ${path}`))
    // Those take recipients' tokens, and have tests of their own.
    .filter(({ path }) => !path.startsWith("/delta-sharing/"));
  expect(routes.length).toBeGreaterThan(25);
  expect(routes.filter(({ path }) => !path.startsWith("/api/v1/"))).toEqual([]);
  return routes.map(({ method, path }) => ({
    method,
    label: `${method} ${path}`,
    path: path.slice("/api/v1".length).replace(":name", name).replace(":id", id),
    isAimed: path.includes(":"),
  }));
}

async function start() {
  const project = await createTwoTransfers();
  // The walk gives a dataset's routes the transfer's name.
  project.edit((config) => {
    config.datasets = { sales: {} };
    config.transfers.sales.entities.orders.use = "sales";
  });
  const id = (await project.records())[0].id;
  const snapshot = async () => [await project.engine().history(), await project.records(), await project.files()];
  return { project, id, snapshot, ...(await openApp(project)) };
}

describe("every route", () => {
  test("is in the OpenAPI document, and refuses no token, a wrong one and a revoked one", async () => {
    const { app, api, id, document, backend, tokenFor } = await start();
    const revoked = tokenFor("gone", "admin");
    backend.tokens.revoke("gone");
    const documented = Object.entries(document.paths).flatMap(([path, operations]) =>
      Object.keys(operations).map((method) => `${method.toUpperCase()} ${path.replaceAll(/\{(\w+)\}/g, ":$1")}`),
    );
    const routes = walk(app, "sales", id);
    expect(documented.sort()).toEqual(routes.map(({ label }) => label).sort());
    for (const { method, path, label } of routes) {
      for (const token of [null, "freshet_0", revoked]) {
        const { status, headers, text } = await api(method, path, undefined, token);
        expect([label, status, headers.get("www-authenticate")]).toEqual([label, 401, "Bearer"]);
        expect(text).not.toMatch(OF_SALES);
      }
    }
  });

  test("lets a viewer read, and change nothing", async () => {
    const { app, api, id, tokenFor, snapshot, settle } = await start();
    const [viewer, before] = [tokenFor("vi", "viewer"), await snapshot()];
    for (const { method, path, label } of walk(app, "sales", id)) {
      const expected = method === "GET" && !ADMINS_ONLY.test(path) ? 200 : 403;
      expect([label, (await api(method, path, undefined, viewer)).status]).toEqual([label, expected]);
      if (method === "GET") continue;
      // Only where a dry run exists does asking for one help.
      const { status } = await api(method, path, { dryRun: true }, viewer);
      expect([label, status === 403]).toEqual([
        label,
        !/\/(backfills|rollback|prunes|undos|verifications)$/.test(path),
      ]);
    }
    const backfill = (body) => api("POST", "/transfers/sales/backfills", body, viewer);
    for (const mode of ["next-run", "full", "range"]) {
      expect((await backfill({ mode, dryRun: true })).status).toBe(200);
      for (const dryRun of [undefined, false, "true"]) expect((await backfill({ mode, dryRun })).status).toBe(403);
    }
    await settle();
    expect(await snapshot()).toEqual(before);
  });

  test("lets an operator do all but retire, manage recipients, and see and edit the config", async () => {
    const { app, api, id, tokenFor } = await start();
    const operator = tokenFor("op", "operator");
    for (const { method, path, label } of walk(app, "sales", id)) {
      const { status } = await api(method, path, undefined, operator);
      expect([label, status === 403, status < 500]).toEqual([label, ADMINS_ONLY.test(path), true]);
    }
  });

  test.each(["viewer", "admin"])("shows the %s of another transfer nothing of this one", async (role) => {
    const { app, api, id, tokenFor, snapshot, settle } = await start();
    const [limited, before] = [tokenFor("hr", role, ["payroll"]), await snapshot()];
    const absent = walk(app, "nothing", "no_id");
    for (const [at, { method, path, label, isAimed }] of walk(app, "sales", id).entries()) {
      const { status, text } = await api(method, path, undefined, limited);
      const ofErasures = role === "viewer" ? 403 : method === "GET" ? 200 : 400;
      const expected = UNLIMITED_ONLY.test(path) ? 403 : path === "/erasures" ? ofErasures : isAimed ? 404 : 200;
      expect([label, status]).toEqual([label, expected]);
      if (!isAimed) expect(text, label).not.toMatch(OF_SALES);
      const unreal = await api(method, absent[at].path, undefined, limited);
      expect([status, text.replace("sales", "nothing").replace(id, "no_id")]).toEqual([unreal.status, unreal.text]);
    }
    await settle();
    expect(await snapshot()).toEqual(before);
  });
});

describe("a limited token", () => {
  test("erases only in the transfers that it names, and sees no other's erasure", async () => {
    const project = await createProject();
    project.edit(({ transfers }) => {
      transfers.payroll = { ...transfers.sales, entities: { pay: { location: "orders/" } } };
    });
    await project.put({ "1.csv": "id,email\n1,ann@example.com\n2,bob@example.com\n" });
    await project.engine().run();
    const { api, tokenFor } = await openApp(project);
    const limited = tokenFor("hr", "admin", ["payroll"]);
    const post = (body, token) => api("POST", "/erasures", { where: { email: "ann@example.com" }, ...body }, token);
    expect((await post({ confirm: true }, limited)).status).toBe(403);
    expect((await post({ confirm: true, transfers: ["sales"] }, limited)).status).toBe(404);
    expect((await post({ transfers: ["payroll"] }, limited)).status).toBe(400);

    const own = await post({ confirm: true, transfers: ["payroll"] }, limited);
    expect([own.status, own.body.erasures]).toMatchObject([200, [{ by: "hr", places: [{ entity: "pay", rows: 1 }] }]]);
    expect(own.text).not.toMatch(/sales|ann@/);
    expect([await project.rows("pay"), (await project.rows()).length]).toEqual([["2,bob@example.com"], 2]);
    expect((await post({ confirm: true })).status).toBe(200);
    expect((await api("GET", "/erasures")).body.erasures).toHaveLength(2);
    expect((await api("GET", "/erasures", undefined, limited)).body).toEqual(own.body);
  });

  test("learns nothing of others from filters, suggestions, cursors, logs or metrics", async () => {
    const { project, api, id, tokenFor, metrics } = await start();
    await project.engine().run({ transfers: ["payroll"] });
    const limited = tokenFor("hr", "operator", ["payroll"]);
    const get = (path) => api("GET", path, undefined, limited);

    expect((await get("/transfers")).body.transfers.map(({ name }) => name)).toEqual(["payroll"]);
    expect((await get("/backfills")).body.backfills.map(({ transfer }) => transfer)).toEqual(["payroll"]);
    expect((await get(`/backfills?search=${id}`)).body.backfills).toEqual([]);
    for (const [path, status] of [
      ["/transfers/sale", 404],
      ["/backfills?transfer=sale", 404],
      ["/backfills?entity=order", 400],
      ["/transfers/payroll?entity=order", 400],
      [`/backfills?after=${id}`, 400],
    ]) {
      const response = await get(path);
      expect([path, response.status]).toEqual([path, status]);
      expect(response.text).not.toMatch(OF_SALES);
    }
    expect((await get("/backfills?transfer=sales")).status).toBe(404);
    expect((await get("/transfers?after=sales")).status).toBe(400);

    const [run] = (await api("GET", "/transfers/sales/runs")).body.runs;
    expect((await api("GET", `/transfers/sales/runs/${run.id}/log`)).body.lines).not.toEqual([]);
    expect((await get(`/transfers/payroll/runs/${run.id}/log`)).body.lines).toEqual([]);

    const { text } = await metrics(limited);
    expect(text).toContain('freshet_entity_running{transfer="payroll",entity="wages"} 0');
    expect(text).toContain("freshet_transfers 1\n");
    expect(text).not.toMatch(OF_SALES);
    expect(text).not.toContain("alerts");
  });

  test("isn't told which transfer feeds its own, when that one is backfilled", async () => {
    const { project, api, app, tokenFor } = await start();
    project.edit(({ sources, transfers }) => {
      sources.hr.path = "./share";
      transfers.payroll.entities.wages.location = "orders/";
    });
    const runPayroll = () => project.engine().run({ transfers: ["payroll"] });
    await runPayroll();
    await project.fill(2, 7);
    const { backfillId } = await project.backfill();
    const [run] = (await runPayroll()).runs;
    const reasons = async (token) =>
      (await api("GET", "/transfers/payroll", undefined, token)).body.entities[0].backfill.reasons;
    const both = tokenFor("both", "viewer", ["payroll", "sales"]);
    expect(await reasons(both)).toMatchObject([
      { message: expect.stringContaining("sales.orders"), after: { backfillId } },
    ]);

    const limited = tokenFor("hr", "viewer", ["payroll"]);
    expect(await reasons(limited)).toMatchObject([{ code: "upstream", after: { origin: "another transfer" } }]);
    for (const { path } of walk(app, "payroll", run.id).filter(({ method }) => method === "GET")) {
      expect((await api("GET", path, undefined, limited)).text, path).not.toMatch(new RegExp(`sales|${backfillId}`));
    }
  });

  test("sees no transfer once its own has left the config", async () => {
    const { project, api, tokenFor, metrics } = await start();
    const limited = tokenFor("hr", "admin", ["payroll"]);
    project.edit((config) => delete config.transfers.payroll);
    const get = async (path) => (await api("GET", path, undefined, limited)).body;
    expect(await get("/transfers")).toEqual({
      transfers: [],
      leftovers: [],
      unusedSlots: [],
      archive: null,
      next: null,
    });
    expect(await get("/backfills")).toEqual({ backfills: [], next: null });
    expect((await get("/activity")).transfers).toEqual([]);
    expect((await get("/transfers/payroll")).error).toEqual({ code: "notFound", message: expect.any(String) });
    expect((await metrics(limited)).text).not.toMatch(OF_SALES);
  });

  test("hears that the config is broken, but not why, nor how many alerts wait", async () => {
    const { project, api, tokenFor } = await start();
    const limited = tokenFor("hr", "admin", ["payroll"]);
    const { url } = await createReceiver();
    project.edit((config) => Object.assign(config, { alerts: [{ type: "slack", url }] }));
    await project.backfill();
    expect((await api("GET", "/activity")).body.config.error).toBeNull();
    project.set({ primaryKey: ["id"] });

    const all = (await api("GET", "/activity")).body;
    expect(all.config.error.problems).toMatchObject([{ field: expect.stringContaining("transfers.sales") }]);
    expect(all.alerts.waiting).toBeGreaterThan(0);
    const own = await api("GET", "/activity", undefined, limited);
    expect(own.body).toMatchObject({ config: { error: { problems: [] } }, alerts: { waiting: 0, failing: 0 } });
    expect(own.text).not.toMatch(OF_SALES);

    appendFileSync(project.path("freshet.yaml"), "  sales: *orders\n");
    const text = await api("GET", "/transfers/payroll/config", undefined, limited);
    expect([text.status, text.body.error.problems]).toEqual([422, []]);
  });

  test("can't point its transfer at another's source, even as an admin", async () => {
    const { project, api, tokenFor } = await start();
    const limited = tokenFor("hr", "admin", ["payroll"]);
    const before = readFileSync(project.path("freshet.yaml"), "utf8");
    const { yaml, revision } = (await api("GET", "/transfers/payroll/config", undefined, limited)).body;
    const edited = yaml.replace("source: hr", "source: landing");
    expect(edited).not.toBe(yaml);
    expect((await api("POST", "/transfers/payroll/config/preview", { yaml: edited }, limited)).status).toBe(403);
    expect((await api("PUT", "/transfers/payroll/config", { yaml: edited, revision }, limited)).status).toBe(403);
    expect(readFileSync(project.path("freshet.yaml"), "utf8")).toBe(before);
  });
});

test("an undo says no more of another transfer's run or backfill than of an id that doesn't exist", async () => {
  const { project, api, id, tokenFor } = await start();
  const other = project
    .engine()
    .entities()
    .find(({ transfer }) => transfer !== "sales").transfer;
  const token = tokenFor("own", "viewer", [other]);
  await project.fill(5, 1);
  const sync = await project.run();
  const answers = [];
  for (const run of ["nope", sync.id, id]) {
    const { status, body } = await api("POST", `/transfers/${other}/undos`, { run, dryRun: true }, token);
    answers.push(JSON.stringify([status, body]).replace(run, "ID"));
  }
  expect(answers[0]).toMatch(/400.*No run has the id/);
  expect(answers).toEqual([answers[0], answers[0], answers[0]]);
});

test("metrics name transfers only for a token, and health needs none", async () => {
  const { project, app, api, token, metrics, settle } = await start();
  project.set({ version: "2" });
  await project.run();
  await api("POST", "/transfers/sales/schedule/pause");
  await settle();

  const open = await metrics();
  expect([open.status, open.type]).toEqual([200, expect.stringMatching(/^text\/plain; version=0.0.4/)]);
  expect(open.text).toContain("freshet_entities_recommended 1\n");
  expect(open.text).not.toMatch(/sales|payroll|\{/);

  const labels = '{transfer="sales",entity="orders"';
  expect((await metrics(token)).text.split("\n")).toEqual(
    expect.arrayContaining([
      `freshet_entity_backfill_recommended${labels}} 1`,
      `freshet_entity_last_run_status${labels},status="succeeded"} 1`,
      `freshet_entity_last_run_status${labels},status="failed"} 0`,
      'freshet_schedule_paused{transfer="sales"} 1',
      "freshet_config_broken 0",
      "freshet_alerts_waiting 0",
    ]),
  );
  expect((await metrics("freshet_0")).status).toBe(401);
  expect(await (await app.request("/healthz")).json()).toEqual({ status: "ok" });
});

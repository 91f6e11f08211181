import { chmodSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { Engine } from "../../src/engine/engine.js";
import { ROUTES } from "../../src/server/app.js";
import { createTwoTransfers, openApp } from "../support/api-app.js";
import { day } from "../support/daily-project.js";
import { createProject, daysAgo } from "../support/project.js";

const SALES = "/transfers/sales";
const LATER = "2099-01-01T00:00:00Z";

async function start(options = {}) {
  const project = await createTwoTransfers();
  return { project, ...(await openApp(project, options)) };
}

test("every route does its work under the token's name, and answers as the OpenAPI document says", async () => {
  const { project, api, tokenFor, settle, covered, document } = await start();
  const ana = tokenFor("ana", "admin");
  const ok = async (status, method, path, body?) => {
    const response = await api(method, path, body, ana);
    expect(response.status, response.text).toBe(status);
    return response.body;
  };
  const orders = async () => (await ok(200, "GET", `${SALES}?entity=orders`)).entities[0];
  expect(await ok(200, "GET", "/me")).toEqual({ name: "ana", role: "admin", transfers: null, readOnlyConfig: false });
  expect([document.openapi, await ok(200, "GET", "/openapi.json")]).toEqual(["3.1.0", document]);

  await project.fill(5, 1);
  expect((await ok(200, "GET", `${SALES}/plan`)).plans).toMatchObject([{ kind: "sync", files: { toLoad: 1 } }]);
  expect(await ok(202, "POST", `${SALES}/runs`)).toEqual({ accepted: true });
  await settle();
  expect(await project.amounts()).toBe("10:1 20:1 30:1 50:1");
  const [run] = (await ok(200, "GET", `${SALES}/runs`)).runs;
  expect(run).toMatchObject({ kind: "sync", status: "succeeded", actor: "ana" });
  expect((await ok(200, "GET", `${SALES}/runs/${run.id}/log`)).lines).not.toEqual([]);
  const [calendar] = (await ok(200, "GET", `${SALES}/calendar`)).calendars;
  expect(calendar.slices).toContainEqual({ slice: day(4), standing: "gap" });
  const gaps = await ok(200, "POST", `${SALES}/dismissals`, { note: "Holiday", gaps: [day(4)] });
  expect(gaps.dismissals).toMatchObject([{ gaps: [day(4)] }]);

  const { yaml, revision } = await ok(200, "GET", `${SALES}/config`);
  const edited = yaml.replace("location:", "version: two\n    location:");
  expect((await ok(200, "POST", `${SALES}/config/preview`, { yaml: edited })).entities).toMatchObject([
    { name: "orders", change: "kept", recommendation: { reasons: [{ code: "version" }] } },
  ]);
  await ok(200, "PUT", `${SALES}/config`, { yaml: edited, revision });
  expect((await orders()).backfill).toMatchObject({ recommended: true, onNextRun: false });
  await ok(202, "POST", `${SALES}/backfills`, { mode: "next-run" });
  expect((await ok(200, "DELETE", `${SALES}/backfills/next-run?entity=orders`)).flags[0].onNextRun).toBe(false);
  await ok(202, "POST", `${SALES}/backfills`, { mode: "next-run", entities: ["orders"], description: "New version" });
  expect((await ok(200, "GET", "/activity")).transfers[0].entities[0].onNextRun).toBe(true);
  await ok(202, "POST", `${SALES}/runs`, { entities: ["orders"] });
  await settle();
  expect(await orders()).toMatchObject({ backfill: { recommended: false }, lastRun: { trigger: "flagged" } });

  expect((await ok(200, "POST", `${SALES}/rollback`, { dryRun: true })).blockers).toEqual([]);
  await ok(202, "POST", `${SALES}/rollback`);
  await settle();
  expect((await orders()).lastRun).toMatchObject({ kind: "rollback", status: "succeeded", actor: "ana" });
  const { dismissals } = await ok(200, "POST", `${SALES}/dismissals`, { note: "Only a label" });
  expect(dismissals).toMatchObject([{ dismissed: [{ code: "version" }] }]);

  await project.fill(2, 7);
  const range = { mode: "range", from: day(2), to: day(2), set: { concurrency: 2 } };
  const id = (await ok(202, "POST", `${SALES}/backfills`, range)).runs[0].backfillId;
  const manage = async (action) => (await ok(200, "POST", `/backfills/${id}/${action}`)).backfill.status;
  expect([await manage("pause"), await manage("resume"), await manage("cancel")]).toEqual([
    "paused",
    "scheduled",
    "cancelled",
  ]);
  expect((await ok(409, "POST", `/backfills/${id}/pause`)).error.code).toBe("conflict");
  await manage("retry");
  await settle();
  expect((await ok(200, "GET", `/backfills/${id}`)).backfill).toMatchObject({
    status: "succeeded",
    author: "ana",
    overrides: { concurrency: "2" },
    slices: [{ slice: day(2), changed: true }],
  });
  expect(await project.amounts()).toBe("10:1 20:7 30:1 50:1");
  expect((await ok(200, "DELETE", `/backfills/${id}`)).backfill.deletedAt).not.toBeNull();
  const found = await ok(200, "GET", "/backfills?transfer=sales&status=succeeded&status=failed&search=ana&limit=1");
  expect(found.backfills.map((one) => one.id)).toEqual([id]);

  writeFileSync(project.path(`share/orders/dt=${day(1)}/a.csv`), "changed");
  expect((await ok(200, "POST", `${SALES}/verifications`)).verifications[0].drift).toBe(true);
  expect((await ok(200, "GET", "/transfers")).transfers[0].entities[0].backfill.reasons[0].code).toBe("drift");
  expect((await ok(200, "POST", `${SALES}/verifications`, { repair: true })).verifications[0].drift).toBe(false);
  expect((await ok(200, "POST", `${SALES}/schedule/pause`)).schedules).toMatchObject([{ paused: true }]);
  expect((await ok(200, "POST", `${SALES}/schedule/resume`)).schedules).toMatchObject([{ paused: false }]);

  const { receipts } = await ok(200, "GET", `${SALES}/receipts?entity=orders&from=2020-01`);
  expect(receipts[0]).toMatchObject({ entity: "orders", kind: "backfill", rows: { added: receipts[0].rowsAfter } });
  const { events } = await ok(200, "GET", `${SALES}/events`);
  expect(events.filter(({ actor }) => actor === "ana").map(({ event }) => event)).toEqual(
    expect.arrayContaining([
      ...["flagged", "unflagged", "scheduled", "paused", "resumed", "cancelled", "retried", "deleted"].map(
        (verb) => `backfill.${verb}`,
      ),
      ...["config.edited", "gap.dismissed", "recommendation.dismissed", "schedule.paused", "rollback.published"],
    ]),
  );
  expect((await ok(200, "POST", `${SALES}/prunes`, {})).prunes).toMatchObject([{ status: "succeeded" }]);
  expect((await ok(200, "POST", `${SALES}/retirement`, {})).retirements).toMatchObject([{ retired: true }]);
  expect((await ok(409, "POST", `${SALES}/runs`, {})).blockers[0].message).toMatch(/retired by ana/);
  expect((await ok(200, "DELETE", `${SALES}/retirement`)).retirements).toMatchObject([{ retired: false }]);

  project.edit(({ shares }) =>
    Object.assign(shares, { lake: { type: "delta", store: { type: "local", path: "./lake" } } }),
  );
  await ok(200, "POST", "/recipients", { name: "Acme Ltd", share: "lake", endpoint: "https://data.example.com" });
  expect((await ok(200, "GET", "/recipients")).recipients).toMatchObject([{ createdBy: "ana", lastServedAt: null }]);
  expect(await ok(200, "DELETE", "/recipients/Acme%20Ltd")).toEqual({ revoked: "Acme Ltd" });
  expect(await ok(200, "GET", "/accesses?recipient=Acme%20Ltd")).toEqual({ accesses: [], next: null });

  project.edit(({ transfers }) => {
    transfers.rows = { source: "landing", share: "lake", entities: { orders: { location: "orders/" } } };
  });
  await project.engine().run({ transfers: ["rows"] });
  expect((await ok(200, "GET", "/transfers/rows/samples?rows=1")).samples).toMatchObject([
    { rows: [expect.any(Array)], hasMore: true },
  ]);
  expect((await ok(200, "GET", "/archive")).archive.files).toBeGreaterThan(0);
  const listed = await ok(200, "GET", "/transfers/rows/files?limit=1");
  const [{ key }] = listed.files;
  expect([key, listed.next]).toEqual([`dt=${day(5)}/a.csv`, key]);
  const older = await ok(200, "GET", `/transfers/rows/files?search=A.CSV&after=${encodeURIComponent(key)}`);
  expect(older.files.map((one) => one.key)).toEqual([3, 2, 1].map((number) => `dt=${day(number)}/a.csv`));
  expect((await ok(400, "POST", "/transfers/rows/undos", {})).error.message).toContain("Send either this or run");
  expect((await ok(200, "POST", "/transfers/rows/undos", { file: key })).undos).toMatchObject([{ files: [key] }]);
  const erased = await ok(200, "POST", "/erasures", { where: { id: "20" }, transfers: ["rows"], confirm: true });
  expect(erased.erasures).toMatchObject([{ by: "ana", places: [{ status: "erased", rows: 1 }] }]);
  expect(await ok(200, "GET", "/erasures")).toEqual(erased);

  project.edit((config) => {
    config.datasets = { wages: { location: "wages/" } };
  });
  expect((await ok(200, "GET", "/config/options")).sources).toContainEqual({
    name: "hr",
    type: "local",
    holds: "files",
  });
  expect((await ok(200, "POST", "/config/inspections", { source: "hr" })).locations).toEqual(["wages/"]);
  const chosen = await ok(200, "POST", "/config/transfers/yaml", { source: "hr", share: "bank", entity: "pay" });
  const added = { name: "pay", yaml: chosen.yaml.replace("{}", "{ use: wages }") };
  const { addition } = await ok(200, "POST", "/config/transfers/preview", added);
  await ok(200, "POST", "/config/transfers", { ...added, revision: addition.revision });
  expect((await ok(200, "GET", "/transfers/pay/events")).events).toMatchObject([{ actor: "ana" }]);
  expect((await ok(200, "GET", "/datasets")).datasets).toMatchObject([{ entities: [{ transfer: "pay" }] }]);
  const dataset = await ok(200, "GET", "/datasets/wages/config");
  expect((await ok(200, "POST", "/datasets/wages/config/preview", { yaml: dataset.yaml })).effects).toEqual([]);
  expect(await ok(200, "PUT", "/datasets/wages/config", dataset)).toEqual(dataset);
  expect((await ok(200, "POST", "/datasets/wages/backfills", { mode: "full", dryRun: true })).plans).toHaveLength(1);
  expect([...covered].sort()).toEqual(ROUTES.map(({ operationId }) => operationId).sort());
});

describe("a backfill that can't start", () => {
  test("is a 409 with the gate's blockers, and stores nothing", async () => {
    const { project, api } = await start();
    const before = await project.records();
    for (const ends of [{}, { from: day(1) }, { from: day(3), to: day(1) }]) {
      const { status, body } = await api("POST", `${SALES}/backfills`, { mode: "range", ...ends });
      expect([status, body.blockers]).toMatchObject([409, [{ code: "range", entity: "orders" }]]);
      const dry = await api("POST", `${SALES}/backfills`, { mode: "range", ...ends, dryRun: true });
      expect([dry.status, dry.body.blockers]).toEqual([200, body.blockers]);
    }
    expect((await api("POST", `${SALES}/rollback`)).body.blockers).toMatchObject([{ code: "rollback" }]);
    expect(await project.records()).toEqual(before);
  });

  test("for one entity starts for none, and a 409 never hides one that was stored", async () => {
    const { project, api } = await start();
    mkdirSync(project.path("landing/refunds"));
    project.edit(({ transfers }) => {
      transfers.sales.entities = { refunds: { location: "refunds/" }, ...transfers.sales.entities };
    });
    const full = (body) => api("POST", `${SALES}/backfills`, { mode: "full", at: LATER, ...body });
    expect((await full({ entities: ["orders"] })).status).toBe(202);
    expect((await full({})).body).toMatchObject({ blockers: [{ code: "overlap", entity: "orders" }], runs: [] });
    expect(await project.records({ entities: ["refunds"] })).toEqual([]);

    // As if the other backfill had been stored just after the check.
    vi.spyOn(Engine.prototype, "plan").mockResolvedValueOnce({ plans: [] });
    const runs = [
      { entity: "refunds", status: "scheduled" },
      { entity: "orders", status: "blocked", blockers: [{ code: "overlap" }] },
    ];
    expect(await full({})).toMatchObject({ status: 202, body: { runs } });
  });

  test("for want of consent starts with it", async () => {
    const project = await createProject({ ttl: "10d" });
    await project.put({ "old.csv": "id\n1\n" }, daysAgo(20));
    await project.put({ "new.csv": "id\n2\n" });
    await project.run();
    await project.remove("old.csv");
    const { api, settle } = await openApp(project);
    const full = (consent) => api("POST", `${SALES}/backfills`, { mode: "full", ...consent });
    expect(await full({})).toMatchObject({ status: 409, body: { blockers: [{ code: "loss" }] } });
    for (const [consent, rows] of [
      [{ keepExpired: true }, ["1", "2"]],
      [{ acceptLoss: true }, ["2"]],
    ]) {
      expect((await full(consent)).body.runs).toMatchObject([{ status: "scheduled" }]);
      await settle();
      expect([(await api("GET", "/backfills")).body.backfills[0].status, await project.rows()]).toEqual([
        "succeeded",
        rows,
      ]);
    }
  });

  test("because its source is gone is not accepted", async () => {
    const { project, api } = await start();
    renameSync(project.path("landing"), project.path("moved"));
    const { status, body } = await api("POST", `${SALES}/backfills`, { mode: "full" });
    expect([status, body.error.code, body.runs[0].status]).toEqual([502, "notFound", "failed"]);
  });
});

test("each list can be read a page at a time", async () => {
  const { project, api } = await start();
  await project.backfill();
  await project.backfill();
  for (const [path, key] of [
    ["/transfers", "transfers"],
    ["/backfills", "backfills"],
    [`${SALES}/runs`, "runs"],
    [`${SALES}/events`, "events"],
    [`${SALES}/receipts`, "receipts"],
  ]) {
    const { [key]: all, next } = (await api("GET", path)).body;
    expect([all.length > 1, next]).toEqual([true, null]);
    const pages = [(await api("GET", `${path}?limit=1`)).body];
    while (pages.at(-1).next) pages.push((await api("GET", `${path}?limit=1&after=${pages.at(-1).next}`)).body);
    expect(pages.map((page) => page[key])).toEqual(all.map((item) => [item]));
  }
});

test("a wrong request is a 400 that names the fault, and starts nothing", async () => {
  const { project, api, app, token, settle } = await start();
  const before = await project.engine().history();
  for (const [method, path, body, named] of [
    ["POST", "/runs", { entity: "orders" }, '"entity"'],
    ["POST", "/runs", { acceptLoss: true }, '"acceptLoss"'],
    ["POST", "/runs", { entities: [] }, "entities"],
    ["POST", "/runs", { entities: ["order"] }, 'Did you mean "orders"'],
    ["POST", "/runs", { adopt: "yes" }, "adopt"],
    ["POST", "/runs", [], "The body"],
    ["POST", "/runs", null, "The body"],
    ["POST", "/runs?entity=orders", undefined, '"entity"'],
    ["POST", "/backfills", undefined, "mode"],
    ["POST", "/backfills", { mode: "full", dryrun: true }, '"dryrun"'],
    ["POST", "/backfills", { mode: "full", from: day(1) }, "from"],
    ["POST", "/backfills", { mode: "next-run", at: LATER }, "at: "],
    ["POST", "/backfills", { mode: "full", acceptLoss: true, keepExpired: true }, "keepExpired"],
    ["POST", "/backfills", { mode: "full", sequential: true, order: "newest" }, "sequential"],
    ["POST", "/backfills", { mode: "full", maxActive: 0 }, "maxActive"],
    ["POST", "/backfills", { mode: "full", set: { primaryKeys: "id" } }, "primaryKeys"],
    ["POST", "/backfills", { mode: "range", from: "yesterday", to: day(1) }, "yesterday"],
    ["POST", "/rollback", { acceptLoss: true, keepExpired: true }, "keepExpired"],
    ["POST", "/dismissals", { note: " " }, "note"],
    ["DELETE", "/backfills/next-run?entities=orders", undefined, '"entities"'],
    ["DELETE", "/backfills/next-run", { entities: ["orders"] }, '"entities"'],
    ["GET", "/runs?limit=0", undefined, "limit"],
    ["GET", "/runs?limit=1&limit=2", undefined, "limit"],
    ["GET", "/runs?constructor=1", undefined, '"constructor"'],
    ["GET", "/events?after=x", undefined, "after"],
    ["GET", "/receipts?from=March", undefined, "from"],
  ]) {
    const { status, body: answer } = await api(method, `${SALES}${path}`, body);
    expect([path, status, answer.error?.message]).toEqual([path, 400, expect.stringContaining(named)]);
  }
  const post = (type, body) =>
    app.request(`/api/v1${SALES}/runs`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": type },
      body,
    });
  expect((await post("application/json", "{")).status).toBe(400);
  expect((await post("text/plain", "{}")).status).toBe(415);
  await settle();
  expect(await project.engine().history()).toEqual(before);
  expect((await post("application/json; charset=utf-8", "")).status).toBe(202);
});

test("saving refuses YAML that is invalid or stale, and records only a change", async () => {
  const { project, api } = await start();
  const { yaml, revision } = (await api("GET", `${SALES}/config`)).body;
  const save = (text) => api("PUT", `${SALES}/config`, { yaml: text, revision });
  const invalid = await save(`${yaml}concurency: 2\n`);
  expect([invalid.status, invalid.body.error.problems.length]).toEqual([422, 1]);
  expect((await save(yaml)).status).toBe(200);
  expect((await save(`${yaml}concurrency: 2\n`)).status).toBe(200);
  expect(await save(`${yaml}concurrency: 3\n`)).toMatchObject({ status: 409, body: { error: { code: "superseded" } } });
  expect(readFileSync(project.path("freshet.yaml"), "utf8")).toContain("concurrency: 2");
  expect((await project.events()).filter((event) => event === "config.edited")).toHaveLength(1);

  chmodSync(project.path("freshet.yaml"), 0o444);
  const latest = (await api("GET", `${SALES}/config`)).body;
  const unwritable = await api("PUT", `${SALES}/config`, { yaml, revision: latest.revision });
  expect([unwritable.status, unwritable.text]).toEqual([403, expect.stringContaining("can't be saved")]);
});

test("a recipient for a share whose variable is unset is refused with that variable's name", async () => {
  const project = await createProject();
  const lake = { type: "delta", store: { type: "local", path: `\${NO_LAKE}` } };
  project.edit(({ shares }) => Object.assign(shares, { lake }));
  const { api } = await openApp(project);
  const { status, body } = await api("POST", "/recipients", { name: "bo", share: "lake" });
  expect([status, body.error.message]).toEqual([422, expect.stringContaining("NO_LAKE")]);
});

test("an unexpected error is a plain 500, and is logged without secrets", async () => {
  const project = await createTwoTransfers();
  project.edit(({ sources }) => {
    sources.raw = { type: "s3", bucket: "raw", accessKeyId: "key", secretAccessKey: "hunter2hunter2" };
  });
  const { api, backend, logs, token } = await openApp(project);
  vi.spyOn(backend.editor, "read").mockImplementation(() => {
    throw new Error("It broke over hunter2hunter2");
  });
  const { status, body } = await api("GET", `${SALES}/config`);
  expect([status, body]).toEqual([500, { error: { code: "internal", message: expect.not.stringContaining("broke") } }]);
  expect(logs.join()).toContain("GET /api/v1/transfers/:name/config: It broke over [secret]");
  expect(logs.join()).not.toMatch(new RegExp(`hunter2|${token}`));
});

test("the page's files are served, with its HTML for its own paths, and nothing else is", async () => {
  const { project, app, call, token } = await start();
  const get = async (path, init?) => {
    const response = await app.request(path, init);
    return [response.status, response.headers.get("content-type"), await response.text()];
  };
  expect(await get("/")).toEqual([404, "application/json", expect.stringContaining("isn't built")]);
  mkdirSync(project.path("page/assets"), { recursive: true });
  for (const name of ["index.html", "assets/app-1.js", ".env"]) writeFileSync(project.path(`page/${name}`), name);

  for (const path of ["/", "/backfills/new", "/transfers/sales.eu", "/transfers/a%2Fb/edit"])
    expect(await get(path)).toEqual([200, "text/html; charset=utf-8", "index.html"]);
  expect(await get("/assets/app-1.js")).toEqual([200, "text/javascript; charset=utf-8", "assets/app-1.js"]);
  for (const path of ["/assets/gone.js", "/freshet.yaml", "/..%2Ffreshet.yaml", "/assets/%2e%2e%5c.env.x", "/a%00.js"])
    expect([path, (await get(path))[0]]).toEqual([path, 404]);
  expect((await get("/.env"))[2]).not.toBe(".env");
  expect((await get("/", { method: "POST" }))[0]).toBe(404);
  expect([(await call("GET", "/nothing")).status, (await call("GET", "/nothing", undefined, null)).status]).toEqual([
    404, 401,
  ]);

  const origin = "https://elsewhere.example";
  for (const [path, init, caching] of [
    ["/", {}, "no-cache"],
    ["/api/v1/me", { headers: { origin, authorization: `Bearer ${token}` } }, "no-store"],
    ["/api/v1/me", { method: "OPTIONS", headers: { origin, "access-control-request-method": "GET" } }, "no-store"],
  ]) {
    const headers = Object.fromEntries((await app.request(path, init)).headers);
    expect(headers).toMatchObject({
      "cache-control": caching,
      "content-security-policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
      "referrer-policy": "no-referrer",
      "x-content-type-options": "nosniff",
    });
    expect(Object.keys(headers).filter((name) => /^(access-control|set-cookie)/.test(name))).toEqual([]);
  }
});

test("a transfer's name may need escaping, in a path and in a metric", async () => {
  const project = await createTwoTransfers();
  const name = 'é/"100%" <b>';
  project.edit(({ transfers }) => {
    transfers[name] = transfers.payroll;
    delete transfers.payroll;
  });
  const { api, metrics, token } = await openApp(project);
  expect((await api("GET", `/transfers/${encodeURIComponent(name)}`)).body.name).toBe(name);
  expect((await metrics(token)).text).toContain(`{transfer=${JSON.stringify(name)},entity="wages"}`);
});

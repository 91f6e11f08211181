import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { openApp } from "../support/api-app.js";
import { createDatasetProject, ORDERS_YAML } from "../support/dataset-project.js";

const ORDERS = "/datasets/orders";

async function start(options = {}) {
  const project = await createDatasetProject();
  return { project, ...(await openApp(project, options)) };
}

test("a dataset's edit is previewed for each customer, and saved in its place alone", async () => {
  const { project, api } = await start();
  const before = project.text();
  const preview = async (yaml) => (await api("POST", `${ORDERS}/config/preview`, { yaml })).body;
  const effects = async (yaml) =>
    (await preview(yaml)).effects.map(
      ({ kind, message, entities }) => `${kind} ${entities.map((one) => one.transfer)}: ${message}`,
    );
  const { yaml, revision } = (await api("GET", `${ORDERS}/config`)).body;
  expect(yaml).toBe(ORDERS_YAML);

  expect(await effects(`${yaml}# Only a comment.\n`)).toEqual([]);
  const edited = yaml.replace("id, status", "id, status, amount").replace("open, paid", "open");
  expect(await effects(edited)).toEqual([
    expect.stringMatching(/^widened acme,initech,hooli: .*"amount"/),
    expect.stringMatching(/^withdrawn acme,initech,hooli: .*"paid"/),
    "backfill acme,initech: select changed, as listed above.",
    'changed hooli: Takes the new "select", "where.status".',
    'overridden globex: Overrides or unsets "select", "where.status".',
  ]);
  expect(await effects(`${yaml}onBadFile: skip\n`)).toEqual([
    'changed acme,globex,initech,hooli: Takes the new "onBadFile".',
  ]);
  expect((await preview(`${yaml}lookback: 1h\n`)).problems).toMatchObject([
    { line: 5, field: "datasets.orders.lookback" },
  ]);
  expect(project.text()).toBe(before);

  await api("PUT", `${ORDERS}/config`, { yaml: edited, revision });
  expect(project.text()).toBe(before.replace("id, status", "id, status, amount").replace("open, paid", "open"));
  expect((await api("PUT", `${ORDERS}/config`, { yaml, revision })).status).toBe(409);
  expect((await api("GET", "/transfers/initech/events")).body.events[0]).toMatchObject({
    actor: "root",
    message: 'The dataset "orders" was edited.',
  });
  // Going back to what the shares were built by needs no backfill.
  expect((await preview(yaml)).effects.map(({ kind }) => kind)).not.toContain("backfill");
});

test("a dataset's backfill binds each entity to its own fingerprint, and a limited token to its own transfers", async () => {
  const { project, api, tokenFor, backend } = await start();
  const post = (body, token?) => api("POST", `${ORDERS}/backfills`, { mode: "next-run", ...body }, token);
  const { plans } = (await post({ dryRun: true, quick: true })).body;
  const [acme, globex] = plans.map(({ transfer, entity, fingerprint }) => ({ transfer, entity, fingerprint }));
  const flagged = async () =>
    (await project.engine().activity()).transfers
      .filter(({ entities }) => entities[0].onNextRun)
      .map(({ name }) => name);

  expect((await post({})).status).toBe(400);
  expect((await post({ entities: [{ transfer: "acme", entity: "orders" }] })).status).toBe(400);
  expect((await post({ entities: [acme, { ...globex, entity: "other" }] })).status).toBe(400);
  expect((await post({ entities: [acme] }, tokenFor("vi", "viewer"))).status).toBe(403);

  const limited = tokenFor("own", "admin", ["globex"]);
  expect((await api("GET", "/datasets", undefined, limited)).body.datasets).toEqual([
    { name: "orders", use: null, entities: [{ transfer: "globex", entity: "orders", share: "globex", use: "orders" }] },
  ]);
  expect((await post({ dryRun: true, quick: true }, limited)).text).not.toMatch(/acme|initech|hooli/);
  const [real, unreal] = [
    await post({ entities: [acme] }, limited),
    await post({ entities: [{ ...acme, transfer: "none" }] }, limited),
  ];
  expect([real.status, real.text.replace("acme", "none")]).toEqual([400, unreal.text]);
  for (const [method, path] of [
    ["GET", "/config"],
    ["PUT", "/config"],
    ["POST", "/config/preview"],
  ])
    expect((await api(method, ORDERS + path, undefined, limited)).status).toBe(403);
  expect(await flagged()).toEqual([]);

  const { results } = (await post({ entities: [{ ...acme, fingerprint: globex.fingerprint }, globex] })).body;
  expect(results).toMatchObject([{ status: "blocked", blockers: [{ code: "superseded" }] }, { status: "succeeded" }]);
  expect(await flagged()).toEqual(["globex"]);

  const before = project.text();
  const { revision } = (await api("GET", `${ORDERS}/config`)).body;
  Object.assign(backend, { readOnlyConfig: true });
  expect((await api("PUT", `${ORDERS}/config`, { yaml: "location: x/\n", revision })).status).toBe(403);
  expect((await api("POST", "/config/transfers", { name: "new", yaml: "", revision })).status).toBe(403);
  expect(project.text()).toBe(before);
});

test("an operator isn't shown an excluded value, though an open transfer has the dataset's name", async () => {
  const { project, api, tokenFor } = await start();
  const open =
    "  orders: { share: acme, unset: [entities], where: { tenant: acme }, entities: { orders: { location: orders/, target: open } } }\n";
  const guarded = project.text().replace("select: [id, status]", "exclude: amount\n    columns: { amount: BIGINT }");
  writeFileSync(project.path("freshet.yaml"), guarded + open);
  await project.put({ "2.csv": "id,tenant,status,amount\n7,acme,open,s3cret,more\n" });
  const body = { mode: "full", dryRun: true, entities: [{ transfer: "acme", entity: "orders" }] };
  expect((await api("POST", `${ORDERS}/backfills`, body)).text).toContain("s3cret");
  const operator = tokenFor("op", "operator");
  expect((await api("POST", `${ORDERS}/backfills`, body, operator)).text).not.toContain("s3cret");
  expect((await api("GET", "/datasets", undefined, operator)).body).toEqual((await api("GET", "/datasets")).body);
});

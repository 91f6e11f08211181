import { mkdirSync, writeFileSync } from "node:fs";
import { pino } from "pino";
import { expect, onTestFinished } from "vitest";
import { z } from "zod";
import { createApp, ROUTES } from "../../src/server/app.js";
import { openBackend } from "../../src/server/backend.js";
import { createDailyProject } from "./daily-project.js";
import { apiClient } from "./served.js";

/** The scheduled transfer `sales`, with three days delivered as files, and `payroll`, which shares nothing with it. */
export async function createTwoTransfers() {
  const project = await createDailyProject({ to: "local" });
  mkdirSync(project.path("hr/wages"), { recursive: true });
  writeFileSync(project.path("hr/wages/a.csv"), "id\n1\n");
  project.edit(({ sources, shares, transfers }) => {
    sources.hr = { type: "local", path: "./hr" };
    shares.bank = { type: "local", path: "./bank" };
    transfers.sales.schedule = "0 0 29 2 *";
    transfers.payroll = { source: "hr", share: "bank", entities: { wages: { location: "wages/" } } };
  });
  return project.deliver(1, 2, 3);
}

/**
 * The server's app in this process, with a service that works only when `settle` is called. Every answer to `api` is
 * checked against the OpenAPI document, and `covered` has the operations that have succeeded.
 */
export async function openApp(project, options = {}) {
  const logs = [];
  const log = pino({ level: "debug" }, { write: (line) => logs.push(line) });
  const backend = openBackend({ config: project.path("freshet.yaml"), log, ...options });
  onTestFinished(() => backend.service.stop());
  const app = createApp(backend, project.path("page"));
  const tokenFor = (name, role, transfers?) => backend.tokens.add(name, role, transfers).token;
  const token = tokenFor("root", "admin");
  const call = apiClient(app.request, token);
  const document = (await call("GET", "/openapi.json")).body;
  const covered = new Set();

  async function api(method, path, body?, as?) {
    const response = await call(method, path, body, as);
    const route = routeOf(method, path);
    const declared = document.paths[`/api/v1${route.path}`][route.method].responses[response.status];
    expect(declared, `${method} ${path}: ${response.status} ${response.text}`).toBeDefined();
    validatorOf(document, declared.content["application/json"].schema).parse(response.body);
    // Parsing drops what a schema doesn't name, so this finds a field that the document lacks.
    if (response.status < 300) expect(route.responses[response.status].parse(response.body)).toEqual(response.body);
    if (response.status < 300) covered.add(route.operationId);
    return response;
  }

  async function settle() {
    await backend.service.settled();
    backend.service.tick();
    await backend.service.settled();
  }

  async function metrics(as?) {
    const response = await app.request("/metrics", { headers: as ? { authorization: `Bearer ${as}` } : {} });
    return { status: response.status, type: response.headers.get("content-type"), text: await response.text() };
  }

  return { app, backend, api, call, token, tokenFor, document, covered, logs, settle, metrics };
}

function routeOf(method, path) {
  const pattern = (route) => new RegExp(`^${route.path.replaceAll(/\{\w+\}/g, "[^/?]+")}(\\?|$)`);
  return ROUTES.find((route) => route.method === method.toLowerCase() && pattern(route).test(path));
}

const validators = new Map();

function validatorOf(document, schema) {
  const key = JSON.stringify(schema);
  if (!validators.has(key)) {
    const whole = JSON.stringify({ ...schema, $defs: document.components.schemas });
    validators.set(key, z.fromJSONSchema(JSON.parse(whole.replaceAll("#/components/schemas/", "#/$defs/"))));
  }
  return validators.get(key);
}

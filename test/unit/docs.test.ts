import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { configReference } from "../../scripts/config-reference.js";
import { loadConfig } from "../../src/config/load.js";
import { CONNECTORS } from "../../src/connectors.js";
import { configSchema } from "../../src/index.js";
import { load } from "./config/config-file.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const DOCS = readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md"));
const PAGES = ["README.md", ...DOCS.map((name) => `docs/${name}`)];
const read = (path) => readFileSync(join(ROOT, path), "utf8");

test("the configuration page is what the schemas say; `npm run docs` writes it", async () => {
  await expect(configReference()).toMatchFileSnapshot(join(ROOT, "docs/configuration.md"));
});

test.each(readdirSync(join(ROOT, "config")))("config/%s is valid", (name) => {
  const environment = {
    S3_KEY: "k",
    S3_SECRET: "s",
    APP_URL: "postgres://127.0.0.1/app",
    SHARE_URL: "postgres://127.0.0.1/out",
  };
  const { warnings, transfers } = loadConfig(join(ROOT, "config", name), CONNECTORS, environment);
  expect([warnings, transfers.length > 0]).toEqual([[], true]);
});

test("the README's config is valid", () => {
  expect(load(/```yaml\n(.*?)```/s.exec(read("README.md"))[1]).warnings).toEqual([]);
});

test("the config in the page on reuse is valid, and gives each customer its own rows", () => {
  const env = { APP_URL: "postgres://127.0.0.1/app", SHARE_URL: "postgres://127.0.0.1/out" };
  const { warnings, transfers } = load(/```yaml\n(.*?)```/s.exec(read("docs/reuse.md"))[1], { env });
  const tenants = transfers.map(({ entities }) => entities.flatMap(({ route }) => route.definition.where.tenant));
  expect([warnings, tenants]).toEqual([[], [["acme", "acme"], ["globex"]]]);
});

const bySchema = new Ajv({ strictTypes: false }).compile(configSchema());
const faultsOf = (yaml) => (bySchema(parse(yaml, { merge: true })) ? [] : bySchema.errors);

test("the JSON Schema passes the examples, and every config in the docs", () => {
  const examples = readdirSync(join(ROOT, "config")).map((name) => read(`config/${name}`));
  const blocks = PAGES.flatMap((page) => [...read(page).matchAll(/```yaml\n(.*?)```/gs)].map(([, yaml]) => yaml));
  const configs = blocks.filter((yaml) => /^(sources|shares|transfers|datasets|alerts|workers):/m.test(yaml));
  expect(configs.length).toBeGreaterThan(5);
  for (const yaml of [...examples, ...configs]) expect(faultsOf(yaml), yaml).toEqual([]);
});

test.each([
  ["{ version: 7, primaryKeys: id, deleteFlags: [gone, { column: op, values: D }], where: { tenant: 12 } }", true],
  ["", true],
  ["{ primaryKey: [id] }", false],
  ["{ pattern: upsert }", false],
  ["{ fileOptions: { header: maybe } }", false],
])("by the JSON Schema, the entity %s is valid: %s", (entity, isValid) => {
  expect(faultsOf(`transfers: { sales: { entities: { orders: ${entity} } } }`).length === 0).toBe(isValid);
});

test.each([
  [`shares: { a: { type: postgres, url: "\${URL}", lockWait: "\${WAIT}", grantTo: reader } }`, true],
  ["shares: { a: { type: s3, bucket: b, private: s3://c/d } }", true],
  [`workers: { type: temporal, tls: "\${TLS}", maxInFlight: 4 }`, true],
  ["shares: { a: { type: duckdb, bucket: b } }", false],
  ["sources: { a: { type: delta, store: {} } }", false],
  ["transfer: {}", false],
])("by the JSON Schema, %s is valid: %s", (yaml, isValid) => {
  expect(faultsOf(yaml).length === 0).toBe(isValid);
});

test.each(PAGES)("the links in %s lead to files", (page) => {
  const links = [...read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, path]) => path);
  expect(links.filter((path) => !existsSync(join(ROOT, dirname(page), path)))).toEqual([]);
});

test("every file and folder that the architecture page names exists", () => {
  const root = new URL("../../", import.meta.url);
  const page = readFileSync(new URL("docs/architecture.md", root), "utf8");
  const paths = [...page.matchAll(/[\w/.-]+\.ts\b|(?<=`)[\w/-]+\/(?=`)/g)].map(([path]) => path);
  const exists = (path) => existsSync(new URL(path, root)) || existsSync(new URL(`src/engine/${path}`, root));
  expect(paths.length).toBeGreaterThan(60);
  expect(paths.filter((path) => path !== "index.ts" && !exists(path))).toEqual([]);
});

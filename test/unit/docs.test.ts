import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { configReference } from "../../scripts/config-reference.js";
import { loadConfig } from "../../src/config/load.js";
import { CONNECTORS } from "../../src/connectors.js";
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

test.each(PAGES)("the links in %s lead to files", (page) => {
  const links = [...read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, path]) => path);
  expect(links.filter((path) => !existsSync(join(ROOT, dirname(page), path)))).toEqual([]);
});

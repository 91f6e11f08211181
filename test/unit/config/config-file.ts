import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { stringify } from "yaml";
import { loadConfig } from "../../../src/config/load.js";
import { ConfigError, describeProblem } from "../../../src/config/problems.js";
import { CONNECTORS } from "../../../src/connectors.js";
import { scratchFolder } from "../../support/stores.js";

export const LOCAL_SHARE = { type: "local", path: "./out" };

/** One transfer, `sales`, from `landing` to `acme`, with one entity, `orders`. */
export function yamlOf({
  source = { type: "local", path: "./in" },
  share = { type: "duckdb", path: "./acme.duckdb" },
  transfer = {},
  entity = {},
  ...root
} = {}) {
  const sales = { source: "landing", share: "acme", entities: { orders: entity }, ...transfer };
  return stringify({ sources: { landing: source }, shares: { acme: share }, transfers: { sales }, ...root });
}

/** Saves a config, given as text, bytes or the parts for `yamlOf`, and loads it. */
export function load(content, { env = {}, dotEnv, home = scratchFolder() } = {}) {
  const file = join(home, "freshet.yaml");
  writeFileSync(file, typeof content === "string" || Buffer.isBuffer(content) ? content : yamlOf(content));
  if (dotEnv !== undefined) writeFileSync(join(home, ".env"), dotEnv);
  return loadConfig(file, CONNECTORS, env);
}

export function routeOf(content, options?) {
  return load(content, options).transfers[0].entities[0].route;
}

export function refusal(content, options?) {
  try {
    load(content, options);
  } catch (error) {
    expect(error, error.stack).toBeInstanceOf(ConfigError);
    return error;
  }
  return expect.unreachable("The config was accepted");
}

/** Each problem as `field: message`. */
export function problemsOf(content, options?) {
  return refusal(content, options).problems.map(({ field, message }) => `${field}: ${message}`);
}

export function warningsOf(content, options?) {
  return load(content, options).warnings.map(describeProblem);
}

import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { stringify } from "yaml";
import { loadConfig } from "../../../src/config/load.js";
import { ConfigError, describeProblem } from "../../../src/config/problems.js";
import { CONNECTORS } from "../../../src/connectors.js";
import { scratchFolder } from "../../support/stores.js";

/** Saves files, each given as text or as a value. The root is `freshet.yaml`. */
export function configFolder(files, home = scratchFolder()) {
  const write = (more) => {
    for (const [name, content] of Object.entries(more)) {
      mkdirSync(dirname(join(home, name)), { recursive: true });
      writeFileSync(join(home, name), typeof content === "string" ? content : stringify(content));
    }
  };
  write(files);
  const file = join(home, "freshet.yaml");
  const load = () => loadConfig(file, CONNECTORS, {});
  const shown = (problems) => problems.map((problem) => describeProblem(problem).replaceAll(`${home}/`, ""));
  return {
    home,
    file,
    write,
    load,
    /** By `transfer.entity`. */
    definitions: () =>
      Object.fromEntries(
        load().transfers.flatMap(({ name, entities }) =>
          entities.map((entity) => [`${name}.${entity.name}`, entity.route.definition]),
        ),
      ),
    warnings: () => shown(load().warnings),
    problems() {
      try {
        load();
      } catch (error) {
        expect(error, error.stack).toBeInstanceOf(ConfigError);
        return shown(error.problems);
      }
      return [];
    },
  };
}

import { spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/stores.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));

const FORBIDDEN = {
  "src/domain/io.ts": "node:fs/promises",
  "src/domain/up.ts": "../ports/connector.js",
  "src/ports/up.ts": "../engine/run.js",
  "src/workbench/read/up.ts": "../../engine/run.js",
  "src/config/up.ts": "../engine/run.js",
  "src/engine/sources/which.ts": "../../../connectors/s3/store.js",
  "src/engine/sources/files/pair.ts": "../../targets/files/target.js",
  "src/engine/targets/pair.ts": "../sources/files/plan.js",
  "src/engine/plan/up.ts": "../commit/commit.js",
  "src/engine/commit/wired.ts": "../wiring.js",
  "src/engine/run/up.ts": "../commands/status.js",
  "src/engine/commands/up.ts": "../engine.js",
  "src/engine/tasks/optional.ts": "@temporalio/client",
  "src/engine/wiring.ts": "../connectors.js",
  "src/cli/deep.ts": "../../state/state.js",
  "src/engine/caller.ts": "../server/app.js",
  "src/server/deep.ts": "../../state/state.js",
  "src/server/routes/engine.ts": "../../engine/run.js",
  "src/server/sibling.ts": "../cli/program.js",
  "src/web/engine.ts": "../engine/run.js",
  "src/web/server.ts": "../server/app.js",
  "src/web/io.ts": "node:fs",
  "src/web/value.ts": "../index.js",
  "src/web/api/value.ts": "../../index.js",
  "src/workers/up.ts": "../engine/run.js",
  "src/engine/optional.ts": "@temporalio/client",
  "state/up.ts": "../src/engine/run.js",
  "connectors/s3/up.ts": "../../src/engine/run.js",
  "connectors/s3/sibling.ts": "../local/store.js",
};
const ALLOWED = {
  "connectors/s3/port.ts": "../../src/ports/connector.js",
  "src/engine/down.ts": "../domain/plan.js",
  "src/engine/run/down.ts": "../commit/commit.js",
  "src/engine/sources/files/sibling.ts": "../rows/undo.js",
  "src/server/entry.ts": "../index.js",
  "src/cli/serve.ts": "../server/serve.js",
  "src/web/pure.ts": "../domain/plan.js",
};

test("the linter refuses every import that goes the wrong way", () => {
  const home = scratchFolder();
  mkdirSync(join(home, "src/engine"), { recursive: true });
  for (const name of ["biome.json", "src/engine/biome.json", ".gitignore"])
    copyFileSync(join(ROOT, name), join(home, name));
  for (const [path, module] of Object.entries({ ...FORBIDDEN, ...ALLOWED })) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), `export { thing } from "${module}";\n`);
  }
  writeFileSync(join(home, "src/web/types.ts"), 'export type { Run } from "../index.js";\n');
  const args = ["lint", "--reporter=github", "--max-diagnostics=none"];
  const { stdout } = spawnSync(join(ROOT, "node_modules/.bin/biome"), args, { cwd: home, encoding: "utf8" });
  const refused = [...stdout.matchAll(/noRestrictedImports,file=([^,]+)/g)].map(([, path]) =>
    path.replace(`${home}/`, ""),
  );
  expect(refused.sort()).toEqual(Object.keys(FORBIDDEN).sort());
});

// Run by `npm run release:fixture`, through Vitest for its servers.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { MANIFEST } from "../../src/manifest.js";
import { CHECKOUT } from "./peers.js";
import { makeRelease } from "./release.js";

test("this version's state and shares are saved in test/releases", async () => {
  const archive = join(CHECKOUT, "test/releases", `${MANIFEST.version}.tar.gz`);
  expect(existsSync(archive), "A release's fixture is never made again. Raise the version first.").toBe(false);
  execFileSync("tar", ["-czf", archive, "--owner=0", "--group=0", "--numeric-owner", "-C", await makeRelease(), "."]);
});

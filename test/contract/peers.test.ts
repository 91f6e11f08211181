import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, it, vi } from "vitest";
import { findOrInstall, skipWithout } from "../support/peers.js";
import { scratchFolder } from "../support/stores.js";

const PEER = { title: "Example", program: "example", condaPackage: "example-server" };

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

/** Makes PATH hold only these shell scripts. */
function setUp(scripts = {}) {
  const [bin, peers] = [scratchFolder(), scratchFolder()];
  for (const [name, script] of Object.entries(scripts)) {
    writeFileSync(join(bin, name), `#!/bin/sh\nPATH=/usr/bin:/bin\n${script}`, { mode: 0o755 });
  }
  vi.stubEnv("PATH", bin);
  return { bin, peers, prefix: join(peers, PEER.condaPackage), said: vi.spyOn(console, "error").mockReturnValue() };
}

describe("finding a real peer", () => {
  it("prefers the one on PATH", async () => {
    const { bin, peers } = setUp({ example: "", micromamba: "exit 1" });
    expect(await findOrInstall(PEER, peers)).toEqual({ path: join(bin, "example") });
  });

  it("installs it once, from conda-forge alone", async () => {
    const micromamba = 'mkdir -p "$3/bin"; echo "$@" >> "$3/bin/example"; chmod +x "$3/bin/example"';
    const { peers, prefix } = setUp({ micromamba });
    const path = join(prefix, "bin/example");
    expect([await findOrInstall(PEER, peers), await findOrInstall(PEER, peers)]).toEqual([{ path }, { path }]);
    expect(readFileSync(path, "utf8")).toBe(
      `create -p ${prefix} -y -q --override-channels -c conda-forge example-server\n`,
    );
  });

  it("installs an interpreter with its packages, although PATH has one", async () => {
    const micromamba = 'mkdir -p "$3/bin"; echo "$@" >> "$3/bin/example"; chmod +x "$3/bin/example"';
    const { peers, prefix } = setUp({ example: "", micromamba });
    const { path } = await findOrInstall({ ...PEER, environment: ["one=1.0", "two"] }, peers);
    expect(readFileSync(path, "utf8")).toBe(
      `create -p ${prefix} -y -q --override-channels -c conda-forge one=1.0 two\n`,
    );
  });

  it("says why an install failed, and leaves none of it", async () => {
    const { peers, prefix } = setUp({ micromamba: 'mkdir -p "$3"; echo offline >&2; exit 1' });
    expect(await findOrInstall(PEER, peers)).toEqual({ missing: expect.stringContaining("offline") });
    expect(existsSync(prefix)).toBe(false);
  });

  it("says what is skipped when there is no way to have it, and fails under CI=true", async () => {
    const { peers, said } = setUp();
    const { missing } = await findOrInstall(PEER, peers);
    vi.stubEnv("CI", "");
    skipWithout(PEER, missing);
    expect(said).toHaveBeenCalledWith(expect.stringMatching(/SKIPPED.*Example.*neither example nor micromamba/));
    vi.stubEnv("CI", "true");
    expect(() => skipWithout(PEER, missing)).toThrow("Example is required under CI=true");
  });
});

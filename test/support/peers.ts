import { execFile } from "node:child_process";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import which from "which";

/** The benchmarks run a copy of this file that is compiled into dist/. */
export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url)).replace(/dist[/\\]$/, "");
const PEERS = join(CHECKOUT, ".peers");
const INSTALL_TIMEOUT = 600_000;

/** A real program that tests run against. */
export interface Peer {
  readonly title: string;
  readonly program: string;
  readonly condaPackage: string;
  /** For an interpreter: all that it is installed with. One on PATH would lack that, and is passed over. */
  readonly environment?: readonly string[];
}

/** Finds the program on PATH or in .peers/, or else installs it there from conda-forge. */
export async function findOrInstall(
  { program, condaPackage, environment }: Peer,
  folder: string = PEERS,
): Promise<{ path: string } | { missing: string }> {
  const prefix = join(folder, condaPackage);
  const installed = () => which(program, { path: join(prefix, "bin"), nothrow: true });
  const found = (environment ? null : await which(program, { nothrow: true })) ?? (await installed());
  if (found) return { path: found };
  if (!(await which("micromamba", { nothrow: true }))) {
    if (environment) return { missing: "micromamba, which would install it, isn't on PATH" };
    return { missing: `neither ${program} nor micromamba, which would install it, is on PATH` };
  }
  console.error(`Installing ${condaPackage} from conda-forge into ${folder} ...`);
  try {
    const channel = ["--override-channels", "-c", "conda-forge"];
    const packages = environment ?? [condaPackage];
    await promisify(execFile)("micromamba", ["create", "-p", prefix, "-y", "-q", ...channel, ...packages], {
      timeout: INSTALL_TIMEOUT,
    });
  } catch (error) {
    await rm(prefix, { recursive: true, force: true });
    return { missing: `micromamba couldn't install ${condaPackage}: ${(error as Error).message.trim()}` };
  }
  const path = await installed();
  return path ? { path } : { missing: `${condaPackage} has no ${program}` };
}

/** Says that the peer's tests are skipped, and returns a teardown that says it again. Under CI=true, fails instead. */
export function skipWithout(peer: Peer, reason: string): () => void {
  if (process.env.CI === "true") throw new Error(`${peer.title} is required under CI=true, but ${reason}.`);
  const announce = () => console.error(`\nSKIPPED: every test that needs ${peer.title}, because ${reason}.\n`);
  announce();
  return announce;
}

import { spawn } from "node:child_process";
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import getPort from "get-port";
import type { TestProject } from "vitest/node";
import { findOrInstall, type Peer, skipWithout } from "./peers.js";
import { supervise } from "./server-process.js";

export const TEMPORAL: Peer = { title: "Temporal", program: "temporal", condaPackage: "temporalio-cli" };

declare module "vitest" {
  interface ProvidedContext {
    temporal: { readonly address: string } | null;
  }
}

/** Vitest's global set-up: one development server for the whole run. */
export default async function setup(project: TestProject): Promise<() => unknown> {
  const program = await findOrInstall(TEMPORAL);
  if ("missing" in program) {
    project.provide("temporal", null);
    return skipWithout(TEMPORAL, program.missing);
  }
  const { address, stop } = await startTemporal(program.path, ["--namespace", "deliveries"]);
  project.provide("temporal", { address });
  return stop;
}

export async function startTemporal(
  program: string,
  flags: readonly string[] = [],
): Promise<{ address: string; stop(): Promise<void> }> {
  const folder = await mkdtemp(join(tmpdir(), "freshet-temporal-"));
  const port = await getPort({ host: "127.0.0.1" });
  const args = ["server", "start-dev", "--ip", "127.0.0.1", "--headless", "--port", String(port), ...flags];
  const server = spawn(program, args, { stdio: ["ignore", "pipe", "pipe"], env: { HOME: folder } });
  const stop = await supervise(server, {
    title: TEMPORAL.title,
    folder,
    stopSignal: "SIGKILL",
    isReady: (output) => output.includes(`:${port}`),
  });
  return { address: `127.0.0.1:${port}`, stop };
}

import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

const START_TIMEOUT = 60_000;

export interface Supervision {
  readonly title: string;
  /** Removed when the server has stopped. */
  readonly folder: string;
  readonly stopSignal: NodeJS.Signals;
  /** `output` is the end of what it has printed. */
  isReady(output: string): boolean | Promise<boolean>;
}

/** Waits for a server that has just been started, and gives the function that stops it. It ends with this process too. */
export async function supervise(
  server: ChildProcess,
  { title, folder, stopSignal, isReady }: Supervision,
): Promise<() => Promise<void>> {
  let output = "";
  for (const stream of [server.stdout, server.stderr]) {
    stream?.on("data", (chunk) => {
      output = (output + chunk).slice(-4000);
    });
  }
  const exited = once(server, "exit");
  const kill = () => server.kill(stopSignal);
  process.once("exit", kill);

  async function stop() {
    process.off("exit", kill);
    kill();
    await exited;
    rmSync(folder, { recursive: true, force: true });
  }

  const deadline = Date.now() + START_TIMEOUT;
  while (!(await isReady(output))) {
    if (server.exitCode !== null || Date.now() > deadline) {
      await stop();
      throw new Error(`${title} didn't start:\n${output}`);
    }
    await setTimeout(20);
  }
  return stop;
}

import type { Command } from "commander";
import { openWorker, type WorkerName } from "../../index.js";
import type { Invocation } from "../invocation.js";
import { plainCommand, positiveInteger } from "./options.js";

/** It works until `signal` aborts. */
export function addWorkerCommand(program: Command, invocation: Invocation, signal: AbortSignal): void {
  plainCommand(program, "worker", "do backfills' units of work from Temporal", "worker --units 4")
    .option("--units <n>", "how many units it does at once (default: 2)", positiveInteger)
    .action(async ({ units }: { readonly units?: number }) => {
      const ready = (name: WorkerName): void =>
        invocation.announce(name, [
          `The worker ${name.worker} is taking units from ${name.taskQueue} at ${name.address}.`,
        ]);
      const { config } = invocation.options();
      await openWorker({ config, log: invocation.log("info"), signal, units, ready }).serve();
    });
}

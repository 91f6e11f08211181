import type { Workers } from "../config/workers.js";
import { FreshetError, messageOf, systemCode } from "../domain/errors.js";
import { MANIFEST } from "../manifest.js";
import type { ServeQueueOptions } from "./messages.js";
import type { Queue, QueueOptions } from "./queue.js";

export async function openQueue(workers: Workers, options: QueueOptions): Promise<Queue> {
  const { Queue } = await import("./queue.js").catch(explainImport);
  return Queue.open(workers, options);
}

/** Runs a worker until `serveOptions.signal` aborts. */
export async function serveQueue(workers: Workers, serveOptions: ServeQueueOptions): Promise<void> {
  const { runWorker } = await import("./serve.js").catch(explainImport);
  await runWorker(workers, serveOptions);
}

/** Temporal's packages are an optional install, and only the modules that are imported here need them. */
function explainImport(error: unknown): never {
  if (systemCode(error) !== "ERR_MODULE_NOT_FOUND" || !messageOf(error).includes("@temporalio/")) throw error;
  const packages = Object.entries(MANIFEST.peerDependencies).map(([name, range]) => `${name}@${range}`);
  const nextStep = `Install them beside Freshet: \`npm install ${packages.join(" ")}\`.`;
  throw new FreshetError("config", "`workers` needs Temporal's packages, which aren't installed.", nextStep);
}

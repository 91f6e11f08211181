import { once } from "node:events";
import { ApplicationFailure, CancelledFailure, Context } from "@temporalio/activity";
import { ActivityCancelledError, ActivityNotFoundError } from "@temporalio/client";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import type { Workers } from "../config/workers.js";
import { clientOptionsOf, connectTemporal, explainTemporal } from "./connection.js";
import { ACTIVITY, type AttemptReport, type QueueLog, type ServeQueueOptions, type UnitMessage } from "./messages.js";

/** How long a worker that is told to stop lets its units go on. */
const GRACE = "5s";

let hasRuntime = false;

/** A worker's side of the task queue. */
export async function runWorker(workers: Workers, serveOptions: ServeQueueOptions): Promise<void> {
  const { namespace, taskQueue } = workers;
  const { name, units, signal, log } = serveOptions;
  // Connects once with the plain client, whose errors are clearer than the native one's.
  await (await connectTemporal(workers)).close();
  installRuntime(log);
  const explained = (error: unknown): never => {
    throw explainTemporal(error, workers);
  };
  const connection = await NativeConnection.connect(await clientOptionsOf(workers)).catch(explained);
  try {
    const worker = await Worker.create({
      connection,
      namespace,
      taskQueue,
      identity: name,
      activities: { [ACTIVITY]: (unitMessage: UnitMessage) => runActivity(workers, serveOptions, unitMessage) },
      maxConcurrentActivityTaskExecutions: units,
      // Each poll that a frozen worker has open would hold up a unit for a whole heartbeat timeout.
      maxConcurrentActivityTaskPolls: 1,
      shutdownGraceTime: GRACE,
    });
    await worker.runUntil(async () => {
      serveOptions.ready();
      if (!signal.aborted) await once(signal, "abort");
    });
  } catch (error) {
    explained(error);
  } finally {
    await connection.close();
  }
}

async function runActivity(
  workers: Workers,
  { handle }: ServeQueueOptions,
  unitMessage: UnitMessage,
): Promise<AttemptReport> {
  const context = Context.current();
  const { attempt, heartbeatTimeoutMs: timeout = workers.heartbeatTimeout, taskToken } = context.info;
  let isCancelled = false;
  async function confirm(): Promise<boolean> {
    // The SDK's own heartbeat keeps it from timing the activity out, but doesn't return Temporal's answer.
    context.heartbeat();
    try {
      await context.client.activity.heartbeat(taskToken);
      return true;
    } catch (error) {
      isCancelled ||= error instanceof ActivityCancelledError;
      if (isCancelled || error instanceof ActivityNotFoundError) return false;
      throw explainTemporal(error, workers);
    }
  }

  const report = await handle(unitMessage, { attempt, timeout, signal: context.cancellationSignal, confirm });
  if (report.status === "done") return report;
  if (isCancelled) throw new CancelledFailure("Withdrawn by the coordinator");
  const message = `The unit failed on ${report.worker}. Its log and the coordinator say why.`;
  throw ApplicationFailure.create({ message, nonRetryable: report.status === "failed", details: [report] });
}

/** Temporal's runtime is global to the process, and can be installed only once. */
function installRuntime(log: QueueLog): void {
  if (hasRuntime) return;
  hasRuntime = true;
  const logger = new DefaultLogger("WARN", ({ level, message }) =>
    log[level === "ERROR" ? "warn" : "debug"]({ from: "temporal" }, message),
  );
  const logging = { filter: { core: "WARN", other: "ERROR" }, forward: {} } as const;
  Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging } });
}

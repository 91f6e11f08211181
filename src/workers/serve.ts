import { once } from "node:events";
import { ApplicationFailure, CancelledFailure, Context } from "@temporalio/activity";
import { ActivityCancelledError, ActivityNotFoundError } from "@temporalio/client";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import type { Workers } from "../config/workers.js";
import { accessOf, connect, explainTemporal } from "./connection.js";
import { ACTIVITY, type Notes, type Receipt, type Serving, type Ticket } from "./ticket.js";

/** How long a worker that is told to stop lets its units go on. */
const GRACE = "5s";

let hasRuntime = false;

/** A worker's side of the task queue. */
export async function serve(workers: Workers, serving: Serving): Promise<void> {
  const { namespace, taskQueue } = workers;
  const { name, units, signal, log } = serving;
  // The plain client says what is wrong more clearly than the native one.
  await (await connect(workers)).close();
  installRuntime(log);
  const explained = (error: unknown): never => {
    throw explainTemporal(error, workers);
  };
  const connection = await NativeConnection.connect(await accessOf(workers)).catch(explained);
  try {
    const worker = await Worker.create({
      connection,
      namespace,
      taskQueue,
      identity: name,
      activities: { [ACTIVITY]: (ticket: Ticket) => runActivity(workers, serving, ticket) },
      maxConcurrentActivityTaskExecutions: units,
      // Each poll that a frozen worker has open would swallow a unit for a heartbeat timeout.
      maxConcurrentActivityTaskPolls: 1,
      shutdownGraceTime: GRACE,
    });
    await worker.runUntil(async () => {
      serving.ready();
      if (!signal.aborted) await once(signal, "abort");
    });
  } catch (error) {
    explained(error);
  } finally {
    await connection.close();
  }
}

async function runActivity(workers: Workers, { handle }: Serving, ticket: Ticket): Promise<Receipt> {
  const context = Context.current();
  const { attempt, heartbeatTimeoutMs: timeout = workers.heartbeatTimeout, taskToken } = context.info;
  let isCancelled = false;
  async function confirm(): Promise<boolean> {
    // The SDK's own heartbeat keeps it from timing the activity out, but brings no answer.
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

  const receipt = await handle(ticket, { attempt, timeout, signal: context.cancellationSignal, confirm });
  if (receipt.status === "done") return receipt;
  if (isCancelled) throw new CancelledFailure("Withdrawn by the coordinator");
  const message = `The unit failed on ${receipt.worker}. Its log and the coordinator say why.`;
  throw ApplicationFailure.create({ message, nonRetryable: receipt.status === "failed", details: [receipt] });
}

/** It is the process's, and can be set up only once. */
function installRuntime(log: Notes): void {
  if (hasRuntime) return;
  hasRuntime = true;
  const logger = new DefaultLogger("WARN", ({ level, message }) =>
    log[level === "ERROR" ? "warn" : "debug"]({ from: "temporal" }, message),
  );
  const logging = { filter: { core: "WARN", other: "ERROR" }, forward: {} } as const;
  Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging } });
}

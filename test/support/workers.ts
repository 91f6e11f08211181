import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { createInterface } from "node:readline";
import { Connection } from "@temporalio/client";
import { expect, inject, onTestFinished, vi } from "vitest";
import { startFaultProxy } from "./fault-proxy.js";
import { createBucket, hasMinio } from "./minio.js";
import { bucketPlace } from "./places.js";
import { BIN, createProject } from "./project.js";
import { scratchFolder } from "./stores.js";

export const temporal = inject("temporal");
export const hasWorkers: boolean = hasMinio && temporal !== null;

export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 25 });

/** The pino lines among a command's standard error. */
export function logOf(stderr: string, message: string) {
  const lines = stderr.split("\n").filter((line) => line.startsWith("{"));
  return lines.map((line) => JSON.parse(line)).filter(({ msg }) => msg === message);
}

export function workersSetting(settings = {}) {
  const scratch = { type: "local", path: "./scratch" };
  return { type: "temporal", address: temporal.address, taskQueue: randomUUID(), scratch, maxInFlight: 6, ...settings };
}

/** A project with workers, whose source is a bucket behind a fault proxy. So is its share, if that is a bucket. */
export async function workersProject({ to = "duckdb", workers = {}, ...entity } = {}) {
  const bucket = await createBucket();
  const proxy = await startFaultProxy(bucket.settings.endpoint);
  onTestFinished(() => proxy.close());
  const proxied = async (root) => {
    const place = await bucketPlace(root, bucket);
    return { ...place, settings: { ...place.settings, endpoint: proxy.endpoint } };
  };
  const from = await proxied("landing/");
  const project = await createProject({ from, to: to === "s3" ? await proxied("share/") : to, ...entity });
  project.edit((config) => Object.assign(config, { workers: workersSetting(workers) }));
  return { project, proxy };
}

/** All that Temporal holds of a task queue's units, as it comes over the wire. */
export function activitiesOf({ config }) {
  const connection = Connection.lazy({ address: temporal.address });
  onTestFinished(() => connection.close());
  const service = connection.workflowService;
  const whole = { namespace: "default", includeInput: true, includeOutcome: true };
  return async () => {
    const query = `TaskQueue="${config.workers.taskQueue}"`;
    const { executions } = await service.listActivityExecutions({ namespace: "default", query });
    return Promise.all(executions.map(({ activityId }) => service.describeActivityExecution({ ...whole, activityId })));
  };
}

/** The files that coordinators and workers have left for each other. */
export async function unitFiles(project) {
  const inBuckets = (await project.source.bucket?.keys()) ?? [];
  const onDisk = existsSync(project.home) ? readdirSync(project.home, { recursive: true, encoding: "utf8" }) : [];
  return [...inBuckets, ...onDisk].filter((key) => /\.units\/.*\.\w+$/.test(key));
}

/** `freshet worker`, once it is taking units. `sent` tells its requests to a bucket from those of others. */
export async function startWorker(project, { args = [], env = {}, bin = BIN } = {}) {
  const tag = randomUUID();
  const temporary = scratchFolder();
  const child = spawn(process.execPath, [bin, "worker", "--json", ...args], {
    cwd: project.home,
    env: { ...process.env, AWS_SDK_UA_APP_ID: tag, TMPDIR: temporary, ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const closed = once(child, "close");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await closed;
  });
  let stderr = "";
  child.stderr.on("data", (chunk) => {
    stderr += chunk;
  });
  const [line] = await once(createInterface(child.stdout), "line");
  expect(line, stderr).toMatch(/^\{"worker"/);
  return {
    name: JSON.parse(line).worker,
    child,
    closed,
    temporary,
    stderr: () => stderr,
    log: (message) => logOf(stderr.slice(0, stderr.lastIndexOf("\n")), message),
    sent: ({ headers }) => headers["user-agent"]?.includes(tag),
  };
}

export const isSourceRead = ({ method, url }) => method === "GET" && url.includes("/landing/orders/");

import { AsyncLocalStorage } from "node:async_hooks";
import { addAbortListener } from "node:events";
import { Agent, type ClientRequest } from "node:http";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import type snowflake from "snowflake-sdk";
import { messageOf } from "../../src/domain/errors.js";

/** The scope of one piece of work, which covers every HTTP request that the driver makes for it. */
export interface RequestScope {
  /** Aborts those requests, and their retries. */
  readonly signal: AbortSignal;
  /** Why the last request failed. */
  lastFailure?: string;
}

interface HttpRequest {
  signal?: AbortSignal;
}

/** What is used of the driver's axios instance. */
interface HttpClient {
  readonly interceptors: {
    readonly request: { use(prepare: (request: HttpRequest) => HttpRequest | Promise<HttpRequest>): void };
    readonly response: { use(answered: undefined, failed: (error: unknown) => never): void };
  };
}

export const requestScope = new AsyncLocalStorage<RequestScope>();

let loading: Promise<typeof snowflake> | undefined;
let uploads = 0;
let umask = 0;

/** Imports the driver. Never import it any other way, since its environment switches must be set first. */
export function loadDriver(): Promise<typeof snowflake> {
  loading ??= load();
  return loading;
}

/** Runs an upload and restores the process's umask, which an upload to a stage on a local disk sets to 0. */
export async function keepingUmask<Result>(upload: () => Promise<Result>): Promise<Result> {
  if (uploads++ === 0) umask = process.umask();
  try {
    return await upload();
  } finally {
    uploads--;
    if (process.umask() !== umask) process.umask(umask);
  }
}

async function load(): Promise<typeof snowflake> {
  // Left alone, the import probes cloud metadata addresses, loads a native addon and creates ~/.cache/snowflake.
  process.env.SNOWFLAKE_DISABLE_PLATFORM_DETECTION = "true";
  process.env.SNOWFLAKE_DISABLE_MINICORE = "true";
  process.env.SF_TELEMETRY_DISABLE_CONNECTION_SHAPE = "true";
  process.env.SF_OCSP_RESPONSE_CACHE_DIR ??= tmpdir();
  const { default: driver } = await import("snowflake-sdk");
  const drop = (): void => {};
  // Its log can hold cell values. A logger of our own also keeps it from opening snowflake.log.
  driver.configure({
    logLevel: "OFF",
    customLogger: { error: drop, warn: drop, info: drop, debug: drop, trace: drop },
  });
  superviseRequests();
  superviseUploads();
  return driver;
}

/**
 * Lets a request be aborted, since the driver has no way to stop retrying. An abandoned request could take effect much
 * later, and would keep the process alive until then. This reaches into the driver, whose version is pinned.
 */
function superviseRequests(): void {
  const require = createRequire(import.meta.url);
  const { default: client } = require("snowflake-sdk/dist/lib/http/axios_instance.js") as { default: HttpClient };
  client.interceptors.request.use((request) => {
    const signal = requestScope.getStore()?.signal;
    // An aborted request never settles, since the driver would retry after any answer, an error included.
    if (signal?.aborted) return new Promise(() => {});
    return signal ? Object.assign(request, { signal }) : request;
  });
  client.interceptors.response.use(undefined, (error) => {
    const current = requestScope.getStore();
    if (current) current.lastFailure = messageOf(error);
    throw error;
  });
}

/**
 * Lets an upload be aborted. It goes to S3, Azure or Google Cloud Storage through a client that the driver gives no
 * signal and no timeout. All three hand their requests to an HTTP agent, so those made within a `requestScope` are
 * ended there. Others are untouched.
 */
function superviseUploads(): void {
  const agents = Agent.prototype as Agent & { addRequest(request: ClientRequest, ...rest: unknown[]): void };
  const { addRequest } = agents;
  agents.addRequest = function (request, ...rest) {
    addRequest.call(this, request, ...rest);
    const signal = requestScope.getStore()?.signal;
    if (!signal) return;
    // The clients don't retry an error of this name.
    const end = (): void => void request.destroy(Object.assign(new Error("abandoned"), { name: "AbortError" }));
    if (signal.aborted) process.nextTick(end);
    else request.once("close", addAbortListener(signal, end)[Symbol.dispose]);
  };
}

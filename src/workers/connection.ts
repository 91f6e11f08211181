import { readFile } from "node:fs/promises";
import { Connection, type TLSConfig } from "@temporalio/client";
import type { Workers } from "../config/workers.js";
import { explain, FreshetError, messageOf } from "../domain/errors.js";
import { quoted } from "../domain/phrases.js";

const CONNECT_TIMEOUT = 10_000;

/** gRPC's status codes. */
const STATUS = { invalid: 3, notFound: 5, denied: 7, precondition: 9, unimplemented: 12, unauthenticated: 16 } as const;

export interface ClientOptions {
  readonly address: string;
  readonly apiKey: string | undefined;
  readonly tls: TLSConfig | boolean;
}

/** The connection options, in the form that both of Temporal's clients take. */
export async function clientOptionsOf({ address, apiKey, tls }: Workers): Promise<ClientOptions> {
  if (typeof tls === "boolean") return { address, apiKey, tls };
  const [ca, crt, key] = await Promise.all(
    (["caPath", "certPath", "keyPath"] as const).map((name) => pem(name, tls[name])),
  );
  const clientCertPair = crt && key && { crt, key };
  return { address, apiKey, tls: { serverRootCACertificate: ca, clientCertPair, serverNameOverride: tls.serverName } };
}

/** Connects, and checks that the namespace can run units. */
export async function connectTemporal(workers: Workers): Promise<Connection> {
  // Without the SDK's retries, a first call fails with its cause, and no timer outlives an interruption.
  const connection = Connection.lazy({ ...(await clientOptionsOf(workers)), interceptors: [] });
  try {
    const { namespaceInfo } = await connection.withDeadline(Date.now() + CONNECT_TIMEOUT, () =>
      connection.workflowService.describeNamespace({ namespace: workers.namespace }),
    );
    if (!namespaceInfo?.capabilities?.standaloneActivities) throw tooOld(workers);
    return connection;
  } catch (error) {
    await connection.close();
    throw explainTemporal(error, workers);
  }
}

export function explainTemporal(error: unknown, workers: Workers): FreshetError {
  if (error instanceof FreshetError) return error;
  const { address, namespace } = workers;
  const { code, detail } = statusOf(error);
  const options = { cause: error, dataFree: true };
  if (code === STATUS.notFound) {
    const problem = `Temporal at ${address} has no namespace ${quoted(namespace)}.`;
    return new FreshetError("notFound", problem, "Create it, or correct `workers.namespace`.", options);
  }
  if (code === STATUS.denied || code === STATUS.unauthenticated) {
    const nextStep = "Check `workers.apiKey` or the client certificate, and its rights in the namespace.";
    return new FreshetError("accessDenied", `Temporal at ${address} refused access (${detail}).`, nextStep, options);
  }
  if (code === STATUS.invalid || code === STATUS.precondition || code === STATUS.unimplemented) {
    const problem = `Temporal at ${address} refused a request (${detail}).`;
    return new FreshetError("config", problem, "Check the `workers` setting, and the server's version.", options);
  }
  const nextStep = "Check `workers.address` and `workers.tls`, and that the server is up.";
  return new FreshetError("unreachable", `Temporal at ${address} can't be reached (${detail}).`, nextStep, options);
}

/** The gRPC status of an error. The SDK wraps some of gRPC's errors, and passes others on. */
function statusOf(error: unknown): { readonly code: number | undefined; readonly detail: string } {
  if (error instanceof Error && error.cause instanceof Error) return statusOf(error.cause);
  const code = error instanceof Error && "code" in error && typeof error.code === "number" ? error.code : undefined;
  const detail =
    messageOf(error)
      .replace(/^\d+ [A-Z_]+: /, "")
      .split(/\n|\.? Resolution note/)[0] ?? "";
  return { code, detail: detail.replace(/\.$/, "") };
}

function tooOld({ address, namespace }: Workers): FreshetError {
  const problem = `Temporal at ${address} has no standalone activities in the namespace ${quoted(namespace)}.`;
  return new FreshetError("config", problem, "Use server 1.31 or later, with `activity.enableStandalone` set.");
}

async function pem(setting: string, path: string | undefined): Promise<Buffer | undefined> {
  try {
    return path === undefined ? undefined : await readFile(path);
  } catch (error) {
    throw explain(error, `Reading workers.tls.${setting}`);
  }
}

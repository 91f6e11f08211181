import { readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { resolve } from "node:path";
import type { ConnectionOptions, SecureVersion } from "node:tls";
import pg from "pg";
import { SECOND } from "../../src/domain/duration.js";
import { FreshetError, messageOf } from "../../src/domain/errors.js";
import { AuthenticationCheck } from "./authentication.js";
import { sqlState } from "./failures.js";
import { connectLimit, type DatabaseSettings } from "./settings.js";
import { placeOf } from "./url.js";

const GOODBYE_LIMIT = SECOND;

/** Signs in as libpq would. The driver's own reading of a URL differs on `sslmode`, and warns on standard error. */
export async function connect(settings: DatabaseSettings, signal?: AbortSignal): Promise<pg.Client> {
  const { sslMode, host, parameters } = settings.server;
  if (sslMode === "disable" || host.startsWith("/")) return signIn(settings, false, signal);
  try {
    return await signIn(settings, tlsOptions(settings), signal);
  } catch (error) {
    // To libpq, the system's certificates mean `verify-full`.
    if (sslMode !== "prefer" || parameters.sslrootcert === "system") throw error;
    if (!/does not support SSL/.test(messageOf(error)) && !isShutOut(error)) throw error;
    return signIn(settings, false, signal);
  }
}

/** Closes a connection, and waits only briefly for the server to confirm. */
export async function disconnect(client: pg.Client): Promise<void> {
  const timer = setTimeout(() => client.connection.stream.destroy(), GOODBYE_LIMIT);
  await client.end().finally(() => clearTimeout(timer));
}

/** Whether pg_hba.conf refused the connection. It may admit only connections without TLS. */
function isShutOut(error: unknown): boolean {
  return sqlState(error) === "28000" && messageOf(error).includes("pg_hba.conf");
}

async function signIn(
  settings: DatabaseSettings,
  ssl: ConnectionOptions | false,
  signal?: AbortSignal,
): Promise<pg.Client> {
  signal?.throwIfAborted();
  const { server } = settings;
  const client = new pg.Client({
    host: server.host,
    port: server.port,
    database: server.database,
    user: server.user ?? process.env.PGUSER ?? userInfo().username,
    password(): string {
      const password = server.password ?? process.env.PGPASSWORD;
      if (password) return password;
      const problem = `${placeOf(server)} asks for a password, and url has none.`;
      throw new FreshetError("accessDenied", problem, "Put it in url, or in PGPASSWORD.");
    },
    ssl,
    sslnegotiation: ssl && server.parameters.sslnegotiation === "direct" ? "direct" : "postgres",
    enableChannelBinding: server.parameters.channel_binding !== "disable",
    application_name: server.parameters.application_name ?? "freshet",
    options: server.parameters.options,
    connectionTimeoutMillis: connectLimit(settings),
    keepAlive: true,
    keepAliveInitialDelayMillis: 30_000,
  });
  // A statement in flight gets the error too, and an idle connection is replaced when it is next needed.
  client.on("error", () => {});
  const authentication = new AuthenticationCheck(client, server);
  const hangUp = (): void => void client.connection.stream.destroy();
  signal?.addEventListener("abort", hangUp);
  try {
    await client.connect();
    authentication.confirm();
    return client;
  } catch (error) {
    hangUp();
    throw authentication.refusal ?? error;
  } finally {
    signal?.removeEventListener("abort", hangUp);
  }
}

function tlsOptions({ server, home }: DatabaseSettings): ConnectionOptions {
  const { sslMode, parameters } = server;
  const file = (parameter: string): Buffer | undefined => {
    const path = parameters[parameter];
    try {
      return path && path !== "system" ? readFileSync(resolve(home, path)) : undefined;
    } catch (cause) {
      const problem = `The ${parameter} of ${placeOf(server)} can't be read: ${messageOf(cause)}.`;
      throw new FreshetError("config", problem, "Correct it in url.", { cause });
    }
  };
  const ca = file("sslrootcert");
  // Node reads only the first list in a file.
  const crl = file("sslcrl")
    ?.toString()
    .split(/(?<=-----END X509 CRL-----)\s*(?=-----BEGIN)/);
  // A certificate from any public authority proves nothing unless its host name is checked too.
  const checksName =
    sslMode === "verify-full" ||
    parameters.sslrootcert === "system" ||
    (!ca && (sslMode === "verify-ca" || crl !== undefined));
  return {
    ca,
    crl,
    ...(parameters.sslcertmode !== "disable" && { cert: file("sslcert"), key: file("sslkey") }),
    minVersion: parameters.ssl_min_protocol_version as SecureVersion | undefined,
    maxVersion: parameters.ssl_max_protocol_version as SecureVersion | undefined,
    passphrase: parameters.sslpassword,
    host: server.host,
    rejectUnauthorized: checksName || ca !== undefined,
    ...(!checksName && { checkServerIdentity: (): undefined => undefined }),
  };
}

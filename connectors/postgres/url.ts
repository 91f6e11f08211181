import { SECOND } from "../../src/domain/duration.js";

const SSL_MODES = ["disable", "prefer", "require", "verify-ca", "verify-full"] as const;
const CONNECT_TIMEOUT = 10 * SECOND;

export type SslMode = (typeof SSL_MODES)[number];

/** A connection URL, taken apart. */
export interface Server {
  /** A name, an address, or the folder of a Unix socket. */
  readonly host: string;
  readonly port: number;
  readonly database: string;
  readonly user: string | undefined;
  readonly password: string | undefined;
  readonly sslMode: SslMode;
  /** In milliseconds; 0 waits for ever. */
  readonly connectTimeout: number;
  readonly parameters: Readonly<Record<string, string | undefined>>;
  /** Each password, as written and as meant. */
  readonly secrets: readonly string[];
}

/**
 * Undefined unless it names a host and a database, since libpq's defaults for them follow the user and the environment.
 * A password with a raw `/`, `?` or `#` is refused too: part of it would be taken for the place.
 */
export function parseUrl(written: string): Server | undefined {
  // A URL may leave its host to a parameter, but the parser wants one after credentials or before a port.
  const hostless = written.replace(/^(\w+:\/\/(?:[^/?#]*@)?)(?=(:\d+)?\/)/, "$1-");
  const url = URL.canParse(hostless) ? new URL(hostless) : undefined;
  if (!url || !/^postgres(ql)?:$/.test(url.protocol) || url.hash || !/^\/[^/@]+$/.test(url.pathname)) return undefined;

  const pairs = url.search.slice(1).split("&");
  const raw = pairs.map((pair) => [pair.replace(/=.*/s, ""), pair.replace(/^[^=]*=?/, "")] as const);
  const parameters = Object.fromEntries(raw.map(([name, value]) => [name, decoded(value)]));
  const host = parameters.host || decoded(url.hostname).replace(/^-$|^\[|\]$/g, "");
  const port = Number(parameters.port || url.port || 5432);
  const mode = parameters.sslmode ?? (parameters.ssl === "true" ? "verify-full" : (process.env.PGSSLMODE ?? "prefer"));
  const sslMode = SSL_MODES.find((known) => known === (mode === "allow" ? "prefer" : mode));
  const connectTimeout = parameters.connect_timeout ? Number(parameters.connect_timeout) * SECOND : CONNECT_TIMEOUT;
  const isPort = Number.isInteger(port) && port > 0 && port < 2 ** 16;
  if (!host || host.includes(",") || !isPort || !sslMode || !(connectTimeout >= 0)) return undefined;

  const passwords = [
    /^\w+:\/\/[^:/]*:([^/?#]*)@/.exec(written)?.[1] ?? "",
    url.password,
    ...raw.filter(([name]) => name.endsWith("password")).map(([, value]) => value),
  ];
  return {
    host: host.startsWith("/") ? host : host.toLowerCase(),
    port,
    database: decoded(url.pathname.slice(1)),
    user: parameters.user || decoded(url.username) || undefined,
    password: parameters.password || decoded(url.password) || undefined,
    sslMode,
    connectTimeout,
    parameters,
    secrets: [...new Set(passwords.flatMap((password) => (password ? [password, decoded(password)] : [])))],
  };
}

/** The database, without credentials or parameters. */
export function placeOf({ host, port, database }: Server): string {
  const shown = host.includes(":") ? `[${host}]` : encodeURIComponent(host);
  return `postgres://${shown}:${port}/${encodeURIComponent(database)}`;
}

/** A stray `%` stands for itself. */
function decoded(text: string): string {
  return text.replace(/(%[0-9a-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
}

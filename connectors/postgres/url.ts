import { SECOND } from "../../src/domain/duration.js";
import { type Parameters, SSL_MODES, withEnvironment } from "./parameters.js";

const CONNECT_TIMEOUT = 10 * SECOND;
const EXPECTED =
  "Expected postgres://user:password@host:5432/database, with one host and a database. " +
  "Percent-encode any / ? # or @ in the password.";

export type SslMode = Exclude<(typeof SSL_MODES)[number], "allow">;

/** A connection URL, taken apart. */
export interface Server {
  /** A name, an address, or the folder of a Unix socket. */
  readonly host: string;
  readonly port: number;
  readonly database: string;
  readonly user: string | undefined;
  readonly password: string | undefined;
  readonly sslMode: SslMode;
  /** In milliseconds; 0 leaves it to `timeout`. */
  readonly connectTimeout: number;
  /** The URL's parameters, and those from environment variables. */
  readonly parameters: Parameters;
  /** Each password, as written and percent-decoded. */
  readonly secrets: readonly string[];
}

/**
 * Parses a URL, or returns what is wrong with it. It must name a host and a database, since libpq's defaults for them
 * depend on the user and the environment. Part of a password with a raw `/`, `?` or `#` would be taken for the place.
 */
export function parseUrl(written: string): Server | string {
  // A URL may leave its host to a parameter, but the parser wants one after credentials or before a port.
  const hostless = written.replace(/^(\w+:\/\/(?:[^/?#]*@)?)(?=(:\d+)?\/)/, "$1-");
  const url = URL.canParse(hostless) ? new URL(hostless) : undefined;
  if (!url || !/^postgres(ql)?:$/.test(url.protocol) || url.hash || !/^\/[^/@]+$/.test(url.pathname)) return EXPECTED;

  const pairs = url.search.slice(1).split("&");
  const raw = pairs.map((pair) => [decoded(pair.replace(/=.*/s, "")), pair.replace(/^[^=]*=?/, "")] as const);
  const given: Parameters = Object.fromEntries(raw.map(([name, value]) => [name, decoded(value)]));
  const parameters = withEnvironment(given);
  if (typeof parameters === "string") return parameters;
  const database = decoded(url.pathname.slice(1));
  if ((given.dbname ?? database) !== database) return "The URL's dbname isn't the database in its path. Remove it.";
  const host = parameters.host || decoded(url.hostname).replace(/^-$|^\[|\]$/g, "");
  const port = Number(parameters.port || url.port || 5432);
  const sslMode = sslModeOf(given, parameters);
  if (parameters.sslnegotiation === "direct" && (sslMode === "disable" || sslMode === "prefer")) {
    return "sslnegotiation=direct needs TLS. Set sslmode to require, verify-ca or verify-full.";
  }
  const connectTimeout = parameters.connect_timeout ? Number(parameters.connect_timeout) * SECOND : CONNECT_TIMEOUT;
  const isPort = Number.isInteger(port) && port > 0 && port < 2 ** 16;
  if (!host || host.includes(",") || !isPort || !(connectTimeout >= 0)) return EXPECTED;

  const passwords = [
    /^\w+:\/\/[^:/]*:([^/?#]*)@/.exec(written)?.[1] ?? "",
    url.password,
    ...raw.filter(([name]) => name.endsWith("password")).map(([, value]) => value),
  ];
  return {
    host: host.startsWith("/") ? host : host.toLowerCase(),
    port,
    database,
    user: parameters.user || decoded(url.username) || undefined,
    password: parameters.password || decoded(url.password) || undefined,
    sslMode,
    connectTimeout,
    parameters,
    secrets: [...new Set(passwords.flatMap((password) => (password ? [password, decoded(password)] : [])))],
  };
}

/** The URL outranks the environment variables. `ssl` and `requiressl` are older forms of `sslmode`. */
function sslModeOf(given: Parameters, all: Parameters): SslMode {
  const modeIn = ({ sslmode, ssl, requiressl }: Parameters): string | undefined =>
    sslmode ?? (ssl === "true" ? "verify-full" : requiressl === "1" ? "require" : undefined);
  const mode = SSL_MODES.find((known) => known === (modeIn(given) ?? modeIn(all)));
  return mode === undefined || mode === "allow" ? "prefer" : mode;
}

/** The database's URL, without credentials or parameters. */
export function placeOf({ host, port, database }: Server): string {
  const shown = host.includes(":") ? `[${host}]` : encodeURIComponent(host);
  return `postgres://${shown}:${port}/${encodeURIComponent(database)}`;
}

/** A stray `%` stands for itself. */
function decoded(text: string): string {
  return text.replace(/(%[0-9a-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());
}

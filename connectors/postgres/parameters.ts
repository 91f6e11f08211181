import { resolve } from "node:path";
import { closest, distance } from "fastest-levenshtein";

/** What Freshet does with one of libpq's connection parameters. */
interface Rule {
  /** The environment variable that gives its default. */
  readonly variable?: string;
  /** The values that Freshet can honour. Any, if this is absent. */
  readonly values?: readonly string[];
  /** Its variable's value is a path from the working folder. */
  readonly isPath?: true;
}

export const SSL_MODES = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"] as const;
export const AUTH_METHODS = ["password", "md5", "scram-sha-256", "gss", "sspi", "oauth", "none"] as const;
const TLS_VERSIONS = ["TLSv1", "TLSv1.1", "TLSv1.2", "TLSv1.3"];
const SESSION_KINDS = ["any", "read-write", "read-only", "primary", "standby", "prefer-standby"];

const FOLLOWED: Readonly<Record<string, Rule>> = {
  host: {},
  port: {},
  dbname: {},
  user: {},
  password: {},
  options: {},
  application_name: {},
  connect_timeout: {},
  ssl: { values: ["true", "false"] },
  sslmode: { variable: "PGSSLMODE", values: SSL_MODES },
  requiressl: { variable: "PGREQUIRESSL", values: ["0", "1"] },
  sslnegotiation: { variable: "PGSSLNEGOTIATION", values: ["postgres", "direct"] },
  sslrootcert: { variable: "PGSSLROOTCERT", isPath: true },
  sslcrl: { variable: "PGSSLCRL", isPath: true },
  sslcert: { variable: "PGSSLCERT", isPath: true },
  sslkey: { variable: "PGSSLKEY", isPath: true },
  sslpassword: {},
  sslcertmode: { variable: "PGSSLCERTMODE", values: ["disable", "allow"] },
  sslsni: { variable: "PGSSLSNI", values: ["1"] },
  ssl_min_protocol_version: { variable: "PGSSLMINPROTOCOLVERSION", values: TLS_VERSIONS },
  ssl_max_protocol_version: { variable: "PGSSLMAXPROTOCOLVERSION", values: TLS_VERSIONS },
  channel_binding: { variable: "PGCHANNELBINDING", values: ["disable", "prefer", "require"] },
  require_auth: { variable: "PGREQUIREAUTH" },
  target_session_attrs: { variable: "PGTARGETSESSIONATTRS", values: SESSION_KINDS },
  gssencmode: { variable: "PGGSSENCMODE", values: ["disable", "prefer"] },
  min_protocol_version: { variable: "PGMINPROTOCOLVERSION", values: ["3.0"] },
};

const REFUSED: Readonly<Record<string, Rule>> = {
  service: { variable: "PGSERVICE", values: [] },
  hostaddr: { variable: "PGHOSTADDR", values: [] },
  requirepeer: { variable: "PGREQUIREPEER", values: [] },
  sslcrldir: { variable: "PGSSLCRLDIR", values: [] },
};

/** Parameters that Freshet ignores, since doing so neither makes a connection less safe nor sends it elsewhere. */
const IGNORED = `passfile client_encoding fallback_application_name keepalives keepalives_idle keepalives_interval
  keepalives_count tcp_user_timeout sslcompression sslkeylogfile max_protocol_version krbsrvname gsslib gssdelegation
  load_balance_hosts`.split(/\s+/);

const RULES = new Map(Object.entries({ ...FOLLOWED, ...REFUSED }));

/** URLs are shared with other programs, so an unknown parameter is refused only if it may be meant as a protection. */
const PROTECTIVE = /ssl|tls|cert|auth|scram|gss|bind|crypt|secur|verif|require|target/i;

export type Parameters = Readonly<Record<string, string | undefined>>;

/** A URL's parameters, with libpq's variables for those that it leaves out, or what is wrong with them. It quotes no value. */
export function withEnvironment(written: Parameters): Parameters | string {
  const unknown = Object.keys(written).filter((name) => !RULES.has(name) && !IGNORED.includes(name));
  const refusal = unknown.map(refusalOfUnknown).find(Boolean);
  if (refusal) return refusal;

  const all = { ...written };
  for (const [name, { variable, values, isPath }] of RULES) {
    const value = written[name] ?? ((variable && process.env[variable]) || undefined);
    if (value === undefined) continue;
    const place = written[name] === undefined ? `The variable ${variable}` : `The URL's ${name}`;
    if (values?.length === 0) return `${place} is something that Freshet can't follow. Remove it.`;
    if (values && !values.includes(value))
      return `${place} has a value that Freshet can't follow. Use one of: ${values.join(", ")}.`;
    if (name === "require_auth" && !allowedMethods(value)) {
      return `${place} must list some of ${AUTH_METHODS.join(", ")}, with ! before all of them or none.`;
    }
    all[name] = isPath && written[name] === undefined && value !== "system" ? resolve(value) : value;
  }
  return all;
}

/** What `require_auth` lets the server ask for. Undefined if it is malformed. */
export function allowedMethods(list: string | undefined): readonly string[] | undefined {
  if (!list) return AUTH_METHODS;
  const items = list.split(",");
  const isNegated = list.startsWith("!");
  const named = AUTH_METHODS.filter((method) => items.includes(isNegated ? `!${method}` : method));
  if (named.length !== items.length) return undefined;
  return isNegated ? AUTH_METHODS.filter((method) => !named.includes(method)) : named;
}

function refusalOfUnknown(name: string): string | undefined {
  const plain = name.trim().toLowerCase();
  const nearest = closest(plain, [...RULES.keys()]);
  if (distance(plain, nearest) <= nearest.length / 4)
    return `The URL has an unknown parameter. Did you mean ${nearest}?`;
  // Only a plain word is repeated, since anything else may be part of a password.
  const shown = /^[a-z_-]+$/i.test(name) ? `parameter ${name}` : "parameters include one that";
  return PROTECTIVE.test(name)
    ? `The URL's ${shown} is unknown to Freshet, and would protect nothing. Remove it.`
    : undefined;
}

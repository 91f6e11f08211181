import { Mutex } from "async-mutex";
import pRetry from "p-retry";
import type pg from "pg";
import { FreshetError } from "../../src/domain/errors.js";
import type { TableOpenOptions } from "../../src/ports/connector.js";
import { LazyWorkbench } from "../../src/workbench/session/lazy-workbench.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { type BackendProcess, isLost, SELECT_BACKEND, terminate } from "./backend.js";
import { connect, disconnect } from "./connect.js";
import { failure, sqlState } from "./failures.js";
import { lockTimeout } from "./locks.js";
import { Session } from "./session.js";
import { connectLimit, type DatabaseSettings } from "./settings.js";
import { Silence, SilenceWatch } from "./silence.js";
import { placeOf } from "./url.js";

/** A writer must see what was committed while it waited for a lock, whatever the role's default isolation. */
const BEGIN = {
  snapshot: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
  read: "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY; SET LOCAL row_security = off",
  write: `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL row_security = off;
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`,
};

/**
 * The settings that decide how values and definitions are spelled, and those that limit how long a lost client keeps
 * its locks.
 */
const PINNED = Object.entries({
  TimeZone: "UTC",
  DateStyle: "ISO",
  IntervalStyle: "postgres",
  extra_float_digits: "3",
  bytea_output: "hex",
  client_encoding: "UTF8",
  array_nulls: "on",
  standard_conforming_strings: "on",
  quote_all_identifiers: "off",
  tcp_keepalives_idle: "60",
  tcp_keepalives_interval: "10",
})
  .map(([name, value]) => `SET LOCAL ${name} = '${value}'`)
  .join("; ");

const TOO_MANY_CONNECTIONS = "53300";
/**
 * Retries while the server has too many connections. Freshet's own concurrent checks may be what uses up a role's, for
 * a moment.
 */
const WAIT_FOR_ROOM = { retries: Infinity, minTimeout: 50, maxTimeout: 500, randomize: true, maxRetryTime: 10_000 };

/** What `target_session_attrs` asks about. */
const SELECT_KIND = `pg_is_in_recovery() AS standby,
  pg_is_in_recovery() OR current_setting('default_transaction_read_only') = 'on' AS "readOnly"`;

interface BegunTransaction extends BackendProcess {
  readonly standby: boolean;
  readonly readOnly: boolean;
}

/** One connection, made when it is needed and again after any failure, and a workbench for the rows that cross it. */
export class PostgresDatabase {
  readonly #side: "source" | "share";
  readonly #settings: DatabaseSettings;
  readonly #options: TableOpenOptions;
  readonly #mutex = new Mutex();
  #client: pg.Client | undefined;
  readonly #bench: LazyWorkbench;

  constructor(side: "source" | "share", settings: DatabaseSettings, options: TableOpenOptions) {
    this.#side = side;
    this.#settings = settings;
    this.#options = options;
    this.#bench = new LazyWorkbench(options);
  }

  get place(): string {
    return placeOf(this.#settings.server);
  }

  bench(): Promise<Workbench> {
    return this.#bench.get();
  }

  /** Runs `work` in a transaction that leaves no state in the session. `subject` is the table that a failure names. */
  transaction<Result>(
    mode: keyof typeof BEGIN,
    subject: string,
    work: (session: Session) => Promise<Result>,
  ): Promise<Result> {
    const { signal } = this.#options;
    return this.#mutex.runExclusive(async () => {
      const hangUp = (): void => void this.#client?.connection.stream.destroy();
      signal.addEventListener("abort", hangUp);
      const ended = new AbortController();
      let backend: BackendProcess | undefined;
      try {
        const begun = await this.#begin(mode, ended.signal);
        backend = begun.backend;
        const result = await work(begun.session);
        await begun.session.run("COMMIT");
        return result;
      } catch (cause) {
        const place = `The ${this.#side} ${this.place}/${subject}`;
        const isDisconnected = this.#client === undefined;
        this.#discard();
        if (backend && (signal.aborted || cause instanceof Silence)) await terminate(this.#settings, backend);
        if (!signal.aborted) throw failure(cause, place, this.#settings, isDisconnected);
        throw new FreshetError("interrupted", `${place} was interrupted.`, "Run it again to carry on.", { cause });
      } finally {
        ended.abort();
        signal.removeEventListener("abort", hangUp);
      }
    });
  }

  async close(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    if (client) await disconnect(client);
    await this.#bench.close();
  }

  /** `ended` aborts when the transaction has ended. */
  async #begin(mode: keyof typeof BEGIN, ended: AbortSignal): Promise<{ session: Session; backend: BackendProcess }> {
    const { signal } = this.#options;
    const { lockWait, timeout } = this.#settings;
    signal.throwIfAborted();
    const kept = this.#client;
    const client = kept ?? (await this.#connect());
    const beginDeadline = performance.now() + connectLimit(this.#settings);
    let backend: BegunTransaction | undefined;
    const watch = new SilenceWatch(client, {
      timeout,
      probeAfter: this.#settings.probeAfter,
      // BEGIN waits only for a pooler's connection, so the connect limit applies to it.
      isLost: async () => (backend ? isLost(this.#settings, backend, ended) : performance.now() > beginDeadline),
    });
    try {
      const results: unknown = await watch.during(
        client.query(`${BEGIN[mode]}; ${PINNED}; ${lockTimeout(lockWait)}; ${SELECT_BACKEND}, ${SELECT_KIND}`),
      );
      backend = (results as pg.QueryResult[]).at(-1)?.rows[0] as BegunTransaction;
      this.#requireKind(backend);
      return { session: new Session(client, watch, signal, lockWait), backend };
    } catch (error) {
      // A connection may have died unnoticed while it was idle.
      if (!kept) throw error;
      this.#discard();
      return this.#begin(mode, ended);
    }
  }

  #requireKind({ standby, readOnly }: BegunTransaction): void {
    const wanted = this.#settings.server.parameters.target_session_attrs ?? "any";
    const kinds = [standby ? "standby" : "primary", readOnly ? "read-only" : "read-write"];
    // With only one host, `prefer-standby` accepts any kind of server.
    if (["any", "prefer-standby", ...kinds].includes(wanted)) return;
    const problem = `${this.place} gave a ${kinds.reverse().join(" session on a ")}, and target_session_attrs is ${wanted}.`;
    throw new FreshetError("unreachable", problem, "Point url at such a server, or run again after a failover.");
  }

  async #connect(): Promise<pg.Client> {
    const client = await pRetry(() => connect(this.#settings, this.#options.signal), {
      ...WAIT_FOR_ROOM,
      shouldRetry: ({ error }) => sqlState(error) === TOO_MANY_CONNECTIONS,
    });
    client.on("error", () => {
      if (this.#client === client) this.#discard();
    });
    this.#client = client;
    return client;
  }

  /** Drops the connection, which makes the server roll back. */
  #discard(): void {
    if (this.#client) void disconnect(this.#client);
    this.#client = undefined;
  }
}

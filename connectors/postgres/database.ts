import { Mutex } from "async-mutex";
import type pg from "pg";
import { FreshetError } from "../../src/domain/errors.js";
import type { TableOpenOptions } from "../../src/ports/connector.js";
import { LazyWorkbench } from "../../src/workbench/lazy-workbench.js";
import type { Workbench } from "../../src/workbench/workbench.js";
import { connect } from "./connect.js";
import { failure } from "./failures.js";
import { lockTimeout } from "./locks.js";
import { Session } from "./session.js";
import type { DatabaseSettings } from "./settings.js";
import { placeOf } from "./url.js";

/** A writer must see what was committed while it waited for a lock, whatever the role's default isolation. */
const BEGIN = {
  snapshot: "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
  read: "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY; SET LOCAL row_security = off",
  write: `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL row_security = off;
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`,
};

/** All that decides how values and definitions are spelled, and a limit on how long a lost client keeps its locks. */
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

/** The server's process for a transaction. The start time tells it from later ones in that process. */
interface Backend {
  readonly pid: number;
  readonly began: string;
}

/** One connection, made when it is needed and again after any failure, and a workbench for the rows that cross it. */
export class Database {
  readonly #side: "source" | "share";
  readonly #settings: DatabaseSettings;
  readonly #options: TableOpenOptions;
  readonly #turns = new Mutex();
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

  /** Leaves no state in the session. `subject` is the table that a failure names. */
  transaction<Result>(
    mode: keyof typeof BEGIN,
    subject: string,
    work: (session: Session) => Promise<Result>,
  ): Promise<Result> {
    const { signal } = this.#options;
    return this.#turns.runExclusive(async () => {
      const hangUp = (): void => void this.#client?.connection.stream.destroy();
      signal.addEventListener("abort", hangUp);
      let backend: Backend | undefined;
      try {
        const begun = await this.#begin(mode);
        backend = begun.backend;
        const result = await work(begun.session);
        await begun.session.run("COMMIT");
        return result;
      } catch (cause) {
        const place = `The ${this.#side} ${this.place}/${subject}`;
        const isCut = this.#client === undefined;
        this.#discard();
        if (!signal.aborted) throw failure(cause, place, this.#settings, isCut);
        if (backend) await this.#terminate(backend);
        throw new FreshetError("interrupted", `${place} was interrupted.`, "Run it again to carry on.", { cause });
      } finally {
        signal.removeEventListener("abort", hangUp);
      }
    });
  }

  async close(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    await client?.end();
    await this.#bench.close();
  }

  async #begin(mode: keyof typeof BEGIN): Promise<{ session: Session; backend: Backend }> {
    const { signal } = this.#options;
    const { lockWait } = this.#settings;
    signal.throwIfAborted();
    const kept = this.#client;
    const client = kept ?? (await this.#connect());
    try {
      const results: unknown = await client.query(
        `${BEGIN[mode]}; ${PINNED}; ${lockTimeout(lockWait)};
         SELECT pg_backend_pid() AS pid, extract(epoch FROM now())::text AS began`,
      );
      const backend = (results as pg.QueryResult[]).at(-1)?.rows[0] as Backend;
      return { session: new Session(client, signal, lockWait), backend };
    } catch (error) {
      // A connection may have died unnoticed while it was idle.
      if (!kept) throw error;
      this.#discard();
      return this.#begin(mode);
    }
  }

  async #connect(): Promise<pg.Client> {
    const client = await connect(this.#settings, this.#options.signal);
    client.on("error", () => {
      if (this.#client === client) this.#discard();
    });
    this.#client = client;
    return client;
  }

  /** The server rolls back when the connection ends. */
  #discard(): void {
    void this.#client?.end();
    this.#client = undefined;
  }

  /** A busy server process doesn't notice that its client has gone. If this fails, it does when its statement ends. */
  async #terminate({ pid, began }: Backend): Promise<void> {
    const client = await connect(this.#settings).catch(() => undefined);
    const sql = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
                 WHERE pid = $1 AND abs(extract(epoch FROM xact_start) - $2::numeric) < 0.001`;
    await client?.query(sql, [pid, began]).catch(() => undefined);
    await client?.end();
  }
}

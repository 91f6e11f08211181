import { dirname } from "node:path";
import Sqlite from "better-sqlite3";
import { advice, shell } from "../src/domain/advice.js";
import { FreshetError, systemCode, withFullFolder } from "../src/domain/errors.js";
import { MIGRATIONS } from "./migrations/index.js";

/** "FRSH", in the file's header. */
const APPLICATION_ID = 0x46525348;
const BUSY_TIMEOUT = 30_000;

/** A migrated state database, with its statements prepared once. */
export class Database {
  readonly #sqlite: Sqlite.Database;
  readonly #transact: Sqlite.Transaction<(work: () => unknown) => unknown>;
  readonly #statements = new Map<string, Sqlite.Statement>();

  constructor(path: string, migrations: readonly string[] = MIGRATIONS) {
    this.#sqlite = new Sqlite(path, { timeout: BUSY_TIMEOUT });
    try {
      const version = versionOf(this.#sqlite, path, migrations.length);
      enterWalMode(this.#sqlite);
      // An intent must be on disk before the share commits.
      this.#sqlite.pragma("synchronous = FULL");
      this.#transact = this.#sqlite.transaction((work) => work());
      if (version < migrations.length) this.#migrate(path, migrations);
    } catch (error) {
      this.#sqlite.close();
      throw error;
    }
  }

  get<Row>(sql: string, ...parameters: unknown[]): Row | undefined {
    return this.#writing(() => this.#prepared(sql).get(...parameters) as Row | undefined);
  }

  all<Row>(sql: string, ...parameters: unknown[]): Row[] {
    return this.#writing(() => this.#prepared(sql).all(...parameters) as Row[]);
  }

  /** Gives rows one at a time. No other statement may run until the last has been taken. */
  each<Row>(sql: string): Iterable<Row> {
    return this.#prepared(sql).iterate() as Iterable<Row>;
  }

  /** Rebuilds the file, and empties the write-ahead log. Gives whether the log could be emptied. */
  vacuum(): boolean {
    return this.#writing(() => this.#sqlite.exec("VACUUM").pragma("wal_checkpoint(TRUNCATE)", { simple: true }) === 0);
  }

  /** Returns how many rows changed. */
  run(sql: string, ...parameters: unknown[]): number {
    return this.#writing(() => this.#prepared(sql).run(...parameters).changes);
  }

  /** Takes the write lock first, so that what `work` reads still holds when it writes. It may be nested. */
  transaction<Result>(work: () => Result): Result {
    return this.#writing(() => this.#transact.immediate(work) as Result);
  }

  /** Takes one read lock for all of `work`, rather than one for each statement. */
  snapshot<Result>(work: () => Result): Result {
    return this.#transact.deferred(work) as Result;
  }

  close(): void {
    this.#sqlite.close();
  }

  #writing<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      throw withFullFolder(error, dirname(this.#sqlite.name));
    }
  }

  #prepared(sql: string): Sqlite.Statement {
    const statement = this.#statements.get(sql) ?? this.#sqlite.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }

  #migrate(path: string, migrations: readonly string[]): void {
    for (const [index, migration] of migrations.entries()) {
      this.transaction(() => {
        if (versionOf(this.#sqlite, path, migrations.length) > index) return;
        this.#sqlite.exec(migration);
        this.#sqlite.pragma(`application_id = ${APPLICATION_ID}`);
        this.#sqlite.pragma(`user_version = ${index + 1}`);
      });
    }
  }
}

/** How many migrations a database has had. Refuses one that isn't Freshet's, or is from a newer release. */
export function versionOf(sqlite: Sqlite.Database, path: string, known: number = MIGRATIONS.length): number {
  const { id, version, tables } = readHeader(sqlite, path);
  if (id !== APPLICATION_ID && tables > 0) throw notState(path);
  if (version > known) {
    throw new FreshetError(
      "state",
      `${path} was written by a newer release of Freshet (state version ${version}; this release reads up to ${known}).`,
      "Upgrade Freshet. Nothing was changed.",
    );
  }
  return version;
}

export function notState(path: string, cause?: unknown): FreshetError {
  return new FreshetError(
    "state",
    `${path} is damaged, or is not a Freshet state database.`,
    advice`Use ${shell("state restore")} with a file that ${shell("state backup")} wrote.`,
    { cause },
  );
}

export function isDamage(error: unknown): boolean {
  return /^SQLITE_(NOTADB|CORRUPT)/.test(systemCode(error) ?? "");
}

interface Header {
  readonly id: number;
  readonly version: number;
  readonly tables: number;
}

function readHeader(sqlite: Sqlite.Database, path: string): Header {
  const query = `SELECT application_id AS id, user_version AS version, (SELECT count(*) FROM sqlite_schema) AS tables
                 FROM pragma_application_id, pragma_user_version`;
  try {
    return sqlite.prepare(query).get() as Header;
  } catch (error) {
    throw isDamage(error) ? notState(path, error) : error;
  }
}

/** Changing the journal mode doesn't wait for a lock, so two first runs can collide here. */
function enterWalMode(sqlite: Sqlite.Database): void {
  const deadline = Date.now() + BUSY_TIMEOUT;
  for (;;) {
    try {
      sqlite.pragma("journal_mode = WAL");
      return;
    } catch (error) {
      if (systemCode(error) !== "SQLITE_BUSY" || Date.now() > deadline) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    }
  }
}

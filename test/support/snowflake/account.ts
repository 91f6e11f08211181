import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { type DuckDBConnection, DuckDBInstance, DuckDBScalarFunction, VARCHAR } from "@duckdb/node-api";
import { asVariant, fromDuckdb } from "./data-types.js";
import { held, unheld } from "./dialect.js";
import type { SqlFunction } from "./functions.js";
import type { Attached, Policy } from "./policies.js";
import { absent, SqlError } from "./sql-text.js";
import { History } from "./time-travel.js";

/** What DuckDB doesn't know of a table, a view or a stage. */
export interface Described {
  readonly path: readonly [database: string, schema: string, name: string];
  readonly kind: "TABLE" | "VIEW" | "STAGE";
  readonly owner: string;
  readonly createdOn: string;
  readonly temporaryIn?: Session;
  readonly transient?: boolean;
  readonly secure?: boolean;
  readonly text?: string;
  readonly folder?: string;
  readonly dynamic?: boolean;
  comment: string;
  /** By column. */
  readonly comments: Map<string, string>;
  attached: Attached[];
  /** In brackets. */
  clusterBy?: string;
  reclusters?: boolean;
  readonly parameters: Map<string, string>;
  /** Roles hold every privilege but these, each as `SELECT FRESHET`. */
  readonly revoked: Set<string>;
  /** The shares that may read it. */
  readonly grants: Set<string>;
  /** When DML on it was last committed. */
  changedAt?: string;
  /** COPY's memory. */
  readonly loaded: Set<string>;
}

export const sqlOf = (path: readonly string[]) => path.map(held).join(".");

/** All that one stand-in account holds. */
export class Account {
  /** Each database's schemas. */
  readonly databases = new Map([["SNOWFLAKE", new Set(["PUBLIC"])]]);
  /** By `sqlOf` their paths. */
  readonly objects = new Map<string, Described>();
  readonly shares = new Map<string, { usage: string[][]; accounts: Set<string> }>();
  readonly policies = new Map<string, Policy>();
  /** Each as `MASKING FRESHET`: the role may apply, and so read, every policy of that kind. */
  readonly policyReaders = new Set<string>();
  /** By `sqlOf` their paths. */
  readonly functions = new Map<string, SqlFunction>();
  /** Each tag's masking policies. */
  readonly tags = new Map<string, Policy[]>();
  /** The tags of databases and schemas. */
  readonly inheritedTags: { path: string[]; tag: string }[] = [];
  /** The tables that were dropped or replaced while they had Time Travel. */
  readonly undroppable: string[] = [];
  /** The roles that get USAGE on each new schema. */
  readonly futureSchemaUsers = new Set<string>();
  /** By `sqlOf` their paths. */
  readonly schemaGrants = new Map<string, { owner: string; users: Set<string> }>();
  readonly schemaComments = new Map<string, string>();
  readonly sessions = new Set<Session>();
  readonly locks = new Map<Described, Session>();
  readonly folder = mkdtempSync(join(tmpdir(), "freshet-stages-"));
  /** How long a transaction that blocks another may be idle. Snowflake allows five minutes. */
  patience = 2000;
  /** ROWS_PER_RESULTSET, for a session that doesn't set its own. */
  rowsPerResultSet = 0;
  /** How many of a schema's objects SHOW gives without a LIMIT. */
  showLimit = 10_000;
  /** How SHOW GRANTS prints one part of a name. Snowflake doesn't document it. */
  printPart = (part: string): string => (/^[A-Z_][A-Z\d_$]*$/.test(part) ? part : `"${part.replaceAll('"', '""')}"`);
  /** Where uploads go, as in Snowflake's answer to PUT. Default: straight into the stage's folder. */
  cloudStage?: { describe(stage: Described): object; fetch(stage: Described, file: string): Promise<void> };
  #clock = 0;

  private constructor(readonly duckdb: DuckDBInstance) {}

  static async open(): Promise<Account> {
    const options = { autoinstall_known_extensions: "false", autoload_known_extensions: "false", threads: "1" };
    const account = new Account(await DuckDBInstance.create(":memory:", options));
    const connection = await account.duckdb.connect();
    connection.registerScalarFunction(
      DuckDBScalarFunction.create({
        name: "sf_parse_json",
        returnType: VARCHAR,
        parameterTypes: [VARCHAR],
        mainFunction(_, input, output) {
          const texts = input.getColumnValues(0);
          for (const [at, text] of texts.entries()) output.setItem(at, text === null ? null : asVariant(String(text)));
          output.flush();
        },
      }),
    );
    await connection.run("ATTACH ':memory:' AS SNOWFLAKE; CREATE SCHEMA SNOWFLAKE.PUBLIC");
    connection.closeSync();
    return account;
  }

  /** A time that no other object was created at. */
  now(): string {
    this.#clock = Math.max(Date.now(), this.#clock + 1);
    return new Date(this.#clock).toISOString().slice(0, -1).replace("T", " ");
  }

  async close(): Promise<void> {
    for (const session of this.sessions) await session.end();
    this.duckdb.closeSync();
    rmSync(this.folder, { recursive: true, force: true });
  }
}

let sessionIds = 9_007_199_254_740_993n;

export class Session {
  readonly id = String(sessionIds++);
  /** The statements that have been received and not yet answered. */
  readonly running = new Set<string>();
  readonly parameters = new Map<string, string>();
  readonly history = new History();
  database: string | undefined;
  /** Its client is as good as dead: none of its requests gets through, and nothing tells the account so. */
  cutOff = false;
  cancelled = false;
  idleSince = 0;
  /** The open transaction's statements so far. */
  #transaction: string[] | undefined;
  #begun = false;
  #aborted = false;

  private constructor(
    readonly account: Account,
    readonly connection: DuckDBConnection,
    readonly role: string,
    readonly warehouse: string | undefined,
  ) {}

  static async open(account: Account, role: string, warehouse: string | undefined, database: string) {
    const session = new Session(account, await account.duckdb.connect(), role, warehouse);
    await session.connection.run("SET TimeZone = 'UTC'; SET Calendar = 'gregorian'");
    if (account.databases.has(database)) await session.use(database);
    account.sessions.add(session);
    return session;
  }

  async use(database: string): Promise<void> {
    await this.connection.run(`USE ${sqlOf([database, "PUBLIC"])}`);
    this.database = database;
  }

  /** Fills in the database and the schema, which must exist. */
  path(parts: readonly string[]): Described["path"] {
    const [name, schema = "PUBLIC", database = this.database] = parts.toReversed();
    if (!this.account.databases.get(database)?.has(schema)) throw absent("Schema", `${database}.${schema}`);
    return [database, schema, name];
  }

  visible(): Described[] {
    return [...this.account.objects.values()].filter(({ temporaryIn = this }) => temporaryIn === this);
  }

  find(parts: readonly string[]): Described {
    const path = this.path(parts);
    const found = this.account.objects.get(sqlOf(path));
    if (!found || (found.temporaryIn ?? this) !== this) throw absent("Object", path.join("."));
    return found;
  }

  /** The names and Snowflake types of what a DuckDB query gives. */
  async columnsOf(query: string): Promise<[string, string][]> {
    const rows = await this.read(`DESCRIBE ${query}`);
    return rows.map(([name, type]) => [unheld(name), fromDuckdb(type)]);
  }

  async read(sql: string, connection = this.connection): Promise<string[][]> {
    return (await this.#keepingTransaction(() => connection.runAndReadAll(sql))).getRowsJS() as string[][];
  }

  /** Runs DuckDB statements as one, and returns how many rows the first changed. */
  async write(...statements: string[]): Promise<number> {
    this.#refuseIfAborted();
    const alone = !this.#transaction;
    this.begin();
    // DuckDB's snapshot starts as late as it can, since Snowflake's statements see all that has been committed.
    if (!this.#begun) await this.connection.run("BEGIN");
    this.#begun = true;
    try {
      const counts = await this.#keepingTransaction(async () => {
        const changed = [];
        for (const sql of statements) changed.push((await this.connection.run(sql)).rowsChanged);
        return changed;
      });
      this.#transaction.push(...statements);
      return counts[0];
    } finally {
      if (alone) await this.finish("COMMIT");
    }
  }

  begin(): void {
    this.#transaction ??= [];
  }

  async finish(how: "COMMIT" | "ROLLBACK"): Promise<void> {
    if (how === "ROLLBACK") this.#aborted = false;
    this.#refuseIfAborted();
    const open = this.#begun;
    const written = how === "COMMIT" ? (this.#transaction ?? []) : [];
    this.#transaction = undefined;
    this.#begun = false;
    if (open) await this.connection.run(how);
    for (const sql of written) {
      const [, name = ""] = /^(?:INSERT INTO|UPDATE|DELETE FROM) ((?:"(?:[^"]|"")*"\.?){3})/.exec(sql) ?? [];
      const table = this.account.objects.get(name);
      if (table) table.changedAt = this.account.now();
    }
    for (const [table, holder] of this.account.locks) if (holder === this) this.account.locks.delete(table);
  }

  /** UPDATE and DELETE hold their table until the transaction ends. */
  async lock(table: Described): Promise<void> {
    const { locks } = this.account;
    for (let holder = locks.get(table); holder && holder !== this; holder = locks.get(table)) {
      if (this.cancelled) throw new SqlError("000604", "SQL execution canceled", "57014");
      const idle =
        holder.running.size === 0 && (holder.cutOff || Date.now() - holder.idleSince > this.account.patience);
      if (idle) await holder.#abort();
      else await setTimeout(5);
    }
    locks.set(table, this);
  }

  async end(): Promise<void> {
    if (!this.account.sessions.delete(this)) return;
    this.cancelled = true;
    await this.finish("ROLLBACK");
    for (const [key, { temporaryIn }] of this.account.objects) {
      if (temporaryIn === this) this.account.objects.delete(key);
    }
    this.history.close();
    this.connection.closeSync();
  }

  async #abort(): Promise<void> {
    await this.finish("ROLLBACK");
    this.#aborted = true;
  }

  #refuseIfAborted(): void {
    if (this.#aborted) throw new SqlError("000629", "Your transaction was aborted while it blocked another.", "57014");
  }

  /** A failed statement ends DuckDB's transaction, but leaves Snowflake's open, with all that it has done. */
  async #keepingTransaction<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      if (this.#begun) await this.connection.run(["ROLLBACK", "BEGIN", ...this.#transaction].join(";"));
      throw asSqlError(error);
    }
  }
}

function asSqlError({ message }: Error): SqlError {
  const text = unheld(message.split("\n")[0]);
  if (/^Catalog Error.*does not exist/.test(text)) return new SqlError("002003", text, "42S02");
  if (/^(Conversion|Invalid Input|Out of Range)/.test(text)) return new SqlError("100038", text, "22018");
  if (/^INTERRUPT/i.test(text)) return new SqlError("000604", "SQL execution canceled", "57014");
  return new SqlError("001003", `SQL compilation error: ${text}`);
}

import Sqlite from "better-sqlite3";
import { withFullFolder } from "../src/domain/errors.js";
import { PAGE_SIZE, pagesOf } from "./pages.js";

interface Row {
  readonly key: string;
  readonly value: string;
}

interface SpillTable {
  readonly sqlite: Sqlite.Database;
  readonly insert: Sqlite.Statement<[string, string]>;
  readonly remove: Sqlite.Statement<[string]>;
  readonly select: Sqlite.Statement<[string], Row>;
  readonly page: Sqlite.Statement<[string, string], Row>;
}

/** A map of values by their `key`, which keeps listings out of memory. Its temporary file is gone even after a kill. */
export class SpillMap<Value extends { readonly key: string }> {
  #table: SpillTable | undefined;
  #size = 0;

  get size(): number {
    return this.#size;
  }

  /** Adds a value, unless its key already has one. */
  add(value: Value): void {
    this.#table ??= createTable();
    try {
      this.#size += this.#table.insert.run(value.key, JSON.stringify(value)).changes;
    } catch (error) {
      throw withFullFolder(error, process.env.SQLITE_TMPDIR ?? process.env.TMPDIR ?? "/var/tmp");
    }
  }

  delete(key: string): void {
    this.#size -= this.#table?.remove.run(key).changes ?? 0;
  }

  has(key: string): boolean {
    return this.#table?.select.get(key) !== undefined;
  }

  get(key: string): Value | undefined {
    const row = this.#table?.select.get(key);
    return row && (JSON.parse(row.value) as Value);
  }

  /** All values, in the byte order of their keys. */
  pages(): AsyncIterable<Value[]> {
    return pagesOf((from) => this.#page(from));
  }

  /** The values whose keys start with a prefix. */
  async *under(prefix: string): AsyncIterable<Value[]> {
    yield* pagesOf((from) => this.#page(from, prefix), prefix);
  }

  /** Iterates synchronously, for use inside a transaction, which can't wait between pages. */
  *[Symbol.iterator](): Iterator<Value> {
    for (const row of this.#table?.sqlite.prepare<[], Row>("SELECT * FROM map ORDER BY key").iterate() ?? []) {
      yield JSON.parse(row.value) as Value;
    }
  }

  close(): void {
    this.#table?.sqlite.close();
  }

  #page(from: string, prefix = ""): Value[] {
    return this.#table?.page.all(from, prefix).map((row) => JSON.parse(row.value) as Value) ?? [];
  }
}

function createTable(): SpillTable {
  const sqlite = new Sqlite("");
  sqlite.exec("CREATE TABLE map (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID; BEGIN");
  return {
    sqlite,
    insert: sqlite.prepare("INSERT OR IGNORE INTO map VALUES (?, ?)"),
    remove: sqlite.prepare("DELETE FROM map WHERE key = ?"),
    select: sqlite.prepare("SELECT * FROM map WHERE key = ?"),
    // No UTF-8 text has the byte FF, so the prefix followed by it sorts after every key that has the prefix.
    page: sqlite.prepare(
      `SELECT * FROM map WHERE key >= ? AND key < (? || CAST(x'ff' AS TEXT)) ORDER BY key LIMIT ${PAGE_SIZE}`,
    ),
  };
}

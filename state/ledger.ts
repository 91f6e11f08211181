import { DAY } from "../src/domain/duration.js";
import { type LedgerRecord, UNKNOWN_FILE, UNKNOWN_VERSION } from "../src/domain/ledger.js";
import type { SourceFile } from "../src/domain/source-file.js";
import type { Database } from "./database.js";
import { PAGE_SIZE, pagesOf } from "./pages.js";

type Row = Omit<LedgerRecord, "kept" | "saved"> & { readonly kept: number; readonly saved: number };

const FIELDS =
  "key, size, version, modified, slice, rows, missed_at, absence, kept, pending, written_by, saved, skipped";
const SELECT = `SELECT key, size, version, modified, slice, rows, missed_at AS missedAt, absence, kept, pending,
                       written_by AS writtenBy, saved, skipped
                FROM ledger WHERE owner = ?`;
const SAME_KEY = "SELECT 1 FROM ledger AS other WHERE other.owner = ? AND other.key = ledger.key";

/** The files of one generation, or of one intent. */
export class Ledger {
  readonly #database: Database;
  readonly #owner: string;

  constructor(database: Database, owner: string) {
    this.#database = database;
    this.#owner = owner;
  }

  get(key: string): LedgerRecord | undefined {
    const row = this.#database.get<Row>(`${SELECT} AND key = ?`, this.#owner, key);
    return row && fromRow(row);
  }

  /**
   * Returns the files that aren't recorded as delivered in this version. It is several times quicker than a `get` of
   * each.
   */
  news(files: readonly SourceFile[]): SourceFile[] {
    const sql = `SELECT 1 FROM ledger WHERE owner = ? AND key = ? AND size = ? AND version = ? AND modified = ?
                 AND pending IS NULL AND skipped IS NULL AND missed_at IS NULL`;
    const isNews = ({ key, size, version, modified }: SourceFile): boolean =>
      version === UNKNOWN_VERSION || !this.#database.get(sql, this.#owner, key, size, version, modified);
    return this.#database.snapshot(() => files.filter(isNews));
  }

  count(): number {
    return this.#database.get<{ n: number }>("SELECT count(*) AS n FROM ledger WHERE owner = ?", this.#owner)?.n ?? 0;
  }

  /** The latest modification time on each of the last `days` days in UTC that have one. */
  lastModifiedByDay(days: number): number[] {
    const sql = `SELECT max(modified) AS time FROM ledger WHERE owner = ? AND pending IS NULL
                 GROUP BY CAST(modified / ${DAY} AS INTEGER) ORDER BY time DESC LIMIT ?`;
    return this.#database.all<{ time: number }>(sql, this.#owner, days).map(({ time }) => time);
  }

  /** Whether some file is known to have been delivered. */
  hasConfirmed(): boolean {
    return this.#database.get("SELECT 1 FROM ledger WHERE owner = ? AND pending IS NULL", this.#owner) !== undefined;
  }

  hasPendingWrites(): boolean {
    const sql = "SELECT 1 FROM ledger INDEXED BY ledger_pending WHERE owner = ? AND pending = 'write'";
    return this.#database.get(sql, this.#owner) !== undefined;
  }

  /** `pages`, for use within a transaction. */
  all(): Iterable<LedgerRecord[]> {
    return this.#pagesWhere("true");
  }

  /** The files that `other` lacks, or is about to remove. */
  goneFrom(other: Ledger): Iterable<LedgerRecord[]> {
    return this.#pagesWhere(`NOT EXISTS (${SAME_KEY} AND other.pending IS NOT 'remove')`, other.#owner);
  }

  /** The delivered files that `other` lacks, or is known to have in another version. */
  newTo(other: Ledger): Iterable<LedgerRecord[]> {
    const isAlike = `ledger.version = '${UNKNOWN_VERSION}' OR (other.version, other.size) = (ledger.version, ledger.size)`;
    return this.#pagesWhere(`pending IS NULL AND NOT EXISTS (${SAME_KEY} AND (${isAlike}))`, other.#owner);
  }

  /** The keys of the files that have given rows. */
  keysWithRows(): string[] {
    const sql = "SELECT key FROM ledger WHERE owner = ? AND rows > 0 ORDER BY key";
    return this.#database.all<{ key: string }>(sql, this.#owner).map(({ key }) => key);
  }

  pages(): AsyncIterable<LedgerRecord[]> {
    const sql = `${SELECT} AND key >= ? ORDER BY key LIMIT ${PAGE_SIZE}`;
    return pagesOf((from) => this.#database.all<Row>(sql, this.#owner, from).map(fromRow));
  }

  pending(action: NonNullable<LedgerRecord["pending"]>): AsyncIterable<LedgerRecord[]> {
    const sql = `${SELECT.replace("FROM ledger", "FROM ledger INDEXED BY ledger_pending")}
                 AND pending = ? AND key >= ? ORDER BY key LIMIT ${PAGE_SIZE}`;
    return pagesOf((from) => this.#database.all<Row>(sql, this.#owner, action, from).map(fromRow));
  }

  /** The first `limit` bad files that were skipped, and that the source still has. */
  skipped(limit: number): LedgerRecord[] {
    const sql = `${SELECT.replace("FROM ledger", "FROM ledger INDEXED BY ledger_skipped")}
                 AND skipped IS NOT NULL AND missed_at IS NULL ORDER BY key LIMIT ?`;
    return this.#database.all<Row>(sql, this.#owner, limit).map(fromRow);
  }

  /** Some of the delivered files whose keys have `search`, from the last key to the first. */
  find(search: string, before: string | undefined, limit: number): LedgerRecord[] {
    const bound = before === undefined ? [] : [before];
    const sql = `${SELECT} ${bound.length > 0 ? "AND key < ?" : ""} AND instr(lower(key), lower(?)) > 0 AND key <> ?
                 AND pending IS NULL AND (skipped IS NULL OR rows > 0) ORDER BY key DESC LIMIT ?`;
    return this.#database.all<Row>(sql, this.#owner, ...bound, search, UNKNOWN_FILE, limit).map(fromRow);
  }

  put(records: Iterable<LedgerRecord>): void {
    const sql = `INSERT OR REPLACE INTO ledger (owner, ${FIELDS})
                 VALUES (?, ${FIELDS.replace(/\w+/g, "?")})`;
    this.#database.transaction(() => {
      for (const record of records) this.#database.run(sql, this.#owner, ...valuesOf(record));
    });
  }

  delete(keys: Iterable<string>): void {
    this.#database.transaction(() => {
      for (const key of keys) this.#database.run("DELETE FROM ledger WHERE owner = ? AND key = ?", this.#owner, key);
    });
  }

  /** Deletes the records that are pending removal. For a table, where the rows go in the same commit. */
  forgetRemoved(): void {
    this.#database.run("DELETE FROM ledger WHERE owner = ? AND pending = 'remove'", this.#owner);
  }

  clear(): void {
    this.#database.run("DELETE FROM ledger WHERE owner = ?", this.#owner);
  }

  /** Moves every record of another ledger into this one, replacing any with the same key. */
  absorb(other: Ledger): void {
    this.#database.transaction(() => {
      const sql = `INSERT OR REPLACE INTO ledger (owner, ${FIELDS}) SELECT ?, ${FIELDS} FROM ledger WHERE owner = ?`;
      this.#database.run(sql, this.#owner, other.#owner);
      other.clear();
    });
  }

  /** Forgets which backfill wrote each file. */
  clearWriters(): void {
    this.#database.run("UPDATE ledger SET written_by = NULL WHERE owner = ? AND written_by IS NOT NULL", this.#owner);
  }

  *#pagesWhere(condition: string, ...parameters: unknown[]): Iterable<LedgerRecord[]> {
    const sql = `${SELECT} AND key >= ? AND ${condition} ORDER BY key LIMIT ${PAGE_SIZE}`;
    for (let from = ""; ; ) {
      const page = this.#database.all<Row>(sql, this.#owner, from, ...parameters).map(fromRow);
      if (page.length > 0) yield page;
      if (page.length < PAGE_SIZE) return;
      from = `${page.at(-1)?.key}\0`;
    }
  }
}

function fromRow(row: Row): LedgerRecord {
  return { ...row, kept: row.kept === 1, saved: row.saved === 1 };
}

/** In the order of `FIELDS`. Binding by name takes twice as long. */
function valuesOf(record: LedgerRecord): unknown[] {
  const { key, size, version, modified, slice, rows, missedAt, absence, kept, pending, writtenBy, saved } = record;
  return [
    key,
    size,
    version,
    modified,
    slice,
    rows,
    missedAt,
    absence,
    +kept,
    pending,
    writtenBy,
    +saved,
    record.skipped,
  ];
}

import type { Entry, EntryStatus, Terms } from "../src/domain/contents.js";
import type { Database } from "./database.js";
import { Texts } from "./texts.js";

type Row = Omit<Entry, "terms" | "replaces"> & { readonly terms: number; readonly replaces: number };

const CHANGING =
  "chunk, status, file, origin, modified, loaded_at, sequence, terms, added_by, ended_at, ended_by, replaces";
const UPSERT = `ON CONFLICT DO UPDATE SET (${CHANGING}) = (${CHANGING.replace(/\w+/g, "excluded.$&")})`;
const FIELDS = `id, chunk, status, file, origin, modified, loaded_at AS loadedAt, sequence, terms, added_by AS addedBy,
  ended_at AS endedAt, ended_by AS endedBy, replaces`;

/** The entries of one generation, or of one intent. */
export class Contents {
  readonly #database: Database;
  readonly #owner: string;

  constructor(database: Database, owner: string) {
    this.#database = database;
    this.#owner = owner;
  }

  /** The entries that have a status, the oldest first. */
  list(status: EntryStatus = "live"): Entry[] {
    const from = status === "live" ? "entries WHERE" : "entries INDEXED BY entries_ended WHERE status <> 'live' AND";
    const sql = `SELECT ${FIELDS} FROM ${from} owner = ? AND status = ? ORDER BY id`;
    return this.#entriesOf(() => this.#database.all<Row>(sql, this.#owner, status));
  }

  /** The entries of every status. */
  all(): Entry[] {
    return this.#entriesOf(() => this.#database.all<Row>(`SELECT ${FIELDS} FROM entries WHERE owner = ?`, this.#owner));
  }

  /** The distinct terms of the live entries. */
  liveTerms(): Terms[] {
    const termsOf = new Texts(this.#database).reader<Terms>();
    const sql = "SELECT DISTINCT terms FROM entries WHERE owner = ? AND status = 'live'";
    return this.#database.snapshot(() =>
      this.#database.all<Pick<Row, "terms">>(sql, this.#owner).map(({ terms }) => termsOf(terms)),
    );
  }

  /** The entries of some files that have a status. */
  ofFiles(files: Iterable<string>, status: EntryStatus = "live"): Entry[] {
    const sql = `SELECT ${FIELDS} FROM entries INDEXED BY entries_by_file WHERE file = ? AND owner = ? AND status = ?`;
    return this.#entriesOf(() => [...files].flatMap((file) => this.#database.all<Row>(sql, file, this.#owner, status)));
  }

  /** The entries, of any status, whose chunks lie in some segments. The oldest come first. */
  inSegments(segments: Iterable<string>): Entry[] {
    const sql = `SELECT ${FIELDS} FROM entries WHERE owner = ?
      AND chunk IN (SELECT id FROM chunks WHERE segment IN (SELECT value FROM json_each(?))) ORDER BY id`;
    return this.#entriesOf(() => this.#database.all<Row>(sql, this.#owner, JSON.stringify([...segments])));
  }

  /** Adds entries, replacing any with the same id. */
  put(entries: Iterable<Entry>): void {
    const sql = `INSERT INTO entries (owner, id, ${CHANGING}) VALUES (?, ?, ${CHANGING.replace(/\w+/g, "?")}) ${UPSERT}`;
    this.#database.transaction(() => {
      const idOf = new Texts(this.#database).writer();
      for (const entry of entries) {
        const { id, chunk, status, file, origin, modified, loadedAt, sequence, addedBy, endedAt, endedBy } = entry;
        const values = [id, chunk, status, file, origin, modified, loadedAt, sequence, idOf(entry.terms)];
        this.#database.run(sql, this.#owner, ...values, addedBy, endedAt, endedBy, entry.replaces ? 1 : 0);
      }
    });
  }

  replaceAll(entries: Iterable<Entry>): void {
    this.#database.transaction(() => {
      this.clear();
      this.put(entries);
    });
  }

  /** Moves an intent's entries into these contents. One whose status is `removed` is deleted. */
  absorb(intent: Contents): void {
    this.#database.transaction(() => {
      this.#database.run(
        `INSERT INTO entries (owner, id, ${CHANGING}) SELECT ?, id, ${CHANGING} FROM entries WHERE owner = ? ${UPSERT}`,
        this.#owner,
        intent.#owner,
      );
      intent.clear();
      this.deleteEnded("removed");
    });
  }

  /** Whether some entry with a status ended before an instant. */
  hasEnded(status: Exclude<EntryStatus, "live">, before: number): boolean {
    const sql = `SELECT 1 FROM entries INDEXED BY entries_ended
      WHERE status <> 'live' AND owner = ? AND status = ? AND ended_at < ?`;
    return this.#database.get(sql, this.#owner, status, before) !== undefined;
  }

  /** Deletes the entries that have a status other than `live`, and with `before` only those that ended before then. */
  deleteEnded(status: Exclude<EntryStatus, "live">, before?: number): void {
    this.#database.run(
      `DELETE FROM entries INDEXED BY entries_ended WHERE status <> 'live' AND owner = @owner AND status = @status
       AND (@before IS NULL OR ended_at < @before)`,
      { owner: this.#owner, status, before: before ?? null },
    );
  }

  clear(): void {
    this.#database.run("DELETE FROM entries WHERE owner = ?", this.#owner);
  }

  #entriesOf(fetch: () => Row[]): Entry[] {
    const termsOf = new Texts(this.#database).reader<Terms>();
    return this.#database.snapshot(() =>
      fetch().map((row) => ({ ...row, terms: termsOf(row.terms), replaces: row.replaces === 1 })),
    );
  }
}

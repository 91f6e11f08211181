import type { Slice } from "../src/domain/slices.js";
import type { Database } from "./database.js";

/** The gaps that have been announced, and those that have been dismissed. */
export class Gaps {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** The dismissed gaps, each with the note given for it. */
  dismissed(entity: number): Map<Slice, string> {
    const sql = "SELECT slice, dismissal FROM gaps WHERE entity = ? AND dismissal IS NOT NULL ORDER BY slice";
    const rows = this.#database.all<{ slice: Slice; dismissal: string }>(sql, entity);
    return new Map(rows.map(({ slice, dismissal }) => [slice, dismissal]));
  }

  /** The gaps that have been announced or dismissed. */
  known(entity: number): Set<Slice> {
    const rows = this.#database.all<{ slice: Slice }>("SELECT slice FROM gaps WHERE entity = ?", entity);
    return new Set(rows.map(({ slice }) => slice));
  }

  dismiss(entity: number, slice: Slice, note: string): void {
    this.#database.run("INSERT OR REPLACE INTO gaps VALUES (?, ?, ?)", entity, slice, note);
  }

  clear(entity: number): void {
    this.#database.run("DELETE FROM gaps WHERE entity = ?", entity);
  }

  /** Records which gaps there are now. */
  announce(entity: number, slices: readonly Slice[]): void {
    this.#database.transaction(() => {
      this.#database.run(
        "DELETE FROM gaps WHERE entity = ? AND dismissal IS NULL AND slice NOT IN (SELECT value FROM json_each(?))",
        entity,
        JSON.stringify(slices),
      );
      for (const slice of slices) this.#database.run("INSERT OR IGNORE INTO gaps VALUES (?, ?, NULL)", entity, slice);
    });
  }
}

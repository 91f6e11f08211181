import type { Notice } from "../src/domain/notice.js";
import type { Database } from "./database.js";

/** Notices whose publication has been committed, and that aren't in the share yet. */
export class Notices {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  add(entity: number, place: string, notice: Notice): void {
    const sql = "INSERT OR IGNORE INTO notices VALUES (?, ?, ?, ?)";
    this.#database.run(sql, notice.id, entity, place, JSON.stringify(notice));
  }

  due(entity: number, place: string): Notice[] {
    return this.#database
      .all<{ notice: string }>(
        "SELECT notice FROM notices WHERE entity = ? AND place = ? ORDER BY rowid",
        entity,
        place,
      )
      .map((row) => JSON.parse(row.notice) as Notice);
  }

  delete(id: string): void {
    this.#database.run("DELETE FROM notices WHERE id = ?", id);
  }
}

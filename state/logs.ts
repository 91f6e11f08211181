import type { LogLine } from "../src/domain/run.js";
import type { Database } from "./database.js";

/** What each run has logged. */
export class Logs {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  add(entity: number, run: string, lines: readonly LogLine[]): void {
    const sql = "INSERT INTO logs (entity, run, at, line) VALUES (?, ?, ?, ?)";
    this.#database.transaction(() => {
      for (const line of lines) this.#database.run(sql, entity, run, Date.parse(line.at), JSON.stringify(line));
    });
  }

  of(entities: readonly number[], run: string): LogLine[] {
    const sql = "SELECT line FROM logs WHERE run = ? AND entity IN (SELECT value FROM json_each(?)) ORDER BY position";
    return this.#database
      .all<{ line: string }>(sql, run, JSON.stringify(entities))
      .map(({ line }) => JSON.parse(line) as LogLine);
  }

  deleteBefore(entity: number, instant: number): void {
    this.#database.run("DELETE FROM logs WHERE entity = ? AND at < ?", entity, instant);
  }
}

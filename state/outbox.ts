import type { Alert } from "../src/domain/alert.js";
import type { Database } from "./database.js";

export interface OutboxEntry {
  readonly position: number;
  readonly alert: Alert;
  readonly tries: number;
  readonly nextAt: number;
  /** The receiver rejected this alert in particular, so later alerts needn't wait for it. */
  readonly particular: boolean;
}

/** Alerts that haven't been delivered yet, with a row for each destination. */
export class Outbox {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  add(destination: string, alert: Alert, now: number): void {
    const sql =
      "INSERT INTO outbox (destination, alert, created_at, tries, next_at, particular) VALUES (?, ?, ?, 0, 0, 0)";
    this.#database.run(sql, destination, JSON.stringify(alert), now);
  }

  /** The oldest alert for a destination whose position is after `after`. */
  next(destination: string, after: number): OutboxEntry | undefined {
    const row = this.#database.get<Omit<OutboxEntry, "alert" | "particular"> & { alert: string; particular: number }>(
      `SELECT position, alert, tries, next_at AS nextAt, particular FROM outbox
       WHERE destination = ? AND position > ? ORDER BY position LIMIT 1`,
      destination,
      after,
    );
    return row && { ...row, alert: JSON.parse(row.alert) as Alert, particular: row.particular === 1 };
  }

  postpone(position: number, until: number, particular: boolean): void {
    this.#database.run(
      "UPDATE outbox SET tries = tries + 1, next_at = ?, particular = ? WHERE position = ?",
      until,
      +particular,
      position,
    );
  }

  redirect(from: string, to: string): void {
    this.#database.run("UPDATE outbox SET destination = ?, tries = 0, next_at = 0 WHERE destination = ?", to, from);
  }

  /** The destinations that have an alert waiting. */
  destinations(): string[] {
    const rows = this.#database.all<{ destination: string }>("SELECT DISTINCT destination FROM outbox");
    return rows.map(({ destination }) => destination);
  }

  delete(position: number): void {
    this.#database.run("DELETE FROM outbox WHERE position = ?", position);
  }

  /** Deletes the alerts created before an instant, and returns how many there were. */
  deleteBefore(instant: number): number {
    if (!this.#database.get("SELECT 1 FROM outbox WHERE created_at < ?", instant)) return 0;
    return this.#database.run("DELETE FROM outbox WHERE created_at < ?", instant);
  }

  counts(destinations: readonly string[]): { readonly waiting: number; readonly failing: number } {
    const sql = `SELECT count(*) AS waiting, count(nullif(tries, 0)) AS failing FROM outbox
                 WHERE destination IN (SELECT value FROM json_each(?))`;
    return this.#database.get(sql, JSON.stringify(destinations)) ?? { waiting: 0, failing: 0 };
  }
}

import type { Database } from "./database.js";

export interface Schedule {
  /** The cron expression and zone that `servedAt` was counted by. */
  readonly rule: string;
  /** No scheduled run is still due for any time up to this one. */
  readonly servedAt: number;
  readonly paused: boolean;
}

export class Schedules {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  get(transfer: string): Schedule | undefined {
    const sql = "SELECT rule, served_at AS servedAt, paused FROM schedules WHERE transfer = ?";
    const row = this.#database.get<Omit<Schedule, "paused"> & { paused: number }>(sql, transfer);
    return row && { ...row, paused: row.paused === 1 };
  }

  put(transfer: string, { rule, servedAt, paused }: Schedule): void {
    this.#database.run(
      "INSERT OR REPLACE INTO schedules VALUES (?, ?, ?, ?)",
      transfer,
      rule,
      Math.floor(servedAt),
      +paused,
    );
  }
}

import type { StoredConsent } from "../src/domain/consent.js";
import type { Database } from "./database.js";

/** A full backfill or a rollback, across all of its attempts. */
export interface Backfill {
  readonly id: string;
  readonly entity: number;
  readonly kind: "backfill" | "rollback";
  /** One that is `running` with no lease was cut off, and resumes. One that has `stopped` waits to be asked for. */
  readonly status: "running" | "stopped" | "published" | "abandoned";
  readonly fingerprint: string;
  readonly consent: StoredConsent;
  readonly updatedAt: number;
}

export class Backfills {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  unfinished(entity: number): Backfill | undefined {
    const row = this.#database.get<Omit<Backfill, "consent"> & { consent: string }>(
      `SELECT id, entity, kind, status, fingerprint, consent, updated_at AS updatedAt
       FROM backfills WHERE entity = ? AND status IN ('running', 'stopped')`,
      entity,
    );
    return row && { ...row, consent: JSON.parse(row.consent) as StoredConsent };
  }

  put(backfill: Backfill): void {
    this.#database.run(
      `INSERT INTO backfills VALUES (@id, @entity, @kind, @status, @fingerprint, @consent, @updatedAt)
       ON CONFLICT (id) DO UPDATE SET (status, consent, updated_at) = (@status, @consent, @updatedAt)`,
      { ...backfill, consent: JSON.stringify(backfill.consent) },
    );
  }

  /** Only a running one stops. */
  stop(id: string, now: number): void {
    const sql = "UPDATE backfills SET status = 'stopped', updated_at = ? WHERE id = ? AND status = 'running'";
    this.#database.run(sql, now, id);
  }

  finish(id: string, status: "published" | "abandoned", now: number): void {
    this.#database.transaction(() => {
      this.#database.run("UPDATE backfills SET status = ?, updated_at = ? WHERE id = ?", status, now, id);
      this.#database.run("DELETE FROM units WHERE backfill = ?", id);
    });
  }

  /** The results of its finished units, as they were saved. */
  units<Result>(backfill: string): Result[] {
    return this.#database
      .all<{ result: string }>("SELECT result FROM units WHERE backfill = ? ORDER BY rowid", backfill)
      .map((row) => JSON.parse(row.result) as Result);
  }

  saveUnit(backfill: string, result: { readonly id: string }): void {
    this.#database.run("INSERT OR REPLACE INTO units VALUES (?, ?, ?)", backfill, result.id, JSON.stringify(result));
  }

  deleteUnit(backfill: string, id: string): void {
    this.#database.run("DELETE FROM units WHERE backfill = ? AND id = ?", backfill, id);
  }
}

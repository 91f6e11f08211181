import type { Recipient } from "../src/domain/recipient.js";
import type { Database } from "./database.js";

export interface RecipientRecord extends Recipient {
  readonly id: string;
  readonly isRevoked: boolean;
}

interface Row extends Omit<RecipientRecord, "expiresAt" | "createdAt" | "isRevoked"> {
  readonly expiresAt: number | null;
  readonly createdAt: number;
  readonly isRevoked: number;
}

/** Recipients, by their tokens' hashes. A revoked one stays, so that the access log can name it. */
export class Recipients {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  add(id: string, hash: string, { expiresAt, createdAt, ...recipient }: Recipient): void {
    const sql = `INSERT INTO recipients (id, hash, name, share, endpoint, expires_at, created_at, created_by)
                 VALUES (@id, @hash, @name, @share, @endpoint, @expiresAt, @createdAt, @createdBy)`;
    const times = { expiresAt: expiresAt === null ? null : Date.parse(expiresAt), createdAt: Date.parse(createdAt) };
    this.#database.run(sql, { id, hash, ...recipient, ...times });
  }

  /** Oldest first. */
  all(): RecipientRecord[] {
    return this.#where("true ORDER BY rowid");
  }

  withHash(hash: string): RecipientRecord | undefined {
    return this.#where("hash = ?", hash)[0];
  }

  withId(id: string): RecipientRecord | undefined {
    return this.#where("id = ?", id)[0];
  }

  revoke(id: string, at: number, actor: string): void {
    const sql = "UPDATE recipients SET revoked_at = ?, revoked_by = ? WHERE id = ? AND revoked_at IS NULL";
    this.#database.run(sql, at, actor, id);
  }

  /** Revokes the recipients that another state has revoked. */
  takeRevocations(other: Recipients): void {
    const sql = "SELECT id, revoked_at AS at, revoked_by AS actor FROM recipients WHERE revoked_at IS NOT NULL";
    for (const { id, at, actor } of other.#database.all<{ id: string; at: number; actor: string }>(sql))
      this.revoke(id, at, actor);
  }

  #where(condition: string, ...parameters: unknown[]): RecipientRecord[] {
    const sql = `SELECT id, name, share, endpoint, expires_at AS expiresAt, created_at AS createdAt,
                        created_by AS createdBy, revoked_at IS NOT NULL AS isRevoked
                 FROM recipients WHERE ${condition}`;
    return this.#database.all<Row>(sql, ...parameters).map((row) => ({
      ...row,
      expiresAt: row.expiresAt === null ? null : new Date(row.expiresAt).toISOString(),
      createdAt: new Date(row.createdAt).toISOString(),
      isRevoked: row.isRevoked === 1,
    }));
  }
}

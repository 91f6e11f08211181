import type { Access, AccessRequest } from "../src/domain/recipient.js";
import type { Database } from "./database.js";

export interface AccessQuery {
  /** A recipient's name. It matches every recipient that has had that name, revoked ones too. */
  readonly recipient?: string;
  /** The id of the last entry on the previous page. */
  readonly after?: number;
  readonly limit: number;
}

/** The log of Delta Sharing recipients' requests. */
export class Accesses {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Logs a request. Of requests with the same `once` key, only the first is kept. */
  add(recipient: string, at: number, request: AccessRequest, once?: string): void {
    const sql = "INSERT INTO accesses (recipient, at, once, request) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
    this.#database.run(sql, recipient, at, once ?? null, JSON.stringify(request));
  }

  /** Newest first. */
  list({ recipient, after = Number.MAX_SAFE_INTEGER, limit }: AccessQuery): Access[] {
    const sql = `SELECT accesses.id, at, name, request FROM accesses JOIN recipients ON recipients.id = recipient
                 WHERE accesses.id < @after AND (@name IS NULL OR name = @name) ORDER BY accesses.id DESC LIMIT @limit`;
    return this.#database
      .all<{ id: number; at: number; name: string; request: string }>(sql, { name: recipient ?? null, after, limit })
      .map(({ id, at, name, request }) => ({
        id,
        at: new Date(at).toISOString(),
        recipient: name,
        ...(JSON.parse(request) as AccessRequest),
      }));
  }

  lastServed(recipient: string): string | null {
    const sql = "SELECT at FROM accesses WHERE recipient = ? AND request ->> 'outcome' = 'served' ORDER BY id DESC";
    const last = this.#database.get<{ at: number }>(sql, recipient);
    return last ? new Date(last.at).toISOString() : null;
  }

  deleteBefore(instant: number): void {
    this.#database.run("DELETE FROM accesses WHERE at < ?", instant);
  }
}

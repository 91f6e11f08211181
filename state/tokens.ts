import type { Database } from "./database.js";

/** Each role may do all that the earlier ones may. */
export const ROLES = ["viewer", "operator", "admin"] as const;
export type Role = (typeof ROLES)[number];

/** What is known of an API token. The token itself is not kept. */
export interface TokenRecord {
  readonly name: string;
  readonly role: Role;
  /** The transfers that the token is limited to. Null for all of them. */
  readonly transfers: readonly string[] | null;
  readonly createdAt: string;
  readonly createdBy: string;
}

interface Row extends Omit<TokenRecord, "transfers" | "createdAt"> {
  readonly transfers: string | null;
  readonly createdAt: number;
}

/** API tokens, by their hashes. A revoked one stays in the table, and is found by nothing but `isUnused`. */
export class Tokens {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  add(hash: string, { name, role, transfers, createdAt, createdBy }: TokenRecord): void {
    const sql = "INSERT INTO tokens (hash, name, role, transfers, created_at, created_by) VALUES (?, ?, ?, ?, ?, ?)";
    this.#database.run(sql, hash, name, role, transfers && JSON.stringify(transfers), Date.parse(createdAt), createdBy);
  }

  /** Oldest first. */
  list(): TokenRecord[] {
    return this.#where("true ORDER BY id");
  }

  withHash(hash: string): TokenRecord | undefined {
    return this.#where("hash = ?", hash)[0];
  }

  revoke(name: string, at: number, actor: string): void {
    const sql = "UPDATE tokens SET revoked_at = ?, revoked_by = ? WHERE name = ? AND revoked_at IS NULL";
    this.#database.run(sql, at, actor, name);
  }

  /** Revokes the tokens that another state has revoked. */
  takeRevocations(other: Tokens): void {
    const sql = "UPDATE tokens SET revoked_at = @at, revoked_by = @actor WHERE hash = @hash AND revoked_at IS NULL";
    const revoked = "SELECT hash, revoked_at AS at, revoked_by AS actor FROM tokens WHERE revoked_at IS NOT NULL";
    for (const revocation of other.#database.all(revoked)) this.#database.run(sql, revocation);
  }

  /** Whether no token has ever been made. */
  isUnused(): boolean {
    return this.#database.get("SELECT 1 FROM tokens LIMIT 1") === undefined;
  }

  #where(condition: string, ...parameters: unknown[]): TokenRecord[] {
    const sql = `SELECT name, role, transfers, created_at AS createdAt, created_by AS createdBy FROM tokens
                 WHERE revoked_at IS NULL AND ${condition}`;
    return this.#database.all<Row>(sql, ...parameters).map((row) => ({
      ...row,
      transfers: row.transfers === null ? null : (JSON.parse(row.transfers) as string[]),
      createdAt: new Date(row.createdAt).toISOString(),
    }));
  }
}

import { findTable } from "./catalog.js";
import { literal, qualified, type Relation } from "./names.js";
import type { Session } from "./session.js";
import type { ShareSettings } from "./settings.js";

/**
 * An object or account that was added to a secure share. The kind `KNOWN`, with no share, only says that the named
 * table has a record.
 */
export interface ShareGrant {
  readonly share: string;
  readonly kind: "DATABASE" | "SCHEMA" | "TABLE" | "ACCOUNT" | "KNOWN";
  /** Spelled as `shown` does. */
  readonly name: string;
}

export function isSame(a: ShareGrant, b: ShareGrant): boolean {
  return a.share === b.share && a.kind === b.kind && a.name === b.name;
}

/**
 * What Freshet has granted for one schema's tables. A grant is DDL and joins no transaction, so its row is written
 * before it is made and deleted after it is revoked: a kill can leave a row too many, and never one too few.
 */
export class GrantRecord {
  readonly #session: Session;
  readonly #table: Relation;
  readonly #schema: string;

  constructor(session: Session, { database, schema, private: hidden }: ShareSettings) {
    this.#session = session;
    this.#table = { database, schema: hidden, name: "_FRESHET_GRANTS" };
    this.#schema = literal(schema);
  }

  async all(): Promise<ShareGrant[]> {
    if (!(await findTable(this.#session, this.#table))) return [];
    const rows = await this.#session.query<{ SHARE_NAME: string; KIND: ShareGrant["kind"]; NAME: string }>(
      `SELECT DISTINCT SHARE_NAME, KIND, NAME FROM ${qualified(this.#table)} WHERE FOR_SCHEMA = ${this.#schema}`,
    );
    return rows.map(({ SHARE_NAME, KIND, NAME }) => ({ share: SHARE_NAME, kind: KIND, name: NAME }));
  }

  /** The private schema must exist. */
  async add(grants: readonly ShareGrant[]): Promise<void> {
    if (grants.length === 0) return;
    const table = qualified(this.#table);
    const rows = grants.map(
      ({ share, kind, name }) => `(${this.#schema}, ${[share, kind, name].map(literal).join(", ")})`,
    );
    await this.#session.query(
      `CREATE TABLE IF NOT EXISTS ${table} (FOR_SCHEMA VARCHAR, SHARE_NAME VARCHAR, KIND VARCHAR, NAME VARCHAR)`,
    );
    await this.#session.query(`INSERT INTO ${table} VALUES ${rows.join(", ")}`);
  }

  async forget(grants: readonly ShareGrant[]): Promise<void> {
    if (grants.length === 0) return;
    const tests = grants.map(
      ({ share, kind, name }) => `(SHARE_NAME = ${literal(share)} AND KIND = '${kind}' AND NAME = ${literal(name)})`,
    );
    await this.#session.query(
      `DELETE FROM ${qualified(this.#table)} WHERE FOR_SCHEMA = ${this.#schema} AND (${tests.join(" OR ")})`,
    );
  }
}

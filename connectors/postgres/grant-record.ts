import { findRelation } from "./catalog.js";
import { advisoryLock } from "./locks.js";
import type { Name } from "./names.js";
import { revokeAll } from "./privileges.js";
import type { Session } from "./session.js";
import { qualified } from "./sql.js";

/** Stands for a table's name in the record of USAGE on the schema. No table's name is empty. */
export const THE_SCHEMA = "";

/**
 * The grants that Freshet made, each recorded in the transaction that made it. A role is stored by its oid, 0 for
 * PUBLIC, so a renamed role is followed and a new one with a dropped one's name isn't. A row without a role says that
 * the table has a record.
 */
export class GrantRecord {
  readonly #name: Name;
  readonly #sql: string;

  constructor(privateSchema: string) {
    this.#name = { schema: privateSchema, table: "_freshet_grants" };
    this.#sql = qualified(this.#name);
  }

  async exists(session: Session): Promise<boolean> {
    return (await findRelation(session, this.#name)) !== undefined;
  }

  /** Creates the record's table if need be. The private schema must exist. */
  async prepare(session: Session): Promise<void> {
    if (await this.exists(session)) return;
    await session.run(
      advisoryLock(["schema", this.#name.schema]),
      `CREATE TABLE IF NOT EXISTS ${this.#sql} (
         id uuid PRIMARY KEY DEFAULT gen_random_uuid(), table_schema text NOT NULL, table_name text NOT NULL,
         grantee regrole, granted_at timestamptz NOT NULL DEFAULT clock_timestamp())`,
    );
    await revokeAll(session, this.#sql);
  }

  /**
   * The oids of the roles that Freshet granted a table to. Undefined for a table that was shared before grants were
   * recorded.
   */
  async of(session: Session, { schema, table }: Name): Promise<number[] | undefined> {
    if (!(await this.exists(session))) return undefined;
    const rows = await session.query<{ oid: number | null }>(
      `SELECT DISTINCT grantee::oid AS oid FROM ${this.#sql} WHERE table_schema = $1 AND table_name = $2`,
      schema,
      table,
    );
    return rows.length > 0 ? rows.flatMap(({ oid }) => oid ?? []) : undefined;
  }

  async add(session: Session, { schema, table }: Name, oids: readonly (number | null)[]): Promise<void> {
    if (oids.length === 0) return;
    const sql = `INSERT INTO ${this.#sql} (table_schema, table_name, grantee) SELECT $1, $2, unnest($3::oid[])`;
    await session.query(sql, schema, table, oids);
  }

  /** Deletes the rows of some roles for a table, or all of its rows. */
  async forget(session: Session, { schema, table }: Name, oids: readonly number[] | "all"): Promise<void> {
    if (oids.length === 0 || !(await this.exists(session))) return;
    await session.query(
      `DELETE FROM ${this.#sql} WHERE table_schema = $1 AND table_name = $2
         AND ($3::oid[] IS NULL OR grantee::oid = ANY ($3))`,
      schema,
      table,
      oids === "all" ? null : oids,
    );
  }
}

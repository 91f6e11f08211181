import { FreshetError } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import type { Column } from "../../src/domain/type-model.js";
import { identifier } from "../../src/workbench/sql/sql.js";
import { findRelation, type Relation } from "./catalog.js";
import { advisoryLock } from "./locks.js";
import type { Name } from "./names.js";
import { revokeAll, revokeSchema } from "./privileges.js";
import type { Session } from "./session.js";
import { qualified } from "./sql.js";

/** What Freshet knows of a table that it wrote. */
export interface TableRecord {
  /** These types are more exact than the table's own: they say which struct a `json` column holds, for example. */
  readonly columns: readonly Column[];
  /** Null unless the table is live. */
  readonly mark: string | null;
}

/** The schema that consumers can't read, and its register of the tables that Freshet wrote, here and in the share. */
export class PrivateSchema {
  readonly #register: Name;
  readonly #sql: string;

  constructor(schema: string) {
    this.#register = { schema, table: "_freshet_tables" };
    this.#sql = qualified(this.#register);
  }

  /**
   * Creates the schema and its register if need be. A schema that someone else made keeps its privileges, since access
   * is revoked on each table in it.
   */
  async prepare(session: Session): Promise<void> {
    if (await findRelation(session, this.#register)) return;
    const { schema } = this.#register;
    await session.run(advisoryLock(["schema", schema]));
    if (await ensureSchema(session, schema)) await revokeSchema(session, schema);
    // `relation` keeps a mark from outliving its table. Unlike an oid, a regclass survives pg_dump and pg_upgrade.
    await session.run(
      `CREATE TABLE IF NOT EXISTS ${this.#sql} (
         table_schema text, table_name text, relation regclass NOT NULL, columns json NOT NULL, mark text,
         written_at timestamptz NOT NULL, PRIMARY KEY (table_schema, table_name))`,
    );
    await revokeAll(session, this.#sql);
  }

  /**
   * Fails if a publication covers the schema, since logical replication would send its rows to every subscriber. Call
   * it after `prepare`, and before writing rows.
   */
  async requireUnpublished(session: Session): Promise<void> {
    const { schema } = this.#register;
    const [found] = await session.query<{ name: string }>(
      "SELECT pubname AS name FROM pg_publication_tables WHERE schemaname = $1 LIMIT 1",
      schema,
    );
    if (!found) return;
    const problem = `The publication ${quoted(found.name)} takes in the private schema ${quoted(schema)}, whose rows its subscribers would get.`;
    const nextStep = "Nothing was changed. Publish only the share's tables or its schema, in place of FOR ALL TABLES.";
    throw new FreshetError("accessDenied", problem, nextStep);
  }

  /** A table's record. One statement reads it and the table's identity, so that a switch can't come between them. */
  async entryOf(session: Session, { name }: Relation): Promise<TableRecord | undefined> {
    if (!(await findRelation(session, this.#register))) return undefined;
    const [entry] = await session.query<TableRecord>(
      `SELECT columns, mark FROM ${this.#sql} JOIN pg_class c ON c.oid = relation JOIN pg_namespace n ON n.oid = relnamespace
       WHERE table_schema = $1 AND table_name = $2 AND nspname = table_schema AND relname = table_name`,
      name.schema,
      name.table,
    );
    return entry;
  }

  async tablesStarting(session: Session, prefix: string): Promise<string[]> {
    const found = await session.query<{ name: string }>(
      "SELECT tablename AS name FROM pg_tables WHERE schemaname = $1 AND starts_with(tablename, $2) ORDER BY 1",
      this.#register.schema,
      prefix,
    );
    return found.map(({ name }) => name);
  }

  async record(session: Session, name: Name, { columns, mark }: TableRecord): Promise<void> {
    await session.query(
      `INSERT INTO ${this.#sql} VALUES ($1, $2, $3::regclass, $4, $5, clock_timestamp())
       ON CONFLICT (table_schema, table_name) DO UPDATE
       SET relation = excluded.relation, columns = excluded.columns, mark = excluded.mark, written_at = excluded.written_at`,
      name.schema,
      name.table,
      qualified(name),
      JSON.stringify(columns.map(({ name, type }) => ({ name, type }))),
      mark,
    );
  }

  async forget(session: Session, { schema, table }: Name): Promise<void> {
    if (!(await findRelation(session, this.#register))) return;
    await session.query(`DELETE FROM ${this.#sql} WHERE table_schema = $1 AND table_name = $2`, schema, table);
  }
}

/**
 * Creates a schema if need be, and returns whether it did. IF NOT EXISTS alone would need the right to create schemas
 * even when it exists.
 */
export async function ensureSchema(session: Session, schema: string): Promise<boolean> {
  const exists = async (): Promise<boolean> =>
    (await session.query("SELECT FROM pg_namespace WHERE nspname = $1", schema)).length > 0;
  if (await exists()) return false;
  await session.run(advisoryLock(["schema", schema]));
  if (await exists()) return false;
  await session.run(`CREATE SCHEMA ${identifier(schema)}`);
  return true;
}

import { identifier } from "../../../src/workbench/sql/sql.js";
import { openShare } from "../open-tables.js";
import { scratchFolder } from "../stores.js";
import type { ShareKind, SharePlace } from "../table-shares.js";
import type { WarehouseKind } from "../warehouse.js";
import { createDatabase, hasPostgres, type Login, type TestDatabase } from "./database.js";

/** With each value as text. */
async function readTable(login: Login, table: string): Promise<{ columns: string[]; rows: (string | null)[][] }> {
  const found = await login.query(
    `SELECT attname FROM pg_attribute WHERE attrelid = '${table.replaceAll("'", "''")}'::regclass
     AND attnum > 0 AND NOT attisdropped ORDER BY attnum`,
  );
  const columns = found.map(({ attname }) => String(attname));
  const values = columns.map((name) => `CAST(${identifier(name)} AS text)`);
  const rows = await login.query(`SELECT ARRAY[${values}] AS texts FROM ${table}`);
  return { columns, rows: rows.map(({ texts }) => texts as (string | null)[]) };
}

export const POSTGRES: WarehouseKind = {
  name: "postgres",
  available: hasPostgres,
  async create() {
    const database = await createDatabase();
    const settings = { type: "postgres", url: database.url };
    return {
      asSource: settings,
      asShare: settings,
      execute: async (sql) => void (await database.query(sql)),
      query: database.query,
      read: (target) => readTable(database, identifier(target)),
    };
  },
};

export interface PostgresPlace extends SharePlace {
  readonly admin: TestDatabase;
  /** Freshet's role, which may create schemas and nothing more. */
  readonly writer: Login;
  /** The role in `grantTo`. */
  readonly reader: Login;
  readonly settings: Record<string, unknown>;
}

/** A share in the schema `acme`. */
export async function postgresPlace(overrides: Record<string, unknown> = {}): Promise<PostgresPlace> {
  const admin = await createDatabase();
  const [writer, reader] = [await admin.createRole("writer"), await admin.createRole("reader")];
  await admin.query(`GRANT CREATE ON DATABASE ${admin.name} TO ${writer.role}`);
  const settings = { type: "postgres", url: writer.url, schema: "acme", grantTo: [reader.role], ...overrides };
  const schema = identifier(settings.schema);
  const table = (target: string) => `${schema}.${identifier(target)}`;
  const names = async (login: Login, sql: string) => (await login.query(sql)).map(({ name }) => String(name)).sort();
  return {
    admin,
    writer,
    reader,
    settings,
    open: (signal) => openShare(settings, scratchFolder(), signal),
    tables: () =>
      names(
        reader,
        `SELECT table_name AS name FROM information_schema.tables
         WHERE table_schema NOT IN ('pg_catalog', 'information_schema')`,
      ),
    async read(target) {
      const { columns, rows } = await readTable(reader, table(target));
      return rows.map((row) => Object.fromEntries(columns.map((name, at) => [name, row[at]])));
    },
    async tamper(target, sql) {
      await writer.query(`CREATE SCHEMA IF NOT EXISTS ${schema}; ${sql.replaceAll("{}", table(target))}`);
    },
    footprint: () =>
      names(
        admin,
        `SELECT concat(nspname, '.', relname) AS name
         FROM pg_namespace n LEFT JOIN pg_class ON relnamespace = n.oid WHERE nspname !~ '^(pg_|information_schema$)'`,
      ),
  };
}

export const POSTGRES_SHARE: ShareKind = {
  name: "postgres",
  available: hasPostgres,
  refuses: [
    "00:00:00.000000001",
    "23:59:59.999999999",
    "1678-01-01 00:00:00.000000001",
    "2261-12-31 23:59:59.999999999",
    "1969-12-31 23:59:59.999999999+00",
    "2026-03-08 07:30:00.000000006+00",
  ],
  place: () => postgresPlace(),
};

import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { type Described, type Session, sqlOf } from "./account.js";
import type { Rule } from "./answers.js";
import { columnDefinitions, held, translate } from "./dialect.js";
import { absent, NAME, PART, SqlError } from "./sql-text.js";

const CREATE = "CREATE (OR REPLACE )?";
const IF_NOT_EXISTS = "(IF NOT EXISTS )?";

const exists = (name) => new SqlError("002002", `SQL compilation error:\nObject '${name}' already exists.`, "42710");

/** A replaced object is a new one. It has the old one's grants only with COPY GRANTS. */
async function create(session: Session, parts, { replace, ifAbsent, copyGrants, source, ...own }, ...sql: string[]) {
  const { account } = session;
  const path = session.path(parts);
  const old = account.objects.get(sqlOf(path));
  if (old && ifAbsent) return;
  if (old && (!replace || old.kind !== own.kind)) throw exists(path.join("."));
  if (sql.length > 0) await session.write(...sql);
  account.objects.set(sqlOf(path), {
    path,
    owner: session.role,
    createdOn: account.now(),
    comment: source?.comment ?? "",
    grants: new Set(copyGrants ? (old ?? source)?.grants : []),
    loaded: new Set(),
    ...own,
  } as Described);
}

/** Each of these commits an open transaction before it runs. */
export const DDL: readonly Rule[] = [
  [
    `CREATE DATABASE (${PART})`,
    async (session, statement, name) => {
      const database = statement.text(name);
      await session.read(`ATTACH ':memory:' AS ${held(database)}; CREATE SCHEMA ${sqlOf([database, "PUBLIC"])}`);
      session.account.databases.set(database, new Set(["PUBLIC"]));
      await session.use(database);
    },
  ],
  [
    `CREATE SCHEMA ${IF_NOT_EXISTS}(${NAME})`,
    async (session, statement, ifAbsent, name) => {
      const [schema, database = session.database] = statement.parts(name).toReversed();
      const schemas = session.account.databases.get(database);
      if (!schemas) throw absent("Database", database);
      if (schemas.has(schema) && !ifAbsent) throw exists(schema);
      await session.write(`CREATE SCHEMA IF NOT EXISTS ${sqlOf([database, schema])}`);
      schemas.add(schema);
    },
  ],
  [
    `${CREATE}TABLE (${NAME}) CLONE (${NAME})( COPY GRANTS)?`,
    (session, statement, replace, name, from, copyGrants) => {
      const source = session.find(statement.parts(from));
      if (source.kind !== "TABLE" || source.transient || source.temporaryIn) {
        throw new SqlError("002120", "SQL compilation error: that can't be cloned to a permanent table.");
      }
      const parts = statement.parts(name);
      const sql = `CREATE OR REPLACE TABLE ${sqlOf(session.path(parts))} AS FROM ${sqlOf(source.path)}`;
      return create(session, parts, { kind: "TABLE", replace, copyGrants, source }, sql);
    },
  ],
  [
    String.raw`${CREATE}(TEMPORARY |TRANSIENT )?TABLE ${IF_NOT_EXISTS}(${NAME})(?: ?\((.+?)\))??(?: AS (SELECT .+))?`,
    (session, statement, replace, lifetime, ifAbsent, name, columns, query) => {
      const parts = statement.parts(name);
      const table = sqlOf(session.path(parts));
      const select = query && translate(statement, query);
      const sql = columns
        ? [`CREATE OR REPLACE TABLE ${table} (${columnDefinitions(statement, columns)})`]
        : [`CREATE OR REPLACE TABLE ${table} AS ${select}`];
      if (columns && select) sql.push(`INSERT INTO ${table} ${select}`);
      const own = { temporaryIn: lifetime === "TEMPORARY " ? session : undefined, transient: lifetime !== undefined };
      return create(session, parts, { kind: "TABLE", replace, ifAbsent, ...own }, ...sql);
    },
  ],
  [
    `${CREATE}(SECURE )?VIEW (${NAME})( COPY GRANTS)? AS (.+)`,
    (session, statement, replace, secure, name, copyGrants, query) => {
      const parts = statement.parts(name);
      const sql = `CREATE OR REPLACE VIEW ${sqlOf(session.path(parts))} AS ${translate(statement, query)}`;
      const own = { kind: "VIEW", secure: Boolean(secure), text: statement.sql.trim() };
      return create(session, parts, { replace, copyGrants, ...own }, sql);
    },
  ],
  [
    `CREATE TEMPORARY STAGE (${NAME})`,
    (session, statement, name) => {
      const folder = mkdtempSync(join(session.account.folder, "stage-"));
      return create(session, statement.parts(name), { kind: "STAGE", temporaryIn: session, folder });
    },
  ],
  [
    `DROP (TABLE|VIEW|STAGE) (IF EXISTS )?(${NAME})`,
    async (session, statement, kind, ifPresent, name) => {
      const key = sqlOf(session.path(statement.parts(name)));
      if (ifPresent && !session.account.objects.has(key)) return;
      if (session.find(statement.parts(name)).kind !== kind) throw new SqlError("002203", `It is not a ${kind}.`);
      session.account.objects.delete(key);
      if (kind !== "STAGE") await session.write(`DROP ${kind} ${key}`);
    },
  ],
  [
    String.raw`ALTER TABLE (${NAME}) SET COMMENT = ('\d+')`,
    (session, statement, name, comment) => {
      session.find(statement.parts(name)).comment = statement.text(comment);
    },
  ],
  [
    `ALTER TABLE (${NAME}) (?:ADD (?:COLUMN )?(.+)|DROP (?:COLUMN )?(${PART}))`,
    async (session, statement, name, added, dropped) => {
      const alter = `ALTER TABLE ${sqlOf(session.find(statement.parts(name)).path)}`;
      const changes = added
        ? columnDefinitions(statement, added).map((column) => `ADD COLUMN ${column}`)
        : [`DROP COLUMN ${held(statement.text(dropped))}`];
      await session.write(...changes.map((change) => `${alter} ${change}`));
    },
  ],
];

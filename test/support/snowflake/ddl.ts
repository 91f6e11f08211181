import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { type Described, type Session, sqlOf } from "./account.js";
import type { Rule } from "./answers.js";
import { columnDefinitions, held, translate } from "./dialect.js";
import { underPolicies } from "./policies.js";
import { absent, NAME, PART, SqlError, unknown } from "./sql-text.js";

const CREATE = "CREATE (OR REPLACE )?";
const IF_NOT_EXISTS = "(IF NOT EXISTS )?";

const exists = (name) => new SqlError("002002", `SQL compilation error:\nObject '${name}' already exists.`, "42710");

/** Notes a table that goes while it has Time Travel, and whose rows its owner could therefore get back. */
function keepForUndrop({ account }: Session, { kind, path, temporaryIn, parameters }: Described) {
  if (kind === "TABLE" && !temporaryIn && parameters.get("DATA_RETENTION_TIME_IN_DAYS") !== "0")
    account.undroppable.push(path.join("."));
}

/** A replaced object is a new one. It has the old one's grants only with COPY GRANTS. */
async function create(session: Session, parts, { replace, ifAbsent, copyGrants, source, ...own }, ...sql: string[]) {
  const { account } = session;
  const path = session.path(parts);
  const old = account.objects.get(sqlOf(path));
  if (old && ifAbsent) return;
  if (old && (!replace || old.kind !== own.kind)) throw exists(path.join("."));
  if (old) keepForUndrop(session, old);
  if (sql.length > 0) await session.write(...sql);
  account.objects.set(sqlOf(path), {
    path,
    owner: session.role,
    createdOn: account.now(),
    comment: source?.comment ?? "",
    // A clone has its source's policies, tags and settings, with automatic clustering suspended. Nothing else has any.
    comments: new Map(source?.comments),
    attached: source?.attached.filter(({ policy }) => policy?.kind !== "STORAGE LIFECYCLE") ?? [],
    clusterBy: source?.clusterBy,
    parameters: new Map(source?.parameters),
    revoked: new Set(old?.revoked),
    grants: new Set(copyGrants ? (old ?? source)?.grants : []),
    loaded: new Set(),
    ...own,
  } as Described);
}

/** A column's own policies and tags go with it. One that another policy or the clustering key reads can't go. */
function forgetColumn(table: Described, column: string): void {
  const isRead = table.attached.some((one) => one.column !== column && one.arguments.includes(column));
  if (isRead || table.clusterBy?.split(/[(), "]+/).includes(column)) {
    throw new SqlError("003531", `SQL compilation error: the column '${column}' is in use, and can't be dropped.`);
  }
  table.attached = table.attached.filter((one) => one.column !== column);
  table.comments.delete(column);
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
    String.raw`CREATE SCHEMA ${IF_NOT_EXISTS}(${NAME})(?: COMMENT = ('\d+'))?`,
    async (session, statement, ifAbsent, name, comment) => {
      const [schema, database = session.database] = statement.parts(name).toReversed();
      const schemas = session.account.databases.get(database);
      if (!schemas) throw absent("Database", database);
      if (schemas.has(schema) && !ifAbsent) throw exists(schema);
      await session.write(`CREATE SCHEMA IF NOT EXISTS ${sqlOf([database, schema])}`);
      if (schemas.has(schema)) return;
      schemas.add(schema);
      const users = new Set(session.account.futureSchemaUsers);
      session.account.schemaGrants.set(sqlOf([database, schema]), { owner: session.role, users });
      if (comment) session.account.schemaComments.set(sqlOf([database, schema]), statement.text(comment));
    },
  ],
  [
    `ALTER SCHEMA (${NAME}) UNSET COMMENT`,
    ({ account }, statement, name) => void account.schemaComments.delete(sqlOf(statement.parts(name))),
  ],
  [
    `${CREATE}(TRANSIENT )?TABLE (${NAME}) CLONE (${NAME})( COPY GRANTS)?`,
    (session, statement, replace, transient, name, from, copyGrants) => {
      const source = session.find(statement.parts(from));
      if (source.kind !== "TABLE" || (source.transient && !transient) || source.temporaryIn) {
        throw new SqlError("002120", "SQL compilation error: that can't be cloned to a permanent table.");
      }
      const parts = statement.parts(name);
      const sql = `CREATE OR REPLACE TABLE ${sqlOf(session.path(parts))} AS FROM ${sqlOf(source.path)}`;
      return create(session, parts, { kind: "TABLE", replace, copyGrants, source, transient: Boolean(transient) }, sql);
    },
  ],
  [
    String.raw`${CREATE}(TEMPORARY |TRANSIENT )?TABLE ${IF_NOT_EXISTS}(${NAME})(?: ?\((.+?)\))??(?: AS (SELECT .+))?`,
    async (session, statement, replace, lifetime, ifAbsent, name, columns, query) => {
      const parts = statement.parts(name);
      const table = sqlOf(session.path(parts));
      const select = query && (await underPolicies(session, translate(statement, query)));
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
      const sql = `CREATE OR REPLACE VIEW ${sqlOf(session.path(parts))} AS ${translate(statement, query, session.account.functions)}`;
      const own = { kind: "VIEW", secure: Boolean(secure), text: statement.sql.trim() };
      return create(session, parts, { replace, copyGrants, ...own }, sql);
    },
  ],
  [
    String.raw`${CREATE}DYNAMIC TABLE (${NAME}) TARGET_LAG = '\d+' WAREHOUSE = \w+ AS (.+)`,
    (session, statement, replace, name, query) => {
      const parts = statement.parts(name);
      const sql = `CREATE OR REPLACE TABLE ${sqlOf(session.path(parts))} AS ${translate(statement, query)}`;
      return create(session, parts, { kind: "TABLE", replace, dynamic: true, text: statement.sql.trim() }, sql);
    },
  ],
  [
    String.raw`(GRANT|REVOKE) (SELECT|MONITOR) ON (?:DYNAMIC TABLE|TABLE|VIEW) (${NAME}) (?:TO|FROM) ROLE (\w+)`,
    (session, statement, change, privilege, name, role) => {
      session.find(statement.parts(name)).revoked[change === "GRANT" ? "delete" : "add"](`${privilege} ${role}`);
    },
  ],
  [
    String.raw`GRANT USAGE ON FUTURE SCHEMAS IN DATABASE ${PART} TO ROLE (\w+)`,
    ({ account }, _, role) => void account.futureSchemaUsers.add(role),
  ],
  [
    `REVOKE USAGE ON SCHEMA (${NAME}) FROM ROLE (${PART})`,
    ({ account }, statement, name, role) =>
      void account.schemaGrants.get(sqlOf(statement.parts(name))).users.delete(statement.text(role)),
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
      keepForUndrop(session, session.account.objects.get(key));
      session.account.objects.delete(key);
      if (kind !== "STAGE") await session.write(`DROP ${kind} ${key}`);
    },
  ],
  [
    // A renamed table is the same object, with its grants and policies.
    `ALTER TABLE (IF EXISTS )?(${NAME}) RENAME TO (${NAME})`,
    async (session, statement, ifPresent, name, to) => {
      const { objects } = session.account;
      const [from, path] = [name, to].map((one) => session.path(statement.parts(one)));
      if (ifPresent && !objects.has(sqlOf(from))) return;
      const table = session.find(from);
      if (objects.has(sqlOf(path))) throw exists(path.join("."));
      if (path[0] !== from[0] || path[1] !== from[1]) throw unknown("moving a table to another schema");
      await session.write(`ALTER TABLE ${sqlOf(from)} RENAME TO ${held(path[2])}`);
      objects.delete(sqlOf(from));
      objects.set(sqlOf(path), Object.assign(table, { path }));
    },
  ],
  [
    String.raw`ALTER TABLE (${NAME}) SET COMMENT = ('\d+')`,
    (session, statement, name, comment) => {
      session.find(statement.parts(name)).comment = statement.text(comment);
    },
  ],
  [
    String.raw`ALTER TABLE (${NAME}) ALTER COLUMN (${PART}) COMMENT ('\d+')`,
    (session, statement, name, column, comment) =>
      void session.find(statement.parts(name)).comments.set(statement.text(column), statement.text(comment)),
  ],
  [
    String.raw`ALTER TABLE (IF EXISTS )?(${NAME}) SET (DATA_RETENTION_TIME_IN_DAYS|CHANGE_TRACKING) = (\w+)`,
    (session, statement, ifPresent, name, parameter, value) => {
      if (ifPresent && !session.account.objects.has(sqlOf(session.path(statement.parts(name))))) return;
      session.find(statement.parts(name)).parameters.set(parameter, value);
    },
  ],
  [
    String.raw`ALTER TABLE (${NAME}) (?:CLUSTER BY (\(.+\))|DROP CLUSTERING KEY)`,
    async (session, statement, name, key) => {
      const table = session.find(statement.parts(name));
      if (key) await session.read(`SELECT ${translate(statement, key)} FROM ${sqlOf(table.path)} LIMIT 0`);
      const clusterBy = key?.replace(/"\d+"/g, (token) => `"${statement.text(token)}"`);
      Object.assign(table, { clusterBy, reclusters: key !== undefined });
    },
  ],
  [
    `ALTER TABLE (${NAME}) (SUSPEND|RESUME) RECLUSTER`,
    (session, statement, name, change) => {
      session.find(statement.parts(name)).reclusters = change === "RESUME";
    },
  ],
  [
    `ALTER TABLE (${NAME}) (?:ADD (?:COLUMN )?(.+)|DROP (?:COLUMN )?(${PART}))`,
    async (session, statement, name, added, dropped) => {
      const table = session.find(statement.parts(name));
      if (dropped) forgetColumn(table, statement.text(dropped));
      const alter = `ALTER TABLE ${sqlOf(table.path)}`;
      const changes = added
        ? columnDefinitions(statement, added).map((column) => `ADD COLUMN ${column}`)
        : [`DROP COLUMN ${held(statement.text(dropped))}`];
      await session.write(...changes.map((change) => `${alter} ${change}`));
    },
  ],
];

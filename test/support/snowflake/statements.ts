import { existsSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { literal, parquet } from "../../../src/workbench/sql/sql.js";
import { type Session, sqlOf } from "./account.js";
import { type Answer, counting, listing, type Rule } from "./answers.js";
import { CATALOG } from "./catalog.js";
import { cast, toDuckdb } from "./data-types.js";
import { DDL } from "./ddl.js";
import { held, translate } from "./dialect.js";
import { FUNCTION_CHANGES, FUNCTION_LISTINGS } from "./functions.js";
import { POLICY_CHANGES, POLICY_LISTINGS, seenThroughPolicies, underPolicies } from "./policies.js";
import { SHARE_CHANGES, SHARE_LISTINGS } from "./shares.js";
import { NAME, PART, SqlError, Statement, splitOutside, unknown } from "./sql-text.js";

const TEXT = String.raw`'\d+'`;

const PARAMETERS = new Set(
  `ABORT_DETACHED_QUERY AUTOCOMMIT DATE_INPUT_FORMAT LOCK_TIMEOUT QUERY_TAG QUOTED_IDENTIFIERS_IGNORE_CASE
   ROWS_PER_RESULTSET STATEMENT_TIMEOUT_IN_SECONDS STRICT_JSON_OUTPUT TIME_INPUT_FORMAT TIMESTAMP_INPUT_FORMAT
   TIMEZONE`.split(/\s+/),
);

const SESSION: readonly Rule[] = [
  ["BEGIN", (session) => session.begin()],
  ["(COMMIT|ROLLBACK)", (session, _, how) => session.finish(how)],
  [
    "ALTER SESSION SET (.+)",
    (session, statement, list) => {
      for (const [name, value] of splitOutside(list).map((one) => one.split(" = "))) {
        if (!PARAMETERS.has(name)) throw unknown(`the parameter ${name}`);
        session.parameters.set(name, statement.text(value));
      }
    },
  ],
  [
    String.raw`SELECT CURRENT_SESSION\(\) AS (\w+), CURRENT_DATABASE\(\) AS (\w+), CURRENT_WAREHOUSE\(\) AS (\w+)`,
    (session, _, ...names) => listing(names, [[session.id, session.database, session.warehouse]]),
  ],
  [String.raw`SELECT CURRENT_ROLE\(\) AS (\w+)`, (session, _, name) => listing([name], [[session.role]])],
  [
    String.raw`SELECT TO_CHAR\(CURRENT_TIMESTAMP\(\), ${TEXT}\) AS (\w+)`,
    async (session, _, name) => listing([name], [[await session.history.remember(session)]]),
  ],
  [
    String.raw`SELECT CAST\(SYSTEM\$LAST_CHANGE_COMMIT_TIME\((${TEXT})\) AS VARCHAR\) AS (\w+)`,
    (session, statement, text, name) => {
      const written = new Statement(statement.text(text));
      const { changedAt, createdOn } = session.find(written.parts(written.shape));
      return listing([name], [[`${Date.parse(`${changedAt ?? createdOn}Z`)}000000`]]);
    },
  ],
];

function stageOf(session: Session, location: string) {
  const name = new Statement(location.replace(/^@/, ""));
  return session.find(name.parts(name.shape));
}

/** Among the functions that Snowflake allows in a COPY transformation. */
const COPY_FUNCTIONS = ["CONCAT", "IFNULL", "MD5"];

const FILES: readonly Rule[] = [
  [
    `PUT (${TEXT}) (${TEXT})( AUTO_COMPRESS = FALSE)?`,
    (session, statement, file, stage, asItIs) => ({
      transfer: {
        command: "UPLOAD",
        src_locations: [statement.text(file).replace(/^file:\/\//, "")],
        autoCompress: !asItIs,
        sourceCompression: "auto_detect",
        overwrite: false,
        parallel: 1,
        stageInfo: { locationType: "LOCAL_FS", location: stageOf(session, statement.text(stage)).folder },
        ...session.account.cloudStage?.describe(stageOf(session, statement.text(stage))),
      },
    }),
  ],
  [
    `REMOVE (${TEXT})`,
    (session, statement, stage) => {
      const { folder } = stageOf(session, statement.text(stage));
      for (const file of readdirSync(folder)) rmSync(join(folder, file));
    },
  ],
  [
    String.raw`COPY INTO (${NAME}) FROM \(SELECT (.+) FROM (${TEXT})\) FILES = \((.+?)\) ` +
      String.raw`FILE_FORMAT = \(TYPE = PARQUET( NULL_IF = \(\))?\)(?: ON_ERROR = ABORT_STATEMENT)?`,
    async (session, statement, name, list, stage, files, keepsNulls) => {
      const table = session.find(statement.parts(name));
      const from = stageOf(session, statement.text(stage));
      const names = splitOutside(files).map((file) => statement.text(file));
      for (const file of names) await session.account.cloudStage?.fetch(from, file);
      const paths = names.map((file) => join(from.folder, file));
      const missing = paths.find((path) => !existsSync(path));
      if (missing) throw new SqlError("100112", `Remote file '${missing}' was not found.`, "22000");
      const values = splitOutside(list).map((item) => {
        const calls = item.match(/\w+(?=\()/g) ?? [];
        if (calls.some((call) => !COPY_FUNCTIONS.includes(call))) throw unknown(`the transformation ${item}`);
        const read = (_, field) => (keepsNulls ? field : `nullif(${field}, ${literal("\\N")})`);
        return item.replace(/'\d+'/g, (token) => literal(statement.text(token))).replace(/\$1:(\w+)::VARCHAR/g, read);
      });
      const rows = [];
      for (const path of paths.filter((one) => !table.loaded.has(one))) {
        const count = await session.write(`INSERT INTO ${sqlOf(table.path)} SELECT ${values} FROM ${parquet([path])}`);
        table.loaded.add(path);
        rows.push([path, "LOADED", count]);
      }
      if (rows.length === 0) return listing(["status"], [["Copy executed with 0 files processed."]]);
      return listing(["file", "status", "rows_loaded"], rows, { rows_loaded: "NUMBER(38,0)" });
    },
  ],
];

async function select(session: Session, query: string, connection = session.connection): Promise<Answer> {
  const columns = await session.columnsOf(query);
  const texts = columns.map(([, type], at) =>
    type.startsWith("BINARY") ? `hex(#${at + 1})` : `CAST(#${at + 1} AS VARCHAR)`,
  );
  const limit = Number(session.parameters.get("ROWS_PER_RESULTSET") ?? session.account.rowsPerResultSet);
  return {
    columns,
    rows: (await session.read(`SELECT ${texts} FROM (${query})`, connection)).slice(0, limit || undefined),
  };
}

const ROWS: readonly Rule[] = [
  [
    String.raw`(SELECT .+) FROM TABLE\(${PART}\.INFORMATION_SCHEMA\.QUERY_HISTORY_BY_SESSION\(SESSION_ID => (\d+)\)\)(.*)`,
    (session, statement, before, id, after) => {
      const running = [...session.account.sessions].filter((one) => one.id === id).flatMap((one) => [...one.running]);
      const history = `SELECT unnest(CAST([${running.map(literal)}] AS VARCHAR[])) AS QUERY_TEXT, 'RUNNING' AS EXECUTION_STATUS`;
      return select(session, `${translate(statement, before)} FROM (${history}) ${translate(statement, after)}`);
    },
  ],
  [
    String.raw`(SELECT .+ FROM (${NAME})) AT\(TIMESTAMP => CAST\((${TEXT}) AS TIMESTAMP_LTZ\)\)(.*)`,
    async (session, statement, before, name, time, after) => {
      const past = session.history.at(statement.text(time), session.find(statement.parts(name)));
      return select(session, await underPolicies(session, translate(statement, before + after)), past);
    },
  ],
  [
    "((?:SELECT|WITH) .+)",
    async (session, statement, query) => select(session, await underPolicies(session, translate(statement, query))),
  ],
  [
    String.raw`INSERT INTO (${NAME})(?: ?\((.+?)\))?? (?:VALUES ?(.+)|((?:SELECT|WITH) .+))`,
    async (session, statement, name, list, tuples, query) => {
      const { sql, types } = await destination(session, statement.parts(name));
      const names = list ? splitOutside(list).map((one) => statement.text(one)) : [...types.keys()];
      const row = (values: string[]) => values.map((value, at) => stored(value, types.get(names[at])));
      const tuple = (text: string) =>
        `(${row(splitOutside(text.slice(1, -1)).map((one) => translate(statement, one)))})`;
      const rows = tuples
        ? `VALUES ${splitOutside(tuples).map(tuple)}`
        : `SELECT ${row(names.map((_, at) => `#${at + 1}`))} FROM (${await underPolicies(session, translate(statement, query))})`;
      return counting(
        "number of rows inserted",
        await session.write(`INSERT INTO ${sql} (${names.map(held)}) ${rows}`),
      );
    },
  ],
  [
    `UPDATE (${NAME}) SET (.+?)( WHERE .+)?`,
    async (session, statement, name, list, where = "") => {
      const { table, sql, types } = await destination(session, statement.parts(name));
      const assignments = splitOutside(list).map((one) => {
        const [, column, value] = /^(\S+?) ?= ?(.+)$/.exec(one);
        return `${held(statement.text(column))} = ${stored(translate(statement, value), types.get(statement.text(column)))}`;
      });
      const update = `UPDATE ${sql} SET ${assignments} ${translate(statement, where)}`;
      await session.lock(table);
      return counting("number of rows updated", await session.write(update));
    },
  ],
  [
    `DELETE FROM (${NAME})(.*)`,
    async (session, statement, name, rest) => {
      const table = session.find(statement.parts(name));
      const which = translate(statement, rest);
      const seen = await seenThroughPolicies(session, table, which, "rowid, ");
      const picked =
        seen && `WHERE rowid IN (SELECT seen.rowid FROM (${seen}) AS seen ${which.replace(/^ USING/, ",")})`;
      const sql = `DELETE FROM ${sqlOf(table.path)} ${picked ?? which}`;
      await session.lock(table);
      return counting("number of rows deleted", await session.write(sql));
    },
  ],
  [
    `TRUNCATE TABLE (${NAME})`,
    async (session, statement, name) =>
      void (await session.write(`DELETE FROM ${sqlOf(session.find(statement.parts(name)).path)}`)),
  ],
];

async function destination(session: Session, parts: readonly string[]) {
  const table = session.find(parts);
  const sql = sqlOf(table.path);
  return { table, sql, types: new Map(await session.columnsOf(`FROM ${sql}`)) };
}

/** A value is converted to the type of the column that it goes in. DuckDB does that itself for its own types. */
function stored(value: string, type: string | undefined): string {
  return type && toDuckdb(type).startsWith("UNION") ? cast(value, type) : value;
}

const compiled = (rules: readonly Rule[], traits = {}) =>
  rules.map(([pattern, run]) => ({ pattern: new RegExp(`^${pattern}$`), run, ...traits }));

const RULES = [
  ...compiled([...SESSION, ...CATALOG, ...FUNCTION_LISTINGS, ...SHARE_LISTINGS]),
  ...compiled([...POLICY_CHANGES, ...FUNCTION_CHANGES, ...DDL, ...SHARE_CHANGES], { commits: true }),
  ...compiled([...POLICY_LISTINGS, ...FILES, ...ROWS], { computes: true }),
];

/** Executes one statement, or refuses it. */
export async function execute(session: Session, sql: string): Promise<Answer> {
  const statement = new Statement(sql);
  const lists = statement.shape.match(/ IN \([\d, ]+\)/g) ?? [];
  if (lists.some((list) => list.split(",").length > 16_384))
    throw new SqlError("001795", "maximum number of expressions in a list exceeded, expected at most 16,384", "42601");
  for (const { pattern, run, commits, computes } of RULES) {
    const match = pattern.exec(statement.shape);
    if (!match) continue;
    if (computes && !session.warehouse) throw new SqlError("000606", "No active warehouse selected.", "57P03");
    if (commits) await session.finish("COMMIT");
    const answer = await run(session, statement, ...match.slice(1));
    return answer ?? listing(["status"], [["Statement executed successfully."]]);
  }
  throw unknown(`this statement: ${sql.slice(0, 200)}`);
}

// SQL functions. A role sees only those that it has a privilege on, and only the owner sees a secure one's body.
import { type Session, sqlOf } from "./account.js";
import { listing, type Rule } from "./answers.js";
import { BUILT_IN, translate } from "./dialect.js";
import { absent, NAME, Statement, splitOutside } from "./sql-text.js";

export interface SqlFunction {
  readonly path: readonly string[];
  readonly signature: string;
  /** Of its parameters. One that may be left out has `DEFAULT` before it. */
  readonly types: string;
  readonly returns: string;
  readonly body: string;
  readonly secure: boolean;
  readonly owner: string;
  readonly createdOn: string;
  /** Roles have USAGE unless they are here. */
  readonly revoked: Set<string>;
}

function functionNamed(session: Session, parts: readonly string[], types: string): SqlFunction {
  const found = session.account.functions.get(sqlOf(session.path(parts)));
  if (found?.types.replaceAll("DEFAULT ", "") !== types || found.revoked.has(session.role)) {
    throw absent("Function", parts.join("."));
  }
  return found;
}

export const FUNCTION_CHANGES: readonly Rule[] = [
  [
    String.raw`CREATE (?:OR REPLACE )?(SECURE )?FUNCTION (${NAME}) ?\((.*?)\) RETURNS (\w+) AS ('\d+')`,
    async (session, statement, secure, name, list, returns, text) => {
      const { account } = session;
      const path = session.path(statement.parts(name));
      const parameters = list ? splitOutside(list).map((one) => one.split(" ")) : [];
      const body = new Statement(statement.text(text));
      const declared = parameters.map(([parameter, , , value]) => parameter + (value ? ` := ${value}` : ""));
      const sql = translate(body, body.shape, account.functions);
      await session.write(`CREATE OR REPLACE MACRO ${sqlOf(path)}(${declared}) AS (${sql})`);
      account.functions.set(sqlOf(path), {
        path,
        signature: `(${parameters.map(([parameter, type]) => `${parameter} ${type}`).join(", ")})`,
        types: parameters.map(([, type, optional]) => (optional ? `DEFAULT ${type}` : type)).join(", "),
        returns,
        body: body.sql,
        secure: Boolean(secure),
        owner: session.role,
        createdOn: account.now(),
        revoked: new Set(account.functions.get(sqlOf(path))?.revoked),
      });
    },
  ],
  [
    String.raw`(GRANT|REVOKE) USAGE ON FUNCTION (${NAME}) ?\((.*)\) (?:TO|FROM) ROLE (\w+)`,
    (session, statement, change, name, types, role) => {
      functionNamed(session, statement.parts(name), types).revoked[change === "GRANT" ? "delete" : "add"](role);
    },
  ],
];

export const FUNCTION_LISTINGS: readonly Rule[] = [
  [
    `SHOW FUNCTIONS IN SCHEMA (${NAME})`,
    (session, statement, name) => {
      const [database, schema] = session.path([...statement.parts(name), ""]);
      const own = [...session.account.functions.values()]
        .filter(({ path, revoked }) => path[0] === database && path[1] === schema && !revoked.has(session.role))
        .map(({ createdOn, path, types, returns }) => [
          createdOn,
          path[2],
          "N",
          `${path[2]}(${types}) RETURN ${returns}`,
        ]);
      const builtIn = BUILT_IN.map((one) => [null, one, "Y", `${one}(ANY) RETURN ANY`]);
      const names = ["created_on", "name", "is_builtin", "arguments"];
      return listing(names, [...builtIn, ...own], { created_on: "TIMESTAMP_LTZ(3)" });
    },
  ],
  [
    String.raw`DESCRIBE FUNCTION (${NAME}) ?\((.*)\)`,
    (session, statement, name, types) => {
      const { signature, returns, body, secure, owner } = functionNamed(session, statement.parts(name), types);
      const shown = { signature, returns, language: "SQL", body: secure && owner !== session.role ? null : body };
      return listing(["property", "value"], Object.entries(shown));
    },
  ],
];

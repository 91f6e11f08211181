// Policies and tags. A policy binds every role, the table's owner included, in SELECT and DELETE but not in INSERT.
import { literal } from "../../../src/workbench/sql/sql.js";
import { type Described, type Session, sqlOf } from "./account.js";
import { listing, type Rule } from "./answers.js";
import { held, translate, unheld } from "./dialect.js";
import { absent, NAME, PART, SqlError, Statement, splitOutside } from "./sql-text.js";

export interface Policy {
  readonly kind: string;
  readonly name: string;
  readonly owner: string;
  readonly parameters: readonly string[];
  /** Of its first parameter. */
  readonly type: string;
  /** DuckDB's SQL for the masked value, or for whether the role is let through. */
  readonly body: string;
  /** As they were written. */
  readonly signature: string;
  readonly text: string;
  readonly nullifies: boolean;
}

/** A policy or a tag on a table, or on one of its columns. */
export interface Attached {
  readonly column?: string;
  readonly policy?: Policy;
  readonly tag?: string;
  readonly arguments: readonly string[];
}

const KINDS = "ROW ACCESS|MASKING|PROJECTION|AGGREGATION|JOIN|STORAGE LIFECYCLE";
const TEXT = String.raw`'\d+'`;

function policyNamed({ account }: Session, name: string): Policy {
  if (!account.policies.has(name)) throw absent("Policy", name);
  return account.policies.get(name);
}

const bodyIn = ({ sql }: Statement) => sql.slice(sql.indexOf("->") + 2).trim();

function mayRead({ account, role }: Session, { owner, kind }: Policy): boolean {
  return owner === role || account.policyReaders.has(`${kind} ${role}`);
}

export const POLICY_CHANGES: readonly Rule[] = [
  [
    String.raw`CREATE (${KINDS}) POLICY (\w+) AS \((.*?)\) RETURNS \w+ -> (.+)`,
    (session, statement, kind, name, signature, body) => {
      const parameters = signature ? splitOutside(signature).map((one) => one.split(" ")) : [];
      const plain = body
        .replaceAll("CURRENT_ROLE()", "SF_ROLE")
        .replaceAll("NO_AGGREGATION_CONSTRAINT()", "TRUE")
        .replace(/AGGREGATION_CONSTRAINT\(MIN_GROUP_SIZE => \d+\)/, "FALSE")
        .replace("JOIN_CONSTRAINT(JOIN_REQUIRED =>", "NOT (")
        .replace("PROJECTION_CONSTRAINT(ALLOW =>", "(")
        .replace(/, ENFORCEMENT => '\d+'/, "");
      session.account.policies.set(name, {
        kind,
        name,
        owner: session.role,
        parameters: parameters.map(([parameter]) => parameter),
        type: parameters[0]?.[1],
        body: translate(statement, plain),
        signature: `(${signature})`,
        text: bodyIn(statement),
        nullifies: statement.sql.includes("'NULLIFY'"),
      });
    },
  ],
  [
    String.raw`ALTER (?:ROW ACCESS|MASKING) POLICY (\w+) SET BODY -> (.+)`,
    (session, statement, name, body) => {
      const plain = body.replaceAll("CURRENT_ROLE()", "SF_ROLE");
      Object.assign(policyNamed(session, name), { body: translate(statement, plain), text: bodyIn(statement) });
    },
  ],
  [
    String.raw`GRANT APPLY (${KINDS}) POLICY ON ACCOUNT TO ROLE (\w+)`,
    ({ account }, _, kind, role) => void account.policyReaders.add(`${kind} ${role}`),
  ],
  [String.raw`CREATE TAG (\w+)`, ({ account }, _, name) => void account.tags.set(name, [])],
  [
    String.raw`ALTER TAG (\w+) SET MASKING POLICY (\w+)`,
    (session, _, tag, name) => void session.account.tags.get(tag).push(policyNamed(session, name)),
  ],
  [
    String.raw`ALTER (?:DATABASE|SCHEMA) (${NAME}) SET TAG (\w+) = ${TEXT}`,
    ({ account }, statement, name, tag) => void account.inheritedTags.push({ path: statement.parts(name), tag }),
  ],
  [
    String.raw`ALTER TABLE (${NAME})(?: MODIFY COLUMN (${PART}))? SET TAG (\w+) = ${TEXT}`,
    (session, statement, name, column, tag) => {
      session
        .find(statement.parts(name))
        .attached.push({ column: column && statement.text(column), tag, arguments: [] });
    },
  ],
  [
    String.raw`ALTER TABLE (${NAME})(?: MODIFY COLUMN (${PART}))? (?:ADD|SET) (?:${KINDS}) POLICY (\w+)(?: (?:ON|USING) \((.+)\))?`,
    (session, statement, name, part, policy, list = part) => {
      session.find(statement.parts(name)).attached.push({
        column: part && statement.text(part),
        policy: policyNamed(session, policy),
        arguments: list ? splitOutside(list).map((one) => statement.text(one)) : [],
      });
    },
  ],
  [
    `ALTER TABLE (${NAME})(?: MODIFY COLUMN (${PART}))? (?:UNSET|DROP) (${KINDS}) POLICY`,
    (session, statement, name, part, kind) => {
      const table = session.find(statement.parts(name));
      const column = part && statement.text(part);
      table.attached = table.attached.filter((one) => one.policy?.kind !== kind || one.column !== column);
    },
  ],
];

/** A column's tags: its own, and those of its table, schema and database. */
function tagsOf({ account }: Session, table: Described, column: string): string[] {
  return [
    ...table.attached.filter((one) => one.tag && (one.column ?? column) === column),
    ...account.inheritedTags.filter(({ path }) => path.every((part, at) => part === table.path[at])),
  ].map(({ tag }) => tag);
}

function isBare(session: Session, table: Described): boolean {
  return table.attached.length === 0 && tagsOf(session, table, "").length === 0;
}

function namedInText(session: Session, text: string): Described {
  const name = new Statement(text);
  return session.find(name.parts(name.shape));
}

export const POLICY_LISTINGS: readonly Rule[] = [
  [
    `DESCRIBE (${KINDS}) POLICY (${NAME})`,
    (session, statement, kind, name) => {
      const policy = policyNamed(session, session.path(statement.parts(name))[2]);
      if (policy.kind !== kind || !mayRead(session, policy)) throw absent("Policy", policy.name);
      return listing(["name", "signature", "body"], [[policy.name, policy.signature, policy.text]]);
    },
  ],
  [
    String.raw`SELECT GET_DDL\(${TEXT}, (${TEXT})\) AS (\w+)`,
    async (session, statement, name, alias) => {
      const table = namedInText(session, statement.text(name));
      if (table.secure && table.owner !== session.role) throw absent("View", table.path.join("."));
      return listing([alias], [[table.text ?? (await tableDdl(session, table))]]);
    },
  ],
  [
    String.raw`SELECT DISTINCT COLUMN_NAME FROM TABLE\(${PART}\.INFORMATION_SCHEMA\.TAG_REFERENCES_ALL_COLUMNS\((${TEXT}), ${TEXT}\)\)`,
    async (session, statement, name) => {
      const table = namedInText(session, statement.text(name));
      const columns = isBare(session, table) ? [] : await session.columnsOf(`FROM ${sqlOf(table.path)}`);
      const tagged = columns.filter(([column]) => tagsOf(session, table, column).length > 0);
      return listing(
        ["COLUMN_NAME"],
        tagged.map(([column]) => [column]),
      );
    },
  ],
];

/** Only a role that may read a policy is told its name and arguments, and only the role OWNER a tag's. */
async function tableDdl(session: Session, table: Described): Promise<string> {
  const name = (text) => (/^[A-Z_][A-Z\d_$]*$/.test(text) ? text : `"${text.replaceAll('"', '""')}"`);
  const clause = ({ policy, tag, column, arguments: list }: Attached) => {
    if (tag) return ` WITH TAG (${session.role === "OWNER" ? `${tag}='x'` : "#UNKNOWN_TAG='#UNKNOWN_VALUE'"})`;
    if (!mayRead(session, policy)) return ` WITH ${policy.kind} POLICY #unknown_policy`;
    const on = list.length > (column ? 1 : 0) ? ` ${column ? "USING" : "ON"} (${list.map(name).join(", ")})` : "";
    return ` WITH ${policy.kind} POLICY ${policy.name}${on}`;
  };
  const clauses = (column) =>
    table.attached
      .filter((one) => one.column === column)
      .map(clause)
      .join("");
  const comment = (text, equals) => (text ? ` COMMENT${equals}${literal(text.replaceAll("\\", "\\\\"))}` : "");
  const columns = (await session.columnsOf(`FROM ${sqlOf(table.path)}`)).map(
    ([column, type]) => `\t${name(column)} ${type}${clauses(column)}${comment(table.comments.get(column), " ")}`,
  );
  const key = table.clusterBy ? ` cluster by ${table.clusterBy}` : " ";
  const rest = clauses(undefined) + comment(table.comment, "=");
  return `create or replace TABLE ${name(table.path[2])}${key}(\n${columns.join(",\n")}\n)${rest};`;
}

/** A query for what the session's role sees of a table, or undefined if no policy applies. `sql` is what reads it. */
export async function seenThroughPolicies(session: Session, table: Described, sql: string, extra = "") {
  if (table.kind !== "TABLE" || session.account.policies.size === 0 || isBare(session, table)) return undefined;
  const bound = ({ body, parameters }: Policy, columns: readonly string[] = []) =>
    body.replace(/'[^']*'|\w+/g, (word) => {
      if (word === "SF_ROLE") return literal(session.role);
      return parameters.includes(word) ? held(columns[parameters.indexOf(word)]) : word;
    });
  const nullified = [];
  for (const { policy, column } of table.attached) {
    if (!/PROJECTION|AGGREGATION|JOIN/.test(policy?.kind)) continue;
    if ((await session.read(`SELECT ${bound(policy)}`))[0][0]) continue;
    const breaks = {
      PROJECTION: () => sql.includes(held(column)) || sql.includes(` ${column}`) || sql.includes("SELECT *"),
      AGGREGATION: () => !sql.includes("COUNT("),
      JOIN: () => !sql.includes(" JOIN "),
    };
    if (policy.nullifies) nullified.push(column);
    else if (breaks[policy.kind]())
      throw new SqlError("003099", `SQL compilation error: ${policy.kind} policy violation.`);
  }
  const of = (kind) => table.attached.filter(({ policy }) => policy?.kind === kind);
  const values = (await session.columnsOf(`FROM ${sqlOf(table.path)}`)).map(([column, type]) => {
    const own = of("MASKING").find((one) => one.column === column);
    const byTag = tagsOf(session, table, column)
      .flatMap((tag) => session.account.tags.get(tag))
      .find((policy) => type.startsWith(policy.type));
    const masked = own ? bound(own.policy, own.arguments) : byTag ? bound(byTag, [column]) : held(column);
    return `${nullified.includes(column) ? `CASE WHEN FALSE THEN ${held(column)} END` : masked} AS ${held(column)}`;
  });
  const filters = of("ROW ACCESS").map((one) => `(${bound(one.policy, one.arguments)})`);
  return `SELECT ${extra}${values} FROM (SELECT ${extra}* FROM ${sqlOf(table.path)} WHERE ${["TRUE", ...filters].join(" AND ")})`;
}

/** A DuckDB query, with each table that it names replaced by what the session's role sees of it. */
export async function underPolicies(session: Session, sql: string): Promise<string> {
  if (session.account.policies.size === 0) return sql;
  const part = String.raw`"(?:[^"]|"")*"|\w+`;
  let result = sql;
  const found = sql.matchAll(new RegExp(String.raw`'[^']*'|(?<=\b(?:FROM|JOIN) )((?:${part})(?:\.(?:${part}))*)`, "g"));
  for (const { 1: name, index } of [...found].toReversed()) {
    if (!name) continue;
    const parts = name
      .match(new RegExp(part, "g"))
      .map((one) => unheld(one.replace(/^"|"$/g, "").replaceAll('""', '"')));
    const table = session.account.objects.get(sqlOf(session.path(parts)));
    const seen = table && (await seenThroughPolicies(session, table, sql));
    if (seen) result = `${result.slice(0, index)}(${seen})${result.slice(index + name.length)}`;
  }
  return result;
}

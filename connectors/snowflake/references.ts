import type { Relation, SchemaName } from "./names.js";
import { isOneOf, splitAt, type Token, tokenize } from "./tokens.js";

const ENDS_FROM =
  "SELECT WHERE GROUP HAVING QUALIFY ORDER LIMIT FETCH CONNECT START UNION EXCEPT MINUS INTERSECT".split(" ");

/** Words that an expression may follow. */
const BEFORE_EXPRESSION =
  `ALL AND BETWEEN BY CASE DISTINCT ELSE FROM HAVING ILIKE JOIN LATERAL LIKE NOT ON OR QUALIFY REGEXP
  RLIKE SELECT THEN WHEN WHERE`.split(/\s+/);

/** Words that a bracket may follow, and that are syntax. SHOW FUNCTIONS needn't list them. */
const SYNTAX = [
  ...BEFORE_EXPRESSION,
  ...ENDS_FROM,
  ...`ANY AS CAST CUBE EXCLUDE EXISTS EXTRACT FLATTEN GENERATOR GROUPING IDENTIFIER IN ROLLUP SOME TABLE TRY_CAST USING
    VALUES`.split(/\s+/),
];

/** A name before a bracket. */
export interface Call {
  readonly parts: readonly string[];
  /** It stands where an alias with its columns, a type or a keyword may, so only the catalog shows if it is a call. */
  readonly mayBeAlias: boolean;
}

/** What may be calls of functions in a query or an expression, built-in ones included. */
export function callsIn(sql: string): Call[] {
  return callsAmong(tokenize(sql));
}

function callsAmong(tokens: readonly Token[]): Call[] {
  const isName = (at: number): boolean => tokens[at]?.kind === "word" || tokens[at]?.kind === "name";
  return tokens.flatMap((token, at): Call[] => {
    if (token.kind !== "group") return [];
    const inner = callsAmong(token.tokens);
    const isCommonTable = isOneOf(tokens[at + 1], "AS") && tokens[at + 2]?.kind === "group";
    if (!isName(at - 1) || isCommonTable) return inner;
    let start = at - 1;
    const parts = [tokens[start]?.text ?? ""];
    while (isOneOf(tokens[start - 1], ".")) {
      const skipsSchema = isOneOf(tokens[start - 2], ".");
      start -= skipsSchema ? 3 : 2;
      parts.unshift(tokens[start]?.text ?? "", ...(skipsSchema ? ["PUBLIC"] : []));
    }
    const before = tokens[start - 1];
    const isType = isOneOf(before, ":") && isOneOf(tokens[start - 2], ":");
    if (isType || (parts.length === 1 && isOneOf(tokens[start], ...SYNTAX))) return inner;
    const startsExpression = !before || before.kind === "symbol" || isOneOf(before, ...BEFORE_EXPRESSION);
    return [{ parts, mayBeAlias: parts.length === 1 && !startsExpression }, ...inner];
  });
}

/** The tables and views that a CREATE statement, a query or an expression names. `home` is the schema that it is in. */
export function relationsIn(sql: string, home: SchemaName): Relation[] {
  return namesIn(tokenize(sql), new Set(), false).map((parts) => {
    const [name = "", schema = home.schema, database = home.database] = parts.toReversed();
    return { database, schema, name };
  });
}

/** What decides the rows in the text of a CREATE statement: its list of columns, if it has one, and its query. */
export function queryOf(sql: string): string {
  const tokens = tokenize(sql);
  const start = tokens.findIndex(
    (token, at) => isOneOf(tokens[at - 1], "AS") && (token.kind === "group" || isOneOf(token, "SELECT", "WITH")),
  );
  if (start < 0) return sql;
  const list = tokens.findIndex(({ kind }) => kind === "group");
  const hasColumns = list >= 0 && list < start && !isOneOf(tokens[list - 1], "BY", "ON", "TAG", "KEY", "WHERE");
  return (
    (hasColumns ? sql.slice(tokens[list]?.offset, tokens[list + 1]?.offset) : "") + sql.slice(tokens[start]?.offset)
  );
}

/** Each name is in its parts. `outer` has the common table expressions in scope. */
function namesIn(tokens: readonly Token[], outer: ReadonlySet<string>, startsWithTable: boolean): string[][] {
  const names: string[][] = [];
  let local = outer;
  let [isQuery, inFrom, expectsTable] = [false, startsWithTable, startsWithTable];
  /** Within an array or an object constant, a comma separates no tables. */
  let constants = 0;
  for (let at = 0; at < tokens.length; at++) {
    const [before, token, next] = [tokens[at - 1], tokens[at], tokens[at + 1]];
    if (!token || (isOneOf(before, ".", ":") && token.kind !== "group")) continue;
    const isTable = expectsTable;
    expectsTable = false;
    if (token.kind === "group") names.push(...namesIn(token.tokens, local, isTable));
    else if (isOneOf(token, "WITH") && (at === 0 || isOneOf(before, "AS"))) {
      const scope = new Set(outer);
      at = readCommonTables(tokens, at, scope, names);
      local = scope;
      inFrom = false;
    } else if (isOneOf(token, "VALUES", ...ENDS_FROM)) [isQuery, inFrom] = [isQuery || token.text === "SELECT", false];
    else if (isOneOf(token, "JOIN") ? !isOneOf(next, "POLICY") : isQuery && isFromClause(tokens, at)) {
      [inFrom, expectsTable] = [true, true];
    } else if (isOneOf(token, "[", "{")) constants++;
    else if (isOneOf(token, "]", "}")) constants--;
    else if (isOneOf(token, ",")) expectsTable = inFrom && constants === 0;
    else if (isTable && isOneOf(token, "LATERAL")) expectsTable = true;
    else if (isTable) {
      const parts = tableAt(tokens, at);
      if (parts && !(parts.length === 1 && local.has(parts[0] ?? ""))) names.push(parts);
    }
  }
  return names;
}

/** Not `IS DISTINCT FROM`, nor the `FROM FIRST` of NTH_VALUE. */
function isFromClause(tokens: readonly Token[], at: number): boolean {
  const isOfWindow = isOneOf(tokens[at + 1], "FIRST", "LAST") && isOneOf(tokens[at + 2], "OVER", "IGNORE", "RESPECT");
  return isOneOf(tokens[at], "FROM") && !isOneOf(tokens[at - 1], "DISTINCT") && !isOfWindow;
}

/** Reads the list after the WITH at `start` into `scope` and `names`, and gives the place of its last token. */
function readCommonTables(tokens: readonly Token[], start: number, scope: Set<string>, names: string[][]): number {
  let at = isOneOf(tokens[start + 1], "RECURSIVE") ? start + 1 : start;
  do {
    const name = tokens[at + 1]?.text ?? "";
    at += tokens[at + 2]?.kind === "group" ? 4 : 3;
    const body = tokens[at];
    if (body?.kind !== "group") return start;
    // Its own name means a table of that name, except in a recursive part, which follows UNION ALL.
    const [anchor = [], ...rest] = splitAt(body.tokens, "UNION");
    names.push(...namesIn(anchor, scope, false));
    scope.add(name);
    for (const part of rest) names.push(...namesIn(part, scope, false));
  } while (isOneOf(tokens[++at], ","));
  return at - 1;
}

/** Undefined for a table function or a stage. `db..name` is in the schema PUBLIC. */
function tableAt(tokens: readonly Token[], start: number): string[] | undefined {
  const [first, second] = [tokens[start], tokens[start + 1]];
  if (isOneOf(first, "TABLE", "IDENTIFIER") && second?.kind === "group") {
    return second.tokens[0]?.kind === "string" ? tableAt(tokenize(second.tokens[0].text), 0) : undefined;
  }
  const parts: string[] = [];
  for (let at = start; ; at += 2) {
    if (parts.length === 1 && isOneOf(tokens[at], ".")) {
      parts.push("PUBLIC");
      at++;
    }
    const part = tokens[at];
    if (part?.kind !== "word" && part?.kind !== "name") return undefined;
    parts.push(part.text);
    if (!isOneOf(tokens[at + 1], ".")) return tokens[at + 1]?.kind === "group" ? undefined : parts;
  }
}

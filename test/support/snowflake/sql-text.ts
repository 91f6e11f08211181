const PIECES = /'(?:[^'\\]|\\.|'')*'|"(?:[^"]|"")*"|--[^\n]*|[^'"-]+|./gs;
const ESCAPES = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", 0: "\0" };

/** One part of a name in a shape, and a whole name. */
export const PART = String.raw`(?:"\d+"|[A-Z_][\w$]*)`;
export const NAME = String.raw`${PART}(?:\.${PART}){0,2}`;

/** An error as Snowflake answers it. */
export class SqlError extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly sqlState = "42000",
  ) {
    super(message);
  }
}

export function unknown(what: string): SqlError {
  return new SqlError("001003", `SQL compilation error: the stand-in doesn't know ${what}`);
}

export function absent(kind: string, name: string): SqlError {
  return new SqlError("002003", `SQL compilation error:\n${kind} '${name}' does not exist or not authorized.`, "42S02");
}

export function splitStatements(sql: string): string[] {
  const statements = [""];
  for (const [piece] of sql.matchAll(PIECES)) {
    const [first, ...rest] = /^(['"]|--)/.test(piece) ? [piece] : piece.split(";");
    statements[statements.length - 1] += first;
    statements.push(...rest);
  }
  return statements.filter((statement) => statement.trim() !== "");
}

/** Splits at a separator wherever it is outside brackets. */
export function splitOutside(shape: string, separator = ","): string[] {
  const parts = [];
  let [depth, start] = [0, 0];
  for (let at = 0; at < shape.length; at++) {
    depth += { "(": 1, ")": -1 }[shape[at]] ?? 0;
    if (depth > 0 || !shape.startsWith(separator, at)) continue;
    parts.push(shape.slice(start, at).trim());
    start = at + separator.length;
  }
  return [...parts, shape.slice(start).trim()];
}

/**
 * A statement read by Snowflake's rules. Its `shape` is in upper case with single spaces, and has a number in place of
 * each literal's and quoted name's text, so that a regular expression can take it apart safely.
 */
export class Statement {
  readonly shape: string;
  readonly #texts: string[] = [];

  constructor(readonly sql: string) {
    const pieces = [...sql.matchAll(PIECES)].map(([piece]) => {
      if (piece === "'" || piece === '"') throw unknown("a quote that isn't closed");
      if (piece.startsWith("--")) return " ";
      if (piece.startsWith('"')) return `"${this.#texts.push(piece.slice(1, -1).replaceAll('""', '"')) - 1}"`;
      if (piece.startsWith("'")) return `'${this.#texts.push(unescaped(piece.slice(1, -1))) - 1}'`;
      return piece.toUpperCase();
    });
    this.shape = pieces.join("").replace(/\s+/g, " ").trim().replace(/ ?;$/, "");
    if (this.shape.includes(";")) throw new SqlError("000008", "Actual statement count did not match the desired 1.");
  }

  /** What a literal or one part of a name stands for. */
  text(token: string): string {
    return /^['"]/.test(token) ? this.#texts[Number(token.slice(1, -1))] : token;
  }

  parts(name: string): string[] {
    return name.split(".").map((part) => this.text(part));
  }
}

function unescaped(body: string): string {
  return body.replace(/''|\\x([\da-f]{2})|\\u([\da-f]{4})|\\(.)/gis, (_, byte, unit, character) => {
    if (byte ?? unit) return String.fromCharCode(Number.parseInt(byte ?? unit, 16));
    return character === undefined ? "'" : (ESCAPES[character] ?? character);
  });
}

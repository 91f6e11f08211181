/** A piece of Snowflake SQL. A `word` is in upper case, a `name` was in double quotes, and a `group` in brackets. */
export type Token = { readonly text: string; readonly offset: number } & (
  | { readonly kind: "word" | "name" | "string" | "symbol" }
  | { readonly kind: "group"; readonly tokens: readonly Token[] }
);

const TOKEN = new RegExp(
  [
    String.raw`\s+|(?:--|//)[^\n]*|/\*.*?(?:\*/|$)`,
    String.raw`'(?<string>[^'\\]*(?:(?:\\.|'')[^'\\]*)*)'`,
    String.raw`\$\$(?<dollars>.*?)\$\$`,
    `"(?<name>[^"]*(?:""[^"]*)*)"`,
    String.raw`(?<word>#?\w[\w$]*)`,
    "(?<symbol>.)",
  ].join("|"),
  "gs",
);

/** Leaves out comments. A string keeps its backslash escapes. */
export function tokenize(sql: string): Token[] {
  const top: Token[] = [];
  const outer: Token[][] = [];
  let current = top;
  for (const { index: offset, groups: { string, dollars, name, word, symbol } = {} } of sql.matchAll(TOKEN)) {
    const text = string?.replaceAll("''", "'") ?? dollars;
    if (text !== undefined) current.push({ kind: "string", offset, text });
    else if (name !== undefined) current.push({ kind: "name", offset, text: name.replaceAll('""', '"') });
    else if (word !== undefined) current.push({ kind: "word", offset, text: word.toUpperCase() });
    else if (symbol === ")") current = outer.pop() ?? top;
    else if (symbol === "(") {
      const tokens: Token[] = [];
      current.push({ kind: "group", offset, text: "", tokens });
      outer.push(current);
      current = tokens;
    } else if (symbol !== undefined) current.push({ kind: "symbol", offset, text: symbol });
  }
  return top;
}

/** Whether a token is one of these keywords or symbols. */
export function isOneOf(token: Token | undefined, ...texts: readonly string[]): boolean {
  return (token?.kind === "word" || token?.kind === "symbol") && texts.includes(token.text);
}

/** Splits tokens at a keyword or a symbol. */
export function splitAt(tokens: readonly Token[], separator: string): Token[][] {
  const parts: Token[][] = [[]];
  for (const token of tokens) {
    if (isOneOf(token, separator)) parts.push([]);
    else parts.at(-1)?.push(token);
  }
  return parts;
}

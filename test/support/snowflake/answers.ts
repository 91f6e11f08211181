import type { Session } from "./account.js";
import type { Statement } from "./sql-text.js";

/** Rows, with each value as DuckDB prints it; or, for PUT, what the driver needs to move the file itself. */
export type Answer =
  | { readonly columns: readonly (readonly [name: string, type: string])[]; readonly rows: (string | null)[][] }
  | { readonly transfer: object };

/** A pattern for a statement's whole shape, and what to do with its groups. */
export type Rule = readonly [
  pattern: string,
  run: (
    session: Session,
    statement: Statement,
    ...groups: string[]
  ) => Promise<Answer | undefined> | Answer | undefined,
];

/** Columns are text, unless `types` says otherwise. */
export function listing(names: readonly string[], rows: unknown[][], types: Record<string, string> = {}): Answer {
  return {
    columns: names.map((name) => [name, types[name] ?? "VARCHAR(16777216)"]),
    rows: rows.map((row) => row.map((value) => (value === null || value === undefined ? null : String(value)))),
  };
}

export function counting(name: string, count: number): Answer {
  return listing([name], [[count]], { [name]: "NUMBER(19,0)" });
}

/** SHOW's LIKE: it ignores case, and `_` and `%` are wildcards. */
export function like(pattern: string | undefined, name: string): boolean {
  const parts = [...(pattern ?? "%")].map(
    (one) => ({ _: ".", "%": ".*" })[one] ?? `\\u{${one.codePointAt(0).toString(16)}}`,
  );
  return new RegExp(`^${parts.join("")}$`, "isu").test(name);
}

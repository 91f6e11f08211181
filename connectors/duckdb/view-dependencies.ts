import { exactLocation } from "../../src/domain/table-name.js";
import { foldField } from "../../src/domain/type-model.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { identifier, literal } from "../../src/workbench/sql/sql.js";
import type { Relation } from "./catalog.js";
import { type Reference, referencesIn } from "./references.js";

/** What precedes the query in DuckDB's own spelling of a view. */
const VIEW_HEAD = /^(?:"[^"]*"|[^"])*? AS /;

/** A table, a view, or one overload of a macro. */
interface CatalogEntry {
  readonly kind: "table" | "view" | "macro" | "table_macro";
  readonly schema: string;
  readonly name: string;
  readonly sql: string;
}

export interface Dependencies {
  /** The view's own SQL. */
  readonly text: string | null;
  readonly beneath: Record<string, string | null>;
  readonly reads: string[];
}

/** Where a query is bound. A macro is bound where it is called. */
interface BindingScope {
  /** Bare names are looked for here, and then in `main`. */
  readonly schema: string;
  readonly ctes: readonly string[];
  /** The strings that were passed to the macros being expanded. `query_table` may take one for a name. */
  readonly strings: readonly string[];
}

/** The views, macros and tables beneath a view. DuckDB's catalog records no dependencies for views, so they are parsed. */
export async function dependenciesOf(bench: Workbench, catalog: string, view: Relation): Promise<Dependencies> {
  const entries = await entriesByName(bench, catalog);
  const beneath: Dependencies["beneath"] = {};
  const reads = new Set<string>();
  const visited = new Set<string>();

  function resolve({ kind, path }: Reference, { schema }: BindingScope): CatalogEntry[] {
    const [name = "", qualifier] = path.toReversed();
    const named = entries.get(name)?.filter((one) => one.kind.endsWith("macro") === (kind === "function")) ?? [];
    // A qualifier may also be the database, or the column in `price.rounded()`.
    const isInSchema = qualifier !== undefined && qualifier !== foldField(catalog) && kind === "relation";
    const schemas = isInSchema ? [qualifier] : [qualifier, foldField(schema), "main"];
    const nearest = schemas.find((one) => named.some((entry) => foldField(entry.schema) === one));
    return named.filter((entry) => foldField(entry.schema) === nearest);
  }

  /** False if the query can't be parsed. */
  async function visit(query: string, scope: BindingScope): Promise<boolean> {
    const key = JSON.stringify([query, scope]);
    if (visited.has(key)) return true;
    visited.add(key);
    const references = await referencesIn(bench, query, scope.ctes);
    for (const reference of references ?? []) {
      const strings = [...new Set([...scope.strings, ...reference.strings])].sort();
      const inner = { schema: scope.schema, ctes: [...new Set(reference.ctes)], strings };
      for (const entry of resolve(reference, scope)) await enter(entry, inner);
      const called = reference.kind === "function" && reference.path.at(-1);
      if (called !== "query" && called !== "query_table") continue;
      for (const text of reference.strings.length > 0 ? reference.strings : strings) {
        await visit(called === "query" ? text : `FROM ${text}`, inner);
      }
    }
    return references !== undefined;
  }

  async function enter(entry: CatalogEntry, caller: BindingScope): Promise<void> {
    const { kind, schema, name, sql } = entry;
    if (kind === "table" || kind === "view") reads.add(exactLocation(schema, name));
    if (kind === "table") return;
    const label = `${kind === "view" ? kind : "macro"} ${schema}.${name}`;
    const overloads = entries.get(foldField(name))?.filter((one) => one.kind === kind && one.schema === schema) ?? [];
    const bodies = overloads.map((one) => one.sql).join("\n");
    if (entry !== top)
      beneath[label] ??= kind === "view" ? bodies : `${await signatures(bench, catalog, entry)}\n${bodies}`;
    const query = kind === "view" ? sql.replace(VIEW_HEAD, "") : kind === "macro" ? `SELECT ${sql}` : sql;
    const scope = kind === "view" ? { schema, ctes: [], strings: [] } : caller;
    if (!(await visit(query, scope))) beneath[`sources of the ${label}`] = null;
  }

  const top = entries.get(foldField(view.name))?.find(({ kind, schema }) => kind === "view" && schema === view.schema);
  if (top) await enter(top, { schema: top.schema, ctes: [], strings: [] });
  reads.delete(exactLocation(view.schema, view.name));
  return { text: top?.sql ?? null, beneath, reads: [...reads].sort() };
}

async function entriesByName(bench: Workbench, catalog: string): Promise<Map<string, CatalogEntry[]>> {
  const own = `database_name = ${literal(catalog)} AND NOT internal`;
  const all = await bench.query<CatalogEntry>(
    `SELECT 'table' AS kind, schema_name AS schema, table_name AS name, '' AS sql FROM duckdb_tables() WHERE ${own}
     UNION ALL SELECT 'view', schema_name, view_name, sql FROM duckdb_views() WHERE ${own}
     UNION ALL SELECT function_type, schema_name, function_name, macro_definition FROM duckdb_functions() WHERE ${own}
     ORDER BY ALL`,
  );
  const byName = new Map<string, CatalogEntry[]>();
  for (const entry of all) byName.set(foldField(entry.name), [...(byName.get(foldField(entry.name)) ?? []), entry]);
  return byName;
}

/**
 * A macro's parameters with their defaults. DuckDB shows the defaults only in the error for a bad call, so this makes
 * one.
 */
async function signatures(bench: Workbench, catalog: string, { kind, schema, name }: CatalogEntry): Promise<string> {
  const call = `${[catalog, schema, name].map(identifier).join(".")}(_freshet_unknown := 1)`;
  const [row] = await bench.query<{ refusal: string | null }>(
    `SELECT json_serialize_plan(${literal(`${kind === "macro" ? "SELECT" : "FROM"} ${call}`)}) ->> 'error_message' AS refusal`,
  );
  return row?.refusal?.split("\n\t").slice(1).join("\n") ?? "";
}

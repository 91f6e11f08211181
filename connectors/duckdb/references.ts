import { foldField } from "../../src/domain/type-model.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { literal } from "../../src/workbench/sql/sql.js";

/** A name that a query uses. */
export interface Reference {
  readonly kind: "relation" | "function";
  /** Its qualifiers, and then the name, all folded as DuckDB compares them. */
  readonly path: readonly string[];
  /** The common table expressions that are in scope there. */
  readonly ctes: readonly string[];
  /** The string constants among a function's arguments. */
  readonly strings: readonly string[];
}

/** The parts of DuckDB's syntax tree that matter here. */
interface Node {
  readonly type?: unknown;
  readonly qualified_name?: { readonly path?: readonly string[] };
  readonly cte_map?: { readonly map?: readonly { readonly key: string; readonly value: unknown }[] };
  readonly cte_name?: string;
  readonly left?: unknown;
  readonly arguments?: readonly { readonly expression: Node }[];
  readonly literal?: { readonly kind: string; readonly text: string };
}

/** The tables, views and functions that a query names, by DuckDB's own parser. Undefined if that can't read it. */
export async function referencesIn(
  bench: Workbench,
  query: string,
  ctes: readonly string[],
): Promise<Reference[] | undefined> {
  const [row] = await bench.query<{ tree: string }>(
    `SELECT json_serialize_sql(${literal(query)}, skip_null := true, skip_default := true)::VARCHAR AS tree`,
  );
  const { statements } = JSON.parse(row?.tree ?? "{}") as { statements?: unknown };
  if (!statements) return undefined;
  const found: Reference[] = [];
  collect(statements, ctes, found);
  return found;
}

function collect(value: unknown, outer: readonly string[], found: Reference[]): void {
  if (typeof value !== "object" || value === null) return;
  const { cte_map, ...node } = value as Node;
  let ctes = outer;
  // Each CTE sees those before it. One that uses its own name reads the table of that name, unless it is recursive.
  for (const { key, value: cte } of cte_map?.map ?? []) {
    collect(cte, ctes, found);
    ctes = [...ctes, foldField(key)];
  }
  const path = node.qualified_name?.path?.map(foldField) ?? [];
  if (node.type === "BASE_TABLE") {
    if (path.length > 1 || !ctes.includes(path[0] ?? "")) found.push({ kind: "relation", path, ctes, strings: [] });
  } else if (path.length > 0) found.push({ kind: "function", path, ctes, strings: stringsIn(node) });
  const recursive = node.type === "RECURSIVE_CTE_NODE" ? [...ctes, foldField(node.cte_name ?? "")] : ctes;
  for (const child of Object.values(node)) collect(child, child === node.left ? ctes : recursive, found);
}

function stringsIn(node: Node): string[] {
  if (node.literal?.kind === "STRING") return [node.literal.text];
  return node.arguments?.flatMap(({ expression }) => stringsIn(expression)) ?? [];
}

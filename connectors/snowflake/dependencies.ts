import { findDynamicTable, findTable, findView, type ObjectDefinition } from "./catalog.js";
import { FunctionCatalog } from "./functions.js";
import { qualified, type Relation, type SchemaName, shown } from "./names.js";
import { callsIn, queryOf, relationsIn } from "./references.js";
import type { Session } from "./session.js";
import { policiesOn } from "./source-policies.js";

/** As in a `View`. Version 1 has functions and policies. */
export const BENEATH_VERSION = 1;

export interface Dependencies {
  /** As in a `View`. */
  readonly beneath: Record<string, string | null>;
  readonly reads: readonly Relation[];
}

/**
 * What decides the rows of a table or a view, at any depth, from the texts that SHOW and DESCRIBE give. `own` is absent
 * for a plain table. GET_OBJECT_REFERENCES won't do: it takes no dynamic table, and fails on a view with a function, a
 * materialized view or another role's secure view.
 */
export async function dependenciesOf(session: Session, top: Relation, own?: ObjectDefinition): Promise<Dependencies> {
  const catalog = new FunctionCatalog(session);
  const beneath: Dependencies["beneath"] = {};
  const reads = new Map<string, Relation>();
  const called = new Set<string>();

  /** `query` is `sql` without the head of a CREATE statement, whose name and columns look like a call. */
  async function follow(sql: string, home: SchemaName, query = sql): Promise<void> {
    for (const relation of relationsIn(sql, home)) await visitRelation(relation);
    for (const call of callsIn(query)) {
      const name = await catalog.resolve(call, home);
      if (name) await visitFunction(name);
    }
  }

  async function visitRelation(relation: Relation): Promise<void> {
    if (reads.has(qualified(relation)) || qualified(relation) === qualified(top)) return;
    reads.set(qualified(relation), relation);
    const view = await findView(session, relation);
    const definition = view ?? (await findDynamicTable(session, relation));
    if (definition) Object.assign(beneath, entriesFor(view ? "view" : "dynamic table", relation, definition));
    if (definition || (await findTable(session, relation))) await lookBeneath(relation, definition);
    else beneath[`table or view ${shown(relation)}`] = null;
  }

  async function lookBeneath(relation: Relation, definition: ObjectDefinition | undefined): Promise<void> {
    // A hidden text is reported as unknown already, and GET_DDL is refused for it too.
    if (definition?.text === null) return;
    if (definition) await follow(definition.text, relation, queryOf(definition.text));
    const { entries, bodies } = await policiesOn(session, relation);
    Object.assign(beneath, entries);
    for (const [policy, body] of bodies) await follow(body, policy);
  }

  async function visitFunction(name: Relation): Promise<void> {
    if (called.has(qualified(name))) return;
    called.add(qualified(name));
    const found = await catalog.describe(name);
    const key = `function ${shown(name)}`;
    beneath[key] = found?.text ?? null;
    if (found?.text === null) beneath[`creation time of ${key}`] = found.identity;
    for (const body of found?.bodies ?? []) await follow(body, name);
  }

  await lookBeneath(top, own);
  const sorted = Object.entries(beneath).sort(([a], [b]) => (a < b ? -1 : 1));
  return { beneath: Object.fromEntries(sorted), reads: [...reads.values()] };
}

/** Where the text is hidden, the creation time is the only sign of a new one. */
export function entriesFor(
  kind: string,
  relation: Relation,
  { text, identity }: ObjectDefinition,
): Dependencies["beneath"] {
  const name = `${kind} ${shown(relation)}`;
  return text === null ? { [name]: null, [`creation time of ${name}`]: identity } : { [name]: queryOf(text) };
}

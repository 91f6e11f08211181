import { foldName } from "../../src/domain/type-model.js";
import { isAbsent } from "./errors.js";
import { literal, qualified, type Relation, type SchemaName } from "./names.js";
import type { Session } from "./session.js";

/** The most rows that SHOW gives. */
const SHOW_LIMIT = 10_000;

/** A column as Snowflake has it. */
export interface HeldColumn {
  readonly name: string;
  /** As DESCRIBE prints it, such as `NUMBER(38,0)`. */
  readonly declared: string;
  readonly comment?: string | null;
}

export interface ListedObject {
  readonly name: string;
  readonly kind: string;
  readonly comment: string | null;
}

/** A row of SHOW TABLES, whose `kind` is `TABLE`, `TRANSIENT` or `TEMPORARY`. */
export interface ListedTable extends ListedObject {
  readonly rows?: number;
  readonly cluster_by?: string | null;
  readonly automatic_clustering?: string;
  /** Days of Time Travel. */
  readonly retention_time?: number | string;
  readonly created_on?: Date | string;
  /** Such as `is_external`, each `Y` or `N`. */
  readonly [flag: `is_${string}`]: string | undefined;
}

/** The definition of a view or a dynamic table. */
export interface ObjectDefinition {
  /** When it was created. */
  readonly identity: string | null;
  readonly text: string | null;
}

interface ListedView extends ListedObject {
  readonly created_on?: Date | string;
  readonly created_at?: Date | string;
  readonly text?: string | null;
}

/** The columns of a table or a view. */
export async function heldColumns(session: Session, relation: Relation): Promise<HeldColumn[]> {
  const rows = await session.query<{ name: string; type: string; comment: string | null }>(
    `DESCRIBE TABLE ${qualified(relation)}`,
  );
  return rows.map(({ name, type, comment }) => ({ name, declared: type, comment }));
}

export function heldNamed(columns: readonly HeldColumn[], name: string): HeldColumn | undefined {
  return columns.find((one) => one.name === name) ?? columns.find((one) => foldName(one.name) === foldName(name));
}

export function findTable(session: Session, relation: Relation): Promise<ListedTable | undefined> {
  return find(session, "TABLES", relation);
}

/** The table or view of exactly that name. */
export async function findObject(session: Session, relation: Relation): Promise<ListedTable | undefined> {
  const table = await findTable(session, relation);
  if (table) return table;
  const view = await find<ListedView>(session, "VIEWS", relation);
  return view && { name: view.name, kind: "VIEW", comment: view.comment };
}

/** The names of the tables that start with `prefix.name`. */
export async function namesStarting(session: Session, prefix: Relation): Promise<string[]> {
  return (await show(session, "TABLES", prefix, SHOW_LIMIT)).map(({ name }) => name);
}

/** A view's definition; undefined for a table. A secure view's text is hidden from all but its owner. */
export async function findView(session: Session, relation: Relation): Promise<ObjectDefinition | undefined> {
  return definitionOf(await find<ListedView>(session, "VIEWS", relation));
}

/** A dynamic table's definition. Its text is hidden from a role without MONITOR. */
export async function findDynamicTable(session: Session, relation: Relation): Promise<ObjectDefinition | undefined> {
  return definitionOf(await find<ListedView>(session, "DYNAMIC TABLES", relation));
}

function definitionOf(listed: ListedView | undefined): ObjectDefinition | undefined {
  if (!listed) return undefined;
  const created = listed.created_on ?? listed.created_at;
  return { identity: created ? new Date(created.valueOf()).toISOString() : null, text: listed.text || null };
}

/** The names of a schema's first tables and views. */
export async function relationNames(session: Session, schema: SchemaName, limit: number): Promise<string[]> {
  const names = async (what: string): Promise<string[]> =>
    (await session.query<ListedObject>(`SHOW ${what} IN SCHEMA ${qualified(schema)} LIMIT ${limit}`)).map(
      ({ name }) => name,
    );
  return [...new Set([...(await names("TABLES")), ...(await names("VIEWS"))])].sort().slice(0, limit);
}

/** SHOW sorts by name, so a name comes before the others that start with it. */
async function find<Row extends ListedObject>(
  session: Session,
  what: string,
  relation: Relation,
): Promise<Row | undefined> {
  return (await show<Row>(session, what, relation, 1)).find(({ name }) => name === relation.name);
}

/**
 * The objects whose names start with a given one; none if the schema doesn't exist. SHOW OBJECTS won't do: it leaves
 * out all past a schema's first 10,000, even with a filter.
 */
async function show<Row extends ListedObject>(
  session: Session,
  what: string,
  { name, ...schema }: Relation,
  limit: number,
): Promise<Row[]> {
  try {
    return await session.query<Row>(
      `SHOW ${what} IN SCHEMA ${qualified(schema)} STARTS WITH ${literal(name)} LIMIT ${limit}`,
    );
  } catch (error) {
    if (isAbsent(error)) return [];
    throw error;
  }
}

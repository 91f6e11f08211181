import { foldName } from "../../src/domain/column-type.js";
import { isAbsent } from "./errors.js";
import { likePattern, qualified, type Relation } from "./names.js";
import type { Session } from "./session.js";

/** A column as Snowflake has it. */
export interface HeldColumn {
  readonly name: string;
  /** As DESCRIBE prints it, such as `NUMBER(38,0)`. */
  readonly declared: string;
}

export interface ListedObject {
  readonly name: string;
  readonly kind: string;
  readonly comment: string | null;
}

interface ListedView {
  readonly name: string;
  readonly created_on?: Date | string;
  readonly created_at?: Date | string;
  readonly text?: string | null;
}

/** Of a table or a view. */
export async function heldColumns(session: Session, relation: Relation): Promise<HeldColumn[]> {
  const rows = await session.query<{ name: string; type: string }>(`DESCRIBE TABLE ${qualified(relation)}`);
  return rows.map(({ name, type }) => ({ name, declared: type }));
}

export function heldNamed(columns: readonly HeldColumn[], name: string): HeldColumn | undefined {
  return columns.find((one) => one.name === name) ?? columns.find((one) => foldName(one.name) === foldName(name));
}

/** The table or view of exactly that name. */
export async function findObject(session: Session, relation: Relation): Promise<ListedObject | undefined> {
  return (await show<ListedObject>(session, "OBJECTS", relation)).find(({ name }) => name === relation.name);
}

/** The names of the tables and views that start with `prefix.name`. */
export async function namesStarting(session: Session, prefix: Relation): Promise<string[]> {
  const listed = await show<ListedObject>(session, "OBJECTS", { ...prefix, name: `${prefix.name}%` });
  return listed.map(({ name }) => name).filter((name) => name.startsWith(prefix.name));
}

/** Undefined for a table. A secure view's text is hidden from all but its owner. */
export async function findView(
  session: Session,
  relation: Relation,
): Promise<{ readonly identity: string | null; readonly text: string | null } | undefined> {
  const view = (await show<ListedView>(session, "VIEWS", relation)).find(({ name }) => name === relation.name);
  if (!view) return undefined;
  const created = view.created_on ?? view.created_at;
  return { identity: created ? new Date(created.valueOf()).toISOString() : null, text: view.text || null };
}

/** A schema that isn't there holds nothing. */
async function show<Row>(session: Session, what: string, { name, ...schema }: Relation): Promise<Row[]> {
  try {
    return await session.query<Row>(`SHOW ${what} LIKE ${likePattern(name)} IN SCHEMA ${qualified(schema)}`);
  } catch (error) {
    if (isAbsent(error)) return [];
    throw error;
  }
}

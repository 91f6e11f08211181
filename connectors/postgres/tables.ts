import type { Column } from "../../src/domain/column-type.js";
import { identifier } from "../../src/workbench/sql.js";
import { findRelation, type Relation } from "./catalog.js";
import type { Name } from "./names.js";
import { revokeAll } from "./privileges.js";
import type { Session } from "./session.js";
import { columnDefinition } from "./share-types.js";
import { qualified } from "./sql.js";

/** Makes a table that only its owner can read, in the place of any of that name. */
export async function createPrivate(session: Session, name: Name, columns: readonly Column[]): Promise<Relation> {
  const sql = qualified(name);
  await session.run(dropping(name), `CREATE TABLE ${sql} (${columns.map(columnDefinition).join(", ")})`);
  await revokeAll(session, sql);
  return (await findRelation(session, name)) as Relation;
}

export function dropping(name: Name): string {
  return `DROP TABLE IF EXISTS ${qualified(name)}`;
}

/** Renames a table, by way of a name that is free in both schemas, and gives it as it then is. */
export async function move(session: Session, table: Relation, to: Name): Promise<Relation> {
  const passing = { schema: table.name.schema, table: `_freshet_moving_${table.oid}` };
  await session.run(
    `ALTER TABLE ${table.sql} RENAME TO ${passing.table}`,
    ...(to.schema === passing.schema ? [] : [`ALTER TABLE ${qualified(passing)} SET SCHEMA ${identifier(to.schema)}`]),
    `ALTER TABLE ${qualified({ ...passing, schema: to.schema })} RENAME TO ${identifier(to.table)}`,
  );
  return { ...table, name: to, sql: qualified(to) };
}

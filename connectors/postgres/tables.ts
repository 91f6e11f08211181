import { FreshetError } from "../../src/domain/errors.js";
import type { Column } from "../../src/domain/type-model.js";
import { identifier } from "../../src/workbench/sql/sql.js";
import { findRelation, type Relation } from "./catalog.js";
import { type Name, shown } from "./names.js";
import { revokeAll } from "./privileges.js";
import type { Session } from "./session.js";
import { columnDefinition } from "./share-types.js";
import { qualified } from "./sql.js";

/** Makes a table that only its owner can read, replacing any of that name. */
export async function createPrivate(session: Session, name: Name, columns: readonly Column[]): Promise<Relation> {
  const sql = qualified(name);
  await session.run(dropping(name), `CREATE TABLE ${sql} (${columns.map(columnDefinition).join(", ")})`);
  await revokeAll(session, sql);
  return (await findRelation(session, name)) as Relation;
}

export function dropping(name: Name): string {
  return `DROP TABLE IF EXISTS ${qualified(name)}`;
}

/**
 * Deletes the rows, aliased `held`, that meet any condition. Fails if a trigger or a rule keeps one, since it would be
 * duplicated.
 */
export async function deleteRows(session: Session, table: Relation, conditions: readonly string[]): Promise<void> {
  const matches = conditions.map((condition) => `FROM ${table.sql} AS held WHERE ${condition}`);
  if (matches.length === 0) return;
  await session.run(...matches.map((match) => `DELETE ${match}`));
  const hooks = await session.query(
    "SELECT FROM pg_class WHERE oid = $1 AND (relhastriggers OR relhasrules)",
    table.oid,
  );
  if (hooks.length === 0) return;
  const left = await session.query(`${matches.map((match) => `SELECT ${match}`).join(" UNION ALL ")} LIMIT 1`);
  if (left.length === 0) return;
  const problem = `A trigger or a rule on ${shown(table.name)} keeps rows that Freshet deletes.`;
  throw new FreshetError("schema", problem, "Nothing was changed. Drop it, and run again.", { dataFree: true });
}

/** Renames a table, by way of a name that is free in both schemas, and returns it under the new name. */
export async function move(session: Session, table: Relation, to: Name): Promise<Relation> {
  const temporary = { schema: table.name.schema, table: `_freshet_moving_${table.oid}` };
  await session.run(
    `ALTER TABLE ${table.sql} RENAME TO ${temporary.table}`,
    ...(to.schema === temporary.schema
      ? []
      : [`ALTER TABLE ${qualified(temporary)} SET SCHEMA ${identifier(to.schema)}`]),
    `ALTER TABLE ${qualified({ ...temporary, schema: to.schema })} RENAME TO ${identifier(to.table)}`,
  );
  return { ...table, name: to, sql: qualified(to) };
}

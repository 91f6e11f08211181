import { qualified, type Relation } from "./names.js";
import type { Session } from "./session.js";

/** Sets a table's days of Time Travel, if it exists. */
export async function setRetention(session: Session, table: Relation, days: number): Promise<void> {
  await session.query(`ALTER TABLE IF EXISTS ${qualified(table)} SET DATA_RETENTION_TIME_IN_DAYS = ${days}`);
}

/** Drops a table so that it can't be undropped. No erasure could reach its rows afterwards. */
export async function dropForGood(session: Session, table: Relation): Promise<void> {
  await setRetention(session, table, 0);
  await session.query(`DROP TABLE IF EXISTS ${qualified(table)}`);
}

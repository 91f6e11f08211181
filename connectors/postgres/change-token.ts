import type { Relation } from "./catalog.js";
import type { Session } from "./session.js";

/** Objects with a lower oid are the server's own. Some of those change outside transactions. */
const FIRST_USER_OID = 16384;

/** A query's prefix that names the table `$1`, and all its partitions or children, `family`. */
export const WITH_FAMILY = `WITH RECURSIVE family AS (
  SELECT $1::oid AS oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid
)`;

/**
 * SQL for what tells this run of the server from any other, in which a transaction's id may mean another transaction.
 * Crash recovery keeps the start time, but it resets the statistics.
 */
export const SERVER_RUN = "pg_postmaster_start_time(), pg_stat_get_bgwriter_stat_reset_time(), pg_is_in_recovery()";

/**
 * The server's run and the transaction's snapshot, which changes with each commit anywhere on the server. Undefined unless
 * only a commit on this server can change the table's rows.
 */
export async function changeToken(session: Session, relation: Relation): Promise<string | undefined> {
  if (!(await isLocalHeap(session, relation))) return undefined;
  // A standby's snapshot doesn't list the transactions in progress, so it serves only while there are none.
  const [row] = await session.query<{ token: string }>(
    `SELECT concat_ws(' ', ${SERVER_RUN}, $1::oid, snapshot) AS token FROM txid_current_snapshot() AS snapshot
     WHERE NOT pg_is_in_recovery() OR txid_snapshot_xmin(snapshot) = txid_snapshot_xmax(snapshot)`,
    relation.oid,
  );
  return row?.token;
}

/**
 * Whether a table and all its partitions or children are logged heap tables without row security. A distributed database
 * keeps the rows elsewhere, and so has no pages here, except that Citus may leave some behind.
 */
export async function isLocalHeap(session: Session, { oid }: Relation): Promise<boolean> {
  const [row] = await session.query<{ isLocal: boolean | null }>(
    `${WITH_FAMILY}
     SELECT bool_and(relkind IN ('r', 'p') AND relpersistence = 'p' AND NOT relrowsecurity AND c.oid >= ${FIRST_USER_OID}
                     AND coalesce(amname, 'heap') = 'heap')
            AND bool_or(pg_relation_size(c.oid) > 0)
            AND NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'citus') AS "isLocal"
     FROM family JOIN pg_class c USING (oid) LEFT JOIN pg_am a ON a.oid = relam`,
    oid,
  );
  return row?.isLocal === true;
}

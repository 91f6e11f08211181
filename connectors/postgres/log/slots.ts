import { type ServerSlot, SLOT_PREFIX } from "../../../src/ports/change-log.js";
import { advisoryLock } from "../locks.js";
import type { Session } from "../session.js";

const MOST_PASSED_BYTES = 256 * 2 ** 20;

/** SQL for a position in the log. */
export function lsn(position: bigint): string {
  return `'${(position >> 32n).toString(16)}/${(position & 0xffff_ffffn).toString(16)}'::pg_lsn`;
}

/** Waits for any other use of a slot, as by a killed process's session. The server would refuse a second at once. */
export function lockSlot(session: Session, slot: string): Promise<void> {
  return session.run(advisoryLock(["slot", slot]));
}

export async function slotsOf(session: Session): Promise<ServerSlot[]> {
  const rows = await session.query<{ name: string; position: string | null; retained: string; unread: string }>(
    `SELECT slot_name AS name, CASE WHEN wal_status <> 'lost' THEN confirmed_flush_lsn - '0/0' END AS position,
            CASE WHEN wal_status <> 'lost' THEN greatest(now.lsn - restart_lsn, 0) ELSE 0 END AS retained,
            greatest(now.lsn - confirmed_flush_lsn, 0) AS unread
     FROM pg_replication_slots,
          (SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END AS lsn) AS now
     WHERE database = current_database() AND starts_with(slot_name, $1) ORDER BY 1`,
    SLOT_PREFIX,
  );
  return rows.map(({ name, position, retained, unread }) => ({
    name,
    position: position === null ? undefined : BigInt(position),
    retainedBytes: Number(retained),
    unreadBytes: Number(unread),
  }));
}

export async function createSlot(session: Session, slot: string): Promise<bigint> {
  await lockSlot(session, slot);
  const sql = "SELECT lsn - '0/0' AS position FROM pg_create_logical_replication_slot($1, 'pgoutput')";
  const [row] = await session.query<{ position: string }>(sql, slot);
  return BigInt(String(row?.position));
}

export async function dropSlot(session: Session, slot: string): Promise<void> {
  await lockSlot(session, slot);
  await session.query(
    "SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1 AND database = current_database()",
    slot,
  );
}

export async function advanceSlot(session: Session, slot: string, position: bigint): Promise<void> {
  await lockSlot(session, slot);
  await session.query(
    `SELECT pg_replication_slot_advance(slot_name, ${lsn(position)}) FROM pg_replication_slots
     WHERE slot_name = $1 AND confirmed_flush_lsn < ${lsn(position)}`,
    slot,
  );
  // The server frees the log that it has passed only when it decodes that again.
  await session.query(
    `SELECT pg_replication_slot_advance(slot_name, confirmed_flush_lsn) FROM pg_replication_slots
     WHERE slot_name = $1 AND confirmed_flush_lsn - restart_lsn > ${MOST_PASSED_BYTES}`,
    slot,
  );
}

/** How far the log has been flushed, which is how far it can be decoded, and whether more has been written. */
export async function flushedEnd(session: Session): Promise<{ readonly end: bigint; readonly isBehind: boolean }> {
  const [row] = await session.query<{ written: string; flushed: string }>(
    "SELECT pg_current_wal_insert_lsn() - '0/0' AS written, pg_current_wal_flush_lsn() - '0/0' AS flushed",
  );
  const end = BigInt(String(row?.flushed));
  return { end, isBehind: end < BigInt(String(row?.written)) };
}

/** Makes the session's commit flush the log. Snapshots see an asynchronous commit before the server has flushed it. */
export function flushOnCommit(session: Session): Promise<void> {
  return session.run("SET LOCAL synchronous_commit = local", "SELECT pg_logical_emit_message(true, 'freshet', '')");
}

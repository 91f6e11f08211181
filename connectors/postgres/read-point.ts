// Which rows of a table have been written since an earlier read. A row's `xmin` is the transaction that wrote it, so a
// row whose transaction had ended before that read was among its rows, with the same values.

import { createHash } from "node:crypto";
import type { Attribute, Relation } from "./catalog.js";
import { isLocalHeap, SERVER_RUN, WITH_FAMILY } from "./change-token.js";
import type { Session } from "./session.js";

/** A row has only the low 32 bits of its transaction's id. */
const TRANSACTION_IDS = 2 ** 32;
/** Past these, all the transactions since the oldest open one count as open. */
const MOST_LOOKED_UP = 100_000;
const MOST_OPEN = 200;
/** Built-in types whose text depends on other objects' names, or on a setting. */
const UNSTABLE_TYPE = /^(reg|aclitem$|money$)/;

/** The moment of a read. As JSON, it is the extract's `readToken`. */
export interface ReadPoint {
  /** The rows written to the table, by the server's statistics. They come late, count rollbacks, and are 0 on a standby. */
  readonly writes: string;
  /** Every transaction below `from` had ended, except those that were `open`. None from `next` on had. */
  readonly from: number;
  readonly open: readonly number[];
  readonly next: number;
  /** A hash of the query, and of all that can change its rows without writing them. Absent if that can't be known. */
  readonly basis?: string;
}

/** `query` is the SQL that chooses and hashes the rows, and `attributes` are the columns that it reads. */
export async function readPointOf(
  session: Session,
  relation: Relation,
  query: string,
  attributes: readonly Attribute[],
): Promise<ReadPoint> {
  const [row] = await session.query<{ writes: string }>(
    `${WITH_FAMILY}
     SELECT sum(pg_stat_get_tuples_inserted(oid) + pg_stat_get_tuples_updated(oid) + pg_stat_get_tuples_deleted(oid)) AS writes
     FROM family`,
    relation.oid,
  );
  const catalog = await catalogVersion(session, relation, attributes);
  const basis = catalog && createHash("sha256").update(catalog).update(query).digest("hex");
  return { writes: String(row?.writes), ...(await endedTransactions(session)), basis };
}

/**
 * A condition for the rows of `held` that may have been written between two reads. It is also true of a few rows that are
 * four billion transactions old. Undefined if the other rows may have changed too.
 */
export function writtenBetween(earlier: ReadPoint, now: ReadPoint): string | undefined {
  const span = now.next - earlier.from;
  if (now.basis === undefined || now.basis !== earlier.basis || span < 0) return undefined;
  if (span >= TRANSACTION_IDS) return "true";
  // An id's bytes have its order. Its text costs twice as much, and `age(xmin)` would keep the scan from running in parallel.
  const [from, next] = [earlier.from % TRANSACTION_IDS, now.next % TRANSACTION_IDS];
  const isLater = `(xidsend(held.xmin) >= xidsend('${from}') ${from <= next ? "AND" : "OR"} xidsend(held.xmin) < xidsend('${next}'))`;
  const open = earlier.open.map((id) => id % TRANSACTION_IDS);
  return open.length > 0 ? `(${isLater} OR held.xmin = ANY ('{${open}}'::xid[]))` : isLater;
}

/**
 * The transactions that the snapshot sees as ended. A snapshot doesn't list open subtransactions, and a standby's lists
 * nothing, so each id is looked up. The highest goes first, since a subtransaction's id is above its parent's: if the
 * parent still seems open, its subtransactions did too.
 */
async function endedTransactions(session: Session): Promise<Pick<ReadPoint, "from" | "open" | "next">> {
  const [row] = await session.query<{ snapshot: string; open: string[] | null }>(
    `SELECT snapshot::text, CASE WHEN NOT pg_is_in_recovery() AND next - oldest <= ${MOST_LOOKED_UP} THEN ARRAY(
         SELECT id FROM generate_series(next - 1, oldest, -1) AS id WHERE txid_status(id) = 'in progress') END AS open
     FROM txid_current_snapshot() AS snapshot, txid_snapshot_xmin(snapshot) AS oldest, txid_snapshot_xmax(snapshot) AS next`,
  );
  const [oldest = 0, next = 0, ...listed] = String(row?.snapshot).split(/[:,]/).filter(Boolean).map(Number);
  const open = row?.open?.map(Number);
  if (!open || open.length > MOST_OPEN) return { from: oldest, open: [], next };
  return { from: Math.min(next, ...listed.filter((id) => !open.includes(id))), open, next };
}

/**
 * A text that changes when the server restarts, a table of the family or one of its columns is altered, a partition comes
 * or goes, or an enum's label is renamed. Undefined for anything but plain tables, for a role that may read only some
 * columns and so not `xmin`, and for a column of any other type that isn't built in.
 */
async function catalogVersion(
  session: Session,
  relation: Relation,
  attributes: readonly Attribute[],
): Promise<string | undefined> {
  if (!(await isLocalHeap(session, relation))) return undefined;
  const doubtful = attributes.filter(({ base }) => base === null || UNSTABLE_TYPE.test(base)).map(({ name }) => name);
  const [row] = await session.query<{ version: string }>(
    `${WITH_FAMILY}, catalog AS (
       SELECT oid, c.xmin FROM pg_class c JOIN family USING (oid)
       UNION ALL SELECT attrelid, a.xmin FROM pg_attribute a JOIN family ON attrelid = oid
       UNION ALL SELECT inhrelid, i.xmin FROM pg_inherits i JOIN family ON inhrelid = oid
       UNION ALL SELECT e.oid, e.xmin FROM pg_enum e JOIN pg_attribute ON atttypid = enumtypid WHERE attrelid = $1
     )
     SELECT concat_ws(' ', ${SERVER_RUN}, count(*), sum(hashtextextended(concat_ws(' ', oid, xmin), 0))) AS version
     FROM catalog
     HAVING has_table_privilege($1::oid, 'SELECT') AND NOT EXISTS (
       SELECT FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = $1 AND attname = ANY ($2) AND typtype <> 'e')`,
    relation.oid,
    doubtful,
  );
  return row?.version;
}

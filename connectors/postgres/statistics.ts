import { setTimeout } from "node:timers/promises";
import type { Session } from "./session.js";

/** The catalogs in which ANALYZE stores sampled values. A replaced row stays in their files until those are rewritten. */
const CATALOGS = ["pg_statistic", "pg_statistic_ext_data"];
const TRIES = 10;
const PAUSE_MS = 200;

/** Whether anything may still see what was deleted before the transaction id `$1`. VACUUM FULL would copy that too. */
const IS_SEEN = `SELECT EXISTS (SELECT FROM (
    SELECT backend_xid FROM pg_stat_activity
    UNION ALL SELECT backend_xmin FROM pg_stat_activity
      WHERE pid <> pg_backend_pid() AND (datname = current_database() OR datname IS NULL)
    UNION ALL SELECT transaction FROM pg_prepared_xacts
    UNION ALL SELECT unnest(ARRAY[xmin, catalog_xmin]) FROM pg_replication_slots
  ) AS holder (id) WHERE age(id) > age(CAST(CAST($1 AS text) AS xid))) AS "isSeen"`;

/** Rewrites the statistics' files without their dead rows. If it can't, it says why. It leaves a new transaction open. */
export async function wipeStatistics(session: Session): Promise<string | undefined> {
  const [database] = await session.query<{ isOwner: boolean; next: string }>(
    `SELECT pg_has_role(datdba, 'USAGE') AS "isOwner", txid_snapshot_xmax(txid_current_snapshot()) % 4294967296 AS next
     FROM pg_database WHERE datname = current_database()`,
  );
  if (!database?.isOwner) return "the share's role doesn't own the database";
  await session.run("COMMIT");
  const isFree = await eventually(session, async () => {
    const [holders] = await session.query<{ isSeen: boolean }>(IS_SEEN, database.next);
    return holders?.isSeen === false;
  });
  let obstacle = isFree ? undefined : "an older transaction or a replication slot still needs them";
  for (const catalog of CATALOGS)
    if (!obstacle && !(await eventually(session, () => rewrite(session, catalog))))
      obstacle = `another session kept ${catalog} locked`;
  await session.run("BEGIN");
  return obstacle;
}

/**
 * Gives whether a catalog got a new file. Every query's planning would queue behind a wait for the lock, so there is no
 * wait. A `lock_timeout` would have to be set for the session, which a pooler shares with other clients.
 */
async function rewrite(session: Session, catalog: string): Promise<boolean> {
  const file = async (): Promise<string | undefined> => {
    const sql = "SELECT relfilenode AS file FROM pg_class WHERE oid = to_regclass($1)";
    return (await session.query<{ file: string }>(sql, `pg_catalog.${catalog}`))[0]?.file;
  };
  const before = await file();
  await session.run(`VACUUM (FULL, SKIP_LOCKED) pg_catalog.${catalog}`);
  return (await file()) !== before;
}

async function eventually({ signal }: Session, succeeds: () => Promise<boolean>): Promise<boolean> {
  for (let tries = 1; !(await succeeds()); tries++) {
    if (tries === TRIES) return false;
    await setTimeout(PAUSE_MS, undefined, { signal });
  }
  return true;
}

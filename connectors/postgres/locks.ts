import { createHash } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { SECOND } from "../../src/domain/duration.js";
import { FreshetError } from "../../src/domain/errors.js";
import type { Relation } from "./catalog.js";
import { sqlState } from "./failures.js";
import { shown } from "./names.js";
import type { Session } from "./session.js";

/**
 * The longest that readers queue behind one try for exclusive locks. It is under the default `deadlock_timeout`, so
 * that in a deadlock Freshet gives up before the server picks a reader to cancel.
 */
const TRY_MS = 400;
const LONGEST_PAUSE = 3 * SECOND;

/** A statement that limits each wait for a lock. To the server, 0 would mean no limit. */
export function lockTimeout(milliseconds: number): string {
  return `SET LOCAL lock_timeout = ${Math.min(Math.max(1, milliseconds), 2 ** 31 - 1)}`;
}

/** A statement that takes an advisory lock until the transaction ends. */
export function advisoryLock(key: readonly string[], mode: "exclusive" | "shared" = "exclusive"): string {
  const id = createHash("sha256")
    .update(JSON.stringify(["freshet", ...key]))
    .digest()
    .readBigInt64BE();
  return `SELECT pg_advisory_xact_lock${mode === "shared" ? "_shared" : ""}('${id}'::bigint)`;
}

/**
 * A statement that blocks other writers and ends any autovacuum, which a short try never would. Readers aren't blocked,
 * even while it waits.
 */
export function writerLock({ sql }: Relation): string {
  return `LOCK TABLE ${sql} IN EXCLUSIVE MODE`;
}

export function exclusiveLock({ sql }: Relation): string {
  return `LOCK TABLE ${sql} IN ACCESS EXCLUSIVE MODE`;
}

/**
 * Takes locks that block the readers of `table`. New readers queue behind a waiting request, so it is made in short
 * tries, with pauses in which they can go on.
 */
export async function blockReaders(session: Session, table: Relation, locks: readonly string[]): Promise<void> {
  const deadline = Date.now() + session.lockWait;
  const tryOnce = async (): Promise<void> => {
    const end = Date.now() + TRY_MS;
    for (const lock of locks) await session.run(lockTimeout(end - Date.now()), lock);
  };
  const isBusy = (error: unknown): boolean => ["55P03", "40P01"].includes(sqlState(error) ?? "");
  for (let pause = 100; !(await session.attempt(tryOnce, isBusy)); pause = Math.min(pause * 2, LONGEST_PAUSE)) {
    if (Date.now() >= deadline) throw await stillRead(session, table);
    await setTimeout(Math.min(pause, Math.max(0, deadline - Date.now())), undefined, { signal: session.signal });
  }
  await session.run(lockTimeout(session.lockWait));
}

async function stillRead(session: Session, table: Relation): Promise<FreshetError> {
  const holders = await session.query<{ holder: string }>(
    `SELECT DISTINCT format('process %s (%s)', pid, usename) AS holder FROM pg_locks JOIN pg_stat_activity USING (pid)
     WHERE relation = $1 AND datname = current_database() AND granted AND pid <> pg_backend_pid() LIMIT 5`,
    table.oid,
  );
  const who = holders.map(({ holder }) => holder).join(", ") || "another session";
  return new FreshetError(
    "locked",
    `The table ${shown(table.name)} is in use by ${who}, and still was after ${session.lockWait / SECOND} seconds.`,
    "Nothing was changed. End that transaction or raise lockWait, and run again.",
    { transient: true },
  );
}

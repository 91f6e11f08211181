import { SECOND } from "../../src/domain/duration.js";
import { connect, disconnect } from "./connect.js";
import { sqlState } from "./failures.js";
import type { DatabaseSettings } from "./settings.js";

const PROBE_LIMIT = 10 * SECOND;
/** The time limit for `terminate`. It is short, since a stopping process waits for it. */
const TERMINATE_LIMIT = 3 * SECOND;

/** The server's process for a transaction. */
export interface BackendProcess {
  readonly pid: number;
  /** When the transaction began, which distinguishes it from later ones in that process. */
  readonly began: string;
  /** When the server started, which distinguishes it from other servers behind the same address. */
  readonly server: string;
}

export const SELECT_BACKEND = `SELECT pg_backend_pid() AS pid, extract(epoch FROM now())::text AS began,
  extract(epoch FROM pg_postmaster_start_time())::text AS server`;

/**
 * Asks on another connection whether a silent one is lost: the server can't be reached, or its process has gone, or is
 * itself waiting for Freshet. A full server, a busy pooler or another replica gives no answer, and so false.
 */
export async function isLost(
  settings: DatabaseSettings,
  { pid, server }: BackendProcess,
  stop: AbortSignal,
): Promise<boolean> {
  const sql = `SELECT WHERE extract(epoch FROM pg_postmaster_start_time()) = $2::numeric AND NOT EXISTS (
                 SELECT FROM pg_stat_activity WHERE pid = $1 AND wait_event_type IS DISTINCT FROM 'Client')`;
  const limit = Math.max(PROBE_LIMIT, settings.server.connectTimeout);
  try {
    return ((await ask(settings, limit, sql, [pid, server], stop)) ?? 0) > 0;
  } catch (error) {
    return sqlState(error) === undefined;
  }
}

/**
 * Ends a transaction's server process, which while busy doesn't notice that its client has gone. If this fails, it
 * notices when its statement ends.
 */
export async function terminate(settings: DatabaseSettings, { pid, began }: BackendProcess): Promise<void> {
  const sql = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
               WHERE pid = $1 AND abs(extract(epoch FROM xact_start) - $2::numeric) < 0.001`;
  await ask(settings, TERMINATE_LIMIT, sql, [pid, began]).catch(() => undefined);
}

/** Counts a query's rows on a connection of its own. Throws if it can't sign in, and gives undefined for no answer. */
async function ask(
  settings: DatabaseSettings,
  limit: number,
  sql: string,
  values: unknown[],
  stop?: AbortSignal,
): Promise<number | undefined> {
  const ending = new AbortController();
  const end = (): void => ending.abort();
  const timer = setTimeout(end, limit);
  stop?.addEventListener("abort", end);
  try {
    const client = await connect(settings, ending.signal);
    ending.signal.addEventListener("abort", () => client.connection.stream.destroy());
    const answer = await client.query(sql, values).catch(() => undefined);
    await disconnect(client);
    return answer?.rows.length;
  } finally {
    clearTimeout(timer);
    stop?.removeEventListener("abort", end);
  }
}

import { SECOND } from "../src/domain/duration.js";
import type { Database } from "./database.js";
import { isAlive, type ProcessIdentity, thisProcess } from "./process-identity.js";

export const HEARTBEAT_INTERVAL = 10 * SECOND;
const HEARTBEAT_TIMEOUT = 60 * SECOND;

/** One run holds an entity at a time. Heartbeats are by the system's clock. */
export class Leases {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** A dead holder has lost the lease: at once if it was on this host, and otherwise when its heartbeats stop. */
  holder(entity: number): ProcessIdentity | undefined {
    const row = this.#database.get<{ holder: string; heartbeatAt: number }>(
      "SELECT holder, heartbeat_at AS heartbeatAt FROM leases WHERE entity = ?",
      entity,
    );
    if (!row) return undefined;
    const holder = JSON.parse(row.holder) as ProcessIdentity;
    return (isAlive(holder) ?? Date.now() - row.heartbeatAt < HEARTBEAT_TIMEOUT) ? holder : undefined;
  }

  anyHolder(): ProcessIdentity | undefined {
    const leases = this.#database.all<{ entity: number }>("SELECT entity FROM leases");
    return leases.map(({ entity }) => this.holder(entity)).find((holder) => holder !== undefined);
  }

  /** Takes the lease, or returns who has it. */
  take(entity: number, token: string): ProcessIdentity | undefined {
    return this.#database.transaction(() => {
      const holder = this.holder(entity);
      const sql = "INSERT OR REPLACE INTO leases VALUES (?, ?, ?, ?)";
      if (!holder) this.#database.run(sql, entity, token, JSON.stringify(thisProcess()), Date.now());
      return holder;
    });
  }

  /** False when the lease has been lost. */
  renew(token: string): boolean {
    return this.#database.run("UPDATE leases SET heartbeat_at = ? WHERE token = ?", Date.now(), token) > 0;
  }

  release(token: string): void {
    this.#database.run("DELETE FROM leases WHERE token = ?", token);
  }
}

import type { Event, Occurrence, Run } from "../src/domain/run.js";
import type { Database } from "./database.js";

const AMONG = "entity IN (SELECT value FROM json_each(?))";
/** Selects runs, with the transfer and entity names replaced by the current ones. */
const RUNS = `SELECT (SELECT json_set(run, '$.transfer', transfer, '$.entity', name) FROM entities
                      WHERE entities.id = runs.entity) AS run FROM runs`;

/** Runs and events. Lists come newest first. */
export class History {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  saveRun(entity: number, run: Run): void {
    this.#database.run(
      `INSERT INTO runs (id, entity, status, run) VALUES (@id, @entity, @status, @run)
       ON CONFLICT (id) DO UPDATE SET (status, run) = (@status, @run)`,
      { id: run.id, entity, status: run.status, run: JSON.stringify(run) },
    );
  }

  /** `after` is the id of the last run on the previous page. */
  runs(entities: readonly number[], limit: number, after?: string): Run[] {
    const older = after === undefined ? "? IS NULL" : "position < (SELECT position FROM runs WHERE id = ?)";
    const sql = `${RUNS} WHERE ${AMONG} AND ${older} ORDER BY position DESC LIMIT ?`;
    return this.#runs(sql, JSON.stringify(entities), after ?? null, limit);
  }

  /** Like `runs`, for one entity, so that the index serves it without sorting. */
  latestRuns(entity: number, limit: number): Run[] {
    return this.#runs(`${RUNS} WHERE entity = ? ORDER BY position DESC LIMIT ?`, entity, limit);
  }

  lastSuccess(entity: number): Run | undefined {
    const sql = `${RUNS} WHERE entity = ? AND status = 'succeeded' ORDER BY position DESC LIMIT 1`;
    return this.#runs(sql, entity)[0];
  }

  lastEventId(entity: number): number {
    return (
      this.#database.get<{ id: number | null }>("SELECT max(id) AS id FROM events WHERE entity = ?", entity)?.id ?? 0
    );
  }

  has(run: string): boolean {
    return this.#database.get("SELECT 1 FROM runs WHERE id = ?", run) !== undefined;
  }

  run(id: string): Run | undefined {
    return this.#runs(`${RUNS} WHERE id = ?`, id)[0];
  }

  lastRun(entity: number): Run | undefined {
    return this.#runs(`${RUNS} WHERE entity = ? ORDER BY position DESC LIMIT 1`, entity)[0];
  }

  running(entity: number): Run[] {
    return this.#runs(`${RUNS} WHERE entity = ? AND status = 'running'`, entity);
  }

  addEvent(entity: number, at: number, occurrence: Occurrence): void {
    const sql = "INSERT INTO events (entity, at, occurrence) VALUES (?, ?, ?)";
    this.#database.run(sql, entity, at, JSON.stringify(occurrence));
  }

  events(entities: readonly number[], limit: number, after: number = Number.MAX_SAFE_INTEGER): Event[] {
    return this.#database
      .all<{ id: number; at: number; transfer: string; name: string; occurrence: string }>(
        `SELECT events.id, at, transfer, name, occurrence FROM events JOIN entities ON entities.id = entity
         WHERE ${AMONG} AND events.id < ? ORDER BY events.id DESC LIMIT ?`,
        JSON.stringify(entities),
        after,
        limit,
      )
      .map(({ id, at, transfer, name, occurrence }) => ({
        id,
        at: new Date(at).toISOString(),
        transfer,
        entity: name,
        ...(JSON.parse(occurrence) as Occurrence),
      }));
  }

  #runs(sql: string, ...parameters: unknown[]): Run[] {
    return this.#database.all<{ run: string }>(sql, ...parameters).map((row) => JSON.parse(row.run) as Run);
  }
}

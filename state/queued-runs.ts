import type { Consent } from "../src/domain/consent.js";
import type { Database } from "./database.js";

/**
 * A run that is due or was requested, and hasn't ended. It survives a restart of the service. The SQL table is
 * `errands`.
 */
export interface QueuedRun {
  readonly id: number;
  readonly entity: number;
  /** `scheduled` and `requested` are both ordinary runs. */
  readonly kind: "scheduled" | "requested" | "rollback";
  readonly actor: string;
  readonly consent: Consent;
  /** How many times it has been asked for. */
  readonly asked: number;
}

export class QueuedRuns {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /**
   * Queues a run. If the same run is already waiting, this adds none. If it has begun, it runs once more afterwards.
   */
  add({ entity, kind, actor, consent }: Omit<QueuedRun, "id" | "asked">): void {
    this.#database.run(
      `INSERT INTO errands (entity, kind, actor, consent, asked) VALUES (?, ?, ?, ?, 1)
       ON CONFLICT DO UPDATE SET asked = asked + 1`,
      entity,
      kind,
      actor,
      JSON.stringify(consent),
    );
  }

  /** Oldest first. */
  of(entity: number): QueuedRun[] {
    return this.#database
      .all<Omit<QueuedRun, "consent"> & { consent: string }>(
        "SELECT * FROM errands WHERE entity = ? ORDER BY id",
        entity,
      )
      .map((row) => ({ ...row, consent: JSON.parse(row.consent) as Consent }));
  }

  /** The ids of the entities that have a queued run. */
  entities(): number[] {
    return this.#database.all<{ entity: number }>("SELECT DISTINCT entity FROM errands").map(({ entity }) => entity);
  }

  /** Deletes all of an entity's queued runs. */
  clear(entity: number): void {
    this.#database.run("DELETE FROM errands WHERE entity = ?", entity);
  }

  /** Removes a run from the queue, unless it has been asked for again since it began. */
  finish({ id, asked }: QueuedRun): void {
    this.#database.run("DELETE FROM errands WHERE id = ? AND asked = ?", id, asked);
  }
}

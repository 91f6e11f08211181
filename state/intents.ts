import type { Generation } from "../src/domain/generation.js";
import type { Evidence } from "../src/domain/reasons.js";
import type { Occurrence } from "../src/domain/run.js";
import type { Database } from "./database.js";

/** What the state must record if the share commits. The intent's own ledger goes with it. */
export interface Change {
  /** The generation that is live afterwards. */
  readonly generation: string;
  readonly update?: Partial<Pick<Generation, "definition" | "columns" | "rows" | "position">>;
  /** The generation's ledger, evidence or both are replaced rather than added to. */
  readonly replaces?: readonly ("ledger" | "evidence")[];
  readonly evidence?: readonly Evidence[];
  readonly events?: readonly Occurrence[];
  /** Excluded data leaves the share. */
  readonly erase?: boolean;
  readonly publishes?: Publishing;
}

export interface Publishing {
  readonly backfill: string;
  /** The live generation that a shadow takes the place of. */
  readonly replaced?: string;
  /** The generation that becomes the previous one. */
  readonly previous: string | null;
  /** The flag and the labels that this uses up. */
  readonly flag: string | null;
  readonly labels: readonly string[];
  /** The fingerprint for which `auto` is off from now on. */
  readonly suspends: string | null;
}

/** A commit that has been, or is about to be, asked of a share. Its id is the share's mark if it went through. */
export interface Intent {
  readonly id: string;
  readonly entity: number;
  readonly place: string;
  readonly change: Change;
}

export class Intents {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  of(entity: number): Intent[] {
    return this.#database
      .all<Omit<Intent, "change"> & { change: string }>("SELECT * FROM intents WHERE entity = ?", entity)
      .map((row) => ({ ...row, change: JSON.parse(row.change) as Change }));
  }

  add({ id, entity, place, change }: Intent): void {
    this.#database.run("INSERT INTO intents VALUES (?, ?, ?, ?)", id, entity, place, JSON.stringify(change));
  }

  /** Returns whether it was there. */
  delete(id: string): boolean {
    return this.#database.run("DELETE FROM intents WHERE id = ?", id) > 0;
  }
}

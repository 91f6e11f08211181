import type { Generation } from "../src/domain/generation.js";
import type { Notice } from "../src/domain/notice.js";
import type { Evidence } from "../src/domain/reasons.js";
import type { Occurrence } from "../src/domain/run.js";
import type { SliceState } from "../src/domain/slice-state.js";
import type { Database } from "./database.js";

/** What the state must record if the share commits. The intent's own ledger goes with it. */
export interface Change {
  /** The generation that is live afterwards. */
  readonly generation: string;
  readonly update?: Partial<Pick<Generation, "definition" | "columns" | "withheld" | "rows" | "position">>;
  /** The generation's ledger, evidence or both are replaced rather than added to. */
  readonly replaces?: readonly ("ledger" | "evidence")[];
  readonly evidence?: readonly Evidence[];
  readonly events?: readonly Occurrence[];
  /** Excluded data leaves the share. */
  readonly erase?: boolean;
  readonly publishes?: Publishing;
  readonly revises?: Revising;
  /** Every row is replaced, so no earlier revision can be taken back. */
  readonly overwrites?: boolean;
  /** Data that consumers may have read is replaced. */
  readonly notice?: Notice;
}

/** A change to part of the live generation: by a range backfill, a repair, or the rollback of either. */
export interface Revising {
  readonly backfill: string;
  readonly slices?: readonly SliceState[];
  /** The generation that holds what this takes out. */
  readonly displaced?: string;
  /** The displaced generation that this puts back. */
  readonly restored?: string;
  /** In a table: records that are pending removal go at once. */
  readonly forgets?: boolean;
  /** It is the backfill's last commit. */
  readonly finishes?: boolean;
  /** The fingerprint for which `auto` is off from now on. */
  readonly suspends?: string;
}

export interface Publishing {
  /** The one that this completes. */
  readonly backfill: string | null;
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

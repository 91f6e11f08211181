import type { Generation } from "../src/domain/generation.js";
import type { Notice } from "../src/domain/notice.js";
import type { Evidence } from "../src/domain/reasons.js";
import type { MeasuredChange, Purpose } from "../src/domain/receipt.js";
import type { Occurrence } from "../src/domain/run.js";
import type { SliceState } from "../src/domain/slice-state.js";
import type { Slice } from "../src/domain/slices.js";
import type { UndoChange } from "../src/domain/undo.js";
import type { Database } from "./database.js";

/** What the state must record if the share commits. The ledger records and entries that the intent owns are applied with it. */
export interface Change {
  /** The generation that is live afterwards. */
  readonly generation: string;
  readonly update?: Partial<
    Pick<Generation, "definition" | "columns" | "withheld" | "masked" | "rows" | "position" | "withdrawal">
  >;
  /** The generation's ledger, evidence or both are replaced rather than added to. */
  readonly replaces?: readonly ("ledger" | "evidence")[];
  readonly evidence?: readonly Evidence[];
  readonly events?: readonly Occurrence[];
  /** The commit removes excluded data from the share. */
  readonly erase?: boolean;
  /** The ids of the erasures whose rows the commit removes, and how many rows that is. */
  readonly erased?: { readonly erasures: readonly string[]; readonly rows: number };
  /** The commit may delete rows, in a share that then needs `eraseDeleted`. */
  readonly eraseDeleted?: boolean;
  /** How many rows each slice that the commit changes has afterwards. Without it, the share must be counted again. */
  readonly sliceCounts?: readonly (readonly [Slice, number])[];
  /** The instant to which the commit moves the `last` windows. */
  readonly windowsAt?: number;
  readonly publishes?: Publishing;
  readonly revises?: Revising;
  readonly undoes?: UndoChange;
  /** Every row is replaced, so no earlier revision can be rolled back. */
  readonly overwrites?: boolean;
  /** As `Revising.forgets`, for a sync. */
  readonly forgets?: boolean;
  /** Set if data that consumers may have read is replaced. */
  readonly notice?: Notice;
  readonly newData?: NewData;
  /** Set by `commit`. A file share's has no `measured`, since its ledger gives that. */
  readonly receipt?: { readonly purpose: Purpose; readonly measured?: MeasuredChange };
}

/** That a commit may bring new data from the source. */
export interface NewData {
  readonly at: number;
  readonly by: "sync" | "backfill";
}

/** A change to part of the live generation: by a range backfill, a repair, or the rollback of either. */
export interface Revising {
  readonly backfill: string;
  readonly slices?: readonly SliceState[];
  /** The id of the displaced generation that holds what this commit takes out. */
  readonly displaced?: string;
  /** The id of the displaced generation that this commit puts back. */
  readonly restored?: string;
  /** For a table: ledger records that are pending removal are deleted with this commit. */
  readonly forgets?: boolean;
  /** This is the backfill's last commit. */
  readonly finishes?: boolean;
  /** The fingerprint for which `onChange: auto` is off from now on. */
  readonly suspends?: string;
}

export interface Publishing {
  /** The id of the backfill that this publication completes. */
  readonly backfill: string | null;
  /** The live generation that a shadow takes the place of. */
  readonly replaced?: string;
  /** The generation that becomes the previous one. */
  readonly previous: string | null;
  /** The flag and the `backfillOnNextRun` labels that this publication uses up. */
  readonly flag: string | null;
  readonly labels: readonly string[];
  /** The fingerprint for which `onChange: auto` is off from now on. */
  readonly suspends: string | null;
}

/**
 * The record of a commit, stored before the share is asked to make it. If the share's mark equals its id, the commit
 * went through.
 */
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

  /** Returns whether the intent existed. */
  delete(id: string): boolean {
    return this.#database.run("DELETE FROM intents WHERE id = ?", id) > 0;
  }
}

import type { Names } from "../src/domain/run.js";
import type { Database } from "./database.js";

/**
 * The id that `find` gives for an entity that has never been stored. No row has it, and none can be written with it.
 */
const UNSTORED = 0;

export type NoteName =
  /** The fingerprint that a rollback has turned `auto` off for. */
  | "autoSuspended"
  /** The reasons for the recommendation that was last recorded in the history, as a list of keys. */
  | "recommended"
  /** The failure (`failing`) and the blocked backfill (`blocked`) that alerts last reported. */
  | "failing"
  | "blocked"
  /** The backfill that the last run started by itself, if it was blocked. */
  | "blockedBackfill"
  /** The id of the last ordinary run, if it failed or was blocked. */
  | "failedRun"
  /** What was last found amiss in the source or the share: some `Observations`. */
  | "observed"
  /** How many times runs have taken or released the lease. */
  | "leaseCount"
  /** The progress of the current run. */
  | "headway"
  /** The columns that `exclude`, `mask` and `rename` name, and that the source has been seen to have, as a list. */
  | "knownColumns"
  /** The cause last given for an unknown TTL. */
  | "ttlUnknown"
  /** Which `readyWhen` markers have been used, and for which folders: a `MarkerRecord`. */
  | "drops"
  /** The files that a snapshot has superseded by their times, as a list of `SupersededFile`. */
  | "superseded"
  /** The share held excluded data when its recommendation was dismissed. */
  | "exposed"
  /** The removal of excluded data is committed, and its files or traces may still be in the share. */
  | "eraseDue"
  /** Rows have been deleted from the share, and may still be readable in its storage. */
  | "eraseDeletedDue"
  /** The place, the source location and the globs under which a file share's private place last held no excluded file. */
  | "savedFilesChecked"
  /** The place of a file share that may have changed since its last receipt, and the `Purpose` of that. */
  | "receiptDue"
  /** Writes to a file share began, and may have left temporary files or unfinished uploads. */
  | "sweepDue"
  /** The place of a backfill that gave units to workers. It is cleared once none of those units is left. */
  | "unitsAt"
  /** What an unfinished full backfill has archived of a source table: a `Checkpoint`. */
  | "tableParts"
  /** The live generation, and those of its columns that the source table lacked when it was last described. */
  | "removedColumns"
  /** The source location of the latest backfill to have written to a file share. */
  | "writingFrom"
  /** A share was adopted, so its private place may hold generations that this state doesn't know. */
  | "strangersDue"
  /** The place whose consumers have had a notice, and so get one for every later backfill. */
  | "noticesAt"
  /** The share's mark and the `partition` when gaps were last looked for. */
  | "gapsSought"
  /** How much the share has of each slice, and at which mark. */
  | "sliceCounts"
  /** The locations that the entity's source table or view read when it was last described, as a list. */
  | "sourceReads"
  /**
   * Evidence from backfills that may be upstream of the entity's view. It waits until `sourceReads` shows whether they
   * are.
   */
  | "upstreamPending"
  /** For each of the entity's places: the share and the target that lead there, and who had been granted access. */
  | "placements"
  /** The entity's places were stored by version 0.1.0, and so lack any endpoint that the environment gave. */
  | "endpointUnrecorded"
  /** Version 0.1.0 may have removed files from the entity's share, and recorded none of their keys. */
  | "removalsUnrecorded"
  /** The share may still hold the tombstones and withheld values of an earlier release, which the archive has now. */
  | "upgradeDue"
  /** For each of the entity's places that has had a `last` window: its `WindowStand`. */
  | "windows"
  /** The previous generation whose copy has been dropped from the share. */
  | "previousDropped"
  /** When a run last opened the share and left nothing to do there, and who was then to read it. */
  | "shareChecked"
  /** The settings that pick the live generation's winners, and since when it has had them. */
  | "rankedSince"
  /** When a full backfill or `verify` last proved the share equal to the source, and in which place. */
  | "provedEqual"
  /** When the entity got new data: an `Arrivals`. */
  | "arrivals"
  /** `source.stale` has been raised, and new data is still overdue. */
  | "stale"
  /** When and by whom the entity was retired, and how far any purge got. */
  | "retired";

/** By SQL table, the columns that can hold one of an entity's places or fingerprints. Runs and events are left out. */
const PLACES_AND_FINGERPRINTS = {
  generations: ["place", "definition"],
  intents: ["place", "change"],
  notices: ["place"],
  notes: ["value"],
  flags: ["consent"],
  errands: ["consent"],
  backfills: ["fingerprint", "consent", "terms"],
} as const;

/** An entity that the state knows, with the places where it has generations. */
export interface StoredEntity extends Names {
  readonly id: number;
  readonly places: readonly string[];
}

export class Entities {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  find({ transfer, entity }: Names): number {
    const sql = "SELECT id FROM entities WHERE transfer = ? AND name = ?";
    return this.#database.get<{ id: number }>(sql, transfer, entity)?.id ?? UNSTORED;
  }

  namesOf(entity: number): Names | undefined {
    return this.#database.get<Names>("SELECT transfer, name AS entity FROM entities WHERE id = ?", entity);
  }

  /** Oldest first. */
  all(): StoredEntity[] {
    const sql = `SELECT id, transfer, name AS entity,
                        (SELECT json_group_array(DISTINCT place) FROM generations WHERE entity = entities.id) AS places
                 FROM entities ORDER BY id`;
    return this.#database
      .all<Names & { id: number; places: string }>(sql)
      .map((row) => ({ ...row, places: JSON.parse(row.places) as string[] }));
  }

  /** The entities that have a generation at a place. */
  at(place: string): (Names & { readonly id: number })[] {
    const sql = `SELECT id, transfer, name AS entity FROM entities
                 WHERE id IN (SELECT entity FROM generations WHERE place = ?) ORDER BY id`;
    return this.#database.all(sql, place);
  }

  register(names: Names): number {
    if (this.find(names) === UNSTORED) {
      this.#database.run("INSERT OR IGNORE INTO entities (transfer, name) VALUES (?, ?)", names.transfer, names.entity);
    }
    return this.find(names);
  }

  note(entity: number, name: NoteName): string | undefined {
    const sql = "SELECT value FROM notes WHERE entity = ? AND name = ?";
    return this.#database.get<{ value: string }>(sql, entity, name)?.value;
  }

  withNote(name: NoteName): number[] {
    return this.#database
      .all<{ id: number }>("SELECT entity AS id FROM notes WHERE name = ?", name)
      .map(({ id }) => id);
  }

  /**
   * Replaces the start of a place, or a fingerprint, wherever the entity's rows have it. Neither text may need escaping
   * in JSON.
   */
  replaceText(entity: number, from: string, to: string): void {
    for (const [table, columns] of Object.entries(PLACES_AND_FINGERPRINTS)) {
      const changes = columns.map((column) => `${column} = replace(${column}, @from, @to)`).join(", ");
      this.#database.run(`UPDATE ${table} SET ${changes} WHERE entity = @entity`, { entity, from, to });
    }
    const sql = `UPDATE evidence SET subject = replace(subject, @from, @to), evidence = replace(evidence, @from, @to)
                 WHERE generation IN (SELECT id FROM generations WHERE entity = @entity)`;
    this.#database.run(sql, { entity, from, to });
  }

  /** Sets a note, or deletes it for `undefined`. Returns whether that changed anything. */
  setNote(entity: number, name: NoteName, value: string | undefined): boolean {
    if (this.note(entity, name) === value) return false;
    if (value === undefined) this.#database.run("DELETE FROM notes WHERE entity = ? AND name = ?", entity, name);
    else this.#database.run("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", entity, name, value);
    return true;
  }
}

import type { Names } from "../src/domain/run.js";
import type { Database } from "./database.js";

/** The id of an entity that has never been stored. Nothing belongs to it, and nothing can be written for it. */
const UNSTORED = 0;

export type NoteName =
  /** The fingerprint that a rollback has turned `auto` off for. */
  | "autoSuspended"
  /** The reasons that history last recorded, as a list of keys. */
  | "recommended"
  /** How runs are failing, and what blocks a backfill, as an alert last said. */
  | "failing"
  | "blocked"
  /** The backfill that the last run tried by itself, if it was blocked. */
  | "blockedBackfill"
  /** The id of the last ordinary run, if it failed or was blocked. */
  | "failedRun"
  /** How far the run in hand has got. */
  | "headway"
  /** The cause last given for an unknown TTL. */
  | "ttlUnknown"
  /** Which `readyWhen` markers have vouched, and for what. */
  | "drops"
  /** The share held excluded data when its recommendation was dismissed. */
  | "exposed"
  /** The removal of excluded data is committed, and its files or traces may still be in the share. */
  | "eraseDue"
  /** Writes to a file share began, and may have left temporary files or unfinished uploads. */
  | "sweepDue"
  /** The place of a backfill that gave units to workers, until none of them is left. */
  | "unitsAt"
  /** The source location of the latest backfill to have written to a file share. */
  | "writingFrom"
  /** A share was adopted, so its private place may hold generations that this state doesn't know. */
  | "strangersDue"
  /** The place whose consumers have been given a notice, and so hear of every later backfill. */
  | "noticesAt"
  /** The share's mark and the `partition` when gaps were last looked for. */
  | "gapsSought"
  /** The locations that its source table or view read when it was last described, as a list. */
  | "sourceReads"
  /** Backfills that may lie upstream of its view, until `sourceReads` can tell. */
  | "upstreamPending"
  /** For each place, the share and the target that lead to it, and who had been granted it. */
  | "placements"
  /** Its places were stored by version 0.1.0, and so lack any endpoint that the environment gave. */
  | "endpointUnrecorded"
  /** Version 0.1.0 may have removed files from its share, and recorded none of their keys. */
  | "removalsUnrecorded"
  /** When and by whom it was retired, and how far any purge got. */
  | "retired";

/** By table, the columns that can hold one of an entity's places or fingerprints. Its history isn't among them. */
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

  /** Those that have a generation at a place. */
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

  /** Respells the start of a place, or a fingerprint, wherever the entity has it. Neither text needs escaping in JSON. */
  replaceText(entity: number, from: string, to: string): void {
    for (const [table, columns] of Object.entries(PLACES_AND_FINGERPRINTS)) {
      const changes = columns.map((column) => `${column} = replace(${column}, @from, @to)`).join(", ");
      this.#database.run(`UPDATE ${table} SET ${changes} WHERE entity = @entity`, { entity, from, to });
    }
    const sql = `UPDATE evidence SET subject = replace(subject, @from, @to), evidence = replace(evidence, @from, @to)
                 WHERE generation IN (SELECT id FROM generations WHERE entity = @entity)`;
    this.#database.run(sql, { entity, from, to });
  }

  /** Returns whether that changed it. */
  setNote(entity: number, name: NoteName, value: string | undefined): boolean {
    if (this.note(entity, name) === value) return false;
    if (value === undefined) this.#database.run("DELETE FROM notes WHERE entity = ? AND name = ?", entity, name);
    else this.#database.run("INSERT OR REPLACE INTO notes VALUES (?, ?, ?)", entity, name, value);
    return true;
  }
}

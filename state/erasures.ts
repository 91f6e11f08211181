import type { Wording } from "../src/domain/advice.js";
import type { ErasedPlace, Erasure, ErasureRecord } from "../src/domain/erasure.js";
import type { Names } from "../src/domain/run.js";
import type { Database } from "./database.js";
import type { ErasureFiles, SavedErasure } from "./erasure-files.js";
import type { Change } from "./intents.js";

/** How far an erasure has got at one place. */
export interface PlaceProgress extends Omit<ErasedPlace, keyof Names | "place" | "notes" | "advice"> {
  readonly notes: readonly Wording[];
  /** Set once the entity's entries have no matching row: the chunks that had them. */
  readonly replaced?: readonly number[];
  /** The share's table may have matching rows, and has yet to be written afresh. */
  readonly republishes?: boolean;
  /** The share has rows of which neither the archive nor the source says whether they match. */
  readonly hasUnmatched?: boolean;
  /** Nothing has the value, and the entity has rows that may have had it before the source blanked them. */
  readonly hasNoMatch?: boolean;
  /** Where in the share's storage the value may remain, although no query shows it. */
  readonly remains?: string;
  /** What stopped the last attempt. */
  readonly obstacle?: Wording;
}

export interface StoredPlace extends Names, PlaceProgress {
  readonly place: string;
  readonly entityId: number;
}

/** What an erasure has done beyond its places. */
export interface ErasureOutcome extends Pick<ErasureRecord, "keptFor">, Pick<SavedErasure, "found"> {
  readonly waitsFor: Wording | null;
  /** The archive's files and the state have been cleared since a place last made progress. */
  readonly isCleared: boolean;
}

export interface StoredErasure {
  readonly erasure: Erasure;
  readonly outcome: ErasureOutcome;
  readonly finishedAt: string | null;
}

/** The erasures, and how far each has got. Without `files`, nothing is kept outside the database. */
export class Erasures {
  readonly #database: Database;
  readonly #files: ErasureFiles | undefined;

  constructor(database: Database, files?: ErasureFiles) {
    this.#database = database;
    this.#files = files;
  }

  /** Gives the database and the files each other's erasures. One that a restored database lacks starts over. */
  adoptFiles(): void {
    const filed = new Set(this.#files?.ids());
    const stored = new Set(this.#database.all<{ id: string }>("SELECT id FROM erasures").map(({ id }) => id));
    for (const id of filed) if (this.#files && !stored.has(id)) this.#insert(this.#files.read(id));
    for (const id of stored) if (!filed.has(id)) this.#files?.write(this.saved(id));
  }

  /** Oldest first. */
  all(): Erasure[] {
    return this.#database
      .all<{ erasure: string }>("SELECT erasure FROM erasures ORDER BY id")
      .map(({ erasure }) => JSON.parse(erasure) as Erasure);
  }

  list(which: "all" | "unfinished"): StoredErasure[] {
    return this.#select(which === "all" ? "true" : "finished_at IS NULL");
  }

  get(id: string): StoredErasure {
    const [found] = this.#select("id = ?", id);
    if (!found) throw new Error(`Erasure ${id} is not in the state`);
    return found;
  }

  add(saved: SavedErasure): void {
    this.#files?.write(saved);
    this.#insert(saved);
  }

  setOutcome(id: string, changes: Partial<ErasureOutcome>, finishedAt: string | null = null): void {
    this.#database.transaction(() => {
      const outcome = JSON.stringify({ ...this.get(id).outcome, ...changes });
      this.#database.run("UPDATE erasures SET outcome = ?, finished_at = ? WHERE id = ?", outcome, finishedAt, id);
    });
  }

  places(id: string): StoredPlace[] {
    const sql = `SELECT entities.id AS entityId, transfer, name AS entity, place, progress
      FROM erased_places JOIN entities ON entities.id = erased_places.entity WHERE erasure = ? ORDER BY erased_places.rowid`;
    return this.#database
      .all<Omit<StoredPlace, keyof PlaceProgress> & { progress: string }>(sql, id)
      .map(({ progress, ...row }) => ({ ...row, ...(JSON.parse(progress) as PlaceProgress) }));
  }

  progress(id: string, entity: number, place: string): PlaceProgress | undefined {
    const sql = "SELECT progress FROM erased_places WHERE erasure = ? AND entity = ? AND place = ?";
    const row = this.#database.get<{ progress: string }>(sql, id, entity, place);
    return row && (JSON.parse(row.progress) as PlaceProgress);
  }

  isPendingAt(entity: number, place: string): boolean {
    const sql = "SELECT 1 FROM erased_places WHERE entity = ? AND place = ? AND progress ->> 'status' = 'pending'";
    return this.#database.get(sql, entity, place) !== undefined;
  }

  setProgress(id: string, entity: number, place: string, progress: PlaceProgress): void {
    const sql = "INSERT INTO erased_places VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET progress = excluded.progress";
    this.#database.transaction(() => {
      this.#database.run(sql, id, entity, place, JSON.stringify(progress));
      if (progress.obstacle === undefined) this.setOutcome(id, { isCleared: false });
    });
  }

  /** Records that a commit has written a table afresh for some erasures. The first gets any rows that none had counted. */
  noteRepublished(entity: number, place: string, { erasures, rows }: NonNullable<Change["erased"]>): void {
    const known = erasures.flatMap((id) => {
      const progress = this.progress(id, entity, place);
      return progress ? { id, progress } : [];
    });
    const uncounted = Math.max(0, rows - known.reduce((sum, { progress }) => sum + progress.rows, 0));
    for (const [at, { id, progress }] of known.entries())
      this.setProgress(id, entity, place, {
        ...progress,
        republishes: false,
        rows: progress.rows + (at === 0 ? uncounted : 0),
      });
  }

  /** The erasures that have been applied to some entity of a transfer, whatever its name was then, each with those entities. */
  appliedTo(transfer: string): Map<string, number[]> {
    const sql = `SELECT erasure, json_group_array(entity) AS entities FROM erased_places
      WHERE entity IN (SELECT id FROM entities WHERE transfer = ?) GROUP BY erasure`;
    const rows = this.#database.all<{ erasure: string; entities: string }>(sql, transfer);
    return new Map(rows.map(({ erasure, entities }) => [erasure, JSON.parse(entities) as number[]]));
  }

  /** An erasure with all the places that it has reached, also under a state that a restore has replaced. */
  saved(id: string): SavedErasure {
    const { erasure, outcome, finishedAt } = this.get(id);
    const { reached: earlier = [], wasFinished = false } = this.#files?.has(id) ? this.#files.read(id) : {};
    const own = this.places(id).flatMap(({ place, status, hasUnmatched }) =>
      status === "pending" || (status === "unreached" && !hasUnmatched) ? [] : place,
    );
    return {
      erasure,
      reached: [...new Set([...earlier, ...own])],
      found: outcome.found,
      wasFinished: wasFinished || finishedAt !== null,
    };
  }

  /** Brings an erasure's file up to date with the places that it has reached. */
  save(id: string): void {
    this.#database.transaction(() => this.#files?.write(this.saved(id)));
  }

  #insert({ erasure, found }: SavedErasure): void {
    const outcome: ErasureOutcome = { keptFor: [], waitsFor: null, found, isCleared: false };
    const sql = "INSERT OR IGNORE INTO erasures VALUES (?, ?, ?, NULL)";
    this.#database.run(sql, erasure.id, JSON.stringify(erasure), JSON.stringify(outcome));
  }

  #select(condition: string, ...parameters: unknown[]): StoredErasure[] {
    const sql = `SELECT erasure, outcome, finished_at AS finishedAt FROM erasures WHERE ${condition} ORDER BY id`;
    return this.#database
      .all<{ erasure: string; outcome: string; finishedAt: string | null }>(sql, ...parameters)
      .map((row) => ({ ...row, erasure: JSON.parse(row.erasure), outcome: JSON.parse(row.outcome) }));
  }
}

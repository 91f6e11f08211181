import { DEFAULTS } from "../src/domain/definition.js";
import type { Generation, GenerationStatus } from "../src/domain/generation.js";
import { type Evidence, joinEvidence, subjectOf } from "../src/domain/reasons.js";
import type { Database } from "./database.js";

type Structured = "definition" | "columns" | "withheld" | "masked" | "position";
type Row = Omit<Generation, Structured | "archived" | "withdrawal"> &
  Readonly<Record<Structured, string>> & { readonly archived: number; readonly withdrawal: string | null };

const SELECT = `SELECT id, entity, place, status, definition, columns, withheld, masked, rows, position, mark,
                       created_at AS createdAt, published_at AS publishedAt, retired_at AS retiredAt, backfill, archived, withdrawal FROM generations`;

/** The ledger owner for the records that replaced those of a displaced generation. */
export function successorsOf(displaced: string): string {
  return `${displaced}/successors`;
}

/** The ledger owner for the files that a `!` glob has withdrawn from a generation, while that can be reverted. */
export function withdrawnFrom(generation: string): string {
  return `${generation}/withdrawn`;
}

/** Stands for a generation's id where the archive keeps the files that `undo` has taken out of its file share. */
export function undoneFrom(generation: string): string {
  return `${generation}-undone`;
}

/** Generations, with their definitions and their evidence for a backfill. */
export class Generations {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** An entity's generations in every place, the latest published first. */
  of(entity: number): Generation[] {
    return this.#database.all<Row>(`${SELECT} WHERE entity = ? ORDER BY published_at DESC`, entity).map(fromRow);
  }

  /** Every entity's live generations that were built from a source location, the oldest entity first. */
  liveFrom(sourceLocation: string): Generation[] {
    const sql = `${SELECT} WHERE status = 'live' AND definition ->> '$.sourceLocation' = ? ORDER BY entity`;
    return this.#database.all<Row>(sql, sourceLocation).map(fromRow);
  }

  /** The files that other entities' live generations have from a source location, and that the ledger of `own` lacks. */
  othersFiles(sourceLocation: string, entity: number, own: string | undefined): string[] {
    const sql = `SELECT key FROM (SELECT DISTINCT key FROM ledger WHERE owner IN (
        SELECT id FROM generations WHERE status = 'live' AND entity <> ? AND definition ->> '$.sourceLocation' = ?
      )) AS theirs WHERE NOT EXISTS (SELECT 1 FROM ledger WHERE owner = ? AND key = theirs.key)`;
    return this.#database.all<{ key: string }>(sql, entity, sourceLocation, own ?? null).map(({ key }) => key);
  }

  /** The source locations that some entities' live generations were built from. */
  sourceLocationsOf(entities: readonly number[]): string[] {
    const sql = `SELECT DISTINCT definition ->> '$.sourceLocation' AS location FROM generations
      WHERE status = 'live' AND entity IN (SELECT value FROM json_each(?))`;
    return this.#database.all<{ location: string }>(sql, JSON.stringify(entities)).map(({ location }) => location);
  }

  find(entity: number, place: string, status: GenerationStatus): Generation | undefined {
    return this.of(entity).find((generation) => generation.place === place && generation.status === status);
  }

  /** What range backfills and repairs have taken out of the live generation, the latest first. */
  displaced(entity: number, place: string): Generation[] {
    return this.of(entity)
      .filter((generation) => generation.place === place && generation.status === "displaced")
      .sort((a, b) => b.createdAt - a.createdAt);
  }

  get(id: string): Generation {
    const row = this.#database.get<Row>(`${SELECT} WHERE id = ?`, id);
    if (!row) throw new Error(`Generation ${id} is not in the state`);
    return fromRow(row);
  }

  put(generation: Generation): Generation {
    this.#database.run(
      `INSERT INTO generations
       VALUES (@id, @entity, @place, @status, @definition, @columns, @rows, @position, @mark,
               @createdAt, @publishedAt, @retiredAt, @backfill, @withheld, @archived, @withdrawal, @masked)
       ON CONFLICT (id) DO UPDATE SET
         (place, status, definition, columns, rows, position, mark, published_at, retired_at, backfill, withheld, archived, withdrawal, masked) =
         (@place, @status, @definition, @columns, @rows, @position, @mark, @publishedAt, @retiredAt, @backfill, @withheld, @archived, @withdrawal, @masked)`,
      toRow(generation),
    );
    return generation;
  }

  /** Gives the generation as it reads back, since the changes of an earlier version's intent lack the newer settings. */
  update(id: string, changes: Partial<Generation>): Generation {
    return this.#database.transaction(() => this.get(this.put({ ...this.get(id), ...changes }).id));
  }

  discard(entity: number, place: string, status: GenerationStatus): void {
    const sql = "UPDATE generations SET status = 'discarded' WHERE entity = ? AND place = ? AND status = ?";
    this.#database.run(sql, entity, place, status);
  }

  /** Deletes a generation with its ledgers, its entries and its evidence. */
  delete(id: string): void {
    this.#database.transaction(() => {
      this.#database.run("DELETE FROM ledger WHERE owner IN (?, ?, ?)", id, successorsOf(id), withdrawnFrom(id));
      this.#database.run("DELETE FROM entries WHERE owner = ?", id);
      this.#database.run("DELETE FROM generations WHERE id = ?", id);
    });
  }

  evidence(id: string): Evidence[] {
    return this.#database
      .all<{ evidence: string }>("SELECT evidence FROM evidence WHERE generation = ? ORDER BY rowid", id)
      .map((row) => JSON.parse(row.evidence) as Evidence);
  }

  /** Evidence on a subject that the generation already has is merged by `joinEvidence`. */
  addEvidence(id: string, evidence: readonly Evidence[]): void {
    for (const item of evidence) {
      const subject = subjectOf(item);
      const sql = "SELECT evidence FROM evidence WHERE generation = ? AND subject = ?";
      const first = this.#database.get<{ evidence: string }>(sql, id, subject);
      this.#database.run(
        "INSERT INTO evidence VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET evidence = excluded.evidence",
        id,
        subject,
        JSON.stringify(first ? joinEvidence(JSON.parse(first.evidence) as Evidence, item) : item),
      );
    }
  }

  /** Replaces all of a generation's evidence that has `code`. */
  replaceEvidence(id: string, code: Evidence["code"], evidence: readonly Evidence[]): void {
    this.#database.transaction(() => {
      this.setEvidence(id, [...this.evidence(id).filter((item) => item.code !== code), ...evidence]);
    });
  }

  setEvidence(id: string, evidence: readonly Evidence[]): void {
    this.#database.transaction(() => {
      this.#database.run("DELETE FROM evidence WHERE generation = ?", id);
      this.addEvidence(id, evidence);
    });
  }
}

function fromRow(row: Row): Generation {
  return {
    ...row,
    definition: { ...DEFAULTS, ...JSON.parse(row.definition) },
    columns: JSON.parse(row.columns),
    withheld: JSON.parse(row.withheld),
    masked: JSON.parse(row.masked),
    position: JSON.parse(row.position),
    archived: row.archived === 1,
    withdrawal: row.withdrawal === null ? null : { exclude: DEFAULTS.exclude, ...JSON.parse(row.withdrawal) },
  };
}

function toRow({ definition, columns, withheld, masked, position, archived, withdrawal, ...plain }: Generation): Row {
  const json = JSON.stringify;
  return {
    ...plain,
    definition: json(definition),
    columns: json(columns),
    withheld: json(withheld),
    masked: json(masked),
    position: json(position),
    archived: Number(archived),
    withdrawal: withdrawal && json(withdrawal),
  };
}

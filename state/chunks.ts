import type { FileProfile } from "../src/domain/file-profile.js";
import type { SourceFile } from "../src/domain/source-file.js";
import type { Database } from "./database.js";
import { Texts } from "./texts.js";

/** Rows that were read together: those of one file, or of one read of a table. They lie in one segment. */
export interface Chunk {
  readonly id: number;
  readonly segment: string;
  /** What the chunk's rows have in the segment's `_freshet_file`. */
  readonly slot: string;
  readonly rows: number;
  /** The SHA-256 of the file's bytes, or of a table's rows as Parquet. Null for a chunk that was made from others. */
  readonly digest: string | null;
  /** Set if the chunk has all the rows of a file, so that it can stand in for reading that file. */
  readonly source?: ChunkSource;
}

export interface ChunkSource extends Pick<SourceFile, "key" | "size" | "version"> {
  /** Identifies the source location and the settings that the file was read under. */
  readonly reading: string;
  readonly profile: FileProfile;
}

interface Row extends Omit<Chunk, "source">, Omit<ChunkSource, "key" | "reading" | "profile"> {
  readonly reading: string | null;
  readonly file: string;
  readonly profile: number;
  readonly lost_rows: number;
}

/** The archive's chunks, and the pins that keep those which no entry uses yet. */
export class Chunks {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** The chunks with some ids, by id. Those that have been swept are left out. */
  get(ids: Iterable<number>): Map<number, Chunk> {
    const sql = "SELECT * FROM chunks WHERE id IN (SELECT value FROM json_each(?))";
    const chunks = this.#chunksOf(() => this.#database.all<Row>(sql, JSON.stringify([...ids])));
    return new Map(chunks.map((chunk) => [chunk.id, chunk]));
  }

  /** The chunks that have these versions of files under a reading, the latest first for each file. */
  ofFiles(reading: string, files: readonly SourceFile[]): Chunk[] {
    const sql = "SELECT * FROM chunks WHERE reading = ? AND file = ? AND size = ? AND version = ? ORDER BY id DESC";
    return this.#chunksOf(() =>
      files.flatMap(({ key, size, version }) => this.#database.all<Row>(sql, reading, key, size, version)),
    );
  }

  /** The chunks from tables that have a digest. */
  withDigest(digest: string): Chunk[] {
    const sql = "SELECT * FROM chunks WHERE digest = ? AND file IS NULL";
    return this.#chunksOf(() => this.#database.all<Row>(sql, digest));
  }

  add(chunks: readonly Omit<Chunk, "id">[]): Chunk[] {
    const sql = `INSERT INTO chunks (segment, slot, rows, digest, reading, file, size, version, profile)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id`;
    return this.#database.transaction(() => {
      const idOf = new Texts(this.#database).writer();
      return chunks.map((chunk) => {
        const { segment, slot, rows, digest, source } = chunk;
        const read = source
          ? [source.reading, source.key, source.size, source.version, idOf(source.profile)]
          : [null, null, null, null, null];
        const row = this.#database.get<{ id: number }>(sql, segment, slot, rows, digest, ...read);
        return { ...chunk, id: Number(row?.id) };
      });
    });
  }

  inSegment(segment: string): Chunk[] {
    return this.#chunksOf(() => this.#database.all<Row>("SELECT * FROM chunks WHERE segment = ?", segment));
  }

  /** Records that a chunk lies in another segment. */
  move({ id, segment, slot, rows }: Pick<Chunk, "id" | "segment" | "slot" | "rows">): void {
    this.#database.run("UPDATE chunks SET segment = ?, slot = ?, rows = ? WHERE id = ?", segment, slot, rows, id);
  }

  /** Records that chunks are no longer what was read, so that none stands in for its file or is found by its digest. */
  forgetSources(ids: readonly number[]): void {
    const sql = `UPDATE chunks SET (digest, reading, file, size, version, profile) = (NULL, NULL, NULL, NULL, NULL, NULL)
      WHERE id IN (SELECT value FROM json_each(?))`;
    this.#database.run(sql, JSON.stringify(ids));
  }

  /** Records that chunks have lost rows which other keys, another cursor or a wider `where` might show. */
  noteLostRows(ids: readonly number[]): void {
    const sql = "UPDATE chunks SET lost_rows = 1 WHERE id IN (SELECT value FROM json_each(?))";
    if (ids.length > 0) this.#database.run(sql, JSON.stringify(ids));
  }

  /** Those of some chunks that have lost rows. */
  withLostRows(ids: readonly number[]): Set<number> {
    const sql = "SELECT id FROM chunks WHERE lost_rows AND id IN (SELECT value FROM json_each(?))";
    return new Set(this.#database.all<{ id: number }>(sql, JSON.stringify(ids)).map(({ id }) => id));
  }

  /** Keeps chunks from being swept until the entity is unpinned. */
  pin(entity: number, ids: readonly number[]): void {
    const sql = "INSERT OR IGNORE INTO pins SELECT ?, id FROM chunks WHERE id IN (SELECT value FROM json_each(?))";
    if (ids.length > 0) this.#database.run(sql, entity, JSON.stringify(ids));
  }

  pinned(entity: number): number[] {
    return this.#database
      .all<{ chunk: number }>("SELECT chunk FROM pins WHERE entity = ?", entity)
      .map(({ chunk }) => chunk);
  }

  unpinOnly(entity: number, ids: readonly number[]): void {
    this.#database.run(
      "DELETE FROM pins WHERE entity = ? AND chunk IN (SELECT value FROM json_each(?))",
      entity,
      JSON.stringify(ids),
    );
  }

  unpin(entity: number): void {
    if (this.#database.get("SELECT 1 FROM pins WHERE entity = ?", entity))
      this.#database.run("DELETE FROM pins WHERE entity = ?", entity);
  }

  /** Deletes the chunks that have lost their last entry, pin and log batch, and drops each segment that is left without chunks. */
  sweep(): void {
    if (!this.#database.get("SELECT 1 FROM released_chunks")) return;
    this.#database.transaction(() => {
      const swept = this.#database.all<{ segment: string }>(
        `DELETE FROM chunks WHERE id IN (SELECT chunk FROM released_chunks)
         AND NOT EXISTS (SELECT 1 FROM entries WHERE chunk = chunks.id)
         AND NOT EXISTS (SELECT 1 FROM log_batches WHERE chunk = chunks.id)
         AND NOT EXISTS (SELECT 1 FROM pins WHERE chunk = chunks.id) RETURNING segment`,
      );
      const sql = `UPDATE segments SET status = 'dropped'
        WHERE id = ? AND NOT EXISTS (SELECT 1 FROM chunks WHERE segment = segments.id)`;
      for (const segment of new Set(swept.map((row) => row.segment))) this.#database.run(sql, segment);
      this.#database.run("DELETE FROM released_chunks");
    });
  }

  /** The highest id of any entry. */
  lastEntryId(): number {
    return this.#database.get<{ id: number | null }>("SELECT max(id) AS id FROM entries")?.id ?? 0;
  }

  /** The rank that some live generation from one of some source locations gives a file with this content, if any does. */
  rankOf(sourceLocations: readonly string[], file: string, origin: string): number | undefined {
    const sql = `SELECT modified FROM entries INDEXED BY entries_by_file JOIN generations ON generations.id = owner
      WHERE file = ? AND origin = ? AND entries.status = 'live' AND generations.status = 'live'
      AND definition ->> '$.sourceLocation' IN (SELECT value FROM json_each(?)) LIMIT 1`;
    return this.#database.get<{ modified: number }>(sql, file, origin, JSON.stringify(sourceLocations))?.modified;
  }

  #chunksOf(fetch: () => Row[]): Chunk[] {
    const profileOf = new Texts(this.#database).reader<FileProfile>();
    return this.#database.snapshot(() =>
      fetch().map(({ reading, file, size, version, profile, lost_rows: _lost, ...chunk }) =>
        reading === null
          ? chunk
          : { ...chunk, source: { reading, key: file, size, version, profile: profileOf(profile) } },
      ),
    );
  }
}

import { rm } from "node:fs/promises";
import { changesBetween } from "../../src/domain/schema.js";
import type { Batch } from "../../src/ports/table-share.js";
import { checkLoaded } from "../../src/ports/table-share.js";
import { conformFiles } from "../../src/workbench/rows/conform.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import type { Relation } from "./catalog.js";
import { fieldsOf, type GenerationTable } from "./generation.js";
import { Keys } from "./keys.js";
import { load } from "./load.js";
import { blockReaders, exclusiveLock, writerLock } from "./locks.js";
import { indexKeys, indexSlices } from "./own-indexes.js";
import { scanTable } from "./scan.js";
import type { Session } from "./session.js";
import { columnDefinition } from "./share-types.js";
import { switchTables } from "./switch.js";
import { createPrivate, deleteRows } from "./tables.js";

/** Writes one batch into a generation's table, within one transaction. */
export class BatchWriter {
  readonly #session: Session;
  readonly #bench: Workbench;
  readonly #generation: GenerationTable;
  readonly #batch: Batch;
  readonly #privateSchema: string;
  #keys: Keys | undefined;

  constructor(session: Session, bench: Workbench, generation: GenerationTable, batch: Batch, privateSchema: string) {
    this.#session = session;
    this.#bench = bench;
    this.#generation = generation;
    this.#batch = batch;
    this.#privateSchema = privateSchema;
  }

  async write(isLive: boolean): Promise<void> {
    const { remove, insert, rows } = this.#batch;
    if (remove && remove !== "all") this.#keys = await Keys.send(this.#session, this.#bench, remove);
    const loaded = await this.#change(this.#generation.rows, insert, isLive);
    checkLoaded(loaded, rows);
  }

  async #change(table: Relation, paths: readonly string[], hasReaders: boolean): Promise<number> {
    const session = this.#session;
    const { columns, remove } = this.#batch;
    const { entry } = this.#generation;
    // The changes are worked out afresh, since a batch that is repeated after a crash lists some that have been made.
    const changes = entry ? changesBetween(entry.columns, columns) : this.#batch.changes;
    if (changes.some(({ before }) => before)) {
      const wider = await this.#widened(table);
      const loaded = await (remove === "all" ? this.#fill(wider, paths) : this.#removeAndInsert(wider, paths));
      await switchTables(session, this.#bench, table, wider);
      return loaded;
    }
    if (changes.length > 0) {
      const added = changes.map(({ name, after }) => `ADD COLUMN ${columnDefinition({ name, type: after })}`);
      await session.run(writerLock(table));
      if (hasReaders) await blockReaders(session, table, [exclusiveLock(table)]);
      await session.run(`ALTER TABLE ${table.sql} ${added.join(", ")}`);
    }
    if (!hasReaders && (remove === "all" || (await session.query(`SELECT FROM ${table.sql} LIMIT 1`)).length === 0)) {
      await session.run(`TRUNCATE ${table.sql}`);
      return this.#fill(table, paths);
    }
    return this.#removeAndInsert(table, paths);
  }

  /** Loads a table that this transaction has made or truncated. Once it is live, even older snapshots see its rows. */
  #fill(table: Relation, paths: readonly string[]): Promise<number> {
    return load(this.#session, this.#bench, { table: table.sql, columns: this.#batch.columns, paths, freeze: true });
  }

  /** Uses DELETE even for all rows: after TRUNCATE, a reader with an older snapshot would see an empty table. */
  async #removeAndInsert(table: Relation, paths: readonly string[]): Promise<number> {
    const session = this.#session;
    const { remove, columns, keys, range } = this.#batch;
    if (keys && this.#keys?.count) await indexKeys(session, table, keys, this.#keys.count);
    if (range) await indexSlices(session, table, range.column, range.rows);
    const conditions = this.#keys?.conditions(await fieldsOf(session, table, columns)) ?? (remove ? ["true"] : []);
    await deleteRows(session, table, conditions);
    return load(session, this.#bench, { table: table.sql, columns, paths });
  }

  /**
   * Copies a table into one with the batch's columns. ALTER COLUMN TYPE would block readers for the whole rewrite, show
   * older snapshots an empty table, and leave the JSON of nested values as it was.
   */
  async #widened(table: Relation): Promise<Relation> {
    const [session, bench] = [this.#session, this.#bench];
    const { columns, remove } = this.#batch;
    const { entry } = this.#generation;
    await session.run(writerLock(table));
    const name = { schema: this.#privateSchema, table: `_freshet_wider_${table.oid}` };
    const copy = await createPrivate(session, name, columns);
    if (remove === "all") return copy;
    const before = await fieldsOf(session, table, entry?.columns);
    const held = await scanTable(session, bench, table, { columns: before, folder: bench.folder });
    const paths = await conformFiles(bench, held, columns);
    await this.#fill(copy, paths);
    for (const path of new Set([...held, ...paths])) await rm(path);
    return copy;
  }
}

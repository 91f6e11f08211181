import { advice } from "../../src/domain/advice.js";
import type { TimeHistogram } from "../../src/domain/bound.js";
import type { Span } from "../../src/domain/contents.js";
import { FreshetError } from "../../src/domain/errors.js";
import { REBUILD } from "../../src/domain/next-step.js";
import { quoted } from "../../src/domain/phrases.js";
import type { Sample } from "../../src/domain/sample.js";
import type { Column } from "../../src/domain/type-model.js";
import type { TableOpenOptions } from "../../src/ports/connector.js";
import {
  type AccessCapability,
  type Batch,
  type Commit,
  type LegacyCapability,
  markMoved,
  type Publication,
  type Readers,
  type Scan,
  type TableRef,
  type TableShare,
  type Tally,
} from "../../src/ports/table-share.js";
import { BatchWriter } from "./apply.js";
import { findRelation } from "./catalog.js";
import { PostgresDatabase } from "./database.js";
import { fieldsOf, type GenerationTable, requireField } from "./generation.js";
import { GrantRecord } from "./grant-record.js";
import { histogram } from "./histogram.js";
import { LegacyTombstones } from "./legacy-tombstones.js";
import { load } from "./load.js";
import { advisoryLock, blockReaders, exclusiveLock } from "./locks.js";
import { fitsName, NAME_BYTES, type Name, privateTable, shown } from "./names.js";
import { ensureSchema, PrivateSchema } from "./private-schema.js";
import { defaultGrants, granting, requireRoles } from "./privileges.js";
import { sampleTable, scanTable } from "./scan.js";
import type { Session } from "./session.js";
import type { ShareSettings } from "./settings.js";
import { columnOf } from "./source-types.js";
import { wipeStatistics } from "./statistics.js";
import { switchTables } from "./switch.js";
import { TableAccess } from "./table-access.js";
import { createPrivate, dropping, move } from "./tables.js";

/**
 * A schema of live tables, with all else in a private schema. Each method is one transaction. A target has two advisory
 * locks: its writers hold the first, one at a time, and a commit takes the second just before it changes the mark.
 * `inspect` waits only for the second, since a process that died without it can't have sent COMMIT.
 */
export class PostgresShare implements TableShare {
  readonly access: AccessCapability = {
    grant: (target) => this.#grant(target),
    revoke: (target, which) => this.#revoke(target, which),
    readers: (target) => this.#readers(target),
  };
  readonly legacy: LegacyCapability = {
    read: (table, columns, folder) =>
      this.#transaction("read", table.target, async (session) => {
        if (!(await this.#find(session, table))?.entry) return { tombstones: [], withheld: [] };
        const bench = await this.#database.bench();
        return { tombstones: await this.#tombstones.read(session, bench, table, { columns, folder }), withheld: [] };
      }),
    remove: (table) => this.#write(table.target, (session) => this.#tombstones.remove(session, table)),
  };
  readonly #settings: ShareSettings;
  readonly #database: PostgresDatabase;
  readonly #private: PrivateSchema;
  readonly #grants: GrantRecord;
  readonly #tombstones: LegacyTombstones;

  constructor(settings: ShareSettings, options: TableOpenOptions) {
    this.#settings = settings;
    this.#database = new PostgresDatabase("share", settings, options);
    this.#private = new PrivateSchema(settings.privateSchema);
    this.#grants = new GrantRecord(settings.privateSchema);
    this.#tombstones = new LegacyTombstones(settings);
  }

  inspect(target: string): Promise<{ mark?: string } | undefined> {
    return this.#transaction("read", target, async (session) => {
      await session.run(advisoryLock(["commit", this.#settings.schema, target], "shared"));
      const live = await this.#find(session, { target });
      return live && { mark: live.entry?.mark ?? undefined };
    });
  }

  tally(table: TableRef): Promise<Tally> {
    return this.#transaction("read", table.target, async (session) => {
      const { rows, entry } = await this.#require(session, table);
      const columns = (await fieldsOf(session, rows, entry?.columns)).map(columnOf);
      const [counted] = await session.query<{ n: string }>(`SELECT count(*) AS n FROM ${rows.sql}`);
      return { columns, rows: Number(counted?.n) };
    });
  }

  sample(target: string, limit: number): Promise<Sample> {
    return this.#transaction("read", target, async (session) =>
      sampleTable(session, await this.#database.bench(), await this.#require(session, { target }), limit),
    );
  }

  histogram(target: string, column: Column, span?: Span): Promise<TimeHistogram> {
    return this.#transaction("read", target, async (session) => {
      const { rows } = await this.#require(session, { target });
      const field = requireField(rows, await fieldsOf(session, rows, [column]), column.name);
      return histogram(session, `${rows.sql} AS held`, field, column.type, span);
    });
  }

  async create(shadow: Required<TableRef>, columns: readonly Column[]): Promise<void> {
    // A separate transaction, so that a lock on a whole schema is never held while waiting for one table's writer.
    await this.#transaction("write", shadow.target, async (session) => {
      await requireRoles(session, this.#settings.grantTo, this.#database.place);
      await this.#private.prepare(session);
      await this.#private.requireUnpublished(session);
      await this.#grants.prepare(session);
    });
    await this.#write(shadow.target, async (session) => {
      const { name } = await createPrivate(session, this.#nameOf(shadow), columns);
      await this.#tombstones.remove(session, shadow);
      await this.#private.record(session, name, { columns, mark: null });
    });
  }

  /**
   * One transaction, since only then is every row frozen, and so visible to snapshots that are older than the switch. It
   * lasts as long as the reading does, so it locks the shadow alone, and holds up no other writer of the target.
   */
  fill(shadow: Required<TableRef>, columns: readonly Column[], paths: AsyncIterable<string>): Promise<void> {
    return this.#transaction("write", shadow.target, async (session) => {
      const { rows } = await this.#require(session, shadow);
      const bench = await this.#database.bench();
      await session.run(`TRUNCATE ${rows.sql}`);
      for await (const path of paths) {
        await this.#private.requireUnpublished(session);
        await load(session, bench, { table: rows.sql, columns, paths: [path], freeze: true });
      }
    });
  }

  scan(table: TableRef, scan: Scan): Promise<string[]> {
    return this.#transaction(scan.match ? "write" : "read", table.target, async (session) => {
      const { rows } = await this.#require(session, table);
      return scanTable(session, await this.#database.bench(), rows, scan);
    });
  }

  apply(table: TableRef, batch: Batch, commit?: Commit): Promise<void> {
    return this.#write(table.target, async (session) => {
      await this.#private.requireUnpublished(session);
      const isLive = table.generation === undefined;
      if (isLive) {
        if (!commit) throw new Error("a batch for a live table needs a commit");
        await this.#liveAt(session, table.target, commit);
      }
      const found = await this.#require(session, table);
      if (isLive && batch.changes.some(({ before }) => before))
        await this.#access(session, table.target).beforeSwitch();
      const bench = await this.#database.bench();
      await new BatchWriter(session, bench, found, batch, this.#settings.privateSchema).write(isLive);
      if (isLive && commit) await this.#moveMark(session, table.target, batch.columns, commit);
      else await this.#private.record(session, this.#nameOf(table), { columns: batch.columns, mark: null });
    });
  }

  publish({ target, shadow, previous, ...commit }: Publication): Promise<void> {
    const { schema, grantTo } = this.#settings;
    return this.#write(target, async (session) => {
      await this.#private.requireUnpublished(session);
      const live = await this.#liveAt(session, target, commit);
      if (live && !live.entry && previous === undefined) throw markMoved(`the table ${quoted(target)}`);
      const next = await this.#require(session, { target, generation: shadow });
      const columns = next.entry?.columns ?? [];
      const kept = live && previous !== undefined ? { target, generation: previous } : undefined;
      await requireRoles(session, grantTo, this.#database.place);

      const access = this.#access(session, target);
      await this.#grants.prepare(session);
      await (live?.entry ? access.beforeSwitch() : access.begin());

      if (kept) await this.#remove(session, kept);

      if (live)
        await switchTables(session, await this.#database.bench(), live.rows, next.rows, kept && this.#nameOf(kept));
      else {
        await session.run(`ANALYZE ${next.rows.sql}`);
        await ensureSchema(session, schema);
        const { sql } = await move(session, next.rows, this.#nameOf({ target }));
        await session.run(...granting(sql, await defaultGrants(session, schema)));
      }
      await access.grant();
      await this.#remove(session, { target, generation: shadow });
      if (kept && live?.entry) await this.#private.record(session, this.#nameOf(kept), { ...live.entry, mark: null });
      await this.#moveMark(session, target, columns, commit);
    });
  }

  /** It blocks no reader. A role that doesn't own the table gets a warning from the server, and no error. */
  vacuum(target: string): Promise<void> {
    return this.#transaction("write", target, async (session) => {
      const live = await this.#find(session, { target });
      // VACUUM runs only outside a transaction, and as a statement by itself.
      for (const sql of live ? ["COMMIT", `VACUUM (ANALYZE) ${live.rows.sql}`, "BEGIN"] : []) await session.run(sql);
    });
  }

  async wipeStatistics(target: string): Promise<string | undefined> {
    const obstacle = await this.#transaction("write", target, wipeStatistics);
    const problem = `The files of the statistics in ${this.#database.place} may keep sampled values, since ${obstacle}.`;
    const step =
      "No query shows them. The database's owner can remove them with `VACUUM FULL pg_statistic, pg_statistic_ext_data`.";
    return obstacle && `${problem} ${step}`;
  }

  drop(table: Required<TableRef>): Promise<void> {
    return this.#write(table.target, (session) => this.#remove(session, table));
  }

  remove(target: string, base: string): Promise<void> {
    return this.#write(target, async (session) => {
      const live = await this.#find(session, { target });
      if (live && live.entry?.mark !== base) throw markMoved(`the table ${quoted(target)}`);
      if (live) await blockReaders(session, live.rows, [exclusiveLock(live.rows)]);
      await session.run(advisoryLock(["commit", this.#settings.schema, target]));
      await this.#remove(session, { target });
      await this.#grants.forget(session, this.#nameOf({ target }), "all");
    });
  }

  generations(target: string): Promise<string[]> {
    const prefix = this.#nameOf({ target, generation: "" }).table;
    return this.#transaction("read", target, async (session) => {
      const own = (await this.#private.tablesStarting(session, prefix)).map((name) => name.slice(prefix.length));
      return [...new Set([...own, ...(await this.#tombstones.generations(session, target))])];
    });
  }

  close(): Promise<void> {
    return this.#database.close();
  }

  async #grant(target: string): Promise<void> {
    const { grantTo } = this.#settings;
    if (grantTo.length === 0) return;
    await this.#write(target, async (session) => {
      const live = await this.#find(session, { target });
      if (!live?.entry) return;
      await requireRoles(session, grantTo, this.#database.place);
      await this.#access(session, target).grant();
    });
  }

  #revoke(target: string, which: "unwanted" | "all"): Promise<void> {
    const keep = which === "all" ? [] : this.#settings.grantTo;
    return this.#write(target, async (session) => {
      const access = this.#access(session, target);
      if ((await this.#find(session, { target }))?.entry) await access.revokeTable(keep);
      await access.revokeSchema(keep);
    });
  }

  #readers(target: string): Promise<Readers> {
    return this.#transaction("read", target, async (session) => {
      const live = await this.#find(session, { target });
      return live?.entry ? this.#access(session, target).readers() : { granted: [], others: [] };
    });
  }

  #nameOf({ target, generation }: TableRef): Name {
    const { schema, privateSchema } = this.#settings;
    const live = { schema, table: target };
    return generation === undefined ? live : { schema: privateSchema, table: privateTable(live, generation) };
  }

  #access(session: Session, target: string): TableAccess {
    return new TableAccess(session, this.#grants, this.#nameOf({ target }), this.#settings.grantTo);
  }

  async #find(session: Session, table: TableRef): Promise<GenerationTable | undefined> {
    const rows = await findRelation(session, this.#nameOf(table));
    return rows && { rows, entry: await this.#private.entryOf(session, rows) };
  }

  async #require(session: Session, table: TableRef): Promise<GenerationTable> {
    const found = await this.#find(session, table);
    if (found) return found;
    const problem = `The share ${this.#database.place} has no table ${shown(this.#nameOf(table))}.`;
    throw new FreshetError("notFound", problem, advice`Rebuild it with ${REBUILD}.`);
  }

  /** The live table, if any, provided that its mark is the commit's base. */
  async #liveAt(session: Session, target: string, { base }: Commit): Promise<GenerationTable | undefined> {
    const live = await this.#find(session, { target });
    if ((live?.entry?.mark ?? undefined) !== base) throw markMoved(`the table ${quoted(target)}`);
    return live;
  }

  async #moveMark(session: Session, target: string, columns: readonly Column[], { mark }: Commit): Promise<void> {
    await session.run(advisoryLock(["commit", this.#settings.schema, target]));
    await this.#private.record(session, this.#nameOf({ target }), { columns, mark });
  }

  async #remove(session: Session, table: TableRef): Promise<void> {
    const name = this.#nameOf(table);
    await session.run(dropping(name));
    await this.#tombstones.remove(session, table);
    await this.#private.forget(session, name);
  }

  #write(target: string, work: (session: Session) => Promise<void>): Promise<void> {
    return this.#transaction("write", target, async (session) => {
      await session.run(advisoryLock(["writer", this.#settings.schema, target]));
      await work(session);
    });
  }

  async #transaction<Result>(
    mode: "read" | "write",
    target: string,
    work: (session: Session) => Promise<Result>,
  ): Promise<Result> {
    if (fitsName(target)) return this.#database.transaction(mode, shown(this.#nameOf({ target })), work);
    const problem = `PostgreSQL can't hold the table ${quoted(target)}: its names have at most ${NAME_BYTES} bytes.`;
    throw new FreshetError("config", problem, "Give the entity a shorter target.");
  }
}

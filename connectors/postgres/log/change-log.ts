import type { SourceSnapshot } from "../../../src/domain/change-log.js";
import { FreshetError } from "../../../src/domain/errors.js";
import type { ChangeLog, LogBatch, LoggedTable, PublishedTable, ServerSlot } from "../../../src/ports/change-log.js";
import type { TableOpenOptions } from "../../../src/ports/connector.js";
import type { Relation } from "../catalog.js";
import { PostgresDatabase } from "../database.js";
import { sqlState } from "../failures.js";
import { type Name, shown, sourceName } from "../names.js";
import type { Session } from "../session.js";
import type { SourceSettings } from "../settings.js";
import { layoutOf } from "./layout.js";
import { checkMembers, leavesOf, type Member, membersOf } from "./members.js";
import { peek } from "./peek.js";
import { lockPublication, statementsToPublish, unpublish } from "./publication.js";
import { checkServer } from "./server-check.js";
import { advanceSlot, createSlot, dropSlot, flushedEnd, flushOnCommit, slotsOf } from "./slots.js";
import { currentSnapshot, writersOf } from "./snapshot.js";

/** The slot or its log has gone, or the publication didn't exist at some point of that log. */
const UNUSABLE_SLOT = ["42704", "55000", "58P01"];
const SLOTS = "pg_replication_slots";

type RelationFinder = (session: Session, name: Name) => Promise<Relation>;

/** PostgreSQL's write-ahead log, decoded in batches by SQL functions on a connection of its own. */
export class PostgresChangeLog implements ChangeLog {
  readonly #settings: SourceSettings;
  readonly #database: PostgresDatabase;
  readonly #find: RelationFinder;

  constructor(settings: SourceSettings, options: TableOpenOptions, find: RelationFinder) {
    this.#settings = settings;
    this.#database = new PostgresDatabase("source", settings, options);
    this.#find = find;
  }

  async check(table: LoggedTable, slot: string | undefined): Promise<void> {
    await this.#database.transaction("read", this.#shown(table), async (session) => {
      await this.#inspect(session, table, await checkServer(session, `The source ${this.#database.place}`, slot));
    });
  }

  publish(table: LoggedTable): Promise<PublishedTable & { readonly isIndexed: boolean }> {
    const { publication } = this.#settings;
    return this.#database.transaction("write", this.#shown(table), async (session) => {
      await lockPublication(session, publication);
      const [server] = await session.query<{ server_version_num: string }>("SHOW server_version_num");
      const { members, statements } = await this.#inspect(session, table, Number(server?.server_version_num));
      await session.run(...statements);
      return {
        ...table,
        relations: members.map(({ oid }) => oid),
        layout: await layoutOf(session, members, publication),
        isIndexed: leavesOf(members).every(({ indexed }) => indexed.some((name) => table.key.includes(name))),
      };
    });
  }

  unpublish(slot: string, kept: readonly number[]): Promise<void> {
    const { publication } = this.#settings;
    return this.#database.transaction("write", publication, (session) => unpublish(session, publication, slot, kept));
  }

  writers(table: PublishedTable): Promise<number[]> {
    return this.#database.transaction("read", this.#shown(table), async (session) =>
      writersOf(session, table.relations, (await currentSnapshot(session)).below),
    );
  }

  snapshot(): Promise<SourceSnapshot> {
    return this.#database.transaction("read", SLOTS, currentSnapshot);
  }

  slots(): Promise<ServerSlot[]> {
    return this.#database.transaction("read", SLOTS, slotsOf);
  }

  createSlot(slot: string): Promise<bigint> {
    return this.#database.transaction("read", slot, (session) => createSlot(session, slot));
  }

  dropSlot(slot: string): Promise<void> {
    return this.#database.transaction("read", slot, (session) => dropSlot(session, slot));
  }

  async end(): Promise<bigint> {
    const { end, isBehind } = await this.#database.transaction("read", SLOTS, flushedEnd);
    if (!isBehind) return end;
    await this.#database.transaction("write", SLOTS, flushOnCommit);
    return (await this.#database.transaction("read", SLOTS, flushedEnd)).end;
  }

  async peek(slot: string, tables: readonly PublishedTable[], end: bigint): Promise<LogBatch | undefined> {
    const request = { slot, publication: this.#settings.publication, tables, end };
    const bench = await this.#database.bench();
    return this.#database
      .transaction("read", slot, (session) => peek(session, bench, request))
      .catch((error: unknown) => {
        if (error instanceof FreshetError && UNUSABLE_SLOT.includes(sqlState(error.cause) ?? "")) return undefined;
        throw error;
      });
  }

  advance(slot: string, position: bigint): Promise<void> {
    return this.#database.transaction("read", slot, (session) => advanceSlot(session, slot, position));
  }

  close(): Promise<void> {
    return this.#database.close();
  }

  /** A table's members, and the statements that would publish them. */
  async #inspect(
    session: Session,
    table: LoggedTable,
    version: number,
  ): Promise<{ readonly members: readonly Member[]; readonly statements: readonly string[] }> {
    const { schema, publication } = this.#settings;
    const place = `The source ${this.#database.place}/${this.#shown(table)}`;
    const members = await membersOf(session, await this.#find(session, sourceName(table.name, schema)));
    checkMembers(place, members, table, version);
    return { members, statements: await statementsToPublish(session, place, publication, members) };
  }

  #shown({ name }: LoggedTable): string {
    return shown(sourceName(name, this.#settings.schema));
  }
}

import type { SourceSnapshot } from "../domain/change-log.js";

/** Every slot that Freshet creates has a name that starts with this. */
export const SLOT_PREFIX = "freshet_";

/** A table whose changed keys are wanted. */
export interface LoggedTable {
  /** An entity's location. */
  readonly name: string;
  /** The key's columns, as the source spells them. */
  readonly key: readonly string[];
  /** Whether the keys that rows had before an update or a delete are needed too. */
  readonly needsOldKeys: boolean;
}

/** A table as the log knows it. */
export interface PublishedTable extends LoggedTable {
  /** The source's numbers for the table and its partitions. */
  readonly relations: readonly number[];
  /** Changes whenever the table's rows may have changed without the log showing it, as by a change of its columns. */
  readonly layout: string;
}

/** A slot keeps the log from its position on. A position is a count of bytes. */
export interface ServerSlot {
  readonly name: string;
  /** Undefined if the server has given up the slot's log. */
  readonly position: bigint | undefined;
  readonly retainedBytes: number;
  /** How much of the log lies after `position`. */
  readonly unreadBytes: number;
}

/** The keys that some whole transactions changed. */
export interface LogBatch {
  /** The slot's position when the read ended. The batch has every transaction that committed between that and `end`. */
  readonly start: bigint;
  readonly end: bigint;
  /**
   * A Parquet file of `LOGGED_BY`, `LOGGED_KEY`, and in `table` the index of a requested table. A truncate, a key with a
   * NULL, and the keys beyond `MOST_KEYS` are given as NULL. Undefined if no table has changed.
   */
  readonly path: string | undefined;
}

/** What a read of changed keys sees, before it is told the keys. */
export interface ReadMoment {
  readonly snapshot: SourceSnapshot;
  readonly layout: string;
}

/**
 * A source's log of changes. It may be used while the source has a read open. `check`, `slots`, `snapshot` and `writers`
 * change nothing.
 */
export interface ChangeLog {
  /** Fails unless the server, the role and the table allow `publish`, and the use of `slot` or else of a new one. */
  check(table: LoggedTable, slot: string | undefined): Promise<void>;

  /** Has the log include a table's changes from now on. `isIndexed` says whether a key can be read without a scan. */
  publish(table: LoggedTable): Promise<PublishedTable & { readonly isIndexed: boolean }>;

  /** Takes back what `publish` did for all but some relations, unless that may serve another slot than `slot`. */
  unpublish(slot: string, kept: readonly number[]): Promise<void>;

  /** The open transactions that may have written to a table. The log may lack what they wrote before `publish`. */
  writers(table: PublishedTable): Promise<number[]>;

  snapshot(): Promise<SourceSnapshot>;

  /** The database's slots whose names start with `SLOT_PREFIX`. */
  slots(): Promise<ServerSlot[]>;

  /** Gives the new slot's position. It waits for open transactions, and fails with `locked` if they don't end. */
  createSlot(slot: string): Promise<bigint>;

  /** Does nothing if there is no such slot. */
  dropSlot(slot: string): Promise<void>;

  /** A position up to which the log can be read, after the commit of every transaction that any snapshot has seen. */
  end(): Promise<bigint>;

  /** Reads on from a slot's position towards `end` in bounded memory, and leaves the slot there. Undefined if it is unusable. */
  peek(slot: string, tables: readonly PublishedTable[], end: bigint): Promise<LogBatch | undefined>;

  /** Lets the server forget the log before a position. It never moves a slot back. */
  advance(slot: string, position: bigint): Promise<void>;
}

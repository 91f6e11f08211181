import { earliestPosition, type LogPosition } from "../../../domain/change-log.js";
import type { Entry } from "../../../domain/contents.js";
import { isKeyed } from "../../../domain/definition.js";
import { counted, quoted } from "../../../domain/phrases.js";
import { columnNamed, unify } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import { columnNames } from "../../../workbench/rows/conform.js";
import { extreme } from "../../../workbench/rows/measures.js";
import { commonColumns, without } from "../../../workbench/rows/pairing.js";
import { atLeast, both, noRows, type Rows, under, valueRow } from "../../../workbench/rows/rows.js";
import { keysOf } from "../../../workbench/rows/winners.js";
import { entryRows, isFrom } from "../../archive/entry-rows.js";
import { dataFree } from "../../context/journal.js";
import { digestOf } from "../../tasks/scratch.js";
import { done, type Stop, type Stoppable } from "../../tasks/stop.js";
import { missedRows } from "./catch-up.js";
import { type ArchivedPart, type Checkpoint, loadCheckpoint, saveCheckpoint } from "./checkpoint.js";
import { keepsHashes } from "./hashing.js";
import { wheresOf } from "./need.js";
import { partBounds } from "./part-bounds.js";
import { rebuildingPeers } from "./peers.js";
import { cursorAfter, cursorOf } from "./position.js";
import type { Presence } from "./presence.js";
import { storedColumns } from "./row-hashes.js";
import type { SourceRun } from "./source-table.js";
import { factOf } from "./table-extract.js";
import { needed, type TableRead } from "./table-read.js";
import { commitOf } from "./table-readers.js";

/** How often an `append` reads changed parts again, before it takes one snapshot of the whole table instead. */
const MOST_ROUNDS = 2;

/** A source table, archived for a new generation. */
export interface WholeTable {
  readonly entries: readonly Entry[];
  /** Undefined if the entity keeps no hashes. */
  readonly hashes: readonly Entry[] | undefined;
  /** Its rows are exactly what the entity needs. */
  readonly presence: Presence;
  /** Values of the cursor that the source had, and that a sync needn't read below. */
  readonly seen: Rows;
  /** Every change before this time is among the rows. */
  readonly at: number;
  readonly token: string | undefined;
  readonly readToken: string | undefined;
  readonly log: LogPosition | undefined;
}

/** The columns that show which of the live rows the source still has. `age` is the one of them that tells their age. */
export interface Sought {
  readonly names: readonly string[];
  readonly age: Column | undefined;
}

/** Reads a table for a full backfill, in parts if it is large, and goes on from an earlier attempt's checkpoint. */
export async function readInParts(run: SourceRun, sought: Sought): Promise<Stoppable<WholeTable>> {
  const { job, source, attempt } = run;
  const { columns } = await source.describe();
  const reading = digestOf([attempt.id, attempt.snapshot.fingerprint, columns, sought, job.route.reading.partition]);
  const saved = job.lease && (await loadCheckpoint(job, reading));
  const bounds = job.lease ? await partBounds(run, attempt.spec.definition, saved?.bounds) : [];
  const checkpoint = saved ?? { reading, bounds, parts: [...bounds, null].map(() => null) };
  return new PartReader(run, sought, checkpoint).read();
}

class PartReader {
  readonly #run: SourceRun;
  readonly #sought: Sought;
  readonly #cursor: string | null;
  #checkpoint: Checkpoint;
  /** The parts that an earlier attempt had archived. */
  readonly #inherited: ReadonlySet<ArchivedPart | null>;
  /** This attempt's latest read of the last part. */
  #latest: TableRead | undefined;
  #readAgain = 0;

  constructor(run: SourceRun, sought: Sought, checkpoint: Checkpoint) {
    const { live } = run.attempt.snapshot;
    this.#run = run;
    this.#sought = sought;
    this.#cursor = cursorOf(run.attempt.spec.definition);
    // A commit may have delivered newer rows than a part has. Only a later read from the cursor on makes up for that.
    const isUsable = (part: ArchivedPart | null, at: number): boolean =>
      part?.commit === commitOf(live) || (this.#cursor !== null && at < checkpoint.bounds.length);
    this.#checkpoint = { ...checkpoint, parts: checkpoint.parts.map((part, at) => (isUsable(part, at) ? part : null)) };
    this.#inherited = new Set(this.#checkpoint.parts.filter((part) => part !== null));
  }

  async read(): Promise<Stoppable<WholeTable>> {
    const stop = await this.#readClosedParts();
    if (stop) return stop;
    await (isKeyed(this.#run.attempt.spec.definition.pattern) ? this.#finishMerge() : this.#finishAppend());
    this.#report();
    return done(await this.#whole());
  }

  get #last(): number {
    return this.#checkpoint.bounds.length;
  }

  /** The numbers of all parts but the last. */
  get #closed(): number[] {
    return [...this.#checkpoint.bounds.keys()];
  }

  async #readClosedParts(): Promise<Stop | undefined> {
    const { executor } = this.#run.attempt;
    const pending = this.#closed.filter((at) => !this.#checkpoint.parts[at]);
    if (this.#cursor !== null) return executor.feed(pending, (parts) => this.#readEach(parts));
    // Parts by key don't outlast a sync's commit, so giving way to syncs could go on for ever.
    let halt: Stop | undefined;
    function* untilHalted(): Iterable<number> {
      for (const at of pending) {
        halt = executor.halt();
        if (halt) return;
        yield at;
      }
    }
    await this.#readEach(untilHalted());
    return halt;
  }

  /** Archives each part while the source sends the next. */
  async #readEach(parts: Iterable<number> | AsyncIterable<number>): Promise<void> {
    let archiving: Promise<void> | undefined;
    try {
      for await (const at of parts) {
        const read = await this.#extractPart(at);
        await archiving;
        archiving = this.#archivePart(at, read);
        archiving.catch(() => {});
      }
    } finally {
      await archiving;
    }
  }

  /**
   * Under `merge` a row that has changed is in the last part, and wins there. So only an inherited part is read again,
   * and only if it has lost or gained other rows. Counting first keeps a row that moves meanwhile from seeming lost.
   */
  async #finishMerge(): Promise<void> {
    const { parts } = this.#checkpoint;
    const counts = new Map<number, number>();
    for (const at of this.#closed) {
      const part = parts[at];
      if (part && this.#inherited.has(part)) counts.set(at, await this.#run.source.count(part.range));
    }
    await this.#settleLastPart();
    const changed: number[] = [];
    for (const [at, count] of counts) {
      const lost = (parts[at]?.rows ?? 0) - count;
      if (lost < 0 || (lost > 0 && lost > (await this.#superseded(at)))) changed.push(at);
    }
    await this.#readPartsAgain(changed);
  }

  /**
   * Rows only leave a part that is below the cursor. So if each part has as many after the last was read as it gave, the
   * parts together are the table as it was at that read.
   */
  async #finishAppend(): Promise<void> {
    const { source } = this.#run;
    await this.#settleLastPart();
    for (let round = 0; ; round++) {
      const changed: number[] = [];
      for (const at of this.#closed) {
        const { range, rows } = this.#checkpoint.parts[at] ?? {};
        const ask = (): Promise<number> => source.count(range);
        if (rows !== (await (this.#latest ? factOf(this.#latest.extract, range, ask) : ask()))) changed.push(at);
      }
      if (changed.length === 0) return;
      if (round === MOST_ROUNDS) break;
      await this.#readPartsAgain(changed);
    }
    this.#run.attempt.warn(
      "Rows kept leaving the parts that had been read, so the table was read again in one snapshot.",
    );
    this.#checkpoint = { ...this.#checkpoint, bounds: [], parts: [null] };
    await this.#readPart(0);
  }

  /** Reads the last part, unless an earlier attempt has, after all the others, and the source hasn't moved on since. */
  async #settleLastPart(): Promise<void> {
    const { source, attempt } = this.#run;
    const { definition } = attempt.spec;
    const part = this.#checkpoint.parts[this.#last];
    // The next `overwrite` sync replaces the table whole, so any one snapshot will do.
    if (part && definition.pattern === "overwrite") return;
    if (part && (await source.count(part.range)) === part.rows) {
      if (this.#cursor === null) return;
      const highest = await source.highestCursor(definition);
      if (highest && highest.value === part.highest) return;
    }
    await this.#readPart(this.#last);
  }

  async #readPartsAgain(changed: readonly number[]): Promise<void> {
    for (const at of changed) await this.#readPart(at, true);
    this.#readAgain += changed.length;
    if (changed.length > 0 && this.#cursor !== null) await this.#readPart(this.#last);
  }

  async #readPart(at: number, isRepeat: boolean = false): Promise<void> {
    await this.#archivePart(at, await this.#extractPart(at, isRepeat));
  }

  #extractPart(at: number, isRepeat: boolean = false): Promise<TableRead> {
    const { job, source, attempt } = this.#run;
    const { bounds } = this.#checkpoint;
    return source.readNeeded(attempt.spec.definition, {
      hashed: true,
      from: bounds[at - 1],
      below: bounds[at],
      also: this.#sought.names,
      pool: attempt.executor.pool,
      peers: rebuildingPeers(job, attempt.spec, bounds.length > 0),
      mustBeLatest: at === this.#last || isRepeat,
    });
  }

  async #archivePart(at: number, read: TableRead): Promise<void> {
    const { job, attempt } = this.#run;
    const { definition } = attempt.spec;
    const { bounds, parts } = this.#checkpoint;
    const isLast = at === this.#last;
    const entries = await read.archive(read.all, { loadedAt: null, addedBy: null });
    const hashes = keepsHashes({ ...job.route, definition })
      ? await read.archiveHashes(read.hashes(storedColumns(job, definition, read.own.columns)))
      : undefined;
    const { range, rows, token, readToken } = read.extract;
    const highest = isLast ? await cursorAfter(job, definition, read.valuesOf(this.#cursor ?? "")) : undefined;
    parts[at] = {
      entries: entries.map(({ chunk, terms }) => ({ chunk, terms })),
      hashes: hashes?.map(({ chunk, terms }) => ({ chunk, terms })),
      columns: read.own.columns,
      at: read.extract.at,
      token,
      readToken,
      log: read.extract.position,
      range,
      rows,
      highest: highest?.value,
      commit: commitOf(attempt.snapshot.live),
    };
    if (isLast) this.#latest = read;
    // The last part has the rows that have left the others, so it must be the latest.
    else if (this.#cursor !== null) parts[this.#last] = null;
    saveCheckpoint(job, this.#checkpoint);
    if (bounds.length > 0)
      job.log.info(dataFree({ ...job.names, part: at + 1, of: parts.length, rows }), "part archived");
  }

  /** How many of a part's rows have a key that a later part has too. */
  async #superseded(at: number): Promise<number> {
    const { job, attempt } = this.#run;
    const keys = keysOf(attempt.spec.definition, this.#columns());
    const [own, later] = [this.#entries(at, at + 1), this.#entries(at + 1)];
    const { from } = await entryRows(job, [...own, ...later], keys);
    const sql = `SELECT count(*) FILTER (${isFrom(own)}) AS n FROM ${from} GROUP BY ${columnNames(keys)} HAVING bool_or(${isFrom(later)})`;
    const [row] = await (await job.bench()).query<{ n: number }>(`SELECT CAST(sum(n) AS DOUBLE) AS n FROM (${sql})`);
    return row?.n ?? 0;
  }

  #columns(): Column[] {
    return unify([], this.#parts()).columns;
  }

  #parts(from?: number, below?: number): ArchivedPart[] {
    return this.#checkpoint.parts.slice(from, below).filter((part) => part !== null);
  }

  #entries(from?: number, below?: number): Entry[] {
    const { job, attempt } = this.#run;
    const origin = { loadedAt: job.now(), addedBy: attempt.id };
    return this.#parts(from, below).flatMap((part) =>
      part.entries.map((one) => job.archive.newEntry({ ...one, ...origin })),
    );
  }

  /** The parts' rows and hashes, and any rows that fell between them. */
  async #archived(): Promise<
    Pick<WholeTable, "entries" | "hashes" | "readToken"> & { readonly columns: Column[]; readonly lost?: Rows }
  > {
    const { job, attempt } = this.#run;
    const [parts, entries, columns] = [this.#parts(), this.#entries(), this.#columns()];
    if (!parts.every((part) => part.hashes)) return { entries, hashes: undefined, readToken: undefined, columns };
    const hashes = parts
      .flatMap((part) => part.hashes ?? [])
      .map((one) => job.archive.newEntry({ ...one, status: "hashes" }));
    const mayLack = parts.length > 1 && isKeyed(attempt.spec.definition.pattern);
    const options = { also: this.#sought.names, peers: rebuildingPeers(job, attempt.spec, true) };
    const found = mayLack ? await missedRows(this.#run, { hashes, columns }, options) : {};
    const { missed, lost, readToken = parts[0]?.readToken } = found;
    if (!missed) return { entries, hashes, readToken, columns, lost };
    return {
      entries: [...entries, ...missed.entries],
      hashes: [...hashes, ...missed.hashes],
      readToken,
      columns: unify([], [{ columns }, missed]).columns,
      lost,
    };
  }

  async #whole(): Promise<WholeTable> {
    const { job, source, attempt } = this.#run;
    const { definition } = attempt.spec;
    const { entries, hashes, readToken, columns, lost } = await this.#archived();
    const archived = under(await entryRows(job, entries, columns), columns);
    const cursor = columnNamed(columns, this.#cursor ?? "");
    const highest = this.#checkpoint.parts[this.#last]?.highest;
    const [parts, { names, age }] = [this.#parts(), this.#sought];
    const need = await source.need(definition, names);
    const lowest = age && (await this.#lowest(archived, age));
    const rows = needed(archived, need);
    // A purge between two parts leaves a gap above the first one's rows, which mustn't pass for deletions.
    const unpurged = age && lowest !== undefined ? atLeast(rows, { column: age, value: lowest }) : noRows(rows);
    const remaining = lost ? without(unpurged, lost, commonColumns(rows.columns, lost.columns), "all") : unpurged;
    return {
      entries,
      hashes,
      presence: { column: age, lowest, rows, remaining, wheres: wheresOf(need) },
      at: Math.min(...parts.map(({ at }) => at)),
      token: parts[0]?.token,
      readToken,
      log: earliestPosition(parts.map(({ log }) => log)),
      seen: cursor ? both(under(archived, [cursor]), valueRow(cursor, highest)) : archived,
    };
  }

  async #lowest(archived: Rows, column: Column): Promise<string | undefined> {
    const { job, source, attempt } = this.#run;
    const { definition } = attempt.spec;
    const { pool } = attempt.executor;
    const latest = this.#latest;
    if (latest && this.#last === 0) return source.lowestOf(latest, definition, column, pool);
    const own = columnNamed(await source.columns(definition), column.name) ?? column;
    const floor = await (latest
      ? source.lowestAfter(latest, definition, own, pool)
      : source.lowest(definition, own, pool));
    if (isKeyed(definition.pattern)) return floor;
    return extreme(await job.bench(), both(under(archived, [column]), valueRow(column, floor)), "min", column);
  }

  /** Says how the rows were read, unless that was in one fresh snapshot. */
  #report(): void {
    const { attempt } = this.#run;
    const { bounds, parts } = this.#checkpoint;
    const reused = parts.filter((part) => this.#inherited.has(part)).length;
    const [first] = bounds;
    if (!first) {
      if (reused > 0) attempt.warn(ONE_SNAPSHOT);
      return;
    }
    const facts = [
      `The source was read in ${parts.length} parts by ${quoted(first.column.name)}`,
      reused > 0 ? `${reused} of them by an earlier attempt` : [],
      this.#readAgain > 0 ? `and ${counted(this.#readAgain, "part")} again after rows had come or gone` : [],
    ];
    attempt.warn(`${facts.flat().join(", ")}. ${this.#cursor === null ? BY_KEY : BY_CURSOR}`);
  }
}

const ONE_SNAPSHOT =
  "The source wasn't read again: an earlier attempt had archived one whole snapshot of it. The next sync goes on from there.";
const BY_CURSOR = "The newest part was read last, so a row that changed meanwhile is there once, as it was then.";
const BY_KEY = "Each key is in one part, and the next sync delivers the rows that changed meanwhile.";

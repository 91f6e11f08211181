import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { DuckDBConnection, DuckDBInstance } from "@duckdb/node-api";
import { Mutex } from "async-mutex";
import { literal, SCRATCH_PARQUET } from "../sql/sql.js";
import { withWrittenFolder } from "./faults.js";
import { returnInstance, takeInstance } from "./instances.js";
import type { RawChunk } from "./raw-chunk.js";

const BUSY_MS = 20;

export interface BenchOptions {
  readonly signal?: AbortSignal;
  /** DuckDB's memory limit, in bytes. */
  readonly memoryLimit?: number;
  /** Lets DuckDB give rows in any order, so that it needn't buffer or rewrite any to keep their order. */
  readonly unordered?: boolean;
}

/** An in-memory DuckDB with a scratch folder of its own, which it spills to and removes on closing. */
export class Workbench {
  readonly signal: AbortSignal | undefined;
  readonly #instance: DuckDBInstance;
  readonly #connection: DuckDBConnection;
  readonly #folder: string;
  readonly #interrupt = (): void => this.#connection.interrupt();
  /** A connection runs one statement at a time. One that waited inside DuckDB would miss an interrupt. */
  readonly #turn = new Mutex();
  #names = 0;
  #pausedAt = 0;
  #running = 0;
  #isClosed = false;

  private constructor(instance: DuckDBInstance, connection: DuckDBConnection, folder: string, signal?: AbortSignal) {
    this.#instance = instance;
    this.#connection = connection;
    this.#folder = folder;
    this.signal = signal;
    signal?.addEventListener("abort", this.#interrupt);
  }

  static async open(parent: string, { signal, memoryLimit, unordered = false }: BenchOptions = {}): Promise<Workbench> {
    await mkdir(parent, { recursive: true });
    const folder = await mkdtemp(join(parent, "bench-"));
    const instance = await takeInstance();
    const connection = await instance.connect();
    await connection.run(
      `SET temp_directory = ${literal(join(folder, "spill"))}; SET TimeZone = 'UTC'; SET Calendar = 'gregorian';
       SET preserve_insertion_order = ${!unordered}; ${memoryLimit ? `SET memory_limit = '${memoryLimit}B'` : ""}`,
    );
    return new Workbench(instance, connection, folder, signal);
  }

  /** Runs statements, and returns how many rows the last one wrote. */
  async run(sql: string): Promise<number> {
    return (await this.#interruptible(() => this.#connection.run(sql))).rowsChanged;
  }

  /** As `run`, with the option `unordered` for these statements only. */
  runUnordered(sql: string): Promise<number> {
    return this.#interruptible(async () => {
      await this.#connection.run("SET SESSION preserve_insertion_order = false");
      try {
        return (await this.#connection.run(sql)).rowsChanged;
      } finally {
        await this.#connection.run("RESET SESSION preserve_insertion_order");
      }
    });
  }

  /** Runs a statement that ends something, such as COMMIT or DETACH, even when the work has been interrupted. */
  async finish(sql: string): Promise<void> {
    await this.#connection.run(sql).catch((error: unknown) => Promise.reject(withWrittenFolder(error, this.#folder)));
  }

  /** For small answers only: counts, names, one offending value. BIGINT arrives as `bigint`. */
  async query<Row>(sql: string): Promise<Row[]> {
    const reader = await this.#interruptible(() => this.#connection.runAndReadAll(sql));
    return reader.getRowObjectsJS() as Row[];
  }

  /** A query's rows, as they are computed. A chunk lasts until the next is asked for, and no other statement can run meanwhile. */
  async *stream(sql: string): AsyncGenerator<RawChunk> {
    const { RawChunk } = await import("./raw-chunk.js");
    const result = await this.#interruptible(() => this.#connection.stream(sql));
    try {
      for (;;) {
        const chunk = await this.#interruptible(() => result.fetchChunk());
        if (!chunk || chunk.rowCount === 0) return;
        yield new RawChunk(chunk);
        // The garbage collector doesn't know how much memory a chunk holds.
        chunk.reset();
      }
    } finally {
      result.closeSync();
    }
  }

  /** How many rows `from` (a table, or a query in brackets, with any clauses) holds. */
  async count(from: string): Promise<number> {
    const [row] = await this.query<{ n: bigint }>(`SELECT count(*) AS n FROM ${from}`);
    return Number(row?.n);
  }

  /** Writes a query's rows as Parquet, and returns how many there were. */
  async write(query: string, path: string): Promise<number> {
    const [row] = await this.query<{ Count: bigint }>(`COPY (${query}) TO ${literal(path)} (${SCRATCH_PARQUET})`);
    return Number(row?.Count);
  }

  /**
   * Call it during long work outside DuckDB. Now and then it yields to timers and signals, and it throws once aborted.
   */
  async pause(): Promise<void> {
    if (performance.now() - this.#pausedAt > BUSY_MS) {
      await setImmediate();
      this.#pausedAt = performance.now();
    }
    this.signal?.throwIfAborted();
  }

  get folder(): string {
    return this.#folder;
  }

  /** A path in the scratch folder that nothing else uses. */
  scratchPath(extension: string): string {
    return join(this.#folder, `${this.#names++}.${extension}`);
  }

  async close(): Promise<void> {
    this.signal?.removeEventListener("abort", this.#interrupt);
    if (this.#isClosed) return;
    this.#isClosed = true;
    // An instance is used again only if no abandoned query is still running on it.
    if (this.#running === 0) await returnInstance(this.#instance, this.#connection);
    else {
      this.#connection.closeSync();
      this.#instance.closeSync();
    }
    await rm(this.#folder, { recursive: true, force: true });
  }

  async #interruptible<Result>(work: () => Promise<Result>): Promise<Result> {
    this.signal?.throwIfAborted();
    this.#running++;
    try {
      return await this.#turn.runExclusive(() => {
        this.signal?.throwIfAborted();
        return work();
      });
    } catch (error) {
      this.signal?.throwIfAborted();
      throw withWrittenFolder(error, this.#folder);
    } finally {
      this.#running--;
    }
  }
}

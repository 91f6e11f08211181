import { chmodSync, chownSync, existsSync, linkSync, mkdirSync, realpathSync, renameSync, statSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Mutex } from "async-mutex";
import { SECOND } from "../../src/domain/duration.js";
import { FreshetError, messageOf, systemCode } from "../../src/domain/errors.js";
import { locateOnDisk } from "../../src/ports/disk-location.js";
import { flush, flushFolders } from "../../src/workbench/session/flush.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { identifier, literal } from "../../src/workbench/sql/sql.js";

/** The name under which a share's file is attached. */
export const CATALOG = "_freshet_share";
/** The name of a fresh copy while it is written. */
export const COPY = "_freshet_copy";

const LOCK_WAIT = 8 * SECOND;
const LOCK_POLL = 50;
/** The oldest format that DuckDB writes, so that a consumer's older DuckDB opens the file. */
const FORMAT = "v1.0.0";

/** What this process's users of one file have in common. */
interface Shared {
  /** The system's file locks don't apply within one process. */
  readonly mutex: Mutex;
  compactions: number;
}

/** By each file's real path. */
const inProcess = new Map<string, Shared>();

/** A DuckDB file, which one writer or any number of readers may have open. It is held only while it is used. */
export class DatabaseFile {
  readonly #path: string;
  readonly #privateRoot: string;
  readonly #signal: AbortSignal;
  readonly #name: string;
  readonly #catalog: string;
  readonly #shared: Shared;
  /** How many compactions there had been when this object last removed rows, or else first wrote. */
  #wroteAfter: number | undefined;

  constructor(path: string, privateRoot: string, signal: AbortSignal, catalog: string = CATALOG) {
    const { address } = locateOnDisk(dirname(path), path);
    // DuckDB takes what follows a `?` for a URL's query, and looks for its log in the wrong place.
    const unusable = [path, privateRoot].find((one) => one.includes("?"));
    if (unusable) {
      throw new FreshetError("config", `DuckDB can't use ${unusable}, which has a "?" in it.`, "Rename it.");
    }
    this.#shared = inProcess.get(address) ?? { mutex: new Mutex(), compactions: 0 };
    inProcess.set(address, this.#shared);
    this.#path = path;
    this.#privateRoot = privateRoot;
    this.#signal = signal;
    this.#name = catalog;
    this.#catalog = identifier(catalog);
  }

  exists(): boolean {
    return existsSync(this.#path);
  }

  reading<Result>(bench: Workbench, work: () => Promise<Result>): Promise<Result> {
    return this.#shared.mutex.runExclusive(() => this.#attached(bench, "READ_ONLY", work));
  }

  /**
   * Runs `work` with the file open for writing, and creates the file if need be. On return, what `work` committed is in
   * the file itself, not in its log.
   */
  writing<Result>(bench: Workbench, work: () => Promise<Result>): Promise<Result> {
    return this.#shared.mutex.runExclusive(async () => {
      this.#wroteAfter ??= this.#shared.compactions;
      if (!this.exists()) await this.#create(bench);
      return this.#attached(bench, "READ_WRITE", work);
    });
  }

  /** Call it within `writing`, for work that may have removed rows. */
  noteRemoval(): void {
    this.#wroteAfter = this.#shared.compactions;
  }

  /**
   * Within `writing`, replaces the file with a fresh one, which `fill` writes as `COPY`. Gives false if that has failed
   * and left the file as it was.
   */
  async tryRewrite(bench: Workbench, fill: () => Promise<unknown>): Promise<boolean> {
    const before = this.#shared.compactions;
    try {
      await this.#replace(bench, fill);
      return true;
    } catch (error) {
      if (this.#shared.compactions > before) throw error;
      return false;
    }
  }

  /**
   * Replaces the file with a fresh copy. Nothing less wipes a removed row: DuckDB leaves it in a live block until enough
   * rows near it have gone, then in a block that it frees, and its values may stay in a row group's statistics.
   */
  compact(bench: Workbench): Promise<void> {
    return this.writing(bench, () => this.#replace(bench));
  }

  /** As `compact`, unless a compaction has followed all that this object has removed. */
  compactOwnWrites(bench: Workbench): Promise<void> {
    return this.#shared.mutex.runExclusive(async () => {
      if (this.#wroteAfter !== undefined && this.#wroteAfter < this.#shared.compactions) return;
      await this.#attached(bench, "READ_WRITE", () => this.#replace(bench));
    });
  }

  /** Removes the copies that killed processes have left. It opens the file only if there are any. */
  async removeAbandonedCopies(bench: () => Promise<Workbench>): Promise<void> {
    if (!this.exists()) return;
    const own = `-${statSync(this.#path).ino}.partial`;
    const copies = (await this.#copies()).filter((name) => name.includes(own));
    if (copies.length === 0) return;
    // A copy is written under the file's write lock, so these have been finished or abandoned once the file opens.
    await this.reading(await bench(), () => this.#remove(copies));
  }

  async #replace(
    bench: Workbench,
    fill: () => Promise<unknown> = () => bench.run(`COPY FROM DATABASE ${this.#catalog} TO ${COPY}`),
  ): Promise<void> {
    await this.#remove(await this.#copies());
    await bench.run(`CHECKPOINT ${this.#catalog}`);
    const path = realpathSync(this.#path);
    // A file that someone else has created may hold what only its own format can.
    const [own] = await bench.query<{ format: string | null }>(
      `SELECT rtrim(tags['storage_version'], '+') AS format FROM duckdb_databases()
       WHERE database_name = ${literal(this.#name)}`,
    );
    await this.#withCopy(bench, own?.format ?? FORMAT, fill, (copy) => {
      const { mode, uid, gid } = statSync(path);
      chmodSync(copy, mode);
      if (process.getuid?.() === 0) chownSync(copy, uid, gid);
      renameSync(copy, path);
      this.#shared.compactions++;
    });
  }

  /**
   * Creates the file aside and links it into place, so that a kill leaves no half-made file and a race replaces none.
   */
  async #create(bench: Workbench): Promise<void> {
    mkdirSync(dirname(this.#path), { recursive: true });
    await this.#withCopy(
      bench,
      FORMAT,
      async () => {},
      (copy) => {
        try {
          linkSync(copy, this.#path);
        } catch (error) {
          if (systemCode(error) !== "EEXIST" && !this.exists()) renameSync(copy, this.#path);
        }
      },
    );
  }

  async #withCopy(
    bench: Workbench,
    format: string,
    fill: () => Promise<unknown>,
    install: (copy: string) => void,
  ): Promise<void> {
    mkdirSync(this.#privateRoot, { recursive: true });
    // Several files may have one private folder, so a copy's name has the inode of its original.
    const original = statSync(this.#path, { throwIfNoEntry: false });
    const copy = join(this.#privateRoot, `${process.pid}${original ? `-${original.ino}` : ""}.partial`);
    const remove = (): Promise<unknown> => Promise.all([copy, `${copy}.wal`].map((path) => rm(path, { force: true })));
    await remove();
    try {
      await bench.run(`ATTACH ${literal(copy)} AS ${COPY} (TYPE duckdb, STORAGE_VERSION ${literal(format)})`);
      await fill()
        .then(() => bench.run(`CHECKPOINT ${COPY}`))
        .finally(() => bench.finish(`DETACH ${COPY}`));
      await flush(copy);
      install(copy);
      await flushFolders([dirname(this.#path)]);
    } finally {
      await remove();
    }
  }

  async #copies(): Promise<string[]> {
    const names = existsSync(this.#privateRoot) ? await readdir(this.#privateRoot) : [];
    return names.filter((name) => /^\d+(-\d+)?\.partial(\.wal)?$/.test(name));
  }

  async #remove(copies: readonly string[]): Promise<void> {
    for (const name of copies) await rm(join(this.#privateRoot, name), { force: true });
  }

  async #attached<Result>(bench: Workbench, mode: string, work: () => Promise<Result>): Promise<Result> {
    await this.#attach(bench, mode);
    try {
      return await work();
    } finally {
      await bench.finish(`DETACH ${this.#catalog}`);
    }
  }

  async #attach(bench: Workbench, mode: string): Promise<void> {
    const deadline = Date.now() + LOCK_WAIT;
    for (;;) {
      const { ino } = statSync(this.#path);
      try {
        await bench.run(`ATTACH ${literal(this.#path)} AS ${this.#catalog} (TYPE duckdb, ${mode})`);
        if (statSync(this.#path).ino === ino) return;
        // Another process compacted the file while this one was opening it.
        await bench.finish(`DETACH ${this.#catalog}`);
      } catch (error) {
        const locked = /Could not set lock|already open|being used by another process/.test(messageOf(error));
        if (!locked || Date.now() > deadline) throw this.#refusal(error, locked);
        await setTimeout(LOCK_POLL, undefined, { signal: this.#signal });
      }
    }
  }

  #refusal(cause: unknown, locked: boolean): unknown {
    if (locked) {
      const holder = /held in (.+? \(PID \d+\))/.exec(messageOf(cause))?.[1] ?? "another program";
      const problem = `${this.#path} is locked by ${holder}, and still was after ${LOCK_WAIT / SECOND} seconds.`;
      return new FreshetError("locked", problem, "Close it there and run again.", {
        cause,
        transient: true,
        dataFree: true,
      });
    }
    if (!/not a valid DuckDB|Is a directory|Corrupt|Could not read/.test(messageOf(cause))) return cause;
    const problem = `${this.#path} is not a DuckDB database, or is damaged.`;
    return new FreshetError("io", problem, "Move it away, or correct the path.", { cause, dataFree: true });
  }
}

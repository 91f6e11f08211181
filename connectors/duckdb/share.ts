import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { advice } from "../../src/domain/advice.js";
import type { TimeHistogram } from "../../src/domain/bound.js";
import { sqlType } from "../../src/domain/column-type.js";
import type { Span } from "../../src/domain/contents.js";
import { explain, FreshetError } from "../../src/domain/errors.js";
import { REBUILD } from "../../src/domain/next-step.js";
import { quoted } from "../../src/domain/phrases.js";
import type { Sample } from "../../src/domain/sample.js";
import type { Column } from "../../src/domain/type-model.js";
import type { TableOpenOptions } from "../../src/ports/connector.js";
import {
  type Batch,
  type Commit,
  checkLoaded,
  type LegacyCapability,
  type Publication,
  type Scan,
  type StorageCapability,
  type TableRef,
  type TableShare,
  type Tally,
} from "../../src/ports/table-share.js";
import { firstCells } from "../../src/workbench/rows/cells.js";
import { conformed, describe } from "../../src/workbench/rows/conform.js";
import { histogramOf } from "../../src/workbench/rows/histogram.js";
import { tallyOf } from "../../src/workbench/rows/tally.js";
import { LazyWorkbench } from "../../src/workbench/session/lazy-workbench.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { scanned } from "../../src/workbench/sql/conditions.js";
import { DatabaseFile } from "./database-file.js";
import { privateFolderOf } from "./layout.js";
import { readTombstones, removeTombstones, TOMBSTONE_FOLDER, type TombstonePlace } from "./legacy-tombstones.js";
import { LiveTable } from "./live-table.js";
import { ParquetFolder } from "./parquet-folder.js";

export interface DuckdbSettings {
  readonly path: string;
  readonly schema: string;
  readonly privateRoot: string;
}

/**
 * A DuckDB file that holds only live tables and their marks. Shadows and previous generations are
 * Parquet in the private place, so the file can be handed over whole.
 */
export class DuckdbShare implements TableShare {
  readonly takesQueries = true;
  readonly storage: StorageCapability = {
    // The file has no old versions.
    tidy: () => this.#explained(this.#file.removeAbandonedCopies(() => this.#bench.get())),
    erase: async () => {
      if (this.#file.exists()) await this.#attempt((bench) => this.#file.compact(bench));
    },
    eraseDeleted: async () => {
      if (this.#file.exists()) await this.#attempt((bench) => this.#file.compactOwnWrites(bench));
    },
  };
  readonly legacy: LegacyCapability = {
    read: ({ target, generation }) =>
      this.#attempt(async (bench) => ({
        tombstones: await readTombstones(bench, this.#placeOf(target), generation),
        withheld: [],
      })),
    remove: ({ target, generation }) =>
      this.#attempt((bench) => removeTombstones(bench, this.#placeOf(target), generation)),
  };
  readonly #settings: DuckdbSettings;
  readonly #file: DatabaseFile;
  readonly #bench: LazyWorkbench;

  constructor(settings: DuckdbSettings, options: TableOpenOptions) {
    this.#settings = settings;
    // An ordered insert leaves part-filled row groups, which the checkpoint then writes all over again.
    this.#bench = new LazyWorkbench({ ...options, unordered: true });
    this.#file = new DatabaseFile(settings.path, settings.privateRoot, options.signal);
  }

  async inspect(target: string): Promise<{ mark?: string } | undefined> {
    if (!this.#file.exists()) return undefined;
    return this.#live("reading", target, async (live) => (live.exists ? { mark: await live.mark() } : undefined));
  }

  tally({ target, generation }: TableRef): Promise<Tally> {
    if (generation === undefined) {
      return this.#read(target, async (live, bench) => tallyOf(bench, await live.columns(), live.sql));
    }
    return this.#attempt(async (bench) => {
      const { columns, rows } = await this.#folder({ target, generation }).query(bench);
      return { columns, rows };
    });
  }

  sample(target: string, limit: number): Promise<Sample> {
    return this.#read(target, async (live, bench) => {
      const columns = await describe(bench, live.sql);
      const rows = await firstCells(bench, { columns, from: live.sql }, limit);
      return { columns: columns.map(({ name, type }) => ({ name, type: sqlType(type) })), rows };
    });
  }

  histogram(target: string, column: Column, span?: Span): Promise<TimeHistogram> {
    return this.#read(target, (live, bench) => histogramOf(bench, live.sql, column, span));
  }

  create(shadow: Required<TableRef>, columns: readonly Column[]): Promise<void> {
    return this.#attempt(() => this.#folder(shadow).commit({ columns, rows: [] }));
  }

  scan({ target, generation }: TableRef, scan: Scan): Promise<string[]> {
    const write = async (bench: Workbench, from: string): Promise<string[]> => {
      const path = join(scan.folder, `${randomUUID()}.parquet`);
      await bench.write(`FROM ${from} AS held WHERE ${scanned("held", scan)}`, path);
      return [path];
    };
    if (generation === undefined) return this.#read(target, (live, bench) => write(bench, live.sql));
    const folder = this.#folder({ target, generation });
    return this.#attempt(async (bench) => {
      const paths = folder.paths((await folder.manifest()).rows);
      const isFiltered = (scan.match || scan.from || scan.below) && paths.length > 0;
      return isFiltered ? write(bench, await conformed(bench, paths, scan.columns)) : paths;
    });
  }

  async project(target: string, query: (from: string) => string, path: string): Promise<void> {
    await this.#read(target, (live, bench) => bench.write(query(live.sql), path));
  }

  apply({ target, generation }: TableRef, batch: Batch, commit?: Commit): Promise<void> {
    if (generation !== undefined) {
      const folder = this.#folder({ target, generation });
      return this.#attempt(async (bench) => {
        const before = await folder.manifest();
        checkLoaded(await bench.count(await conformed(bench, batch.insert, batch.columns)), batch.rows);
        const rows = [...(await folder.without(bench, before.rows, batch)), ...(await folder.take(batch.insert))];
        await folder.commit({ columns: batch.columns, rows });
      });
    }
    return this.#live("writing", target, async (live) => {
      if (commit === undefined) throw new Error("a batch for a live table needs a commit");
      await live.requireMark(commit);
      if (!live.exists) throw this.#absent(target);
      await live.apply(batch, commit.mark);
    });
  }

  publish({ target, shadow, query, previous, ...commit }: Publication): Promise<void> {
    const next = this.#folder({ target, generation: shadow });
    return this.#live("writing", target, async (live, bench) => {
      await live.requireMark(commit);
      const rows = query ?? (await next.query(bench));
      if (previous !== undefined && live.exists) {
        const kept = this.#folder({ target, generation: previous });
        await kept.commit({ columns: await live.columns(), rows: await kept.write(bench, `FROM ${live.sql}`) });
      }
      if (!(await live.replaceInCopy(this.#file, rows, commit.mark))) await live.replace(rows, commit.mark);
      await next.remove();
    });
  }

  drop(table: Required<TableRef>): Promise<void> {
    return this.#explained(this.#folder(table).remove());
  }

  async remove(target: string, base: string): Promise<void> {
    if (this.#file.exists()) await this.#live("writing", target, (live) => live.remove(base));
    await this.legacy.remove({ target });
    // This fails, as it should, while the folder holds another generation.
    await rmdir(this.#placeOf(target).folder).catch(() => {});
  }

  async generations(target: string): Promise<string[]> {
    const { folder } = this.#placeOf(target);
    const names = existsSync(folder) ? await this.#explained(readdir(folder)) : [];
    return names.filter((name) => name !== TOMBSTONE_FOLDER);
  }

  async close(): Promise<void> {
    await this.#bench.close();
  }

  #placeOf(target: string): TombstonePlace {
    const { privateRoot, schema } = this.#settings;
    return { file: this.#file, schema, target, folder: privateFolderOf(privateRoot, schema, target) };
  }

  #folder({ target, generation }: Required<TableRef>): ParquetFolder {
    return new ParquetFolder(join(this.#placeOf(target).folder, generation));
  }

  async #read<Result>(target: string, work: (live: LiveTable, bench: Workbench) => Promise<Result>): Promise<Result> {
    if (!this.#file.exists()) throw this.#absent(target);
    return this.#live("reading", target, async (live, bench) => {
      if (!live.exists) throw this.#absent(target);
      return work(live, bench);
    });
  }

  #absent(target: string): FreshetError {
    const problem = `${this.#settings.path} has no table ${quoted(target)}.`;
    return new FreshetError("notFound", problem, advice`Rebuild it with ${REBUILD}.`);
  }

  #live<Result>(
    access: "reading" | "writing",
    target: string,
    work: (live: LiveTable, bench: Workbench) => Promise<Result>,
  ): Promise<Result> {
    return this.#attempt((bench) =>
      this.#file[access](bench, async () => {
        const live = await LiveTable.find(bench, this.#settings.schema, target);
        return work(live, bench).finally(() => live.hasRemoved && this.#file.noteRemoval());
      }),
    );
  }

  #attempt<Result>(work: (bench: Workbench) => Promise<Result>): Promise<Result> {
    return this.#explained(this.#bench.get().then(work));
  }

  #explained<Result>(work: Promise<Result>): Promise<Result> {
    return work.catch((error: unknown) => {
      throw explain(error, `The share ${this.#settings.path}`);
    });
  }
}

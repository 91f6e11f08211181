import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { TimeHistogram } from "../../src/domain/bound.js";
import type { Span } from "../../src/domain/contents.js";
import { explain } from "../../src/domain/errors.js";
import type { Sample } from "../../src/domain/sample.js";
import type { Column } from "../../src/domain/type-model.js";
import type { FileShare } from "../../src/ports/connector.js";
import type {
  Batch,
  Commit,
  LegacyCapability,
  Publication,
  Scan,
  SharingCapability,
  StorageCapability,
  TableRef,
  TableShare,
  Tally,
} from "../../src/ports/table-share.js";
import { histogramOf } from "../../src/workbench/rows/histogram.js";
import { scanned } from "../../src/workbench/sql/conditions.js";
import { type DataFile, type FileSet, rowsIn, rowsOf } from "./data-files.js";
import { StoreFolder } from "./folder.js";
import { PrivateTable } from "./generation.js";
import { folderOf, stagedVersionOf } from "./layout.js";
import { readTombstones, removeTombstones, TOMBSTONE_FOLDER } from "./legacy-tombstones.js";
import { LiveTable } from "./live-table.js";
import { eraseOldVersions } from "./old-versions.js";
import { publishedTable, readPublished } from "./published.js";
import { publishedChanges } from "./published-changes.js";
import { sampleOf } from "./sample.js";
import { DeltaSession, type DeltaSessionOptions } from "./session.js";
import { candidates } from "./skipping.js";
import { removeTable, vacuum } from "./vacuum.js";

/** The roots of a share and of its private place, for messages. Each ends in `/`. */
export interface Places {
  readonly store: string;
  readonly private: string;
}

/** Delta tables in a store of files. Shadows and previous generations are Parquet in its private place. */
export class DeltaShare implements TableShare {
  readonly storage: StorageCapability = {
    tidy: async (table) => {
      if (table) await this.#attempt(table.target, (live) => vacuum(live, table.replacedBefore));
    },
    erase: async (targets) => {
      for (const target of targets) await this.#attempt(target, eraseOldVersions);
    },
  };
  readonly sharing: SharingCapability = {
    table: (target, version) => this.#attempt(target, (live) => publishedTable(live, version)),
    changes: (target, isWanted) => this.#attempt(target, (live) => publishedChanges(live, isWanted)),
    presign: (target, key, lifetime) =>
      this.#attempt(target, async ({ folder }) => folder.store.presign?.(folder.prefix + key, lifetime)),
    read: (target, file, range) => this.#attempt(target, (live) => readPublished(live, file, range)),
  };
  readonly legacy: LegacyCapability = {
    read: ({ target, generation }, columns, folder) =>
      this.#attempt(target, async (live) => ({
        tombstones: await this.#scan(await readTombstones(live, generation, columns), { columns, folder }),
        withheld: [],
      })),
    remove: ({ target, generation }) => this.#attempt(target, (live) => removeTombstones(live, generation)),
  };
  readonly #session: DeltaSession;
  readonly #root: StoreFolder;
  readonly #privateRoot: StoreFolder;
  readonly #tables = new Map<string, LiveTable>();

  constructor(stores: FileShare, places: Places, options: DeltaSessionOptions) {
    this.#session = new DeltaSession(options);
    this.#root = new StoreFolder(stores.store, "", places.store, this.#session);
    this.#privateRoot = new StoreFolder(stores.private, "", places.private, this.#session);
  }

  inspect(target: string): Promise<{ readonly mark?: string } | undefined> {
    return this.#attempt(target, (live) => live.inspect());
  }

  tally(table: TableRef): Promise<Tally> {
    return this.#attempt(table.target, async (live) => {
      const rows = await this.#read(live, table.generation);
      const { columns } = rows;
      if (columns.length === 0) return { columns, rows: 0 };
      // The log has the count of each file that Freshet wrote. A shadow's files are read, to check that they arrived.
      const isLogged = ({ path }: DataFile): boolean => !table.generation && stagedVersionOf(path) !== undefined;
      const others = await rowsOf({ ...rows, files: rows.files.filter((file) => !isLogged(file)) });
      return {
        columns,
        rows: rowsIn(rows.files.filter(isLogged)) + (await (await this.#session.bench()).count(others)),
      };
    });
  }

  sample(target: string, limit: number): Promise<Sample> {
    return this.#attempt(target, async (live) => sampleOf((await live.existing()).rows, limit));
  }

  histogram(target: string, column: Column, span?: Span): Promise<TimeHistogram> {
    return this.#attempt(target, async (live) => {
      const { rows } = await live.existing();
      const bench = await this.#session.bench();
      const files = await candidates(bench, rows, span ?? {});
      return histogramOf(bench, await rowsOf({ ...rows, files, columns: [column] }), column, span);
    });
  }

  create({ target, generation }: Required<TableRef>, columns: readonly Column[]): Promise<void> {
    return this.#attempt(target, (live) => generationOf(live, generation).create(columns));
  }

  scan({ target, generation }: TableRef, scan: Scan): Promise<string[]> {
    return this.#attempt(target, async (live) => this.#scan(await this.#read(live, generation), scan));
  }

  apply({ target, generation }: TableRef, batch: Batch, commit?: Commit): Promise<void> {
    return this.#attempt(target, (live) => {
      if (generation !== undefined) return generationOf(live, generation).apply(batch);
      if (commit === undefined) throw new Error("a batch for a live table needs a commit");
      return live.apply(batch, commit);
    });
  }

  publish({ target, shadow, previous, ...commit }: Publication): Promise<void> {
    return this.#attempt(target, (live) =>
      live.publish(
        generationOf(live, shadow),
        previous === undefined ? undefined : generationOf(live, previous),
        commit,
      ),
    );
  }

  drop({ target, generation }: Required<TableRef>): Promise<void> {
    return this.#attempt(target, (live) => generationOf(live, generation).drop());
  }

  remove(target: string, base: string): Promise<void> {
    return this.#attempt(target, (live) => removeTable(live, base));
  }

  generations(target: string): Promise<string[]> {
    return this.#attempt(target, async ({ hidden }) => {
      const keys = (await hidden.list()).map(({ key }) => key);
      return [...new Set(keys.flatMap((key) => /^[^/]+(?=\/)/.exec(key) ?? []))].filter(
        (name) => name !== TOMBSTONE_FOLDER,
      );
    });
  }

  async close(): Promise<void> {
    this.#root.store.close();
    this.#privateRoot.store.close();
    await this.#session.close();
  }

  async #read(live: LiveTable, generation: string | undefined): Promise<FileSet> {
    return generation === undefined ? (await live.existing()).rows : generationOf(live, generation).read();
  }

  async #scan(contents: FileSet, scan: Scan): Promise<string[]> {
    if (contents.files.length === 0) return [];
    const bench = await this.#session.bench();
    const files = await candidates(bench, contents, scan);
    if (files.length === 0) return [];
    const path = join(scan.folder, `${randomUUID()}.parquet`);
    const rows = await rowsOf({ ...contents, columns: scan.columns, files });
    await bench.write(`FROM ${rows} AS held WHERE ${scanned("held", scan)}`, path);
    return [path];
  }

  async #attempt<Result>(target: string, work: (live: LiveTable) => Promise<Result>): Promise<Result> {
    const folder = folderOf(target);
    const live =
      this.#tables.get(target) ?? new LiveTable(target, this.#root.within(folder), this.#privateRoot.within(folder));
    this.#tables.set(target, live);
    try {
      return await work(live);
    } catch (error) {
      throw explain(error, `The Delta table ${live.folder.place}`);
    }
  }
}

function generationOf({ hidden }: LiveTable, name: string): PrivateTable {
  return new PrivateTable(hidden.within(`${name}/`));
}

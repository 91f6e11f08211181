import type { Column } from "../../domain/column-type.js";
import type { Definition } from "../../domain/definition.js";
import { columnNamed, isAdded } from "../../domain/schema.js";
import type { FileShare } from "../../ports/connector.js";
import type { Batch, Commit, Publication, Scan, TableRef, TableShare, Tally } from "../../ports/table-share.js";
import { markMoved } from "../../ports/table-share.js";
import { scanned } from "../../workbench/conform.js";
import { rowsIn, save } from "../../workbench/rows.js";
import { writeParts } from "../../workbench/write-parts.js";
import type { Job } from "../job.js";
import { inParallel } from "../parallel.js";
import { Sweeper } from "../sweeper.js";
import { Archive } from "./archive.js";
import { Drops, newFolderName } from "./drops.js";
import type { Drop, LiveManifest, Manifest, StoredPart } from "./manifest.js";
import { highestIn, mayMatch } from "./part-index.js";

/**
 * A file share that holds a table, so that unloading has the same patterns, history and rollback as any table share.
 * Each batch becomes a new folder of parts. It takes only batches that add rows or replace them all.
 */
export class UnloadShare implements TableShare {
  readonly #job: Job;
  readonly #definition: Definition;
  readonly #archive: Archive;
  readonly #drops: Drops;
  readonly #sweeper: Sweeper;

  constructor(job: Job, share: FileShare, definition: Definition) {
    this.#job = job;
    this.#definition = definition;
    this.#archive = new Archive(share.private, job.route.target);
    this.#drops = new Drops(share.store, job.route.target);
    this.#sweeper = new Sweeper(job, share);
  }

  /** Consumers may move the folders that they have read, so only the manifest says what has been delivered. */
  async inspect(): Promise<{ mark?: string } | undefined> {
    const { mark, obsolete } = await this.#live();
    return mark !== undefined || obsolete.length > 0 ? { mark } : undefined;
  }

  async tally(table: TableRef): Promise<Tally> {
    const { columns, drops } = await this.#manifest(table);
    return { columns, rows: drops.reduce((sum, { rows }) => sum + rows, 0), tombstones: 0, files: new Map() };
  }

  create({ generation }: Required<TableRef>, columns: readonly Column[]): Promise<void> {
    return this.#sweeper.writing(() => this.#archive.saveGeneration(generation, { columns, drops: [] }));
  }

  async scan(table: TableRef, scan: Scan): Promise<string[]> {
    if (scan.part === "tombstones") return [];
    const bench = await this.#job.bench();
    const parts = (await this.#manifest(table)).drops.flatMap((drop) => drop.parts);
    const paths = await this.#fetch(scan.match ? await mayMatch(bench, parts, scan.match) : parts);
    const { from, columns } = await rowsIn(bench, paths, scan.columns);
    return [(await save(bench, { columns, from: `(FROM ${from} AS held WHERE ${scanned("held", scan)})` })).path];
  }

  apply(table: TableRef, batch: Batch, commit?: Commit): Promise<void> {
    return this.#sweeper.writing(async () => {
      const { columns } = batch;
      if (table.generation !== undefined) {
        const { drops } = await this.#archive.generation(table.generation);
        return this.#archive.saveGeneration(table.generation, { columns, drops: [...drops, await this.#store(batch)] });
      }
      const live = await this.#liveAt(commit);
      const added = batch.remove === "all" || batch.rows > 0 ? [await this.#store(batch)] : [];
      await this.#commit(live, { columns, drops: [...(batch.remove === "all" ? [] : live.drops), ...added] }, commit);
    });
  }

  publish({ shadow, previous, ...commit }: Publication): Promise<void> {
    return this.#sweeper.writing(async () => {
      const live = await this.#liveAt(commit);
      const next = await this.#archive.generation(shadow);
      if (previous !== undefined) await this.#archive.saveGeneration(previous, live);
      await this.#commit(live, next, commit);
      await this.#archive.drop(shadow);
    });
  }

  drop({ generation }: Required<TableRef>): Promise<void> {
    return this.#archive.drop(generation);
  }

  generations(): Promise<string[]> {
    return this.#archive.generations();
  }

  /** Rolls the share forward to the manifest: new folders first, and removals last. */
  async grant(): Promise<void> {
    const live = await this.#archive.live();
    if (!live || live.due.length + live.obsolete.length === 0) return;
    await this.#sweeper.writing(async () => {
      for (const drop of live.drops.filter(({ folder }) => live.due.includes(folder))) {
        await this.#drops.write(drop.folder, () => this.#export(live, drop));
      }
      for (const folder of live.obsolete) await this.#drops.remove(folder);
      if (live.obsolete.length > 0) await this.#archive.collect();
      await this.#archive.saveLive({ ...live, due: [], obsolete: [] });
    });
  }

  tidy(): Promise<void> {
    return this.#sweeper.sweep();
  }

  async close(): Promise<void> {}

  #manifest({ generation }: TableRef): Promise<Manifest> {
    return generation === undefined ? this.#live() : this.#archive.generation(generation);
  }

  /** Folders whose manifest is lost can only be replaced. */
  async #live(): Promise<LiveManifest> {
    return (await this.#archive.live()) ?? { columns: [], drops: [], due: [], obsolete: await this.#drops.found() };
  }

  async #liveAt(commit: Commit | undefined): Promise<LiveManifest> {
    const live = await this.#live();
    if (live.mark === commit?.base) return live;
    throw markMoved(this.#job.place);
  }

  #commit(live: LiveManifest, { columns, drops }: Manifest, commit: Commit | undefined): Promise<void> {
    const before = new Set(live.drops.map(({ folder }) => folder));
    const after = new Set(drops.map(({ folder }) => folder));
    const due = [...after].filter((folder) => !before.has(folder) || live.due.includes(folder));
    const gone = [...before].filter((folder) => !after.has(folder));
    return this.#archive.saveLive({ columns, drops, mark: commit?.mark, due, obsolete: [...live.obsolete, ...gone] });
  }

  async #store({ insert, columns, rows }: Batch): Promise<Drop> {
    const bench = await this.#job.bench();
    const cursor = columnNamed(columns, this.#definition.cursor ?? "");
    const parts: StoredPart[] = [];
    for (const path of insert) {
      parts.push({ ...(await this.#archive.add(path)), highest: await highestIn(bench, path, cursor) });
    }
    return { folder: newFolderName(this.#job.context.now()), rows, parts, options: this.#definition.fileOptions };
  }

  async #fetch(parts: readonly StoredPart[]): Promise<string[]> {
    const bench = await this.#job.bench();
    const { concurrency } = this.#job.transfer;
    return inParallel(parts, concurrency, (part) => this.#archive.fetch(part, bench.scratchPath("parquet")));
  }

  async #export({ columns }: Manifest, drop: Drop): Promise<string[]> {
    const bench = await this.#job.bench();
    const own = columns.filter((column) => !isAdded(column));
    return writeParts(bench, await rowsIn(bench, await this.#fetch(drop.parts), own), drop.options);
  }
}

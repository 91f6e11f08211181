import type { TimeHistogram } from "../../../domain/bound.js";
import type { Span } from "../../../domain/contents.js";
import { type Definition, exportOptions, isKeyed } from "../../../domain/definition.js";
import type { Sample } from "../../../domain/sample.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import type { FileShare } from "../../../ports/connector.js";
import type { ObjectStore } from "../../../ports/object-store.js";
import {
  type Batch,
  type Commit,
  type Damage,
  type ExportsCapability,
  type LegacyCapability,
  markMoved,
  type Publication,
  type RowQuery,
  type Scan,
  type StorageCapability,
  type TableRef,
  type TableShare,
  type Tally,
} from "../../../ports/table-share.js";
import { histogramOf } from "../../../workbench/rows/histogram.js";
import { save } from "../../../workbench/rows/rows.js";
import { scanned } from "../../../workbench/sql/conditions.js";
import { removeAll } from "../../connections/store-files.js";
import type { EntityRecords, Workspace } from "../../entity/job-parts.js";
import { requireNoCopies } from "../folder-kind.js";
import { Sweeper } from "../sweeper.js";
import { extraTest, findDamage, splitKey } from "./audit.js";
import { ChangeFolders, checkChangeColumns } from "./change-folders.js";
import { ExportFolders } from "./export-folders.js";
import { exportedColumns, layoutUnder } from "./exported-columns.js";
import { Exporter } from "./exporter.js";
import { inOrder, newFolderName } from "./folder-order.js";
import { hasWithheld, LegacyWithheld, requireMigrated, shownColumns } from "./legacy-withheld.js";
import { type ExportFolder, type LiveManifest, type Manifest, partsOf, rowsOf, tableOf } from "./manifest.js";
import { ManifestStore } from "./manifest-store.js";
import { mayHold } from "./part-index.js";
import { keptFolders, regroup } from "./regroup.js";
import { removeUnload } from "./removal.js";
import { sampleOfFolders } from "./sample.js";
import { type Remainder, StoredRows } from "./stored-rows.js";
import { fitsBeside, mismatchWith } from "./uniformity.js";

/**
 * A file share that holds a table, so that unloading has the same patterns, history and rollback as any table share.
 * Each batch becomes a new folder of parts, which has rows of the table, or under `pattern: changes` what happened to them.
 * Only its live table can lose rows.
 */
export class UnloadShare implements TableShare {
  /** Only for Parquet from a table. Rows from files have columns that the folders lack, and so need a copy of their own. */
  readonly takesQueries?: true;
  readonly storage: StorageCapability = {
    tidy: () => this.#sweeper.sweep(),
    erase: () => this.#erase(),
  };
  readonly exports: ExportsCapability = {
    check: (_target, batch) => this.#check(batch),
    write: () => this.#rollForward(),
    audit: () => this.#audit(),
    mend: (_target, damage) => this.#mend(damage),
  };
  readonly legacy: LegacyCapability = {
    read: async ({ generation }, _columns, folder) => ({
      tombstones: [],
      withheld: await this.#withheld.read(generation, folder),
    }),
    remove: ({ generation }) => this.#sweeper.writing(() => this.#withheld.remove(generation)),
  };
  readonly #job: EntityRecords & Workspace;
  readonly #definition: Definition;
  readonly #manifests: ManifestStore;
  readonly #share: FileShare;
  readonly #store: ObjectStore;
  readonly #rows: StoredRows;
  readonly #folders: ExportFolders;
  readonly #exporter: Exporter;
  readonly #changes: ChangeFolders;
  readonly #sweeper: Sweeper;
  readonly #withheld: LegacyWithheld;

  constructor(
    job: EntityRecords & Workspace,
    share: FileShare,
    definition: Definition,
    manifests: ManifestStore = new ManifestStore(share.private, job.route.target),
  ) {
    if (!definition.export && (definition.fileOptions.format ?? "parquet") === "parquet") this.takesQueries = true;
    this.#job = job;
    this.#definition = definition;
    this.#manifests = manifests;
    this.#share = share;
    this.#store = share.store;
    this.#rows = new StoredRows(job, this.#manifests, definition.cursor);
    this.#folders = new ExportFolders(share.store, job.route.target);
    this.#exporter = new Exporter(job, this.#manifests, this.#rows, this.#folders);
    this.#changes = new ChangeFolders(job, definition, this.#rows);
    this.#sweeper = new Sweeper(job, share);
    this.#withheld = new LegacyWithheld(job, this.#manifests, this.#rows);
  }

  /** This share, for writing under another definition. The two objects use one cache of parts on disk. */
  under(definition: Definition): UnloadShare {
    return new UnloadShare(this.#job, this.#share, definition, this.#manifests);
  }

  /** Reads the mark from the manifest. Consumers may move the folders that they have read, so those prove nothing. */
  async inspect(): Promise<{ mark?: string } | undefined> {
    const { mark, obsolete } = await this.#live();
    return mark !== undefined || obsolete.length > 0 ? { mark } : undefined;
  }

  async tally(table: TableRef): Promise<Tally> {
    const manifest = await this.#manifest(table);
    return { columns: shownColumns(manifest), rows: tableOf(manifest).rows };
  }

  async sample(target: string, limit: number): Promise<Sample> {
    return sampleOfFolders(await this.#job.bench(), this.#store, target, await this.#live(), limit);
  }

  async histogram(_target: string, column: Column, span?: Span): Promise<TimeHistogram> {
    const { from } = await this.#rows.read(tableOf(await this.#live()).parts, [column]);
    return histogramOf(await this.#job.bench(), from, column, span);
  }

  async create({ generation }: Required<TableRef>, columns: readonly Column[]): Promise<void> {
    if (this.#definition.export) await requireNoCopies(this.#job, this.#share);
    return this.#sweeper.writing(() => this.#manifests.saveGeneration(generation, { columns, drops: [] }));
  }

  async scan(table: TableRef, scan: Scan): Promise<string[]> {
    const bench = await this.#job.bench();
    const manifest = await this.#manifest(table);
    const parts = await mayHold(bench, tableOf(manifest).parts, scan);
    if (hasWithheld(manifest)) return this.#withheld.scan(manifest, parts, scan);
    const { from, columns } = await this.#rows.read(parts, scan.columns);
    return [(await save(bench, { columns, from: `(FROM ${from} AS held WHERE ${scanned("held", scan)})` })).path];
  }

  apply(table: TableRef, batch: Batch, commit?: Commit): Promise<void> {
    return this.#sweeper.writing(async () => {
      const { columns } = batch;
      if (table.generation !== undefined) {
        const { drops } = requireMigrated(await this.#manifests.generation(table.generation));
        return this.#manifests.saveGeneration(table.generation, {
          columns,
          drops: [...drops, await this.#newFolder(batch)],
        });
      }
      const live = await this.#liveAt(commit);
      const layout =
        batch.remove === "all" ? layoutUnder(this.#definition, columns) : { columns, selected: live.selected };
      if (!this.#definition.export?.changes)
        return this.#commit(live, { ...layout, drops: await this.#foldersAfter(live, batch) }, commit);
      await this.#commit(live, await this.#changes.afterBatch(live, layout, batch, commit), commit);
      await this.#manifests.collect();
    });
  }

  publish({ shadow, query, previous, ...commit }: Publication): Promise<void> {
    return this.#sweeper.writing(async () => {
      const live = await this.#liveAt(commit);
      const built = query ? await this.#built(query) : requireMigrated(await this.#manifests.generation(shadow));
      const layout = layoutUnder(this.#definition, built.columns);
      const next = this.#definition.export?.changes
        ? await this.#changes.afterSwitch(live, { ...layout, table: tableOf(built) }, commit)
        : { ...built, ...layout };
      if (previous !== undefined) await this.#manifests.saveGeneration(previous, live);
      await this.#commit(live, next, commit);
      await this.#manifests.drop(shadow);
    });
  }

  drop({ generation }: Required<TableRef>): Promise<void> {
    return this.#manifests.drop(generation);
  }

  async remove(_target: string, base: string): Promise<void> {
    const live = await this.#live();
    if (live.mark !== base && (await this.inspect())) throw markMoved(this.#job.place);
    await removeUnload(this.#share, this.#job.route.target, live);
    await this.#manifests.collect();
  }

  generations(): Promise<string[]> {
    return this.#manifests.generations();
  }

  async close(): Promise<void> {}

  async #check(batch: Batch): Promise<void> {
    if (this.#definition.export?.changes) return checkChangeColumns(batch.columns);
    const live = await this.#live();
    const staysAny = !isKeyed(this.#definition.pattern) && batch.remove === undefined && rowsOf(live.drops) > 0;
    const mismatch = staysAny ? mismatchWith(this.#job, this.#definition, live, batch) : undefined;
    if (mismatch) throw mismatch;
  }

  /** Rolls the share forward to the manifest: new folders first, and removals last. */
  async #rollForward(): Promise<void> {
    const live = await this.#manifests.live();
    if (!live || live.due.length + live.obsolete.length === 0) return;
    await this.#sweeper.writing(() => this.#exporter.rollForward(live));
  }

  /**
   * Removed rows stay readable until their folders have gone, and in a versioned bucket their old versions too. Folders of
   * changes may also have rows that left the table long ago.
   */
  async #erase(): Promise<void> {
    await this.#sweeper.writing(async () => {
      const live = await this.#manifests.live();
      const next = live && (await this.#changes.withoutHistory(live));
      if (next) await this.#commit(live, next, live);
    });
    await this.#rollForward();
    await this.#folders.eraseOldVersions();
    await this.#manifests.eraseOldVersions();
  }

  async #audit(): Promise<Damage[]> {
    const { route, transfer } = this.#job;
    return findDamage(
      { store: this.#store, target: route.target, concurrency: transfer.concurrency },
      await this.#live(),
    );
  }

  /** Writes each damaged folder whole, under the table's columns as they are now. Removes the `extra` files named. */
  #mend(damage: readonly Damage[]): Promise<void> {
    return this.#sweeper.writing(async () => {
      const live = await this.#live();
      const extra = damage.filter(({ kind }) => kind === "extra").map(({ key }) => key);
      const folders = damage.filter(({ kind }) => kind !== "extra").map(({ key }) => splitKey(key).folder);
      const unwanted = extra.filter(extraTest(live)).map((key) => this.#job.route.target + key);
      await removeAll(this.#store, unwanted);
      await this.#exporter.rewrite(live, new Set(folders));
    });
  }

  #manifest({ generation }: TableRef): Promise<Manifest> {
    return generation === undefined ? this.#live() : this.#manifests.generation(generation);
  }

  /** The live manifest. If that is lost, the share's folders count as obsolete, since they can only be replaced. */
  async #live(): Promise<LiveManifest> {
    return (await this.#manifests.live()) ?? { columns: [], drops: [], due: [], obsolete: await this.#folders.found() };
  }

  async #liveAt(commit: Commit | undefined): Promise<LiveManifest> {
    const live = await this.#live();
    if (live.mark === commit?.base) return requireMigrated(live);
    throw markMoved(this.#job.place);
  }

  #commit(live: LiveManifest, next: Manifest, commit: { readonly mark?: string } | undefined): Promise<void> {
    const { pattern, primaryKeys } = this.#definition;
    const exported = exportedColumns(next);
    const keys = isKeyed(pattern) ? primaryKeys.flatMap((name) => columnNamed(exported, name)?.name ?? []) : [];
    const drops = inOrder(live, next.drops, keys.length === primaryKeys.length ? keys : []);
    const before = new Set(live.drops.map(({ folder }) => folder));
    const after = new Set(drops.map(({ folder }) => folder));
    const due = [...after].filter((folder) => !before.has(folder) || live.due.includes(folder));
    const gone = [...before].filter((folder) => !after.has(folder));
    return this.#manifests.saveLive({
      columns: next.columns,
      selected: next.selected,
      table: next.table,
      drops,
      mark: commit?.mark,
      due,
      obsolete: [...live.obsolete, ...gone],
    });
  }

  async #foldersAfter(live: Manifest, batch: Batch): Promise<readonly ExportFolder[]> {
    const before = live.drops;
    const { remove, columns, rows } = batch;
    const { pattern } = this.#definition;
    // The folders of a keyed table are replaced as their rows change, so its consumers expect that of a new column too.
    const reshapes = isKeyed(pattern) && !fitsBeside(this.#definition, live, batch);
    const asOne = pattern === "overwrite" || reshapes;
    if (remove === "all") return [await this.#newFolder(batch)];
    const remainders = remove
      ? await this.#rows.without(partsOf(before), remove, columns)
      : new Map<string, Remainder>();
    const staysAny = keptFolders({ before, remainders, asOne }).length > 0;
    const mismatch = staysAny ? mismatchWith(this.#job, this.#definition, live, batch) : undefined;
    if (mismatch) {
      if (remainders.size > 0) await this.#manifests.collect();
      throw mismatch;
    }
    const added = await this.#newFolder(rows > 0 ? batch : { ...batch, insert: [] });
    const after = regroup({ before, added, remainders, asOne, reshapes });
    if (!isKeyed(pattern) || after.at(-1)?.folder !== added.folder) return after;
    const all = partsOf(after);
    const parts = await this.#rows.compacted(all, columns);
    return parts === all ? after : [{ ...added, rows: rowsOf(after), parts }];
  }

  async #built(query: RowQuery): Promise<Manifest> {
    const { columns, rows } = query;
    const options = exportOptions(this.#definition);
    const stored = await this.#rows.addQuery(query, exportedColumns(query), options);
    return { columns, drops: [{ folder: newFolderName(this.#job.now()), rows, options, ...stored }] };
  }

  async #newFolder({ insert, columns, rows }: Batch): Promise<ExportFolder> {
    const parts = await this.#rows.add(insert, columns);
    return { folder: newFolderName(this.#job.now()), rows, parts, options: exportOptions(this.#definition) };
  }
}

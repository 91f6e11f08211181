import { advice } from "../../src/domain/advice.js";
import { FreshetError, messageOf } from "../../src/domain/errors.js";
import { REBUILD } from "../../src/domain/next-step.js";
import { quoted } from "../../src/domain/phrases.js";
import { type Batch, type Commit, markMoved } from "../../src/ports/table-share.js";
import type { ChangeFile } from "./actions.js";
import { changeFiles } from "./change-files.js";
import { writeCheckpoint } from "./checkpoint.js";
import { actionsFor, type Operation } from "./commit.js";
import { type DataFile, type FileSet, present, Stager } from "./data-files.js";
import type { StoreFolder } from "./folder.js";
import type { PrivateTable } from "./generation.js";
import { isTemporary, stagedVersionOf } from "./layout.js";
import { DeltaLog, type LastCommit } from "./log.js";
import { checkpointUpTo, type LogListing } from "./log-listing.js";
import { afterBatch, compacted, toCompact } from "./rewriting.js";
import { nameOf, type Snapshot } from "./snapshot.js";
import { columnsIn } from "./types.js";

/** A table's latest version. Without a snapshot, its folder has no log. */
export interface TableVersion extends LastCommit {
  readonly listing: LogListing;
  readonly snapshot?: Snapshot;
  readonly rows: FileSet;
}

/** A target's Delta table. */
export class LiveTable {
  readonly folder: StoreFolder;
  /** The target's part of the private place. */
  readonly hidden: StoreFolder;
  readonly log: DeltaLog;
  readonly #target: string;

  constructor(target: string, folder: StoreFolder, hidden: StoreFolder) {
    this.folder = folder;
    this.hidden = hidden;
    this.log = new DeltaLog(folder);
    this.#target = target;
  }

  inspect(): Promise<{ readonly mark?: string } | undefined> {
    return this.log.listed(async (listing) => {
      if (listing.latest >= 0) return { mark: (await this.log.head(listing)).mark };
      return (await this.#hasForeignFiles()) ? {} : undefined;
    });
  }

  latest(): Promise<TableVersion> {
    return this.log.listed((listing) => this.at(listing));
  }

  async at(listing: LogListing, known?: LastCommit): Promise<TableVersion> {
    if (listing.latest < 0) return { listing, rows: { folder: this.folder, columns: [], files: [] } };
    const head = known ?? (await this.log.head(listing));
    const snapshot = await this.log.snapshot(listing);
    return { ...head, listing, snapshot, rows: this.#rowsOf(snapshot) };
  }

  /**
   * The latest version, or `notFound`. A folder of files that aren't a Delta table counts as a table without columns.
   */
  async existing(): Promise<TableVersion> {
    const version = await this.latest();
    if (version.snapshot || (await this.#hasForeignFiles())) return version;
    throw this.#absent();
  }

  async apply(batch: Batch, { base, mark }: Commit): Promise<void> {
    const version = await this.#from(base);
    if (!version.snapshot) throw this.#absent();
    await this.commit(version, "sync", mark, async (stager) => {
      const after = await afterBatch(stager, version.rows, batch);
      return { ...after, changes: await changeFiles(stager, version.rows, after, batch) };
    });
    await this.#afterCommit(version, "sync");
  }

  async publish(shadow: PrivateTable, previous: PrivateTable | undefined, { base, mark }: Commit): Promise<void> {
    const version = await this.#from(base);
    const rows = await shadow.read();
    // Lost files are passed over, since a backfill is how such a table is repaired.
    if (previous && version.snapshot) await previous.keep(await present(version.rows));
    await this.commit(version, "publish", mark, async (stager) => ({
      ...rows,
      files: await stager.copy(this.folder, rows),
    }));
    await shadow.drop();
    await this.#afterCommit(version, "publish");
  }

  /** Commits the files that `stage` makes as the next version, or fails with `superseded`. */
  async commit(
    { snapshot, stamp, mark: base }: TableVersion,
    operation: Operation,
    mark: string,
    stage: (stager: Stager) => Promise<FileSet & { readonly changes?: ChangeFile[] }>,
  ): Promise<void> {
    const next = (snapshot?.version ?? -1) + 1;
    const stager = new Stager(next);
    // A commit that keeps the mark repeats the whole stamp, with whatever an earlier release put in it.
    const step = { operation, target: this.#target, stamp: stamp?.mark === mark ? stamp : { mark } };
    // A commit over another writer's rows would show those as deleted, and nobody chose to share them.
    const isInFeed = (operation === "sync" || operation === "publish") && (!snapshot || base !== undefined);
    const prepare = async (): Promise<ReturnType<typeof actionsFor>> => {
      const { changes, ...rows } = await stage(stager);
      return actionsFor(snapshot, { ...step, rows, changeFeed: isInFeed ? { files: changes } : undefined });
    };
    const actions = await prepare().catch(async (error: unknown) => {
      await stager.discard();
      throw error;
    });
    // A commit that throws may still have taken effect, so its files are not discarded.
    if (await this.log.commit(next, actions)) return;
    await stager.discard();
    throw this.moved();
  }

  /** Compacts the table and writes a checkpoint, if either is due. Returns the latest version afterwards. */
  async maintain(found: TableVersion, wantsCheckpoint = false): Promise<TableVersion> {
    let version = found;
    if (found.mark !== undefined && toCompact(found.rows).length > 0) {
      await this.commit(found, "compact", found.mark, (stager) => compacted(stager, found.rows));
      version = await this.latest();
    }
    const { snapshot, listing } = version;
    const behind = listing.latest - Math.max(0, checkpointUpTo(listing, listing.latest));
    if (!snapshot || behind < (wantsCheckpoint ? 1 : this.folder.session.tuning.checkpointInterval)) return version;
    await writeCheckpoint(this.folder, snapshot, new Set((await this.folder.list()).map(({ key }) => key)));
    return this.latest();
  }

  moved(): FreshetError {
    return markMoved(`the Delta table ${this.folder.place}`);
  }

  /**
   * A backfill always gets a checkpoint, so that the earlier log can be removed, and with it the statistics of the
   * replaced rows.
   */
  async #afterCommit({ listing }: TableVersion, operation: Operation): Promise<void> {
    if (listing.latest < 0) return;
    // The commit stands whatever happens here. `tidy` tries again, and reports it.
    await this.latest()
      .then((version) => this.maintain(version, operation === "publish"))
      .catch(() => {});
  }

  async #from(base: string | undefined): Promise<TableVersion> {
    return this.log.listed(async (listing) => {
      const head = await this.log.head(listing);
      if (head.mark !== base) throw this.moved();
      return this.at(listing, head);
    });
  }

  /** Whether the folder has files that Freshet didn't write. Those that a killed first commit staged don't count. */
  #hasForeignFiles(): Promise<boolean> {
    return this.folder.has((name) => stagedVersionOf(name) === undefined && !isTemporary(name));
  }

  #rowsOf({ metaData, files: adds }: Snapshot): FileSet {
    const files = [...adds.values()].map(({ path, size, modificationTime, stats, partitionValues }): DataFile => {
      const name = nameOf(path);
      if (name === undefined) throw this.log.unusable("it has files outside its folder");
      return { path: name, size, modificationTime, stats: stats ?? undefined, partitionValues: partitionValues ?? {} };
    });
    try {
      return { folder: this.folder, columns: columnsIn(metaData.schemaString), files };
    } catch (error) {
      throw this.log.unusable(error instanceof RangeError ? messageOf(error) : "its schema is damaged");
    }
  }

  #absent(): FreshetError {
    const problem = `${this.folder.place} has no table ${quoted(this.#target)}.`;
    return new FreshetError("notFound", problem, advice`Rebuild it with ${REBUILD}.`);
  }
}

import { rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { FreshetError } from "../../domain/errors.js";
import type { ObjectStore } from "../../ports/object-store.js";
import { inParallel } from "../connections/parallel.js";
import { download, listKeys, upload } from "../connections/store-files.js";
import { type ArchivePlace, type OpenArchive, openArchive } from "./store-location.js";

const DOWNLOADS_AT_ONCE = 8;

/** The archive's Parquet files. Those in a remote store are downloaded once for each command. */
export class SegmentFiles {
  readonly #place: ArchivePlace;
  #opening: Promise<OpenArchive> | undefined;
  #opened: OpenArchive | undefined;

  constructor(place: ArchivePlace) {
    this.#place = place;
  }

  /** Opens the store. Only then is `root` known. */
  async store(): Promise<ObjectStore> {
    this.#opening ??= openArchive(this.#place);
    this.#opened = await this.#opening;
    return this.#opened.store;
  }

  /** Fails if what has just been written is in a store that the archive has left. */
  confirm(): void {
    this.#opened?.confirm();
  }

  /** Writes a segment's file durably. The file at `path` is used up. */
  async write(id: string, path: string): Promise<void> {
    const { sourceReads } = this.#place;
    const store = await this.store();
    await upload(store, this.#keyOf(id), path);
    this.confirm();
    if (store.pathOf) return rm(path);
    await sourceReads.once(`segment ${id}`, async () => {
      const cached = await this.#cachePath(id);
      await rename(path, cached);
      return cached;
    });
  }

  /** The path on this machine of each segment, by its id. */
  async fetch(ids: ReadonlySet<string>): Promise<Map<string, string>> {
    if (ids.size === 0) return new Map();
    const { state, sourceReads } = this.#place;
    const [store, missing] = [await this.store(), await this.missing()];
    if ([...ids].some((id) => missing.has(id))) throw this.#lacking();
    const pathOf = async (id: string): Promise<string> =>
      store.pathOf?.(this.#keyOf(id)) ??
      sourceReads.once(`segment ${id}`, async () => {
        const path = await this.#cachePath(id);
        await download(store, { key: this.#keyOf(id), size: state.segments.get(id)?.size ?? 0 }, path);
        return path;
      });
    return new Map(await inParallel([...ids], DOWNLOADS_AT_ONCE, async (id) => [id, await pathOf(id)] as const));
  }

  /** The segments whose files are gone, or have another size. The store is listed once for each command. */
  missing(): Promise<ReadonlySet<string>> {
    const { state, sourceReads } = this.#place;
    return sourceReads.once("missing segments", async () => {
      const sizes = state.segments.sizes();
      if (sizes.size === 0) return new Set();
      for await (const page of (await this.store()).list(this.#folder())) {
        for (const { key, size } of page) {
          const id = key.slice(this.#folder().length, -".parquet".length);
          if (sizes.get(id) === size) sizes.delete(id);
        }
      }
      // Another run may have swept a segment during the listing.
      return new Set([...sizes.keys()].filter((id) => state.segments.get(id)?.status === "ready"));
    });
  }

  /** The ids of the segment files in the store, whether the state knows them or not. */
  async listed(): Promise<string[]> {
    const keys = await listKeys(await this.store(), this.#folder());
    return keys.flatMap((key) => /^([0-9a-f]{32})\.parquet$/.exec(key.slice(this.#folder().length))?.[1] ?? []);
  }

  /** Removes what killed writes left. No run may be writing a segment. */
  async sweepTemporaries(): Promise<void> {
    await (await this.store()).sweep?.(this.#folder());
  }

  /** Removes files for good, with any old versions of them. */
  async remove(ids: readonly string[]): Promise<void> {
    const store = await this.store();
    const versioned = new Set<string>();
    const keys = ids.map((id) => this.#keyOf(id));
    const [failure] = await store.remove(keys, (key) => versioned.add(key));
    if (failure) throw failure.error;
    if (versioned.size > 0) await store.eraseOldVersions?.(this.#folder(), (key) => versioned.has(key));
  }

  /** The archive's folder in its store. Several states may name one store, so each has a folder of its own there. */
  root(): string {
    if (!this.#opened) throw new Error("The archive's store isn't open");
    return this.#opened.isDefault ? "" : `${this.#place.state.fact("archiveFolder")}/`;
  }

  #folder(): string {
    return `${this.root()}segments/`;
  }

  #keyOf(id: string): string {
    return `${this.#folder()}${id}.parquet`;
  }

  async #cachePath(id: string): Promise<string> {
    const { sourceReads } = this.#place;
    return join(await sourceReads.once("segment folder", () => sourceReads.folder()), `${id}.parquet`);
  }

  #lacking(): FreshetError {
    const problem = "Some of the archive's files are missing.";
    const nextStep = "Put them back, or let the next run recover what the source and the share still have.";
    return new FreshetError("notFound", problem, nextStep, { dataFree: true });
  }
}

import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { posix } from "node:path";
import { advice } from "../../../domain/advice.js";
import { FreshetError } from "../../../domain/errors.js";
import { REBUILD } from "../../../domain/next-step.js";
import type { ObjectStore } from "../../../ports/object-store.js";
import { download, listKeys, readText, removeAll, upload, writeText } from "../../connections/store-files.js";
import { LIVE_MANIFEST, type LiveManifest, type Manifest, partsOf, type StoredPart } from "./manifest.js";

/** An unloaded table's folder in the private place: a manifest for each generation, and the parts that they name. */
export class ManifestStore {
  readonly #store: ObjectStore;
  readonly #folder: string;
  /** Parts that this process has on disk. */
  readonly #local = new Map<string, string>();

  constructor(store: ObjectStore, folder: string) {
    this.#store = store;
    this.#folder = folder;
  }

  live(): Promise<LiveManifest | undefined> {
    return this.#read(this.#folder + LIVE_MANIFEST);
  }

  findGeneration(generation: string): Promise<Manifest | undefined> {
    return this.#read(this.#keyOf(generation));
  }

  async generation(generation: string): Promise<Manifest> {
    const manifest = await this.findGeneration(generation);
    if (manifest) return manifest;
    const problem = `${this.#keyOf(generation)} is missing from the share's private place.`;
    throw new FreshetError("notFound", problem, advice`Put it back, or rebuild with ${REBUILD}.`);
  }

  saveLive(manifest: LiveManifest): Promise<void> {
    return writeText(this.#store, this.#folder + LIVE_MANIFEST, JSON.stringify(manifest));
  }

  saveGeneration(generation: string, { columns, drops, table }: Manifest): Promise<void> {
    return writeText(this.#store, this.#keyOf(generation), JSON.stringify({ columns, drops, table }));
  }

  async add(path: string): Promise<StoredPart> {
    const name = `${randomUUID()}.parquet`;
    const size = await upload(this.#store, `${this.#folder}parts/${name}`, path);
    this.#local.set(name, path);
    return { name, size };
  }

  /** Gives a part's path on disk, which is `spare` if it has to be downloaded. */
  async fetch({ name, size }: StoredPart, spare: string): Promise<string> {
    const key = `${this.#folder}parts/${name}`;
    const local = this.#local.get(name);
    // The scratch folder that it was uploaded from may have gone with its slice.
    const path = local !== undefined && existsSync(local) ? local : this.#store.pathOf?.(key);
    if (path !== undefined) return path;
    await download(this.#store, { key, size }, spare);
    this.#local.set(name, spare);
    return spare;
  }

  async generations(): Promise<string[]> {
    return (await listKeys(this.#store, `${this.#folder}generations/`)).map((key) => posix.basename(key, ".json"));
  }

  async drop(generation: string): Promise<void> {
    await removeAll(this.#store, [this.#keyOf(generation)]);
    await this.collect();
  }

  /** Removes the parts that no manifest names, and what killed writes have left. */
  async collect(): Promise<void> {
    const named = new Set<string>();
    for (const key of [this.#folder + LIVE_MANIFEST, ...(await this.generations()).map((one) => this.#keyOf(one))]) {
      const manifest = await this.#read<Manifest>(key);
      const parts = [...partsOf(manifest?.drops ?? []), ...(manifest?.table?.parts ?? [])];
      for (const { name } of parts) named.add(`${this.#folder}parts/${name}`);
    }
    const stored = await listKeys(this.#store, `${this.#folder}parts/`);
    await removeAll(
      this.#store,
      stored.filter((key) => !named.has(key)),
    );
  }

  async eraseOldVersions(): Promise<void> {
    const own = [LIVE_MANIFEST, "generations/", "parts/"].map((start) => this.#folder + start);
    await this.#store.eraseOldVersions?.(this.#folder, (key) => own.some((start) => key.startsWith(start)));
  }

  #keyOf(generation: string): string {
    return `${this.#folder}generations/${generation}.json`;
  }

  async #read<Value extends Manifest>(key: string): Promise<Value | undefined> {
    const text = await readText(this.#store, key);
    return text === undefined ? undefined : (JSON.parse(text) as Value);
  }
}

import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { copyFile, link, mkdir, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { advice } from "../../src/domain/advice.js";
import { FreshetError, writingTo } from "../../src/domain/errors.js";
import { REBUILD } from "../../src/domain/next-step.js";
import type { Column } from "../../src/domain/type-model.js";
import type { Batch, RowQuery } from "../../src/ports/table-share.js";
import { conformed } from "../../src/workbench/rows/conform.js";
import { flush, flushFolders } from "../../src/workbench/session/flush.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { matching } from "../../src/workbench/sql/conditions.js";

const MANIFEST = "manifest.json";

/** A generation that isn't live: its columns, and the names of its files. */
export interface GenerationManifest {
  readonly columns: readonly Column[];
  readonly rows: readonly string[];
}

/**
 * A folder of the private place. Its Parquet files never change; its manifest says which of them are in use.
 */
export class ParquetFolder {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  exists(): boolean {
    return existsSync(this.#folder);
  }

  hasManifest(): boolean {
    return existsSync(join(this.#folder, MANIFEST));
  }

  paths(names: readonly string[]): string[] {
    return names.map((name) => this.#require(name));
  }

  /** Like `paths`, but leaves out the files that have been lost. */
  remaining(names: readonly string[]): string[] {
    return names.map((name) => join(this.#folder, name)).filter((path) => existsSync(path));
  }

  async manifest(): Promise<GenerationManifest> {
    return JSON.parse(await readFile(this.#require(MANIFEST), "utf8")) as GenerationManifest;
  }

  async query(bench: Workbench): Promise<RowQuery> {
    const { columns, rows } = await this.manifest();
    const from = await conformed(bench, this.paths(rows), columns);
    return { columns, from, rows: await bench.count(from) };
  }

  /** Switches to a manifest in one step, and removes the files that it doesn't name. */
  async commit(manifest: GenerationManifest): Promise<void> {
    const partial = join(this.#folder, await this.#newName());
    await writingTo(this.#folder, writeFile(partial, JSON.stringify(manifest), { flush: true }));
    await rename(partial, join(this.#folder, MANIFEST));
    await flushFolders([this.#folder]);
    await this.#keepOnly([MANIFEST, ...manifest.rows]);
  }

  /** Adds files, by hard link where the disk allows and otherwise by copy, and returns their names here. */
  async take(paths: readonly string[]): Promise<string[]> {
    const names: string[] = [];
    for (const path of paths) {
      names.push(await this.#add((copy) => link(path, copy).catch(() => copyFile(path, copy))));
    }
    return names;
  }

  /** Writes a query's rows to a file, and returns its name. The list is empty if there were no rows. */
  async write(bench: Workbench, query: string): Promise<string[]> {
    let rows = 0;
    const name = await this.#add(async (path) => {
      rows = await bench.write(query, path);
    });
    return rows > 0 ? [name] : [];
  }

  /** The files that hold what is left of `names` after a batch's removal. */
  async without(bench: Workbench, names: readonly string[], { remove, columns }: Batch): Promise<readonly string[]> {
    if (remove === "all") return [];
    if (remove === undefined || names.length === 0) return names;
    const rows = `${await conformed(bench, this.paths(names), columns)} AS held`;
    if ((await bench.count(`${rows} WHERE ${matching("held", remove)}`)) === 0) return names;
    return this.write(bench, `FROM ${rows} WHERE NOT ${matching("held", remove)}`);
  }

  async #keepOnly(names: readonly string[]): Promise<void> {
    const present = existsSync(this.#folder) ? await readdir(this.#folder) : [];
    const kept = new Set(names);
    for (const name of present.filter((one) => !kept.has(one))) await rm(join(this.#folder, name));
  }

  remove(): Promise<void> {
    return rm(this.#folder, { recursive: true, force: true });
  }

  async #add(fill: (path: string) => Promise<unknown>): Promise<string> {
    const name = await this.#newName();
    await fill(join(this.#folder, name));
    await flush(join(this.#folder, name));
    await flushFolders([this.#folder]);
    return name;
  }

  async #newName(): Promise<string> {
    await mkdir(this.#folder, { recursive: true });
    return `${randomUUID()}.parquet`;
  }

  #require(name: string): string {
    const path = join(this.#folder, name);
    if (existsSync(path)) return path;
    throw new FreshetError(
      "notFound",
      `${path} is missing from the share's private place.`,
      advice`Put that folder back, or rebuild the table with ${REBUILD}.`,
    );
  }
}

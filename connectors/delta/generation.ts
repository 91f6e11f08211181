import type { Column } from "../../src/domain/type-model.js";
import type { Batch } from "../../src/ports/table-share.js";
import { type DataFile, type FileSet, rowsOf, Stager } from "./data-files.js";
import { requireDistinctNames } from "./exactness.js";
import type { StoreFolder } from "./folder.js";
import { stagedVersionOf } from "./layout.js";
import { afterBatch, compacted, type TableFiles } from "./rewriting.js";

export const MANIFEST_NAME = "manifest.json";

interface GenerationManifest {
  readonly columns: readonly Column[];
  readonly rows: readonly DataFile[];
  readonly tombstones: readonly DataFile[];
}

/**
 * A shadow or previous generation in the private place. Its files have a live table's format, so that publishing only
 * copies them.
 */
export class PrivateTable {
  readonly #folder: StoreFolder;

  constructor(folder: StoreFolder) {
    this.#folder = folder;
  }

  async read(): Promise<TableFiles> {
    const folder = this.#folder;
    const text = await folder.text(MANIFEST_NAME);
    if (text === undefined) throw folder.missing(MANIFEST_NAME);
    const { columns, rows, tombstones } = JSON.parse(text) as GenerationManifest;
    return { rows: { folder, columns, files: rows }, tombstones: { folder, columns, files: tombstones } };
  }

  create(columns: readonly Column[]): Promise<void> {
    requireDistinctNames(columns);
    return this.#switchTo({ columns, rows: [], tombstones: [] });
  }

  /** A failed batch's files are removed by the next change, or when the generation is dropped. */
  async apply(batch: Batch): Promise<void> {
    const stager = new Stager();
    const { rows, tombstones } = await afterBatch(stager, await this.read(), batch);
    await this.#switchTo({
      columns: batch.columns,
      rows: (await compacted(stager, rows)).files,
      tombstones: (await compacted(stager, tombstones)).files,
    });
  }

  /** Makes this generation a copy of a table. */
  async keep({ rows, tombstones }: TableFiles): Promise<void> {
    const stager = new Stager();
    const copy = async (contents: FileSet): Promise<DataFile[]> => {
      const own = contents.files.filter(({ path }) => stagedVersionOf(path) !== undefined);
      const foreign = contents.files.filter(({ path }) => stagedVersionOf(path) === undefined);
      const copies = await stager.copy(this.#folder, { ...contents, files: own });
      if (foreign.length === 0) return copies;
      const from = await rowsOf({ ...contents, files: foreign });
      return [...copies, ...(await stager.write(this.#folder, from, contents.columns))];
    };
    await this.#switchTo({ columns: rows.columns, rows: await copy(rows), tombstones: await copy(tombstones) });
  }

  /** The manifest is removed first, so that a partly dropped generation is never taken for a whole one. */
  async drop(): Promise<void> {
    const names = (await this.#folder.list()).map(({ key }) => key);
    await this.#folder.remove(names.filter((name) => name === MANIFEST_NAME));
    await this.#folder.remove(names.filter((name) => name !== MANIFEST_NAME));
  }

  async #switchTo(manifest: GenerationManifest): Promise<void> {
    await this.#folder.writeText(MANIFEST_NAME, JSON.stringify(manifest));
    const kept = new Set([MANIFEST_NAME, ...[...manifest.rows, ...manifest.tombstones].map(({ path }) => path)]);
    await this.#folder.remove((await this.#folder.list()).map(({ key }) => key).filter((name) => !kept.has(name)));
  }
}

import { createHash } from "node:crypto";
import { stat } from "node:fs/promises";
import type { Column } from "../../../domain/type-model.js";
import type { ObjectStore } from "../../../ports/object-store.js";
import type { WrittenPart } from "../../../workbench/write/write-parts.js";
import { sha256OfPath } from "../../connections/checksum.js";
import { listKeys, removeAll, upload, writeText } from "../../connections/store-files.js";
import { folderManifest } from "./folder-manifest.js";
import type { ExportFolder, WrittenFile } from "./manifest.js";

export const SUCCESS = "_SUCCESS";
/** Spark and pyarrow skip a name that starts with `_`, and without an extension no glob for the parts matches it. */
export const FOLDER_MANIFEST = "_manifest";
/** The files that say that a folder is complete. They are written after its parts, and removed before them. */
export const MARKERS: readonly string[] = [SUCCESS, FOLDER_MANIFEST];
/** A part's number, and its extension. */
export const PART = /^part-(\d{5})(\.(?:parquet|csv|jsonl?)(?:\.gz|\.zst)?)$/;
const NAME = /^\d{8}T\d{9}Z_[0-9a-f]{4}(?=\/)/;

/** Whether Freshet wrote a part or a `_manifest` of that name in the folder. Where nothing was recorded, the name must tell. */
export function isPartOf({ files }: ExportFolder, name: string): boolean {
  return files ? files.some((file) => file.name === name) : PART.test(name);
}

/** The folders of parts that consumers read. A folder is complete exactly while it has `_SUCCESS`. */
export class ExportFolders {
  readonly #store: ObjectStore;
  readonly #target: string;

  constructor(store: ObjectStore, target: string) {
    this.#store = store;
    this.#target = target;
  }

  /** The folders in the share that are named as Freshet names them. */
  async found(): Promise<string[]> {
    const keys = await listKeys(this.#store, this.#target);
    return [...new Set(keys.flatMap((key) => NAME.exec(key.slice(this.#target.length)) ?? []))];
  }

  /** Completes a folder if it has all its parts, which its `_manifest` shows. Gives whether it is complete now. */
  async complete(folder: string): Promise<boolean> {
    const prefix = `${this.#target}${folder}/`;
    if (await this.#store.stat(prefix + SUCCESS)) return true;
    if (!(await this.#store.stat(prefix + FOLDER_MANIFEST))) return false;
    await writeText(this.#store, prefix + SUCCESS, "");
    return true;
  }

  /**
   * Replaces a folder's parts with `written`, and leaves alone the files that Freshet didn't write. `record` is called
   * between the old parts and the new, so that after a kill the live manifest names every file that is there.
   */
  async write(
    exportFolder: ExportFolder,
    columns: readonly Column[],
    written: readonly WrittenPart[],
    record: (files: WrittenFile[]) => Promise<void>,
  ): Promise<void> {
    const prefix = `${this.#target}${exportFolder.folder}/`;
    const parts: (WrittenFile & { rows: number })[] = [];
    for (const { path, name, rows } of written) {
      parts.push({ name, rows, size: (await stat(path)).size, sha256: await sha256OfPath(path) });
    }
    const manifest = folderManifest(exportFolder, columns, parts);
    const present = await listKeys(this.#store, prefix);
    const markers = MARKERS.map((name) => prefix + name).filter((key) => present.includes(key));
    if (markers.length > 0) await removeAll(this.#store, markers);
    const stale = present.filter((key) => !markers.includes(key) && isPartOf(exportFolder, key.slice(prefix.length)));
    await removeAll(this.#store, stale);
    await record(manifest === undefined ? parts : [...parts, manifestFile(manifest)]);
    for (const { path, name } of written) await upload(this.#store, prefix + name, path);
    if (manifest !== undefined) await writeText(this.#store, prefix + FOLDER_MANIFEST, manifest);
    await writeText(this.#store, prefix + SUCCESS, "");
  }

  /** In a versioned bucket, erases the old versions of the files that are named as Freshet names them. */
  async eraseOldVersions(): Promise<void> {
    await this.#store.eraseOldVersions?.(this.#target, (key) => {
      const path = key.slice(this.#target.length);
      const name = path.slice(path.indexOf("/") + 1);
      return NAME.test(path) && (MARKERS.includes(name) || PART.test(name));
    });
  }

  async remove(folder: string): Promise<void> {
    const prefix = `${this.#target}${folder}/`;
    await removeAll(
      this.#store,
      MARKERS.map((name) => prefix + name),
    );
    await removeAll(this.#store, await listKeys(this.#store, prefix));
  }
}

function manifestFile(text: string): WrittenFile {
  const sha256 = createHash("sha256").update(text).digest("hex");
  return { name: FOLDER_MANIFEST, size: Buffer.byteLength(text), sha256 };
}

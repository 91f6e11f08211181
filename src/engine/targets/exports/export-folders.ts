import { randomBytes } from "node:crypto";
import { stat } from "node:fs/promises";
import { basename } from "node:path";
import type { ObjectStore } from "../../../ports/object-store.js";
import { sha256OfPath } from "../../connections/checksum.js";
import { listKeys, removeAll, upload, writeText } from "../../connections/store-files.js";
import type { ExportFolder, WrittenFile } from "./manifest.js";

export const SUCCESS = "_SUCCESS";
/** A part's number, and its extension. */
export const PART = /^part-(\d{5})(\.(?:parquet|csv|jsonl?)(?:\.gz|\.zst)?)$/;
const NAME = /^\d{8}T\d{9}Z_[0-9a-f]{4}(?=\/)/;

/** A folder name that sorts by time, such as `20260903T141500123Z_9f2c`. */
export function newFolderName(now: number): string {
  return `${new Date(now).toISOString().replace(/[-:.]/g, "")}_${randomBytes(2).toString("hex")}`;
}

/** Whether Freshet wrote a part of that name in the folder. Where nothing was recorded, the name must tell. */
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

  async isComplete(folder: string): Promise<boolean> {
    return (await this.#store.stat(`${this.#target}${folder}/${SUCCESS}`)) !== undefined;
  }

  /**
   * Replaces a folder's parts with the files at `paths`, and leaves alone the files that Freshet didn't write. `record`
   * is called between the old parts and the new, so that after a kill the manifest names every part that is there.
   */
  async write(
    exportFolder: ExportFolder,
    paths: readonly string[],
    record: (files: WrittenFile[]) => Promise<void>,
  ): Promise<void> {
    const prefix = `${this.#target}${exportFolder.folder}/`;
    const files: WrittenFile[] = [];
    for (const path of paths) {
      files.push({ name: basename(path), size: (await stat(path)).size, sha256: await sha256OfPath(path) });
    }
    const present = await listKeys(this.#store, prefix);
    if (present.includes(prefix + SUCCESS)) await removeAll(this.#store, [prefix + SUCCESS]);
    const stale = present.filter((key) => isPartOf(exportFolder, key.slice(prefix.length)));
    await removeAll(this.#store, stale);
    await record(files);
    for (const path of paths) await upload(this.#store, prefix + basename(path), path);
    await writeText(this.#store, prefix + SUCCESS, "");
  }

  /** In a versioned bucket, erases the old versions of the files that are named as Freshet names them. */
  async eraseOldVersions(): Promise<void> {
    await this.#store.eraseOldVersions?.(this.#target, (key) => {
      const path = key.slice(this.#target.length);
      const name = path.slice(path.indexOf("/") + 1);
      return NAME.test(path) && (name === SUCCESS || PART.test(name));
    });
  }

  async remove(folder: string): Promise<void> {
    const prefix = `${this.#target}${folder}/`;
    await removeAll(this.#store, [prefix + SUCCESS]);
    await removeAll(this.#store, await listKeys(this.#store, prefix));
  }
}

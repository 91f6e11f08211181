import { randomBytes } from "node:crypto";
import { basename } from "node:path";
import type { ObjectStore } from "../../ports/object-store.js";
import { listKeys, removeAll, upload, writeText } from "../store-files.js";

const SUCCESS = "_SUCCESS";
const NAME = /^\d{8}T\d{9}Z_[0-9a-f]{4}(?=\/)/;

/** Such as `20260903T141500123Z_9f2c`, so that names sort by time. */
export function newFolderName(now: number): string {
  return `${new Date(now).toISOString().replace(/[-:.]/g, "")}_${randomBytes(2).toString("hex")}`;
}

/** The folders of parts that consumers read. One is complete exactly while it has `_SUCCESS`. */
export class Drops {
  readonly #store: ObjectStore;
  readonly #target: string;

  constructor(store: ObjectStore, target: string) {
    this.#store = store;
    this.#target = target;
  }

  /** Those in the share that are named as Freshet names them. */
  async found(): Promise<string[]> {
    const keys = await listKeys(this.#store, this.#target);
    return [...new Set(keys.flatMap((key) => NAME.exec(key.slice(this.#target.length)) ?? []))];
  }

  /** Does nothing if it is complete, and otherwise starts again. */
  async write(folder: string, makeParts: () => Promise<readonly string[]>): Promise<void> {
    const prefix = `${this.#target}${folder}/`;
    const present = await listKeys(this.#store, prefix);
    if (present.includes(prefix + SUCCESS)) return;
    await removeAll(this.#store, present);
    for (const path of await makeParts()) await upload(this.#store, prefix + basename(path), path);
    await writeText(this.#store, prefix + SUCCESS, "");
  }

  async remove(folder: string): Promise<void> {
    const prefix = `${this.#target}${folder}/`;
    await removeAll(this.#store, [prefix + SUCCESS]);
    await removeAll(this.#store, await listKeys(this.#store, prefix));
  }
}

import { renameSync, writeFileSync } from "node:fs";
import { type FileHandle, open, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { systemCode } from "../../src/domain/errors.js";
import { flushFolders } from "../../src/workbench/flush.js";
import { statusOf } from "./file-status.js";
import type { FolderTree } from "./folder-tree.js";
import { temporaryName } from "./keys.js";

const PRUNE_RACE_ATTEMPTS = 10;

/** Puts the content in an empty temporary file, through its handle or its path. May be called twice. */
export type Fill = (handle: FileHandle, path: string) => Promise<void>;

/** Writes a file aside, flushes it, renames it into place and flushes its folder. */
export class AtomicWriter {
  readonly #tree: FolderTree;
  /** Mirrors the keys' folders, so that a leftover can be traced to its prefix. */
  #staging: FolderTree;

  /** When `staging` is `tree`, a temporary file lies beside its target. */
  constructor(tree: FolderTree, staging: FolderTree) {
    this.#tree = tree;
    this.#staging = staging;
  }

  async write(key: string, fill: Fill): Promise<void> {
    try {
      await this.#writeVia(this.#staging, key, fill);
    } catch (error) {
      // Only a rename tells for sure: two mounts of one device refuse it too.
      if (systemCode(error) !== "EXDEV") throw error;
      this.#staging = this.#tree;
      await this.#writeVia(this.#tree, key, fill);
    }
  }

  async #writeVia(staging: FolderTree, key: string, fill: Fill): Promise<void> {
    const target = join(this.#tree.root, key);
    const temporary = join(staging.root, dirname(key), temporaryName());
    // Fails on a path that is too long, before any folder is made for it.
    for (const path of [target, temporary]) statusOf(path);
    const changed = [dirname(target)];
    despitePruning(() => {
      const made = staging.makeParents(key);
      if (staging === this.#tree) changed.push(...made);
      writeFileSync(temporary, "", { flag: "wx" });
    });
    try {
      const handle = await open(temporary, "r+");
      await fill(handle, temporary)
        .then(() => handle.sync())
        .finally(() => handle.close());
      despitePruning(() => {
        changed.push(...this.#tree.makeParents(key));
        this.#tree.clearWay(key);
        renameSync(temporary, target);
      });
    } catch (error) {
      await rm(temporary, { force: true });
      staging.pruneParents(key);
      throw error;
    }
    await flushFolders(changed);
  }
}

/** Another process may prune a folder just after `step` has made it. */
function despitePruning(step: () => void): void {
  for (let attempt = 1; ; attempt++) {
    try {
      step();
      return;
    } catch (error) {
      if (systemCode(error) !== "ENOENT" || attempt === PRUNE_RACE_ATTEMPTS) throw error;
    }
  }
}

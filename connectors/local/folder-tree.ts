import { lstatSync, mkdirSync, readdirSync, realpathSync, rmdirSync, unlinkSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { systemCode } from "../../src/domain/errors.js";
import { statusOf, unlessAbsent } from "./file-status.js";
import { badKey } from "./keys.js";
import { Spellings } from "./spellings.js";

/**
 * Makes and prunes the folders that keys imply, without leaving the root. Every method is synchronous, so that within
 * one process a folder can't be pruned between being made and being filled.
 */
export class FolderTree {
  readonly root: string;
  readonly spellings: Spellings;

  constructor(root: string) {
    this.root = root;
    this.spellings = new Spellings(root);
  }

  /** Fails with `badKey` if writing `key` would replace a file, or enter a folder, that is spelled differently. */
  requireOwnSpelling(key: string): void {
    const clash = this.spellings.clashWith(key);
    if (clash === undefined) return;
    const ignored = key.normalize().startsWith(clash.normalize()) ? "Unicode normalisation" : "letter case";
    throw badKey(this.root, key, `it clashes with ${JSON.stringify(clash)}, since this file system ignores ${ignored}`);
  }

  /** Makes the folders above `key`, and returns those that gained an entry. */
  makeParents(key: string): string[] {
    const changed: string[] = [];
    const firstMade = statusOf(this.root) === undefined ? mkdirSync(this.root, { recursive: true }) : undefined;
    for (let made = this.root; firstMade !== undefined && made.startsWith(firstMade); made = dirname(made)) {
      changed.push(dirname(made));
    }
    for (const parent of parentsOf(key)) {
      const kind = this.#kindOf(parent, key);
      if (kind === "file") {
        throw badKey(this.root, key, `${JSON.stringify(parent)} is a file, and would have to be a folder`);
      }
      if (kind === "folder") continue;
      mkdirSync(join(this.root, parent), { recursive: true });
      changed.push(dirname(join(this.root, parent)));
    }
    return changed;
  }

  /** Removes a folder that is at the path of the file `key`, provided that it holds no file. */
  clearWay(key: string): void {
    const path = join(this.root, key);
    if (!statusOf(path)?.isDirectory()) return;
    if (lstatSync(path).isSymbolicLink()) throw badKey(this.root, key, "it is a link to a folder");
    const occupant = this.#firstFileIn(key);
    if (occupant !== undefined) throw badKey(this.root, key, `it is a folder, which holds ${JSON.stringify(occupant)}`);
    removeEmptyFolders(path);
  }

  /** Removes a file and the folders that this leaves empty. Returns the folder that lost an entry, if any did. */
  removeFile(key: string): string | undefined {
    if (this.spellings.clashWith(key) !== undefined) return undefined;
    // Empty folders are removed even if the file is absent: a killed run may have removed only the file.
    const path = join(this.root, key);
    let changed: string | undefined;
    if (this.hasParents(key) && lstatSync(path, { throwIfNoEntry: false }) && !statusOf(path)?.isDirectory()) {
      unlessAbsent(() => unlinkSync(path));
      changed = dirname(path);
    }
    changed = this.pruneParents(key) ?? changed;
    this.spellings.refresh(key);
    return changed;
  }

  /** Whether every folder above `key` exists. Fails with `badKey` if one is a link that leaves the root. */
  hasParents(key: string): boolean {
    return parentsOf(key).every((parent) => this.#kindOf(parent, key) === "folder");
  }

  /** Removes the empty folders above `key`, never the root. Returns the folder that lost an entry, if any did. */
  pruneParents(key: string): string | undefined {
    let changed: string | undefined;
    for (const parent of parentsOf(key).reverse()) {
      const path = join(this.root, parent);
      if (removeIfEmpty(path)) changed = dirname(path);
      else if (statusOf(path) !== undefined) break;
    }
    return changed;
  }

  #kindOf(parent: string, key: string): "absent" | "folder" | "file" {
    const path = join(this.root, parent);
    const entry = lstatSync(path, { throwIfNoEntry: false });
    if (entry === undefined) return "absent";
    if (!entry.isSymbolicLink()) return entry.isDirectory() ? "folder" : "file";
    if (!statusOf(path)?.isDirectory()) return "file";
    if (join(realpathSync.native(path), sep).startsWith(join(realpathSync.native(this.root), sep))) return "folder";
    throw badKey(this.root, key, `${JSON.stringify(parent)} is a link to a folder outside it`);
  }

  #firstFileIn(folder: string): string | undefined {
    for (const entry of readdirSync(join(this.root, folder), { withFileTypes: true })) {
      const key = `${folder}/${entry.name}`;
      const found = entry.isDirectory() ? this.#firstFileIn(key) : key;
      if (found !== undefined) return found;
    }
    return undefined;
  }
}

/** False when the folder is in use, absent, a link or a mount point, or isn't ours to remove. */
export function removeIfEmpty(path: string): boolean {
  try {
    rmdirSync(path);
    return true;
  } catch (error) {
    if (systemCode(error) === "EIO") throw error;
    return false;
  }
}

function removeEmptyFolders(path: string): void {
  for (const entry of readdirSync(path, { withFileTypes: true })) {
    if (entry.isDirectory()) removeEmptyFolders(join(path, entry.name));
  }
  rmdirSync(path);
}

/** "a/b/c" gives "a" and "a/b". */
function parentsOf(key: string): string[] {
  return [...key.matchAll(/\//g)].map((slash) => key.slice(0, slash.index));
}

import { lstatSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { unlessAbsent } from "./file-status.js";
import { MAX_NAME_BYTES } from "./keys.js";

/**
 * Finds where a file system treats two keys as one, as those of macOS and Windows do when only letter case or Unicode
 * normalisation differs. A folder is listed only if a second spelling of a name exists in it.
 */
export class Spellings {
  readonly #root: string;
  /** By folder: its names, under their folded form. */
  readonly #listed = new Map<string, Map<string, string[]>>();
  /** The folders that exist under no second spelling, and so needn't be checked again for each file. */
  readonly #distinct = new Set<string>();

  constructor(root: string) {
    this.#root = root;
  }

  /**
   * The existing file or folder, spelled differently, that the file system would confuse with `key` or a folder above
   * it.
   */
  clashWith(key: string): string | undefined {
    let parent = "";
    for (const name of key.split("/")) {
      const step = parent + name;
      if (!this.#distinct.has(step)) {
        const folder = join(this.#root, parent, ".");
        if (!exists(join(folder, name))) return undefined;
        if (variantsOf(name).some((variant) => exists(join(folder, variant)))) {
          const stored = this.#storedAs(folder, name, step === key);
          if (!stored.includes(name)) return parent + stored[0];
        } else if (step !== key) this.#distinct.add(step);
      }
      parent = `${step}/`;
    }
    return undefined;
  }

  /** Call it when `key` has been written or removed. */
  refresh(key: string): void {
    if (this.#listed.size === 0) return;
    for (let step = key; step !== "."; step = dirname(step)) {
      const path = join(this.#root, step);
      const [names, name] = [this.#listed.get(join(this.#root, dirname(step))), basename(step)];
      const others = names?.get(folded(name))?.filter((other) => other !== name) ?? [];
      const stored = exists(path) ? [...others, name] : others;
      if (stored.length > 0) names?.set(folded(name), stored);
      else names?.delete(folded(name));
    }
  }

  #storedAs(folder: string, name: string, isFile: boolean): string[] {
    const known = this.#listed.get(folder)?.get(folded(name));
    // A folder with the other spelling may have been removed since the listing.
    if (known && (isFile || known.includes(name))) return known;
    return this.#list(folder).get(folded(name)) ?? [name];
  }

  #list(folder: string): Map<string, string[]> {
    const names = new Map<string, string[]>();
    for (const name of readdirSync(folder)) names.set(folded(name), [...(names.get(folded(name)) ?? []), name]);
    this.#listed.set(folder, names);
    return names;
  }
}

function exists(path: string): boolean {
  return unlessAbsent(() => lstatSync(path, { throwIfNoEntry: false })) !== undefined;
}

/** Other spellings of a name that a folder could hold. */
function variantsOf(name: string): string[] {
  const asciiUpper = name.replace(/[a-z]/g, (letter) => letter.toUpperCase());
  const all = [asciiUpper, name.toUpperCase(), name.toLowerCase(), name.normalize("NFC"), name.normalize("NFD")];
  return [...new Set(all)].filter((variant) => variant !== name && Buffer.byteLength(variant) <= MAX_NAME_BYTES);
}

function folded(name: string): string {
  return name.normalize("NFD").toLowerCase().toUpperCase().normalize("NFD");
}

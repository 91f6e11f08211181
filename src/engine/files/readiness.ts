import type { SourceFile } from "../../domain/source-file.js";

/** `readyWhen`: which folders have their marker. Keys are relative to the entity's location. */
export class Readiness {
  readonly #marker: string;
  /** By folder, when its marker was written. */
  readonly #marked = new Map<string, number>();

  constructor(marker: string) {
    this.#marker = marker;
  }

  /** The markers that a listing of these prefixes might miss. */
  keysAbove(prefixes: readonly string[]): string[] {
    return [...new Set(prefixes.flatMap(foldersOf))].map((folder) => folder + this.#marker);
  }

  /** Hears of every file, whether or not the globs select it. */
  see({ key, modified }: SourceFile): void {
    if (isMarker(key, this.#marker)) this.#marked.set(key.slice(0, -this.#marker.length), modified);
  }

  /** A marker further up vouches only for what was written before it, since a later drop may lie below it too. */
  isReady({ key, modified }: SourceFile): boolean {
    const folders = foldersOf(key);
    const vouches = (folder: string): boolean => (this.#marked.get(folder) ?? -Infinity) >= modified;
    return this.#marked.has(folders.at(-1) ?? "") || folders.some(vouches);
  }
}

export function isMarker(key: string, marker: string | undefined): boolean {
  return key.slice(key.lastIndexOf("/") + 1) === marker;
}

/** From the root down to the key's own. */
function foldersOf(key: string): string[] {
  return ["", ...[...key.matchAll(/\//g)].map(({ index }) => key.slice(0, index + 1))];
}

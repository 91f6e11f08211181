import { type Dirent, readdirSync, statSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import { SECOND } from "../domain/duration.js";
import { systemCode } from "../domain/errors.js";
import { compileGlob, expandBraces } from "../domain/glob-syntax.js";

/** A file system's clock is coarse, so a folder that changed this recently may change again under the same stamp. */
const SETTLES_AFTER = 2 * SECOND;
const MOST_EXPANSIONS = 1000;

/** What a config was read from, so that a change can be noticed without reading it again. */
export class Inputs {
  readonly #files = new Map<string, string>();
  readonly #searches: { readonly search: GlobSearch; readonly found: readonly string[] }[] = [];

  /** Call it before the file is read. The file need not exist. */
  note(path: string): void {
    if (!this.#files.has(path)) this.#files.set(path, stampOf(path));
  }

  /** The files that a glob matches, in order. */
  find(folder: string, glob: string): readonly string[] {
    const search = new GlobSearch(folder, glob);
    let found: readonly string[] = [];
    try {
      found = search.run();
      return found;
    } finally {
      this.#searches.push({ search, found });
    }
  }

  /** Equal to `stampNow()` until a file changes, appears or goes. */
  get stampAsRead(): string {
    return [...this.#files.values(), ...this.#searches.map(({ found }) => found)].join();
  }

  /** It costs one `stat` for each file and for each folder that was searched. */
  stampNow(): string {
    return [...[...this.#files.keys()].map(stampOf), ...this.#searches.map(({ search }) => search.latest())].join();
  }
}

export function stampOf(path: string): string {
  try {
    const { ino, size, ctimeNs } = statSync(path, { bigint: true });
    return `${ino}:${size}:${ctimeNs}`;
  } catch {
    return "unreadable";
  }
}

/** One glob, followed step by step so that only the folders which could hold a match are listed. */
class GlobSearch {
  readonly #start: string;
  readonly #glob: string;
  readonly #folders = new Map<string, string>();
  /** The folders that have been walked, each with the steps that were left. */
  readonly #walked = new Set<string>();
  #found: readonly string[] = [];

  constructor(start: string, glob: string) {
    [this.#start, this.#glob] = [start, glob];
  }

  run(): readonly string[] {
    this.#folders.clear();
    this.#found = [];
    this.#walked.clear();
    const globs = expandBraces(this.#glob, MOST_EXPANSIONS);
    if (!globs) throw new Error("its braces stand for over 1,000 paths");
    const paths = globs.flatMap((glob) =>
      this.#walk(glob.startsWith("/") ? resolve(sep) : this.#start, glob.split("/")),
    );
    this.#found = [...new Set(paths)].sort();
    return this.#found;
  }

  latest(): readonly string[] {
    try {
      return [...this.#folders].some(([folder, stamp]) => stampOf(folder) !== stamp) ? this.run() : this.#found;
    } catch {
      return this.#found;
    }
  }

  #walk(at: string, [step, ...rest]: readonly string[]): string[] {
    if (step === undefined) return statSync(at, { throwIfNoEntry: false })?.isFile() ? [at] : [];
    if (["", ".", ".."].includes(step)) return this.#walk(join(at, step), rest);
    const visit = `${at}\0${[step, ...rest].join("/")}`;
    if (this.#walked.has(visit)) return [];
    this.#walked.add(visit);
    const entries = this.#list(at);
    if (step !== "**") {
      const pattern = compileGlob(step, { dot: false });
      return entries
        .filter(({ name }) => name === step || pattern.test(name))
        .flatMap(({ name }) => this.#walk(join(at, name), rest));
    }
    const inner = entries.filter((entry) => entry.isDirectory() && !entry.name.startsWith("."));
    return [
      ...this.#walk(at, rest.length > 0 ? rest : ["*"]),
      ...inner.flatMap(({ name }) => this.#walk(join(at, name), [step, ...rest])),
    ];
  }

  #list(folder: string): Dirent[] {
    const stamp = stampOf(folder);
    this.#folders.set(folder, stamp);
    try {
      if (Math.abs(Date.now() - statSync(folder).ctimeMs) < SETTLES_AFTER) this.#folders.set(folder, "unsettled");
      return readdirSync(folder, { withFileTypes: true });
    } catch (error) {
      if (systemCode(error) === "ENOENT" || systemCode(error) === "ENOTDIR") return [];
      throw error;
    }
  }
}

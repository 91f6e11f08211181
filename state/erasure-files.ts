import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import type { Erasure } from "../src/domain/erasure.js";
import { FreshetError } from "../src/domain/errors.js";

/** What outlasts a restore of the state. */
export interface SavedErasure {
  readonly erasure: Erasure;
  /** The places whose shares it has been through. */
  readonly reached: readonly string[];
  /** Whether it has finished under some state. */
  readonly wasFinished: boolean;
  /** Where the value was found that Freshet can't change. */
  readonly found: readonly string[];
}

/** A file for each erasure, beside the state's database. */
export class ErasureFiles {
  readonly #folder: string;

  constructor(stateDir: string) {
    this.#folder = join(stateDir, "erasures");
  }

  ids(): string[] {
    const names = existsSync(this.#folder) ? readdirSync(this.#folder) : [];
    return names.flatMap((name) => /^(\w+)\.json$/.exec(name)?.[1] ?? []);
  }

  has(id: string): boolean {
    return existsSync(join(this.#folder, `${id}.json`));
  }

  read(id: string): SavedErasure {
    const path = join(this.#folder, `${id}.json`);
    try {
      const saved = JSON.parse(readFileSync(path, "utf8")) as SavedErasure;
      if (saved.erasure.id === id && saved.erasure.conditions.length > 0) return saved;
      throw new Error("Not an erasure");
    } catch (cause) {
      const problem = `${path} records an erasure, and can't be read.`;
      throw new FreshetError("io", problem, "Put it back from a copy, or remove it and run that erasure again.", {
        cause,
      });
    }
  }

  write(saved: SavedErasure): void {
    const path = join(this.#folder, `${saved.erasure.id}.json`);
    const partial = `${path}.${process.pid}.partial`;
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    writeFileSync(partial, JSON.stringify(saved), { mode: 0o600, flush: true });
    renameSync(partial, path);
    const folder = openSync(this.#folder, "r");
    try {
      fsyncSync(folder);
    } finally {
      closeSync(folder);
    }
  }
}

import { appendFileSync, rmSync } from "node:fs";
import type { Workbench } from "../workbench.js";
import { MIB } from "./limits.js";
import { RowBuffer } from "./row-buffer.js";
import { spoolRelation } from "./spool-format.js";

const SPILL_BYTES = 2 * MIB;

interface Pile {
  readonly paths: string[];
  /** The one path that small files are appended to. */
  shared?: string;
  width: number;
  longest: number;
  bytes: number;
}

/** Holds scanned rows on disk, in piles that DuckDB reads in one scan each. A file joins a pile whole or not at all. */
export class Spool {
  /** The rows of the file being scanned that are not yet on disk. */
  readonly rows = new RowBuffer();
  readonly #bench: Workbench;
  readonly #piles = new Map<string, Pile>();
  #spilled: { readonly path: string; bytes: number } | undefined;

  constructor(bench: Workbench) {
    this.#bench = bench;
  }

  /** Keeps memory bounded. Call it between records. */
  spill(): void {
    if (this.rows.length < SPILL_BYTES) return;
    this.#spilled ??= { path: this.#bench.scratchPath("rows"), bytes: 0 };
    this.#spilled.bytes += this.#flush(this.#spilled.path);
  }

  /** Adds the scanned file, whose rows have at most `width` values, to a pile. */
  commit(name: string, width: number): void {
    const pile = this.#piles.get(name) ?? { paths: [], width: 0, longest: 0, bytes: 0 };
    this.#piles.set(name, pile);
    const isNew = this.#spilled !== undefined || pile.shared === undefined;
    const path = this.#spilled?.path ?? pile.shared ?? this.#bench.scratchPath("rows");
    if (!this.#spilled) pile.shared = path;
    if (isNew) pile.paths.push(path);
    pile.bytes += (this.#spilled?.bytes ?? 0) + this.#flush(path);
    pile.width = Math.max(pile.width, width);
    pile.longest = Math.max(pile.longest, this.rows.longest);
    this.#spilled = undefined;
    this.rows.longest = 0;
  }

  /** Forgets the rows scanned since the last commit. */
  discard(): void {
    if (this.#spilled) rmSync(this.#spilled.path, { force: true });
    this.#spilled = undefined;
    this.rows.length = 0;
    this.rows.longest = 0;
  }

  read(name: string): { readonly relation: string; readonly bytes: number } {
    const { paths, width, longest, bytes } = this.#piles.get(name) as Pile;
    return { relation: spoolRelation(paths, width, longest), bytes };
  }

  remove(): void {
    this.discard();
    for (const { paths } of this.#piles.values()) for (const path of paths) rmSync(path, { force: true });
  }

  #flush(path: string): number {
    const { bytes, length } = this.rows;
    appendFileSync(path, bytes.subarray(0, length));
    this.rows.length = 0;
    return length;
  }
}

import { appendFileSync, rmSync } from "node:fs";
import { dirname } from "node:path";
import { withFullFolder } from "../../domain/errors.js";
import { MIB } from "./limits.js";
import { RowBuffer } from "./row-buffer.js";
import type { ScanResult } from "./scanner.js";
import { type SpooledRows, spoolRelation } from "./spool-format.js";

const SPILL_BYTES = 2 * MIB;

export interface SpoolGroup extends SpooledRows {
  readonly paths: Set<string>;
  readonly bytes: number;
}

/**
 * Holds scanned rows on disk, in groups that DuckDB reads in one scan each. A file joins a group whole or not at all.
 */
export class Spool {
  /** The rows of the file being scanned that are not yet on disk. */
  readonly rows = new RowBuffer();
  readonly #newPath: () => string;
  readonly #spoolGroups = new Map<string, SpoolGroup>();
  /** By group: the one path that small files are appended to. */
  readonly #shared = new Map<string, string>();
  #spilled: { readonly path: string; bytes: number } | undefined;

  constructor(newPath: () => string) {
    this.#newPath = newPath;
  }

  /** Writes the buffered rows to disk once there are enough of them. Call it between records. */
  spill(): void {
    if (this.rows.length < SPILL_BYTES) return;
    this.#spilled ??= { path: this.#newPath(), bytes: 0 };
    this.#spilled.bytes += this.#flush(this.#spilled.path);
  }

  /** Adds the scanned file to its group, and returns what it added. */
  commit({ spoolGroup, width, isRagged }: ScanResult): SpoolGroup {
    const path = this.#spilled?.path ?? this.#shared.get(spoolGroup) ?? this.#newPath();
    if (!this.#spilled) this.#shared.set(spoolGroup, path);
    const bytes = (this.#spilled?.bytes ?? 0) + this.#flush(path);
    const added = { paths: new Set([path]), width, isRagged, longest: this.rows.longest, bytes };
    this.#spilled = undefined;
    this.rows.longest = 0;
    this.adopt(spoolGroup, added);
    return added;
  }

  /** Adds rows that are on disk already. */
  adopt(name: string, added: SpoolGroup): void {
    const spoolGroup = this.#spoolGroups.get(name) ?? { ...added, paths: new Set(), bytes: 0 };
    for (const path of added.paths) spoolGroup.paths.add(path);
    this.#spoolGroups.set(name, {
      ...spoolGroup,
      width: Math.max(spoolGroup.width, added.width),
      longest: Math.max(spoolGroup.longest, added.longest),
      bytes: spoolGroup.bytes + added.bytes,
    });
  }

  /** Forgets the rows scanned since the last commit. */
  discard(): void {
    if (this.#spilled) rmSync(this.#spilled.path, { force: true });
    this.#spilled = undefined;
    this.rows.length = 0;
    this.rows.longest = 0;
  }

  /** The rows of some groups, in one scan. */
  read(names: readonly string[]): { readonly relation: string; readonly bytes: number } {
    const groups = names.map((name) => this.#spoolGroups.get(name) as SpoolGroup);
    const width = Math.max(...groups.map((one) => one.width));
    const longest = Math.max(...groups.map((one) => one.longest));
    const isRagged = groups.some((one) => one.isRagged || one.width < width) || undefined;
    const paths = groups.flatMap((one) => [...one.paths]);
    const bytes = groups.reduce((sum, one) => sum + one.bytes, 0);
    return { relation: spoolRelation(paths, { width, longest, isRagged }), bytes };
  }

  remove(): void {
    this.discard();
    for (const { paths } of this.#spoolGroups.values()) for (const path of paths) rmSync(path, { force: true });
  }

  #flush(path: string): number {
    const { bytes, length } = this.rows;
    try {
      appendFileSync(path, bytes.subarray(0, length));
    } catch (error) {
      throw withFullFolder(error, dirname(path));
    }
    this.rows.length = 0;
    return length;
  }
}

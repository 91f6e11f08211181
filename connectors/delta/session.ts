import { rm } from "node:fs/promises";
import type { TableOpenOptions } from "../../src/ports/connector.js";
import { LazyWorkbench } from "../../src/workbench/session/lazy-workbench.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { DEFAULT_TUNING, type Tuning } from "./tuning.js";

export interface DeltaSessionOptions extends TableOpenOptions {
  readonly tuning?: Partial<Tuning>;
}

/** What all of a share's tables share: a DuckDB workbench, and local copies of a bucket's files, which never change. */
export class DeltaSession {
  readonly tuning: Tuning;
  readonly concurrency: number;
  /** Paths, by the place of the file that each is a copy of. */
  readonly copies = new Map<string, string>();
  readonly #lazy: LazyWorkbench;

  constructor(options: DeltaSessionOptions) {
    this.tuning = { ...DEFAULT_TUNING, ...options.tuning };
    this.concurrency = options.concurrency;
    // While it keeps rows in order, DuckDB can't limit a row group's bytes.
    this.#lazy = new LazyWorkbench({ ...options, unordered: true });
  }

  bench(): Promise<Workbench> {
    return this.#lazy.get();
  }

  async forget(place: string): Promise<void> {
    const path = this.copies.get(place);
    this.copies.delete(place);
    if (path !== undefined) await rm(path, { force: true });
  }

  close(): Promise<void> {
    return this.#lazy.close();
  }
}

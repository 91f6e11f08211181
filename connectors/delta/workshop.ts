import { rm } from "node:fs/promises";
import type { OpenOptions } from "../../src/ports/object-store.js";
import { LazyWorkbench } from "../../src/workbench/lazy-workbench.js";
import type { Workbench } from "../../src/workbench/workbench.js";
import { DEFAULT_TUNING, type Tuning } from "./tuning.js";

export interface WorkshopOptions extends OpenOptions {
  readonly scratch: string;
  readonly tuning?: Partial<Tuning>;
}

/** What all of a share's tables work with: DuckDB, and copies on disk of a bucket's files, which never change. */
export class Workshop {
  readonly tuning: Tuning;
  readonly concurrency: number;
  /** Paths, by the place of the file that each is a copy of. */
  readonly copies = new Map<string, string>();
  readonly #lazy: LazyWorkbench;
  #bench: Promise<Workbench> | undefined;

  constructor(options: WorkshopOptions) {
    this.tuning = { ...DEFAULT_TUNING, ...options.tuning };
    this.concurrency = options.concurrency;
    this.#lazy = new LazyWorkbench(options);
  }

  bench(): Promise<Workbench> {
    this.#bench ??= this.#lazy.get().then(async (bench) => {
      // To keep rows in order, DuckDB would hold them in memory, and couldn't limit a row group's bytes.
      await bench.run("SET preserve_insertion_order = false");
      return bench;
    });
    return this.#bench;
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

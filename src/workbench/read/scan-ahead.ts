import { setMaxListeners } from "node:events";
import { rmSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import type { Piscina } from "piscina";
import { SECOND } from "../../domain/duration.js";
import type { Workbench } from "../session/workbench.js";
import { extensionOf } from "./bytes/format.js";
import type { InputFile } from "./input-file.js";
import { MIB } from "./limits.js";
import type { ThreadResult, ThreadTask } from "./scan-thread.js";

/**
 * The fewest bytes for which threads pay: in each file, to cover handing it over, and in all, to cover starting them.
 */
export const WORTH_A_THREAD = { each: MIB / 4, inAll: 16 * MIB } as const;
const MOST_THREADS = 8;

let pool: Promise<Piscina<ThreadTask, ThreadResult>> | undefined;

/**
 * Scans large text files on every core. A JSON file that isn't clean is left to the caller, since its slots depend on the
 * files before it.
 */
export class ScanAhead {
  readonly #scans = new Map<InputFile, Promise<ThreadResult | undefined>>();
  readonly #paths: string[] = [];
  readonly #stopping = new AbortController();

  /** A file's id is its position in `files`. */
  constructor(bench: Workbench, files: readonly InputFile[], settings: Omit<ThreadTask, "file" | "id" | "path">) {
    const large = files.flatMap((file, id) => {
      const isText = settings.options.format === "csv" || !/^(parquet|avro|xls[xm]|json)$/.test(extensionOf(file.key));
      const size = isText ? (statSync(file.path, { throwIfNoEntry: false })?.size ?? 0) : 0;
      return size >= WORTH_A_THREAD.each ? [{ file, id, size }] : [];
    });
    if (large.length < 2 || large.reduce((sum, { size }) => sum + size, 0) < WORTH_A_THREAD.inAll) return;

    const signal = AbortSignal.any([this.#stopping.signal, ...(bench.signal ? [bench.signal] : [])]);
    setMaxListeners(0, signal);
    pool ??= startPool();
    for (const { file, id } of large) {
      const path = bench.scratchPath("rows");
      this.#paths.push(path);
      const scan = pool.then((threads) => threads.run({ ...settings, file, id, path }, { signal }));
      this.#scans.set(
        file,
        scan.catch(() => undefined),
      );
    }
  }

  /**
   * A thread's scan of the file, if there is one. A failed scan gives undefined too: an error loses its class between
   * threads, so the caller scans again to get it.
   */
  async of(file: InputFile): Promise<ThreadResult | undefined> {
    return this.#scans.get(file);
  }

  /** Stops the unfinished scans, and removes every scan's rows from disk. */
  remove(): void {
    this.#stopping.abort();
    for (const path of this.#paths) rmSync(path, { force: true });
  }
}

async function startPool(): NonNullable<typeof pool> {
  const { Piscina } = await import("piscina");
  return new Piscina({
    // package.json maps this to the compiled file.
    filename: createRequire(import.meta.url).resolve("#scan-thread"),
    minThreads: 0,
    maxThreads: Math.min(availableParallelism(), MOST_THREADS),
    idleTimeout: 10 * SECOND,
    recordTiming: false,
  });
}

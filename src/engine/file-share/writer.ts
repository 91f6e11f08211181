import pMap from "p-map";
import type { Ledger } from "../../../state/ledger.js";
import { explain, type FreshetError } from "../../domain/errors.js";
import { isSameFile, type LedgerRecord, UNKNOWN_VERSION } from "../../domain/ledger.js";
import { quoted } from "../../domain/phrases.js";
import type { KeyFailure } from "../../ports/object-store.js";
import type { Attempt } from "../delivery.js";
import { hasCode } from "../failure.js";
import type { Job } from "../job.js";
import type { Origin } from "./copy.js";
import type { FileTarget } from "./target.js";

const FLUSH = { files: 500, milliseconds: 500 } as const;
/** When this many more than are in flight fail in a row for a passing cause, the store is down, and not just a file. */
const PATIENCE = 8;

/** One file to put in the share. */
export interface Write {
  /** What the ledger says once it is there. */
  readonly record: LedgerRecord;
  origin(): Promise<Origin>;
  /** For a file that has changed since it was listed: the write that replaces this one, or none if it has gone. */
  again?(): Promise<Write | undefined>;
}

export interface WriterOptions {
  readonly ledger: Ledger;
  /** The generation that may still need the files which are replaced. */
  readonly earlier: string | undefined;
  readonly done?: Attempt["done"];
}

interface Started {
  readonly write: Write;
  readonly before: LedgerRecord | undefined;
}

/**
 * Copies files into the share, many at once. The ledger hears of each write before it begins, so whatever a kill
 * leaves in the share is known to be Freshet's. One file's failure doesn't stop the others.
 */
export class FileWriter {
  readonly #job: Job;
  readonly #target: FileTarget;
  readonly #options: WriterOptions;
  #failures: (KeyFailure & { readonly write: Write })[] = [];
  #settled: { readonly key: string; readonly record: LedgerRecord | undefined }[] = [];
  #flushedAt = Date.now();
  #failedInARow = 0;
  #halt: FreshetError | undefined;

  constructor(job: Job, target: FileTarget, options: WriterOptions) {
    this.#job = job;
    this.#target = target;
    this.#options = options;
  }

  get failures(): readonly KeyFailure[] {
    return this.#failures;
  }

  /** Whether some file failed that another attempt could deliver. None could, for a key that the share can't hold. */
  get hasSetbacks(): boolean {
    return this.#failures.some(({ error }) => error.code !== "badKey");
  }

  /** Throws only what makes going on pointless, and then only once every write in flight has ended. */
  async write(pages: AsyncIterable<readonly Write[]> | Iterable<readonly Write[]>): Promise<void> {
    const { concurrency } = this.#job.transfer;
    await pMap(this.#start(pages), (started) => this.#attempt(started), { concurrency });
    this.#flush();
    if (this.#halt) throw this.#halt;
  }

  /** A key may have clashed with a file or folder that has been removed since. */
  async retryClashes(): Promise<void> {
    const clashes = this.#failures.filter(({ error }) => error.code === "badKey");
    this.#failures = this.#failures.filter(({ error }) => error.code !== "badKey");
    await this.write([clashes.map(({ write }) => write)]);
  }

  async *#start(pages: AsyncIterable<readonly Write[]> | Iterable<readonly Write[]>): AsyncIterable<Started> {
    const { ledger } = this.#options;
    try {
      for await (const page of pages) {
        if (this.#halt) return;
        const started = page.map((write) => ({ write, before: ledger.get(write.record.key) }));
        const replaced = started.flatMap(({ write, before }) =>
          before && !isSameFile(before, write.record) ? before : [],
        );
        await this.#preserve(replaced);
        ledger.put(page.map(({ record }) => ({ ...record, version: UNKNOWN_VERSION, pending: "write" })));
        yield* started;
      }
    } catch (error) {
      this.#halt ??= explain(error, "Recording the files to deliver");
    }
  }

  async #attempt({ write, before }: Started): Promise<void> {
    const { key, size } = write.record;
    try {
      if (this.#halt) return this.#settle(key, before);
      const record = await this.#copy(write, before);
      this.#settle(key, record ?? before);
      this.#failedInARow = 0;
      const { done } = this.#options;
      if (done && record) {
        done.filesLoaded++;
        done.bytes += record.size;
      }
    } catch (thrown) {
      const error = explain(thrown, `Copying ${quoted(key)}`);
      // After any other failure the write may have landed, so it stays pending until the share is asked.
      if (hasCode(error, "badKey", "fileChanged")) this.#settled.push({ key, record: before });
      this.#failures.push({ key, error, write });
      this.#failedInARow += error.transient ? 1 : 0;
      const down = this.#failedInARow > this.#job.transfer.concurrency + PATIENCE;
      if (down || this.#job.signal.aborted || hasCode(error, "diskFull", "state")) this.#halt ??= error;
    }
    this.#job.context.progress.advance(size);
  }

  async #copy(write: Write, before: LedgerRecord | undefined): Promise<LedgerRecord | undefined> {
    try {
      await this.#target.write(write.record.key, await write.origin());
      return write.record;
    } catch (error) {
      if (!hasCode(error, "fileChanged") || !write.again) throw error;
    }
    const next = await write.again();
    if (!next) return undefined;
    await this.#preserve(before ? [before] : []);
    return this.#copy({ ...next, again: undefined }, before);
  }

  async #preserve(replaced: readonly LedgerRecord[]): Promise<void> {
    const { earlier } = this.#options;
    if (earlier !== undefined) await this.#target.preserve(earlier, replaced);
  }

  #settle(key: string, record: LedgerRecord | undefined): void {
    this.#settled.push({ key, record });
    if (this.#settled.length >= FLUSH.files || Date.now() - this.#flushedAt > FLUSH.milliseconds) this.#flush();
  }

  #flush(): void {
    const { ledger } = this.#options;
    const settled = this.#settled.splice(0);
    this.#flushedAt = Date.now();
    this.#job.state.transaction(() => {
      ledger.put(settled.flatMap(({ record }) => record ?? []));
      ledger.delete(settled.flatMap(({ key, record }) => (record ? [] : key)));
    });
  }
}

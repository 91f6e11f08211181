import pMap from "p-map";
import type { Ledger } from "../../../../state/ledger.js";
import type { Pages } from "../../../../state/pages.js";
import { explain, type FreshetError } from "../../../domain/errors.js";
import { isSameFile, type LedgerRecord, UNKNOWN_VERSION } from "../../../domain/ledger.js";
import { quoted } from "../../../domain/phrases.js";
import { bareFile, type SourceFile } from "../../../domain/source-file.js";
import type { KeyFailure } from "../../../ports/object-store.js";
import type { Origin } from "../../connections/store-files.js";
import { errorOf, hasCode } from "../../context/failure.js";
import type { Job } from "../../entity/job.js";
import type { RunReport } from "../../pipeline/attempt.js";
import { groupsOf, LOCAL_POOL, type Pool } from "../../tasks/pool.js";
import type { ShareFolder } from "./share-folder.js";

const FLUSH = { files: 500, milliseconds: 500 } as const;
/** The store counts as down once `concurrency` plus this many files have failed in a row as unreachable. */
const EXTRA_FAILURES_ALLOWED = 8;

/** One file to put in the share. */
export interface Write {
  /** The file's ledger record once it has been written. */
  readonly record: LedgerRecord;
  /** Where to copy from. Default: the source's file that the record describes. */
  origin?(): Promise<Origin>;
  /** For a file that has changed since it was listed: the write that replaces this one, or none if it has gone. */
  again?(): Promise<Write | undefined>;
}

interface WriterOptions {
  readonly ledger: Ledger;
  /** The generation that may still need the files which are replaced. */
  readonly earlier: string | undefined;
  readonly report?: Pick<RunReport, "count">;
}

interface Started {
  readonly write: Write;
  readonly before: LedgerRecord | undefined;
}

interface CopyFailure {
  readonly error: FreshetError;
  /** The failed copy certainly didn't change the share. Otherwise the write stays pending until the next run checks. */
  readonly isUntouched: boolean;
}

/**
 * Copies files into the share, many at once. Each write is recorded in the ledger before it begins, so whatever a kill
 * leaves in the share is known to be Freshet's. One file's failure doesn't stop the others.
 */
export class FileWriter {
  readonly #job: Job;
  readonly #folder: ShareFolder;
  readonly #options: WriterOptions;
  #failures: (KeyFailure & { readonly write: Write })[] = [];
  #settled: { readonly key: string; readonly record: LedgerRecord | undefined }[] = [];
  #flushedAt = Date.now();
  #failedInARow = 0;
  #halt: Error | undefined;

  constructor(job: Job, folder: ShareFolder, options: WriterOptions) {
    this.#job = job;
    this.#folder = folder;
    this.#options = options;
  }

  get failures(): readonly KeyFailure[] {
    return this.#failures;
  }

  /** Whether another attempt could deliver a file that failed. A key that the share can't hold fails every time. */
  get hasRetryableFailures(): boolean {
    return this.#failures.some(({ error }) => error.code !== "badKey");
  }

  /**
   * Copies files, and adds those that fail to `failures`. It throws only if the rest would fail too, and only once
   * every write in flight has ended. Only files from the source go to `pool`; others are copied in this process.
   */
  async write(pages: Pages<Write>, pool: Pool = LOCAL_POOL): Promise<void> {
    const unitSize = pool.unitSize(this.#job, "copy");
    const groups = groupsOf(this.#start(pages), unitSize, ({ write }) => write.record.size);
    await pMap(groups, (group) => this.#writeGroup(group, pool), { concurrency: unitSize.atOnce });
    this.#flush();
    if (this.#halt) throw this.#halt;
  }

  /** Writes again the files whose keys were refused, since the file or folder in their way may have been removed. */
  async retryClashes(): Promise<void> {
    const clashes = this.#failures.filter(({ error }) => error.code === "badKey");
    this.#failures = this.#failures.filter(({ error }) => error.code !== "badKey");
    await this.write([clashes.map(({ write }) => write)]);
  }

  async *#start(pages: Pages<Write>): AsyncIterable<Started[]> {
    const { ledger } = this.#options;
    try {
      for await (const page of pages) {
        if (this.#halt) return;
        const started = this.#job.state.snapshot(() =>
          page.map((write) => ({ write, before: ledger.get(write.record.key) })),
        );
        const replaced = started.flatMap(({ write, before }) =>
          before && !isSameFile(before, write.record) ? before : [],
        );
        await this.#preserve(replaced);
        ledger.put(started.map(pendingRecord));
        yield started;
      }
    } catch (error) {
      this.#halt ??= explain(error, "Recording the files to deliver");
    }
  }

  async #writeGroup(group: readonly Started[], pool: Pool): Promise<void> {
    if (this.#halt) {
      for (const { write, before } of group) this.#settle(write.record.key, before);
      return;
    }
    try {
      const failed = await this.#copy(group, pool);
      for (const started of group) {
        const failure = failed.get(started.write.record.key);
        if (!failure) this.#succeed(started.write.record);
        else if (!(await this.#tryAgain(started, failure, pool))) this.#fail(started, failure);
        this.#job.advance(started.write.record.size);
      }
      // A unit of many files is recorded at once, since workers keep no record of what they have copied.
      if (group.length > 1) this.#flush();
    } catch (error) {
      this.#halt ??= error instanceof Error ? error : explain(error, "Copying files");
    }
  }

  /** Copies a group of files, and gives the failures by key. It throws only if the pool itself has failed. */
  async #copy(group: readonly Started[], pool: Pool): Promise<Map<string, CopyFailure>> {
    const failed = new Map<string, CopyFailure>();
    const note = (key: string, error: FreshetError, isRepeat = false): void => {
      failed.set(key, { error, isUntouched: !isRepeat && hasCode(error, "badKey", "fileChanged", "archived") });
    };
    const files: SourceFile[] = [];
    for (const {
      write: { record, origin },
    } of group) {
      const { key } = record;
      try {
        if (origin) await this.#folder.write(key, await origin());
        else files.push(bareFile(record));
      } catch (error) {
        note(key, explain(error, `Copying ${quoted(key)}`));
      }
    }
    if (files.length === 0) return failed;
    const areNew = group.every(({ before }) => before === undefined);
    const { failures, isRepeat } = await pool.run(this.#job, { kind: "copy", files, areNew });
    for (const { key, error } of failures) note(key, errorOf(error), isRepeat);
    return failed;
  }

  /**
   * Retries a write whose file has changed since it was listed, and records the outcome. False for any other failure.
   */
  async #tryAgain({ write, before }: Started, { error, isUntouched }: CopyFailure, pool: Pool): Promise<boolean> {
    if (!hasCode(error, "fileChanged", "archived") || !write.again) return false;
    const { key } = write.record;
    let next: Write | undefined;
    try {
      next = await write.again();
      if (next) await this.#preserve(before ? [before] : []);
      if (next) this.#options.ledger.put([pendingRecord({ write: next, before })]);
    } catch (thrown) {
      this.#fail({ write, before }, { error: explain(thrown, `Copying ${quoted(key)}`), isUntouched });
      return true;
    }
    const failure = next && (await this.#copy([{ write: next, before }], pool)).get(key);
    if (failure) this.#fail({ write, before }, { ...failure, isUntouched: isUntouched && failure.isUntouched });
    else if (next) this.#succeed(next.record);
    else if (isUntouched) this.#settle(key, before);
    return true;
  }

  #succeed(record: LedgerRecord): void {
    this.#settle(record.key, record);
    this.#failedInARow = 0;
    this.#options.report?.count({ filesLoaded: 1, bytes: record.size });
  }

  #fail({ write, before }: Started, { error, isUntouched }: CopyFailure): void {
    const { key } = write.record;
    if (isUntouched) this.#settled.push({ key, record: before });
    this.#failures.push({ key, error, write });
    this.#failedInARow += error.code === "unreachable" ? 1 : 0;
    const down = this.#failedInARow > this.#job.transfer.concurrency + EXTRA_FAILURES_ALLOWED;
    if (down || this.#job.signal.aborted || hasCode(error, "diskFull", "state")) this.#halt ??= error;
  }

  async #preserve(replaced: readonly LedgerRecord[]): Promise<void> {
    const { earlier } = this.#options;
    if (earlier !== undefined) await this.#folder.preserve(earlier, replaced);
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

/**
 * The ledger record for a write in flight. The key may have the old file or the new, so its version is unknown unless
 * those are the same.
 */
function pendingRecord({ write: { record }, before }: Started): LedgerRecord {
  const known = before && isSameFile(before, record) ? before : { ...record, version: UNKNOWN_VERSION };
  return { ...known, pending: "write" };
}

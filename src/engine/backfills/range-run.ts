import type { SliceRecord } from "../../../state/slices.js";
import type { SliceOptions } from "../../domain/backfill.js";
import { explain, FreshetError } from "../../domain/errors.js";
import { Blocked } from "../../domain/plan.js";
import type { Slice } from "../../domain/slices.js";
import type { EarlyEnd, Publisher } from "../commit/publish.js";
import { inParallel } from "../connections/parallel.js";
import { hasCode } from "../context/failure.js";
import type { Monitoring } from "../entity/job-parts.js";
import type { Attempt } from "../pipeline/attempt.js";
import type { SliceReader, StagedSlice } from "../pipeline/slices.js";
import type { Stop } from "../tasks/stop.js";
import type { SliceProgress } from "./slice-progress.js";

/** When this many slices in a row fail as unreachable, the source or the share is down. */
const MOST_FAILURES_IN_A_ROW = 3;

/** What a `RangeRun` reads, records and publishes with. A dry run supplies its own. */
export interface RangeSteps {
  readonly reader: SliceReader;
  readonly progress: SliceProgress;
  readonly publish: Publisher;
  /** How much there is to read of a slice, in any measure. 0 if that is unknown. */
  sizeOf(slice: Slice): number;
}

/** The outcome of reading one slice. */
interface SliceResult {
  readonly record: SliceRecord;
  /** Why the slice failed, if it did. */
  readonly error?: Blocked | FreshetError;
}

/** One attempt at a range backfill, or its dry run: which slices are read when, and when they are published. */
export class RangeRun {
  readonly #job: Monitoring;
  readonly #attempt: Attempt;
  readonly #pace: SliceOptions;
  readonly #steps: RangeSteps;
  /** The slices that this attempt has read. It has held the lease since, so no sync has made them out of date. */
  readonly #results = new Map<Slice, SliceResult>();
  #failuresInARow = 0;

  constructor(job: Monitoring, attempt: Attempt, pace: SliceOptions, steps: RangeSteps) {
    this.#job = job;
    this.#attempt = attempt;
    this.#pace = pace;
    this.#steps = steps;
  }

  /** Gives undefined once each slice has been published, has been left alone, or has failed. */
  run(): Promise<EarlyEnd | undefined> {
    return this.#pace.sequential ? this.#oneByOne() : this.#allAtOnce();
  }

  hasRead(slice: Slice): boolean {
    return this.#results.has(slice);
  }

  /** Why a slice failed in this attempt, without any value from the data. */
  alertTextOf(slice: Slice): string | undefined {
    return this.#results.get(slice)?.error?.alertText;
  }

  async #oneByOne(): Promise<EarlyEnd | undefined> {
    const hasFailed = (): boolean => this.#steps.progress.having("failed").length > 0;
    const earlierEnd = await this.#publish();
    if (earlierEnd || hasFailed()) return earlierEnd;
    for (const slice of this.#queue()) {
      const stop = await this.#stage([slice]);
      if (stop) return stop;
      // An empty slice skips publishing, which goes through every slice's record. A long range may have thousands.
      if (this.#results.get(slice)?.record.status === "empty") continue;
      const end = await this.#publish();
      if (end || hasFailed()) return end;
    }
    return undefined;
  }

  async #allAtOnce(): Promise<EarlyEnd | undefined> {
    return (await this.#trial()) ?? (await this.#stage(this.#queue())) ?? this.#publish();
  }

  /** Reads the smallest slice first, and fails if that fails its checks. If it can't be read at all, the next is tried. */
  async #trial(): Promise<Stop | undefined> {
    if (this.#steps.progress.having("staged", "succeeded").length > 0) return undefined;
    const sizeOf = (slice: Slice): number => this.#steps.sizeOf(slice) || Number.MAX_SAFE_INTEGER;
    for (const slice of this.#queue().sort((a, b) => sizeOf(a) - sizeOf(b))) {
      const stop = await this.#stage([slice]);
      const { record, error } = this.#results.get(slice) ?? {};
      if (stop || record?.status === "staged") return stop;
      if (error instanceof Blocked || error?.code === "checkFailed") throw trialFailure(slice, error);
    }
    return undefined;
  }

  #stage(slices: readonly Slice[]): Promise<Stop | undefined> {
    return this.#attempt.executor.run({
      pending: slices,
      atOnce: this.#pace.maxActive,
      run: (slice) => this.#read(slice),
      checkpoint: (result) => this.#save(result),
    });
  }

  /** Reads one slice, and gives its failure as a result. It throws only where the other slices would fail too. */
  async #read(slice: Slice): Promise<SliceResult> {
    const job = this.#job;
    this.#steps.progress.put({ slice, status: "running" });
    try {
      const result = await this.#steps.reader.stage(slice);
      return { record: { slice, ...("status" in result ? result : { status: "staged", staging: result }) } };
    } catch (error) {
      if (job.signal.aborted || hasCode(error, "superseded", "diskFull", "state")) throw error;
      // A slice whose units were withdrawn from the workers hasn't failed, and the next attempt reads it again.
      if (this.#attempt.executor.halt()) return { record: { slice, status: "running" } };
      if (error instanceof Blocked) {
        return { record: { slice, status: "failed", error: { code: "checkFailed", message: error.message } }, error };
      }
      return { record: { slice, status: "failed", error: job.failure(error) }, error: explain(error, job.label) };
    }
  }

  #save(result: SliceResult): void {
    const { record, error } = result;
    if (record.status === "running") return;
    this.#steps.progress.put(record);
    this.#results.set(record.slice, result);
    const { log } = this.#job;
    const fields = { ...this.#job.names, backfill: this.#attempt.id, slice: record.slice };
    if (record.error) log.warn({ ...fields, cause: record.error.code }, "slice failed");
    else log.info(fields, `slice ${record.status}`);
    this.#failuresInARow = hasCode(error, "unreachable") ? this.#failuresInARow + 1 : 0;
    if (this.#failuresInARow >= MOST_FAILURES_IN_A_ROW) throw error;
  }

  /**
   * Publishes the staged slices, after reading again those that changed while other runs had the entity. It doesn't
   * yield meanwhile, or the rereading might never end.
   */
  async #publish(): Promise<EarlyEnd | undefined> {
    const { reader, progress, publish } = this.#steps;
    const earlier = this.#staged().filter(({ slice }) => !this.hasRead(slice));
    const outdated = earlier.length > 0 ? await reader.outdated(earlier) : [];
    await inParallel(outdated, this.#pace.maxActive, async (slice) => this.#save(await this.#read(slice)));
    const staged = this.#staged();
    if (staged.length + outdated.length === 0) return undefined;
    const halt = this.#attempt.executor.halt();
    if (halt || staged.length === 0) return halt;
    const end = await publish(await reader.update(staged));
    if (!end) progress.published(staged);
    return end;
  }

  #queue(): Slice[] {
    const slices = this.#steps.progress.having("queued").map(({ slice }) => slice);
    return this.#pace.order === "newest" ? slices.reverse() : slices;
  }

  #staged(): StagedSlice[] {
    const records = this.#steps.progress.having("staged");
    return records.flatMap(({ staging, ...slice }) => (staging ? { ...slice, staging } : []));
  }
}

function trialFailure(slice: Slice, error: Blocked | FreshetError): Error {
  const problem = `The trial slice, ${slice}, failed its checks, so the backfill stopped and changed nothing.`;
  const alertText = `${problem} ${error.alertText}`;
  return error instanceof Blocked
    ? new Blocked({ ...error.blocker, message: `${problem} ${error.message}` }, alertText)
    : new FreshetError("checkFailed", problem, error.message, { alertText });
}

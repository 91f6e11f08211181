import type { SliceRecord } from "../../../state/slices.js";
import { advice, adviceOf } from "../../domain/advice.js";
import type { SliceOptions } from "../../domain/backfill.js";
import { explain, FreshetError } from "../../domain/errors.js";
import { Blocked } from "../../domain/plan.js";
import type { Slice } from "../../domain/slices.js";
import type { EarlyEnd, Publisher } from "../commit/publish.js";
import { inParallel } from "../connections/parallel.js";
import { hasCode } from "../context/failure.js";
import { dataFree } from "../context/journal.js";
import type { Monitoring } from "../entity/job-parts.js";
import type { Attempt } from "../pipeline/attempt.js";
import type { SliceEstimate, SliceReader, StagedSlice } from "../pipeline/slices.js";
import type { Stop } from "../tasks/stop.js";
import { sliceGroups } from "./slice-groups.js";
import type { SliceProgress } from "./slice-progress.js";

/** When this many slices in a row fail as unreachable, the source or the share is down. */
const MOST_FAILURES_IN_A_ROW = 3;

/** What a `RangeRun` reads, records and publishes with. A dry run supplies its own. */
export interface RangeSteps {
  readonly reader: SliceReader;
  readonly progress: SliceProgress;
  readonly publish: Publisher;
  estimate(slice: Slice): SliceEstimate;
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
      const stop = await this.#stage([[slice]]);
      if (stop) return stop;
      // An empty slice skips publishing, which goes through every slice's record. A long range may have thousands.
      if (this.#results.get(slice)?.record.status === "empty") continue;
      const end = await this.#publish();
      if (end || hasFailed()) return end;
    }
    return undefined;
  }

  async #allAtOnce(): Promise<EarlyEnd | undefined> {
    return (await this.#trial()) ?? (await this.#stage(this.#groups())) ?? this.#publish();
  }

  /** Reads the smallest slice first, and fails if that fails its checks. If it can't be read at all, the next is tried. */
  async #trial(): Promise<Stop | undefined> {
    if (this.#steps.progress.having("staged", "succeeded").length > 0) return undefined;
    const sized = this.#queue().map((slice) => {
      const { bytes, rows } = this.#steps.estimate(slice);
      return { slice, size: bytes + rows || Number.MAX_SAFE_INTEGER };
    });
    for (const { slice } of sized.sort((a, b) => a.size - b.size)) {
      const stop = await this.#stage([[slice]]);
      const { record, error } = this.#results.get(slice) ?? {};
      if (stop || record?.status === "staged") return stop;
      if (error instanceof Blocked || error?.code === "checkFailed") throw trialFailure(slice, error);
    }
    return undefined;
  }

  /** Reads each group as one task. The slices of a group that fails are read again next, each alone. */
  async #stage(groups: readonly (readonly Slice[])[]): Promise<Stop | undefined> {
    const waiting = [...groups];
    function* pending(): Iterable<readonly Slice[]> {
      for (let group = waiting.shift(); group; group = waiting.shift()) yield group;
    }
    while (waiting.length > 0) {
      const stop = await this.#attempt.executor.run({
        pending: pending(),
        atOnce: this.#pace.maxActive,
        run: (group) => this.#read(group),
        checkpoint: (results, group) => {
          this.#save(results);
          if (results.every(({ record }) => record.status === "queued"))
            waiting.unshift(...(this.#pace.order === "newest" ? group.toReversed() : group).map((slice) => [slice]));
        },
      });
      if (stop) return stop;
    }
    return undefined;
  }

  /**
   * Reads some slices. One slice's failure is its result, and a failure of several queues them again. It throws only where
   * the other slices would fail too.
   */
  async #read(slices: readonly Slice[]): Promise<SliceResult[]> {
    const job = this.#job;
    const each = (fields: Omit<SliceRecord, "slice">, error?: SliceResult["error"]): SliceResult[] =>
      slices.map((slice) => ({ record: { slice, ...fields }, error }));
    this.#steps.progress.put(slices.map((slice) => ({ slice, status: "running" })));
    try {
      return [...(await this.#steps.reader.stage(slices))].map(([slice, result]) => ({
        record: { slice, ...("status" in result ? result : { status: "staged", staging: result }) },
      }));
    } catch (error) {
      if (job.signal.aborted || hasCode(error, "superseded", "diskFull", "state")) throw error;
      // A slice whose units were withdrawn from the workers hasn't failed, and the next attempt reads it again.
      if (this.#attempt.executor.halt()) return each({ status: "running" });
      if (slices.length > 1) return each({ status: "queued" });
      if (error instanceof Blocked)
        return each(
          { status: "failed", error: { code: "checkFailed", ...adviceOf(error.blocker), alertText: error.alertText } },
          error,
        );
      return each({ status: "failed", error: job.failure(error) }, explain(error, job.label));
    }
  }

  #save(results: readonly SliceResult[]): void {
    this.#steps.progress.put(results.map(({ record }) => record));
    for (const result of results) {
      const { record, error } = result;
      if (record.status === "running" || record.status === "queued") continue;
      this.#results.set(record.slice, result);
      const { log } = this.#job;
      const fields = { ...this.#job.names, backfill: this.#attempt.id, slice: record.slice };
      if (record.error) log.warn(dataFree({ ...fields, cause: record.error.code }), "slice failed");
      else log.info(dataFree(fields), `slice ${record.status}`);
      this.#failuresInARow = hasCode(error, "unreachable") ? this.#failuresInARow + 1 : 0;
      if (this.#failuresInARow >= MOST_FAILURES_IN_A_ROW) throw error;
    }
  }

  /**
   * Publishes the staged slices, after reading again those that changed while other runs had the entity. It doesn't
   * yield meanwhile, or the rereading might never end.
   */
  async #publish(): Promise<EarlyEnd | undefined> {
    const { reader, progress, publish } = this.#steps;
    const earlier = this.#staged().filter(({ slice }) => !this.hasRead(slice));
    const outdated = earlier.length > 0 ? await reader.outdated(earlier) : [];
    await inParallel(outdated, this.#pace.maxActive, async (slice) => this.#save(await this.#read([slice])));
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

  /** The queue, with small slices in groups. */
  #groups(): Slice[][] {
    const { reader, progress, estimate } = this.#steps;
    const queue = progress.having("queued").map(({ slice }) => slice);
    const groups = reader.readsTogether
      ? sliceGroups(queue, estimate, this.#pace.maxActive)
      : queue.map((one) => [one]);
    return this.#pace.order === "newest" ? groups.reverse() : groups;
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
    ? new Blocked({ ...error.blocker, ...advice`${problem} ${error.blocker}` }, alertText)
    : new FreshetError("checkFailed", problem, error, { alertText });
}

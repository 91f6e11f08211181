import type { SliceRecord } from "../../../state/slices.js";
import type { SliceOptions } from "../../domain/backfill.js";
import { explain, FreshetError, summaryOf } from "../../domain/errors.js";
import { counted } from "../../domain/phrases.js";
import { Blocked } from "../../domain/plan.js";
import type { SliceState } from "../../domain/slice-state.js";
import { describeSlices, type Slice } from "../../domain/slices.js";
import { inParallel } from "../connections/parallel.js";
import { hasCode } from "../context/failure.js";
import { answerUpstream } from "../entity/downstream.js";
import type { Job } from "../entity/job.js";
import type { Attempt } from "../pipeline/delivery.js";
import type { RangeWork, StagedSlice } from "../pipeline/slices.js";
import { Paused } from "./lock.js";
import type { SliceProgress } from "./slice-progress.js";

/** When this many slices in a row fail for a passing cause, the source or the share is down. */
const PATIENCE = 3;
const MOST_SHOWN = 10;

/** One turn of a range backfill, or its dry run. */
export class RangeRun {
  readonly #job: Job;
  readonly #work: RangeWork;
  readonly #attempt: Attempt;
  readonly #pace: SliceOptions;
  readonly #progress: SliceProgress;
  /** The slices that this turn has read. No sync can have overtaken them. */
  readonly #read = new Set<Slice>();
  /** Why each slice failed in this turn, as an alert may say it. */
  readonly #alertTexts = new Map<Slice, string>();
  #failedInARow = 0;

  constructor(job: Job, work: RangeWork, attempt: Attempt, pace: SliceOptions, progress: SliceProgress) {
    this.#job = job;
    this.#work = work;
    this.#attempt = attempt;
    this.#pace = pace;
    this.#progress = progress;
  }

  async run(): Promise<void> {
    await (this.#pace.sequential ? this.#oneByOne() : this.#allAtOnce());
    const answered = this.#progress
      .having("succeeded", "empty")
      .filter(({ slice, status }) => status === "empty" || this.#read.has(slice));
    if (!this.#attempt.dryRun) answerUpstream(this.#job, this.#attempt, new Set(answered.map(({ slice }) => slice)));
    const found = this.#progress.having("expired").filter(({ slice }) => this.#read.has(slice));
    for (const warning of expiredWarnings(found)) this.#attempt.warn(warning);
    const failed = this.#progress.having("failed");
    if (failed.length > 0) throw this.#failure(failed);
  }

  async #oneByOne(): Promise<void> {
    await this.#publish();
    const hasFailed = (): boolean => this.#progress.having("failed").length > 0;
    if (hasFailed()) return;
    for (const slice of this.#queue()) {
      // A look at the progress goes through every slice, and a long range may have thousands of empty ones.
      if ((await this.#next(slice)) === "empty") continue;
      await this.#publish();
      if (hasFailed()) return;
    }
  }

  async #allAtOnce(): Promise<void> {
    await this.#trial();
    await inParallel(this.#queue(), this.#pace.maxActive, (slice) => this.#next(slice));
    await this.#publish();
  }

  /** The smallest slice goes first. One that can't be read at all says nothing of the rest, so the next is tried. */
  async #trial(): Promise<void> {
    if (this.#progress.having("staged", "succeeded").length > 0) return;
    const sizeOf = (slice: Slice): number => {
      const { bytes, rows } = this.#work.estimate(slice);
      return bytes + rows || Number.MAX_SAFE_INTEGER;
    };
    for (const slice of this.#queue().sort((a, b) => sizeOf(a) - sizeOf(b))) {
      const outcome = await this.#next(slice);
      if (outcome === "staged") return;
      if (!(outcome instanceof Blocked) && !hasCode(outcome, "checkFailed")) continue;
      const verdict = `The trial slice, ${slice}, failed its checks, so the backfill stopped and changed nothing.`;
      const alertText = `${verdict} ${outcome.alertText}`;
      if (outcome instanceof Blocked)
        throw new Blocked({ ...outcome.blocker, message: `${verdict} ${outcome.message}` }, alertText);
      throw new FreshetError("checkFailed", verdict, outcome.message, { alertText });
    }
  }

  /** It gives way only once it has done something, so that a busy schedule can't starve it in turn. */
  #next(slice: Slice): Promise<unknown> {
    this.#job.checkpoint(this.#read.size > 0 ? "between" : "last");
    return this.#stage(slice);
  }

  /** Gives the slice's new status, or why it failed. Throws only what makes going on pointless. */
  async #stage(slice: Slice): Promise<unknown> {
    const job = this.#job;
    const save = (record: Omit<SliceRecord, "slice">): void => this.#progress.put({ slice, ...record });
    save({ status: "running" });
    try {
      const result = await this.#work.stage(this.#attempt, this.#progress.shadow, slice);
      const record = "status" in result ? result : { status: "staged" as const, staging: result };
      save(record);
      job.context.log.info({ ...job.names, backfill: this.#attempt.id, slice }, `slice ${record.status}`);
      this.#failedInARow = 0;
      return record.status;
    } catch (error) {
      if (job.signal.aborted || hasCode(error, "superseded", "diskFull", "state")) throw error;
      // A slice whose units were withdrawn from the workers hasn't failed.
      job.checkpoint("last");
      if (error instanceof Paused) throw error;
      const failure =
        error instanceof Blocked ? { code: "checkFailed" as const, message: error.message } : job.failure(error);
      save({ status: "failed", error: failure });
      this.#alertTexts.set(slice, (error instanceof Blocked ? error : explain(error, job.label)).alertText);
      job.context.log.warn({ ...job.names, backfill: this.#attempt.id, slice, cause: failure.code }, "slice failed");
      this.#failedInARow = hasCode(error, "unreachable") ? this.#failedInARow + 1 : 0;
      if (this.#failedInARow >= PATIENCE) throw error;
      return error;
    } finally {
      this.#read.add(slice);
    }
  }

  /** Catches up with what happened while others had the entity, and doesn't give way again until it has published. */
  async #publish(): Promise<void> {
    const earlier = this.#staged().filter(({ slice }) => !this.#read.has(slice));
    const outdated = earlier.length > 0 ? await this.#work.outdated(this.#attempt, this.#progress.shadow, earlier) : [];
    await inParallel(outdated, this.#pace.maxActive, (slice) => this.#stage(slice));
    const staged = this.#staged();
    if (staged.length === 0) return;
    this.#job.checkpoint("last");
    await this.#work.publish(this.#attempt, this.#progress.shadow, staged);
    this.#progress.published(staged);
  }

  #queue(): Slice[] {
    const slices = this.#progress.having("queued").map(({ slice }) => slice);
    return this.#pace.order === "newest" ? slices.reverse() : slices;
  }

  #staged(): StagedSlice[] {
    return this.#progress.having("staged").flatMap(({ staging, ...slice }) => (staging ? { ...slice, staging } : []));
  }

  #failure(failed: readonly SliceState[]): FreshetError {
    const lines = (why: (state: SliceState) => string | undefined): string => {
      const shown = failed.slice(0, MOST_SHOWN).map((state) => `\n  ${state.slice}: ${why(state)}`);
      if (failed.length > MOST_SHOWN) shown.push(`\n  … and ${failed.length - MOST_SHOWN} more.`);
      return shown.join("");
    };
    const unreached = this.#progress.having("queued").map(({ slice }) => slice);
    const rest = unreached.length > 0 ? `It stopped before ${describeSlices(unreached)}. ` : "";
    if (this.#attempt.dryRun)
      return new FreshetError(
        "slicesFailed",
        `${counted(failed.length, "slice")} would fail:${lines(({ error }) => error?.message)}\n `,
        "Correct that first.",
      );
    const problem = `${counted(failed.length, "slice")} failed, and kept ${failed.length === 1 ? "its" : "their"} old data:`;
    const retry = `${rest}Correct that, and run \`freshet backfills retry ${this.#attempt.id}\`.`;
    const withoutData = lines(
      ({ slice, error }) => this.#alertTexts.get(slice) ?? summaryOf(error?.code ?? "internal"),
    );
    return new FreshetError("slicesFailed", `${problem}${lines(({ error }) => error?.message)}\n `, retry, {
      alertText: `${problem}${withoutData}\n  ${retry}`,
    });
  }
}

export function expiredWarnings(slices: readonly SliceState[]): string[] {
  const expired = slices.filter(({ status }) => status === "expired");
  return [...new Set(expired.map(({ message }) => message))].map((message) => {
    const dates = describeSlices(expired.filter((one) => one.message === message).map(({ slice }) => slice));
    return `Left alone: ${dates}. ${message}`;
  });
}

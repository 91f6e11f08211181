import { advice, joinAdvice, type Wording } from "../../domain/advice.js";
import { FreshetError, summaryOf } from "../../domain/errors.js";
import type { Advice } from "../../domain/next-step.js";
import { counted } from "../../domain/phrases.js";
import type { SliceState } from "../../domain/slice-state.js";
import { describeSlices } from "../../domain/slices.js";
import type { EarlyEnd, Publisher } from "../commit/publish.js";
import { answerUpstream } from "../entity/downstream.js";
import type { EntityRecords, Monitoring } from "../entity/job-parts.js";
import { sliceStates } from "../entity/slicing.js";
import type { Attempt } from "../pipeline/attempt.js";
import type { Delivery } from "../pipeline/delivery.js";
import type { Source } from "../pipeline/source.js";
import { expiredWarnings, idleWarnings } from "../plan/plan-range.js";
import type { PlannedWork } from "../plan/run-plan.js";
import { RangeRun, type RangeSteps } from "./range-run.js";
import { progressInMemory, type SliceProgress, shadowGeneration, storedProgress } from "./slice-progress.js";

const MOST_SHOWN = 10;

type SlicesWork = Extract<PlannedWork, { kind: "slices" }>;

/** Carries out a range backfill's plan. It fails at the end if any slice has failed. */
export async function runRange(
  job: EntityRecords & Monitoring,
  { source, target }: Delivery,
  { work, pace, due }: SlicesWork,
  attempt: Attempt,
  publish: Publisher,
): Promise<EarlyEnd | undefined> {
  const shadow = target.openShadow(shadowGeneration(job, target, attempt), attempt);
  const progress = storedProgress(job, attempt);
  const run = new RangeRun(job, attempt, pace, { ...readSteps(source, work, shadow, attempt), progress, publish });
  const end = await run.run();
  if (end) return end;

  const answered = progress
    .having("succeeded", "empty")
    .filter((one) => one.status === "empty" || run.hasRead(one.slice));
  answerUpstream(job, attempt, new Set(answered.map(({ slice }) => slice)));
  warnOfExpired(run, progress, attempt);
  if (due.length > 0) for (const warning of idleWarnings(sliceStates(job.state, attempt.id))) attempt.warn(warning);
  const failed = progress.having("failed");
  if (failed.length > 0) throw slicesFailed(run, failed, progress.having("queued"), attempt.id);
  return undefined;
}

/** As `runRange`, for a dry run, which keeps its slices and its progress in this process. `found` gets those left alone. */
export async function previewRange(
  job: Monitoring,
  { source, target }: Delivery,
  { work, pace, due }: SlicesWork,
  attempt: Attempt,
  publish: Publisher,
  found: (leftAlone: readonly SliceState[]) => void,
): Promise<EarlyEnd | undefined> {
  const progress = progressInMemory(due);
  const steps = { ...readSteps(source, work, target.previewShadow(attempt), attempt), progress, publish };
  const run = new RangeRun(job, attempt, { ...pace, maxActive: 1 }, steps);
  const end = await run.run();
  if (end) return end;

  warnOfExpired(run, progress, attempt);
  found(progress.having("expired", "empty"));
  const failed = progress.having("failed");
  if (failed.length === 0) return undefined;
  const problem = advice`${counted(failed.length, "slice")} would fail:${lines(failed, ({ error }) => error)}\n `;
  throw new FreshetError("slicesFailed", problem, "Correct that first.");
}

function readSteps(
  { slices }: Source,
  work: unknown,
  shadow: unknown,
  attempt: Attempt,
): Pick<RangeSteps, "reader" | "estimate"> {
  return { reader: slices.reader(work, shadow, attempt), estimate: (slice) => slices.estimate(work, slice) };
}

/** The plan has warned of the slices that it knew to have expired. This adds those that only reading has shown. */
function warnOfExpired(run: RangeRun, progress: SliceProgress, { warn, spec }: Attempt): void {
  const found = progress.having("expired").filter(({ slice }) => run.hasRead(slice));
  for (const warning of expiredWarnings(found, spec)) warn(warning);
}

function slicesFailed(
  run: RangeRun,
  failed: readonly SliceState[],
  unreached: readonly SliceState[],
  backfill: string,
): FreshetError {
  const problem = `${counted(failed.length, "slice")} failed, and kept ${failed.length === 1 ? "its" : "their"} old data:`;
  const rest = unreached.length > 0 ? `It stopped before ${describeSlices(unreached.map(({ slice }) => slice))}. ` : "";
  const retry = advice`${rest}Correct that, and run ${{ action: "retry", backfillId: backfill }}.`;
  const withoutData = lines(
    failed,
    ({ slice, error }) => run.alertTextOf(slice) ?? summaryOf(error?.code ?? "internal"),
  );
  return new FreshetError("slicesFailed", advice`${problem}${lines(failed, ({ error }) => error)}\n `, retry, {
    alertText: advice`${problem}${withoutData}\n  ${retry}`,
  });
}

function lines(failed: readonly SliceState[], why: (state: SliceState) => Wording | undefined): Advice {
  const shown: Wording[] = failed.slice(0, MOST_SHOWN).map((state) => advice`\n  ${state.slice}: ${why(state) ?? ""}`);
  if (failed.length > MOST_SHOWN) shown.push(`\n  … and ${failed.length - MOST_SHOWN} more.`);
  return joinAdvice(shown, "");
}

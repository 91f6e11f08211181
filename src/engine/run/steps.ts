import type { Backfill } from "../../../state/backfills.js";
import { advice, offering } from "../../domain/advice.js";
import type { Consent } from "../../domain/consent.js";
import { FreshetError } from "../../domain/errors.js";
import { FULL_BACKFILL } from "../../domain/next-step.js";
import { Blocked } from "../../domain/plan.js";
import { entitlementOf } from "../../domain/receipt.js";
import type { Run } from "../../domain/run.js";
import { type EntitySnapshot, isRevision, type RunSpec } from "../../domain/run-spec.js";
import type { BackfillLock } from "../backfills/lock.js";
import { runRange } from "../backfills/range.js";
import { endWithRun, startBackfill } from "../backfills/records.js";
import { adopt } from "../commit/adoption.js";
import { type EarlyEnd, publisher, type ShareDiffers } from "../commit/publish.js";
import type { Context } from "../context/context.js";
import { hasCode } from "../context/failure.js";
import type { EntityConfig } from "../entity/job-parts.js";
import { storeObservations } from "../plan/observations.js";
import { withoutSlices } from "../plan/plan-range.js";
import { planRun } from "../plan/plan-run.js";
import type { RunPlan } from "../plan/run-plan.js";
import { summarizePlan } from "../plan/summary.js";
import { withWorkers } from "../tasks/coordinator.js";
import { Executor } from "../tasks/executor.js";
import { LOCAL_POOL, type Pool } from "../tasks/pool.js";
import type { StopCheck } from "../tasks/stop.js";
import { copyWhileListing } from "./early-copy.js";
import { executePlan } from "./execute.js";
import type { ObservedEntity } from "./locked-entity.js";
import { observe } from "./observe.js";
import type { RunRecord } from "./run-record.js";

/** A run whose source changes under it is observed and planned again, this many times in all. */
const MOST_TRIES = 3;

/** A backfill has stopped to let another run have the entity. It goes on later, as the same run. */
export interface Yielded {
  readonly kind: "yield";
  readonly backfill: Backfill;
  readonly record: RunRecord;
}

/** How one try at planning and executing has ended. */
type Step =
  /** The plan has been carried out, or it has blockers. */
  | { readonly kind: "done" }
  /** A range backfill or a repair is blocked before it was ever stored, and leaves no record. */
  | { readonly kind: "refused" }
  /** A listed file changed before it was read. */
  | { readonly kind: "replan" }
  | { readonly kind: "failed"; readonly error: unknown }
  | EarlyEnd;

/** The loop of one run: plan, execute, and act on the step's result. It reports failure and never throws. */
export async function runSteps(
  first: ObservedEntity,
  firstSpec: RunSpec,
  lock: BackfillLock,
  record: RunRecord,
): Promise<{ readonly kind: "done"; readonly run: Run } | Yielded | ShareDiffers> {
  const { job, delivery } = first;
  const claimed = (): Backfill | undefined => (lock.id === undefined ? undefined : job.state.backfills.get(lock.id));
  let [entity, spec] = [first, firstSpec];
  const mode = spec.options?.mode ?? "full";
  const kind = spec.kind === "backfill" && mode !== "full" ? mode : spec.kind;
  job.purpose = { kind, run: record.id, entitlement: entitlementOf(spec.definition) };
  const observeAgain = async (): Promise<void> => {
    const snapshot = entity.unchecked ? entity.snapshot : await observe(job, delivery);
    const warnings = [...new Set([...entity.snapshot.warnings, ...snapshot.warnings])];
    entity = { ...entity, snapshot: { ...snapshot, warnings } };
    spec = { ...spec, record: claimed() };
  };
  let step: Step;
  try {
    if (await copyWhileListing(entity, spec, lock, record)) await observeAgain();
    for (let tries = 1; ; tries++) {
      step = await planAndExecute(entity, spec, lock, record, !isRevision(spec) && tries < MOST_TRIES);
      if (step.kind !== "replan") break;
      delivery.source.forget();
      await observeAgain();
    }
    // A backfill that was resumed while its units were ending goes on as if it had yielded.
    const backfill = step.kind === "yield" || step.kind === "paused" ? claimed() : undefined;
    if (backfill && (step.kind === "yield" || backfill.status === "running"))
      return { kind: "yield", backfill, record };
  } catch (error) {
    step = { kind: "failed", error: spec.kind === "sync" ? withAdvice(job, entity.snapshot, error) : error };
  } finally {
    job.progress.stop();
  }
  if (step.kind === "shareDiffers") return step;
  if (step.kind === "refused") return { kind: "done", run: record.answer("blocked") };
  // A lost lease aborts the work in flight, whose own error says only that it was interrupted.
  const lostLease = job.signal.reason instanceof FreshetError ? job.signal.reason : undefined;
  const run = step.kind === "done" ? record.end() : record.endWith(lostLease ?? causeOf(step, lock));
  return { kind: "done", run: endBackfillWith(job.context, lock, record, run) };
}

async function planAndExecute(
  entity: ObservedEntity,
  spec: RunSpec,
  lock: BackfillLock,
  record: RunRecord,
  mayReplan: boolean,
): Promise<Step> {
  const { job, delivery, snapshot } = entity;
  if (spec.record) {
    record.join(spec.record.id);
    lock.claim(spec.record.id);
  }
  const { summary, plan, consent } = await planRun(job, delivery.source, snapshot, spec);
  record.planned(summary);
  const isBlocked = !plan || summary.blockers.length > 0;
  if (isBlocked && isRevision(spec) && !spec.record) return { kind: "refused" };
  if (plan?.observations) storeObservations(job, snapshot, plan.observations);
  if (isBlocked) return { kind: "done" };

  if (spec.kind !== "sync") {
    const admitted = { snapshot, spec, forecast: plan.forecast, consent: { ...plan.circumstances, consent } };
    const started = startBackfill(job, admitted, lock);
    if (started.kind !== "done") return started;
    record.join(started.value.id);
  }
  record.start();
  try {
    const end = await execute(entity, { spec, plan, consent }, lock.check, record);
    if (plan.work.kind === "slices" && record.backfillId) {
      const expired = job.state.slices.of(record.backfillId, ["expired"]);
      const forecast = withoutSlices(plan.forecast, delivery.source.slices, plan.work.work, expired);
      record.planned(summarizePlan(job, snapshot, spec, forecast));
    }
    return end ?? { kind: "done" };
  } catch (error) {
    if (mayReplan && hasCode(error, "fileChanged", "archived")) return { kind: "replan" };
    throw error;
  }
}

/** Adopts an untracked share, and carries out the plan. Only a backfill uses the config's workers. */
async function execute(
  { job, delivery, snapshot: observed, unchecked }: ObservedEntity,
  { spec, plan, consent }: { readonly spec: RunSpec; readonly plan: RunPlan; readonly consent: Consent },
  check: StopCheck,
  record: RunRecord,
): Promise<EarlyEnd | undefined> {
  const id = record.backfillId ?? record.id;
  const snapshot = observed.untracked ? await adopt(job, delivery.target, observed, observed.untracked) : observed;
  const work = (pool: Pool): Promise<EarlyEnd | undefined> => {
    const attempt = { ...record.report, id, snapshot, spec, consent, executor: new Executor(check, pool) };
    return executePlan(job, delivery, plan, attempt, {
      publish: publisher(job, delivery, attempt, unchecked),
      range: runRange,
    });
  };
  return spec.kind === "backfill" ? withWorkers(job, { id, forecast: plan.forecast, check }, work) : work(LOCAL_POOL);
}

/** What a run's record says of a step that ended it early. */
function causeOf(
  step: Exclude<EarlyEnd, ShareDiffers> | Extract<Step, { kind: "failed" }>,
  { id }: BackfillLock,
): unknown {
  switch (step.kind) {
    case "failed":
      return step.error;
    case "blocked":
      return new Blocked(step.blocker);
    case "paused":
      return new Blocked({
        code: "paused",
        ...advice`The backfill was paused. Go on with ${{ action: "resume", backfillId: String(id) }}.`,
      });
    case "cancelled":
      return new FreshetError("interrupted", step.message, "It publishes no more.");
    case "yield":
      return new Error("Only a stored backfill can yield");
  }
}

/** Ends the claimed backfill, if there is one, as its run has ended. Gives the run with its slices' final states. */
export function endBackfillWith(context: Context, lock: BackfillLock, record: RunRecord, run: Run): Run {
  const { id } = lock;
  if (id === undefined) return run;
  try {
    endWithRun(context, id, run);
    return record.refresh(run);
  } catch {
    // With the state unwritable, the backfill counts as cut off, and the run's own outcome is what matters.
    return run;
  } finally {
    lock.release();
  }
}

function withAdvice(job: EntityConfig, { reasons }: EntitySnapshot, error: unknown): unknown {
  if (reasons.length === 0 || !hasCode(error, "badFile")) return error;
  const backfill = advice`A backfill is recommended, and may be what this needs: ${job.step(FULL_BACKFILL)}.`;
  // The file's own fix comes first, and most of those are settings.
  return new FreshetError(error.code, offering(error, job.step({ action: "edit" })), backfill, {
    cause: error,
    alertText: advice`${error.alertText} ${backfill}`,
  });
}

import { namesOf, type Selected } from "../../config/config.js";
import { FreshetError } from "../../domain/errors.js";
import type { Run } from "../../domain/run.js";
import { type EntitySnapshot, isRevision, type Request, type RunSpec, runSpecsFor } from "../../domain/run-spec.js";
import { followAccess, rememberPlacement } from "../access/grants.js";
import { noteBlockedBackfill } from "../backfills/blocked.js";
import { BackfillLock, GivingWay, Paused } from "../backfills/lock.js";
import { endWithRun, requestFor, startBackfill } from "../backfills/records.js";
import { adopt } from "../commit/adoption.js";
import { abandonBackfill, clearWorkFolder } from "../commit/cleanup.js";
import type { Context } from "../context/context.js";
import { failureOf, hasCode } from "../context/failure.js";
import { journaled } from "../context/journal.js";
import { renameWarnings } from "../context/renames.js";
import { refuseStopped } from "../context/stoppage.js";
import { Job, labelOf } from "../entity/job.js";
import { withLease } from "../entity/lease.js";
import { TRUE_LABEL } from "../entity/snapshot.js";
import type { Delivery, Planned } from "../pipeline/delivery.js";
import { type Gated, planRun } from "../plan/plan-run.js";
import { announce } from "../plan/recommendation.js";
import { withWorkers } from "../tasks/coordinator.js";
import { openDelivery } from "../wiring.js";
import { conclude } from "./conclusion.js";
import { noteFailedRun } from "./failed-run.js";
import { observe } from "./observe.js";
import { amendRun, RunRecord } from "./run-record.js";

/** A source that changes under a run is observed and planned again, this many times in all. */
const MOST_TRIES = 3;

/** An entity while a command holds its lease. */
export interface Turn {
  readonly job: Job;
  readonly delivery: Delivery;
  readonly snapshot: EntitySnapshot;
  readonly lock: BackfillLock;
}

/** Runs one entity: one run, or a blocked backfill and then a sync. It reports failure and never throws. */
export async function runEntity(given: Context, selected: Selected, request: Request): Promise<Run[]> {
  const names = namesOf(selected);
  const context = journaled(given, names);
  const runs = await runInTurns(context, selected, request);
  const last = runs.at(-1);
  if (last) noteFailedRun(context, request, last);
  if (!last || last.status === "failed" || context.signal.aborted) return runs;
  const failures = await followAccess(context, names, last).then(
    (unrevoked) => unrevoked.map(({ error }) => error),
    (error: unknown) => [failureOf(context, error, labelOf(names))],
  );
  if (failures.length === 0) return runs;
  const warnings = failures.map(
    ({ message }) => `Checking the grants failed, and the next run will try again. ${message}`,
  );
  const amended = { ...last, warnings: [...last.warnings, ...warnings] };
  amendRun(context, amended);
  return runs.with(-1, amended);
}

async function runInTurns(context: Context, selected: Selected, first: Request): Promise<Run[]> {
  const lock = new BackfillLock(context);
  let request = first;
  try {
    if (first.record) lock.claim(first.record.id);
    await revokeFirst(context, selected);
    for (;;) {
      // Nobody is waiting for the answer of a stored backfill, so it outwaits a long sync.
      const wait = lock.run ? "last" : request.record ? Number.POSITIVE_INFINITY : context.leaseWait;
      try {
        return await takeTurn(context, selected, { lock, wait }, (turn) => runRequest(turn, request));
      } catch (error) {
        const backfill = error instanceof GivingWay && lock.id ? context.state.backfills.get(lock.id) : undefined;
        if (!backfill) throw error;
        context.log.info({ ...namesOf(selected), backfill: backfill.id }, "giving way to another run");
        request = requestFor(backfill);
      }
    }
  } catch (error) {
    const kind = request.kind === "run" ? "sync" : request.kind;
    const record = lock.run ?? new RunRecord(context, namesOf(selected), { kind, trigger: null });
    if (request.record) record.join(request.record.id);
    return [endRun(context, lock, record, { error })];
  } finally {
    lock.release();
  }
}

/** Nothing new is delivered while someone who has been taken out of the config can still read it. */
async function revokeFirst(context: Context, selected: Selected): Promise<void> {
  const { route } = selected.entity;
  const here = route instanceof FreshetError ? undefined : route.definition.shareLocation;
  const error = (await followAccess(context, namesOf(selected))).find(({ place }) => place === here)?.error;
  const problem = "The share's grants couldn't be brought into line with the config.";
  if (error) throw new FreshetError(error.code, problem, error.message, { alertText: problem });
}

/** Takes the entity's lease, recovers from any run that was cut off, and does `work`. */
export function takeTurn<Result>(
  context: Context,
  selected: Selected,
  { lock, wait }: { readonly lock: BackfillLock; readonly wait: number | "last" },
  work: (turn: Turn) => Promise<Result>,
): Promise<Result> {
  return withLease(context, namesOf(selected), wait, (lease) =>
    Job.with(context, selected, lease, async (job) => {
      refuseStopped(job.state, selected, "retired");
      await clearWorkFolder(job);
      job.own({ close: () => clearWorkFolder(job) });
      const delivery = await openDelivery(job);
      const observed = await observe(job, delivery);
      rememberPlacement(job, observed);
      const snapshot = { ...observed, warnings: [...observed.warnings, ...renameWarnings(job, selected)] };
      return work({ job, delivery, lock, snapshot });
    }),
  );
}

export async function runRequest(turn: Turn, request: Request): Promise<Run[]> {
  const { job, delivery, snapshot } = turn;
  refuseStopped(job.state, job);
  if (!job.entity.backfillLabels.includes(true)) job.state.flags.rearm(job.id, TRUE_LABEL);
  const building = job.state.backfills.building(job.id);
  if (building && building.fingerprint !== snapshot.fingerprint) abandonBackfill(job, "its definition has changed");

  const [first, fallback] = runSpecsFor(snapshot, request);
  // An `overwrite` sync reads everything, so what still stands after it is all that is worth saying.
  const maySettle = first.kind === "sync" && first.definition.pattern === "overwrite";
  if (!maySettle) await announce(job, delivery, snapshot);
  const run = await runSpec(turn, first);
  if (run.status !== "blocked" || !fallback) {
    // A range or a repair isn't the backfill that a flag waits for.
    if (run.status === "succeeded" && !isRevision(first)) noteBlockedBackfill(job);
    return [await conclude(job, delivery, snapshot, run)];
  }
  noteBlockedBackfill(job, run);
  const sync = await runSpec(turn, fallback);
  return [run, await conclude(job, delivery, snapshot, sync)];
}

async function runSpec(turn: Turn, first: RunSpec): Promise<Run> {
  const { job, delivery, lock } = turn;
  const { context } = job;
  const record = lock.run ?? new RunRecord(context, job.names, first);
  let [snapshot, spec] = [turn.snapshot, first];
  try {
    if (spec.record) {
      record.join(spec.record.id);
      lock.claim(spec.record.id);
    }
    for (let tries = 1; ; tries++) {
      const gated = await planRun(job, delivery, snapshot, spec);
      record.plan = gated.plan;
      const isRefused = !gated.planned || gated.plan.blockers.length > 0;
      if (isRefused && isRevision(spec) && !spec.record) return record.answer("blocked");
      gated.planned?.remember?.();
      if (!gated.planned || isRefused) return endRun(context, lock, record);
      try {
        await execute({ ...turn, snapshot }, { ...gated, planned: gated.planned }, spec, record);
        return endRun(context, lock, record);
      } catch (error) {
        if (!hasCode(error, "fileChanged", "archived") || isRevision(spec) || tries === MOST_TRIES) throw error;
        delivery.forget();
        snapshot = await observe(job, delivery);
        spec = { ...spec, record: lock.id === undefined ? undefined : job.state.backfills.get(lock.id) };
      }
    }
  } catch (thrown) {
    if (thrown instanceof GivingWay) throw thrown;
    if (thrown instanceof Paused && !lock.interruption(job, false)) throw new GivingWay();
    // A lost lease aborts the work in flight, whose own error says only that it was interrupted.
    const cause = job.signal.reason instanceof FreshetError ? job.signal.reason : thrown;
    return endRun(context, lock, record, {
      error: spec.kind === "sync" ? withAdvice(job, snapshot, cause) : cause,
    });
  } finally {
    job.interruption = undefined;
    context.progress.stop();
  }
}

async function execute(
  { job, delivery, snapshot, lock }: Turn,
  { planned, consent }: Gated & { readonly planned: Planned },
  spec: RunSpec,
  record: RunRecord,
): Promise<void> {
  if (spec.kind !== "sync") {
    const admission = { snapshot, spec, forecast: planned.forecast, consent: { ...planned.circumstances, consent } };
    record.join(startBackfill(job, admission, lock).id);
    lock.run = record;
    job.onPublished = record.published;
    job.interruption = (mayGiveWay) => lock.interruption(job, mayGiveWay);
  }
  record.start();
  const attempt = {
    snapshot: snapshot.untracked ? await adopt(job, delivery.keeper, snapshot, snapshot.untracked) : snapshot,
    spec,
    consent,
    id: record.backfillId ?? record.id,
    done: record.done,
    warn: record.warn,
  };
  const work = (): Promise<void> => planned.execute(attempt);
  await (spec.kind === "backfill" ? withWorkers(job, attempt.id, planned.forecast, work) : work());
}

/** Ends a run, and with it the backfill that it was running. Only one that was cut off resumes by itself. */
function endRun(context: Context, lock: BackfillLock, record: RunRecord, thrown?: { readonly error: unknown }): Run {
  const { id } = lock;
  const run = thrown ? record.endWith(thrown.error) : record.end();
  lock.run = undefined;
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

function withAdvice(job: Job, { reasons }: EntitySnapshot, error: unknown): unknown {
  if (reasons.length === 0 || !hasCode(error, "badFile")) return error;
  const advice = `A backfill is recommended, and may be what this needs: ${job.command("backfill", "--full")}.`;
  return new FreshetError(error.code, error.message, advice, {
    cause: error,
    alertText: `${error.alertText} ${advice}`,
  });
}

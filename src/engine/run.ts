import type { Selected } from "../config/config.js";
import { FreshetError } from "../domain/errors.js";
import { newId } from "../domain/ids.js";
import { type Order, ordersFor, type Request, type Situation } from "../domain/order.js";
import type { Run } from "../domain/run.js";
import { adopt, disown } from "./adoption.js";
import { abandonBackfill, cleanUp, clearWorkFolder } from "./cleanup.js";
import type { Context } from "./context.js";
import type { Delivery, Planned } from "./delivery.js";
import { hasCode } from "./failure.js";
import { Job, namesOf } from "./job.js";
import { withLease } from "./lease.js";
import { observe } from "./observe.js";
import { openDelivery } from "./open-delivery.js";
import { type Gated, planOrder } from "./planning.js";
import { announce, recommendationOf } from "./recommendation.js";
import { RunRecord, saveRun } from "./run-record.js";
import { situationOf, TRUE_LABEL } from "./situation.js";

/** A source that changes under a run is observed and planned again, this many times in all. */
const MOST_TRIES = 3;

/** Runs one entity: one run, or a blocked backfill and then a sync. It reports failure and never throws. */
export async function runEntity(context: Context, selected: Selected, request: Request): Promise<Run[]> {
  const names = namesOf(selected);
  try {
    return await withLease(context, names, context.leaseWait, (lease) =>
      Job.with(context, selected, lease, (job) => runJob(job, request)),
    );
  } catch (error) {
    const kind = request.kind === "run" ? "sync" : request.kind;
    return [new RunRecord(context, names, { kind, trigger: null }).endWith(error)];
  }
}

async function runJob(job: Job, request: Request): Promise<Run[]> {
  await clearWorkFolder(job);
  job.own({ close: () => clearWorkFolder(job) });
  if (!job.entity.backfillLabels.includes(true)) job.state.flags.rearm(job.id, TRUE_LABEL);

  const delivery = await openDelivery(job);
  const situation = await observe(job, delivery);
  announce(job, situation);
  const unfinished = job.state.backfills.unfinished(job.id);
  if (unfinished && unfinished.fingerprint !== situation.fingerprint) {
    abandonBackfill(job, "its definition has changed");
  }

  const [first, fallback] = ordersFor(situation, request);
  const run = await runOrder(job, delivery, situation, first);
  if (run.status !== "blocked" || !fallback) return [await conclude(job, delivery, situation, run)];
  const sync = await runOrder(job, delivery, situation, fallback);
  return [run, await conclude(job, delivery, situation, sync)];
}

async function runOrder(job: Job, delivery: Delivery, first: Situation, order: Order): Promise<Run> {
  const record = new RunRecord(job.context, job.names, order);
  let situation = first;
  try {
    for (let tries = 1; ; tries++) {
      const gated = await planOrder(delivery, situation, order);
      record.plan = gated.plan;
      gated.planned?.remember?.();
      if (!gated.planned || gated.plan.blockers.length > 0) return record.end();
      try {
        await execute(job, delivery, { ...gated, planned: gated.planned }, { situation, order, record });
        return record.end();
      } catch (error) {
        if (!hasCode(error, "fileChanged") || tries === MOST_TRIES) throw error;
        delivery.forget();
        situation = await observe(job, delivery);
      }
    }
  } catch (error) {
    // A lost lease aborts the work in flight, whose own error says only that it was interrupted.
    const cause = job.signal.reason instanceof FreshetError ? job.signal.reason : error;
    return record.endWith(order.kind === "sync" ? withBackfillAdvice(job, situation, cause) : cause);
  } finally {
    job.context.progress.stop();
  }
}

async function execute(
  job: Job,
  delivery: Delivery,
  { planned, consent }: Gated & { readonly planned: Planned },
  { situation, order, record }: { readonly situation: Situation; readonly order: Order; readonly record: RunRecord },
): Promise<void> {
  const { backfills } = job.state;
  const { kind } = order;
  if (kind !== "sync") {
    if (backfills.unfinished(job.id)?.kind !== kind) abandonBackfill(job, `a ${kind} took its place`);
    record.backfillId = backfills.unfinished(job.id)?.id ?? newId(job.context.now());
    backfills.put({
      id: record.backfillId,
      entity: job.id,
      kind,
      status: "running",
      fingerprint: situation.fingerprint,
      consent: { ...planned.circumstances, consent },
      updatedAt: job.context.now(),
    });
  }
  record.start();
  await planned.execute({
    situation: situation.stranger ? await adopt(job, delivery.keeper, situation, situation.stranger) : situation,
    order,
    consent,
    id: record.backfillId ?? record.id,
    done: record.done,
    warn: record.warn,
  });
}

/** Tidies up, and adds to the last run the recommendation that still stands. Nothing here can fail the run. */
async function conclude(job: Job, delivery: Delivery, before: Situation, run: Run): Promise<Run> {
  if (job.signal.aborted) return run;
  let concluded = run;
  try {
    // Only a backfill that was cut off resumes by itself. One that failed or was blocked would only do so again.
    const unfinished = job.state.backfills.unfinished(job.id);
    if (unfinished) job.state.backfills.stop(unfinished.id, job.context.now());

    if (before.stranger) disown(job, before.stranger);
    const after = situationOf(job, before.definition, before.stranger ? await delivery.keeper.inspect() : "unseen");
    announce(job, after);
    if (after.reasons.length > 0) {
      concluded = { ...run, recommendation: (await recommendationOf(job, delivery, after)).recommendation };
    }
    if (!after.stranger) await cleanUp(job, delivery.keeper);
  } catch (error) {
    const warning = `Cleaning up failed, and the next run will try again. ${job.failure(error).message}`;
    concluded = { ...concluded, warnings: [...run.warnings, warning] };
  }
  if (concluded !== run) saveRun(job.context, concluded);
  return concluded;
}

function withBackfillAdvice(job: Job, { reasons }: Situation, error: unknown): unknown {
  if (reasons.length === 0 || !hasCode(error, "badFile")) return error;
  const advice = `A backfill is recommended, and may be what this needs: ${job.command("backfill", "--full")}.`;
  return new FreshetError(error.code, error.message, advice, { cause: error });
}

import { namesOf, type Selected } from "../../config/config.js";
import { advice } from "../../domain/advice.js";
import { type ErrorCode, FreshetError } from "../../domain/errors.js";
import { newId } from "../../domain/ids.js";
import { labelOf, type Run } from "../../domain/run.js";
import { isRevision, type Request, refusedBy, runSpecsFor, withdrawsFirst } from "../../domain/run-spec.js";
import { adviceIn, warned } from "../../domain/warnings.js";
import { reconcileGrants } from "../access/grants.js";
import { noteBlockedBackfill } from "../backfills/blocked.js";
import { BackfillLock } from "../backfills/lock.js";
import { requestFor } from "../backfills/records.js";
import { abandonBackfill } from "../commit/cleanup.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";
import { dataFree, journaled } from "../context/journal.js";
import { refuseStopped } from "../context/stoppage.js";
import { TRUE_LABEL } from "../entity/snapshot.js";
import { announce } from "../plan/recommendation.js";
import { conclude } from "./conclusion.js";
import { noteFailedRun } from "./failed-run.js";
import { noteFreshness } from "./freshness.js";
import { type LockedEntity, type ObservedEntity, observeForRun, withLockedEntity } from "./locked-entity.js";
import { amendRun, RunRecord } from "./run-record.js";
import { endBackfillWith, runSteps, type Yielded } from "./steps.js";
import { withdraw } from "./withdraw.js";

const MAY_BE_STALE: readonly ErrorCode[] = ["fileChanged", "archived", "filesFailed", "slicesFailed"];

/** Runs one entity: one run, or a blocked backfill and then a sync. It reports failure and never throws. */
export async function runEntity(given: Context, selected: Selected, request: Request): Promise<Run[]> {
  const names = namesOf(selected);
  const context = journaled(given, names);
  const runs = await runUntilDone(context, selected, request);
  const last = runs.at(-1);
  if (last) noteFailedRun(context, request, last);
  if (last) noteFreshness(context, selected, last);
  if (last) noteChangedSource(context, selected, last);
  if (!last || last.error || context.signal.aborted) return runs;
  const failures = await reconcileGrants(context, names, last).then(
    (unrevoked) => unrevoked.map(({ error }) => error),
    (error: unknown) => [failureOf(context, error, labelOf(names))],
  );
  if (failures.length === 0) return runs;
  const warnings = failures.map(
    (failure) => advice`Checking the grants failed, and the next run will try again. ${failure}`,
  );
  const amended = { ...last, ...warned([...adviceIn(last), ...warnings]) };
  amendRun(context, amended);
  return runs.with(-1, amended);
}

/** A run that fails on files that have changed since their listing has the entities after it list again. */
function noteChangedSource({ sourceReads }: Context, { entity: { route } }: Selected, { error }: Run): void {
  if (route instanceof FreshetError || !error || !MAY_BE_STALE.includes(error.code)) return;
  sourceReads.noteChange(route.source.locate(route.location).address);
}

/** A backfill that yields gives up the lease, waits until no other run is in line, and then observes and plans again. */
async function runUntilDone(context: Context, selected: Selected, first: Request): Promise<Run[]> {
  const names = namesOf(selected);
  const lock = new BackfillLock(context);
  let request = first;
  let resumed: RunRecord | undefined;
  try {
    if (first.record) lock.claim(first.record.id);
    await revokeFirst(context, selected);
    for (;;) {
      // Nobody is waiting for the answer of a stored backfill, so it waits for the lease however long a sync takes.
      const wait = resumed ? "last" : request.record ? Number.POSITIVE_INFINITY : context.leaseWait;
      const work = async (entity: LockedEntity): Promise<RequestStep> =>
        runRequest(await observeForRun(entity, request), request, lock, resumed);
      const step = await withLockedEntity(context, selected, work, wait);
      if (step.kind === "done") return step.runs;
      context.log.info(dataFree({ ...names, backfill: step.backfill.id }), "giving way to another run");
      [request, resumed] = [requestFor(step.backfill), step.record];
    }
  } catch (error) {
    const kind = request.kind === "run" ? "sync" : request.kind;
    const record = resumed ?? new RunRecord(context, names, { kind, trigger: null });
    if (request.record) record.join(request.record.id);
    return [endBackfillWith(context, lock, record, record.endWith(error))];
  } finally {
    lock.release();
  }
}

/** Revokes grants before the run, so that nothing new reaches a reader who has been taken out of the config. */
async function revokeFirst(context: Context, selected: Selected): Promise<void> {
  const { route } = selected.entity;
  const here = route instanceof FreshetError ? undefined : route.definition.shareLocation;
  const error = (await reconcileGrants(context, namesOf(selected))).find(({ place }) => place === here)?.error;
  const problem = "The share's grants couldn't be brought into line with the config.";
  if (error) throw new FreshetError(error.code, problem, error, { alertText: problem });
}

type RequestStep = { readonly kind: "done"; readonly runs: Run[] } | Yielded;

/** Does the run that a request leads to. If that is a backfill and is blocked, a sync may follow in its place. */
export async function runRequest(
  given: ObservedEntity,
  request: Request,
  lock: BackfillLock,
  resumed?: RunRecord,
): Promise<RequestStep> {
  const { job, delivery } = given;
  const { state, context, names } = job;
  refuseStopped(state, job);
  const { target } = delivery;
  const runId = resumed?.id ?? newId(job.now());
  const consent = withdrawsFirst(given.snapshot, request, job.entity.expect) ? request.consent : undefined;
  const { snapshot, report, blocker } = await withdraw(job, target, target.pruner, given.snapshot, consent, runId);
  const entity = { ...given, snapshot };
  if (!job.entity.backfillLabels.includes(true)) state.flags.rearm(job.id, TRUE_LABEL);
  const building = state.backfills.building(job.id);
  if (building && building.fingerprint !== snapshot.fingerprint) abandonBackfill(job, "its definition has changed");

  const [first, fallback] = refusedBy(blocker, runSpecsFor(snapshot, request));
  // An `overwrite` sync reads everything, and may end the recommendation, so that is announced only afterwards.
  const mayEndRecommendation = first.kind === "sync" && first.definition.pattern === "overwrite";
  if (!mayEndRecommendation) await announce(job, delivery.source, snapshot);

  const record = resumed ?? new RunRecord(context, names, first, runId);
  if (report) record.withdrew(report);
  const step = await runSteps(entity, first, lock, record);
  if (step.kind === "shareDiffers") return runRequest(await observeForRun({ job, delivery }), request, lock, record);
  if (step.kind === "yield") return step;
  const { run } = step;
  if ((run.status !== "blocked" && run.status !== "paused") || !fallback) {
    // A range or a repair isn't the backfill that a flag waits for.
    if (run.status === "succeeded" && !isRevision(first)) noteBlockedBackfill(job);
    return { kind: "done", runs: [await conclude(entity, run)] };
  }
  noteBlockedBackfill(job, run.status === "blocked" ? run : undefined);
  const sync = await runSteps(entity, fallback, lock, new RunRecord(context, names, fallback));
  if (sync.kind === "shareDiffers") throw new Error("A backfill has opened the share");
  return sync.kind === "yield" ? sync : { kind: "done", runs: [run, await conclude(entity, sync.run)] };
}

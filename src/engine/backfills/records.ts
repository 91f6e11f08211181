import type { Backfill } from "../../../state/backfills.js";
import { runSettings } from "../../config/run-settings.js";
import { adviceOf, joinAdvice, type Wording } from "../../domain/advice.js";
import { DEFAULT_BACKFILL_OPTIONS, isUnfinished } from "../../domain/backfill.js";
import type { StoredConsent } from "../../domain/consent.js";
import { newId } from "../../domain/ids.js";
import type { Forecast } from "../../domain/plan.js";
import type { Run } from "../../domain/run.js";
import { type EntitySnapshot, isRevision, type Request, type RunSpec } from "../../domain/run-spec.js";
import { PENDING } from "../../domain/slice-state.js";
import { abandonBackfill } from "../commit/cleanup.js";
import type { Context } from "../context/context.js";
import type { Job } from "../entity/job.js";
import type { EntityRecords } from "../entity/job-parts.js";
import { WORTH_RETRYING } from "../tasks/attempt.js";
import { done, type Stoppable } from "../tasks/stop.js";
import type { BackfillLock } from "./lock.js";

/** A backfill that has passed the gate. */
interface AdmittedBackfill {
  readonly snapshot: EntitySnapshot;
  readonly spec: RunSpec;
  readonly forecast: Forecast;
  readonly consent: StoredConsent;
}

/** Stores a backfill that is to start later. */
export function scheduleBackfill(job: Job, admission: AdmittedBackfill): Backfill {
  return job.state.transaction(() => store(job, admission, { ...draft(job, admission), status: "scheduled" }));
}

/**
 * Stores a backfill as running, and claims it for this process. A full backfill or a rollback takes over an unfinished
 * one of the same kind, and abandons one of the other kind.
 */
export function startBackfill(job: Job, admission: AdmittedBackfill, lock: BackfillLock): Stoppable<Backfill> {
  const { backfills } = job.state;
  const { spec, consent } = admission;
  const building = isRevision(spec) ? undefined : backfills.building(job.id);
  const own = spec.record && backfills.get(spec.record.id);
  const inherited = building?.kind === spec.kind ? building : undefined;
  const fresh = draft(job, admission);
  const description = fresh.options.description ?? inherited?.options.description ?? null;
  const backfill =
    own ??
    (inherited
      ? { ...inherited, options: spec.options ? fresh.options : { ...inherited.options, description } }
      : fresh);
  lock.claim(backfill.id);

  const now = job.now();
  return job.state.transaction(() => {
    const stop = own && lock.check(false);
    if (stop) return stop;
    if (building && building.id !== backfill.id) abandonBackfill(job, `a ${spec.kind} took its place`);
    const started = { startedAt: backfill.startedAt ?? now, updatedAt: now, message: null };
    return done(
      store(job, admission, { ...backfill, ...started, status: "running", building: !isRevision(spec), consent }),
    );
  });
}

/** Gives a backfill its final status, unless it has one, and cancels the slices that it hasn't published. */
export function endBackfill(
  { state, now }: Context,
  id: string,
  status: "succeeded" | "failed" | "cancelled",
  why: Wording | null,
  alertText: string | null = null,
): void {
  const said = why === null ? null : adviceOf(why);
  state.transaction(() => {
    const backfill = state.backfills.get(id);
    if (!backfill || !isUnfinished(backfill.status)) return;
    state.slices.move(id, PENDING, "cancelled");
    // A full backfill that has failed keeps its finished units for the next attempt.
    state.backfills.update(id, {
      status,
      message: said?.message ?? null,
      advice: (said?.text ?? said?.steps) ? said : null,
      alertText,
      updatedAt: now(),
      ...(status !== "failed" && { building: false }),
    });
  });
}

/** Ends a backfill as its run ended. An interrupted backfill stays as it is, and the next run resumes it. */
export function endWithRun(context: Context, id: string, { status, error, blockers }: Run): void {
  const { status: current, entity, building } = context.state.backfills.get(id) ?? {};
  if (context.signal.aborted || entity === undefined) return;
  if (current === "cancelled") context.state.slices.move(id, PENDING, "cancelled");
  if (current === "paused" && blockers.some(({ code }) => code === "paused")) return;
  // The cure for any other failure may be to correct the source's rows, which the next attempt must then read.
  if (building && !(error && WORTH_RETRYING.includes(error.code)))
    context.state.entities.setNote(entity, "tableParts", undefined);
  const alertText = error ? error.alertText : blockers.map((one) => one.alertText ?? one.message).join(" ");
  if (status === "succeeded") endBackfill(context, id, "succeeded", null);
  else endBackfill(context, id, "failed", error ?? joinAdvice(blockers), alertText);
}

/** The request that goes on with a stored backfill. */
export function requestFor(backfill: Backfill, consent: Request["consent"] = {}): Request {
  return { kind: backfill.kind, consent, record: backfill, options: backfill.options };
}

function draft(job: Job, { snapshot, spec, consent }: AdmittedBackfill): Backfill {
  const now = job.now();
  const description = (spec.kind === "backfill" && snapshot.flag?.description) || null;
  const options = spec.options ?? {
    ...DEFAULT_BACKFILL_OPTIONS,
    description,
    author: job.context.actor,
    settings: runSettings(job, {}),
  };
  return {
    id: newId(now),
    entity: job.id,
    kind: spec.kind === "rollback" ? "rollback" : "backfill",
    status: "running",
    building: false,
    fingerprint: snapshot.fingerprint,
    consent,
    options: { ...options, trigger: spec.trigger, definition: snapshot.definition },
    message: null,
    impact: null,
    createdAt: now,
    startedAt: null,
    updatedAt: now,
    deletedAt: null,
  };
}

/**
 * Stores a backfill. The plan's slices are stored only until it has started, so that their progress isn't overwritten.
 */
function store({ state, now }: EntityRecords, { forecast }: AdmittedBackfill, backfill: Backfill): Backfill {
  const hasBegun = state.backfills.get(backfill.id)?.startedAt != null;
  state.backfills.put(backfill);
  if (!hasBegun) state.slices.put(backfill.id, forecast.slices ?? [], now());
  return backfill;
}

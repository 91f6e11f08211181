import type { Consent } from "../../domain/consent.js";
import { FreshetError } from "../../domain/errors.js";
import { unknownPlan } from "../../domain/forecast.js";
import { NO_WORK, type Plan } from "../../domain/plan.js";
import { consentFor, type EntitySnapshot, ownershipBlocker, type RunSpec } from "../../domain/run-spec.js";
import { guardShrink } from "../../domain/shrink.js";
import type { Job } from "../entity/job.js";
import type { EntityRecords } from "../entity/job-parts.js";
import type { Source } from "../pipeline/source.js";
import { gateFor } from "./gate.js";
import { lostErasuresBlocker } from "./lost-erasures.js";
import { planRange } from "./plan-range.js";
import { planRepair } from "./plan-repair.js";
import { planUndo } from "./plan-undo.js";
import type { RunPlan } from "./run-plan.js";
import { headingOf, summarizePlan, warningsOf } from "./summary.js";

export interface PlannedRun {
  /** The plan as people see it, with all that blocks it. */
  readonly summary: Plan;
  /** The consent that is in force: what was given now, and what waited with a flag or a backfill. */
  readonly consent: Consent;
  /** Absent when the run was refused before the source was asked. */
  readonly plan?: RunPlan;
}

/** Plans a run and lists all that blocks it. Dry runs and real runs both come through here. It changes nothing. */
export async function planRun(job: Job, source: Source, snapshot: EntitySnapshot, spec: RunSpec): Promise<PlannedRun> {
  const early = gateFor(job, spec, NO_WORK);
  const refusals = spec.refusal ? [spec.refusal] : [];
  if (spec.refusal || early.some(({ code }) => code === "range")) {
    const summary = unknownPlan({ ...headingOf(snapshot, spec), blockers: [...early, ...refusals] });
    return { summary: { ...summary, ...warningsOf(job, snapshot, spec) }, consent: spec.given };
  }
  const plan = await planWork(job, source, snapshot, spec);
  const consent = consentFor(spec, plan.circumstances);
  const blockers = [
    ...gateFor(job, spec, plan.forecast),
    consent.adopt ? undefined : ownershipBlocker(snapshot, spec.given),
    lostErasuresBlocker(job, snapshot, spec.given),
    ...plan.forecast.blockers,
    guardShrink(plan.sizes ?? [], job.transfer.backfill, consent),
  ].filter((blocker) => blocker !== undefined);
  return { summary: summarizePlan(job, snapshot, spec, { ...plan.forecast, blockers }), consent, plan };
}

async function planWork(job: EntityRecords, source: Source, snapshot: EntitySnapshot, spec: RunSpec): Promise<RunPlan> {
  const { options, record, kind } = spec;
  if (record && record.fingerprint !== snapshot.fingerprint) {
    const problem = `The definition of ${job.label} has changed since the backfill ${record.id} was created, so it stopped.`;
    throw new FreshetError("superseded", problem, "Ask for it again to use the new one, or revert the edit and retry.");
  }
  if (options?.mode === "range") return planRange(job, source.slices, snapshot, { ...spec, options });
  if (options?.mode === "repair") return planRepair(job, source, snapshot, spec);
  if (kind === "rollback" && snapshot.displaced.length > 0) return planUndo(job, source, snapshot, spec);
  const plan = await source.plan(snapshot, spec);
  return { ...plan, work: { kind: "load", plan } };
}

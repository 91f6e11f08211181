import { DEFAULT_BACKFILL_OPTIONS } from "../../domain/backfill.js";
import type { Consent } from "../../domain/consent.js";
import { FreshetError } from "../../domain/errors.js";
import { describeForecast, forecastSubject, unknownPlan } from "../../domain/forecast.js";
import { type Forecast, NO_WORK, type Plan } from "../../domain/plan.js";
import { consentFor, type EntitySnapshot, isRevision, ownershipBlocker, type RunSpec } from "../../domain/run-spec.js";
import type { Job } from "../entity/job.js";
import type { Delivery, Planned } from "../pipeline/delivery.js";
import { frozenWarnings } from "./frozen.js";
import { gateFor } from "./gate.js";
import { planRange } from "./plan-range.js";
import { planRepair } from "./plan-repair.js";

export interface Gated {
  readonly plan: Plan;
  readonly consent: Consent;
  /** Absent when the order was refused without a look at the source. */
  readonly planned?: Planned;
}

/** Plans an order and lists all that blocks it. Dry runs and real runs both come through here. */
export async function planRun(job: Job, delivery: Delivery, snapshot: EntitySnapshot, spec: RunSpec): Promise<Gated> {
  const early = gateFor(job, spec, NO_WORK);
  const refusals = spec.refusal ? [spec.refusal] : [];
  if (spec.refusal || early.some(({ code }) => code === "range")) {
    const plan = unknownPlan({ ...headingOf(snapshot, spec), blockers: [...early, ...refusals] });
    return { plan: { ...plan, warnings: warningsOf(job, snapshot, spec) }, consent: spec.given };
  }

  const planned = await planWork(job, delivery, snapshot, spec);
  const consent = consentFor(spec, planned.circumstances);
  const ownership = consent.adopt ? undefined : ownershipBlocker(snapshot, spec.given);
  const blockers = [
    ...gateFor(job, spec, planned.forecast),
    ...(ownership ? [ownership] : []),
    ...planned.forecast.blockers,
  ];
  return { plan: planOf(job, snapshot, spec, { ...planned.forecast, blockers }), consent, planned };
}

export function planOf(job: Job, snapshot: EntitySnapshot, spec: RunSpec, forecast: Forecast): Plan {
  const { frozen, slices, rowsToRead, nextExpiry, blockers, warnings } = forecast;
  return {
    ...headingOf(snapshot, spec),
    ...describeForecast(forecast, forecastSubject(job.route, snapshot, spec)),
    frozen,
    slices,
    rowsToRead,
    nextExpiry,
    blockers,
    warnings: warningsOf(job, snapshot, spec, warnings),
  };
}

function headingOf(
  { names, fingerprint }: EntitySnapshot,
  { kind, trigger }: RunSpec,
): Pick<Plan, "transfer" | "entity" | "kind" | "trigger" | "fingerprint"> {
  return { ...names, kind, trigger, fingerprint };
}

function warningsOf(job: Job, snapshot: EntitySnapshot, spec: RunSpec, found: readonly string[] = []): string[] {
  return [
    ...snapshot.warnings,
    ...found,
    ...frozenWarnings(job, snapshot, spec),
    ...surprises(job, snapshot, spec),
    ...unusedPace(spec),
  ];
}

function planWork(job: Job, delivery: Delivery, snapshot: EntitySnapshot, spec: RunSpec): Promise<Planned> {
  const { options, record, kind } = spec;
  if (record && record.fingerprint !== snapshot.fingerprint) {
    const problem = `The definition of ${job.label} has changed since the backfill ${record.id} was created, so it stopped.`;
    throw new FreshetError("superseded", problem, "Ask for it again to use the new one, or revert the edit and retry.");
  }
  if (options?.mode === "range") return planRange(job, delivery.revisions, snapshot, { ...spec, options });
  if (options?.mode === "repair") return planRepair(job, delivery.revisions, snapshot, spec);
  if (kind === "rollback" && snapshot.displaced.length > 0) return delivery.revisions.undo(snapshot, spec);
  return delivery.plan(snapshot, spec);
}

/** Where a request does other than its words suggest. */
function surprises(
  { state, id, context }: Job,
  { previous, displaced }: EntitySnapshot,
  { kind, options, record }: RunSpec,
): string[] {
  if (!record && options?.startAt != null && options.startAt <= context.now())
    return ["The time in --at has passed, so this starts now."];
  if (kind !== "rollback" || !previous || displaced.length > 0) return [];
  const [latest] = state.backfills.list({ entities: [id], limit: 1 });
  if (!latest || !isRevision(latest)) return [];
  return [
    `The backfill ${latest.id} has nothing to take back, so this restores the generation before the last full backfill.`,
  ];
}

function unusedPace({ options }: RunSpec): string[] {
  const pace = ["order", "sequential", "maxActive", "reprocess"] as const;
  if (options?.mode !== "full" || pace.every((name) => options[name] === DEFAULT_BACKFILL_OPTIONS[name])) return [];
  return [
    "A full backfill redoes every slice at once. --order, --sequential, --max-active and --reprocess are for a range.",
  ];
}

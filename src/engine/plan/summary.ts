import { DEFAULT_BACKFILL_OPTIONS } from "../../domain/backfill.js";
import { describeForecast, forecastSubject } from "../../domain/forecast.js";
import type { Forecast, Plan } from "../../domain/plan.js";
import { type EntitySnapshot, isRevision, type RunSpec } from "../../domain/run-spec.js";
import type { EntityRecords } from "../entity/job-parts.js";
import { frozenWarnings } from "./frozen.js";

/** A forecast as people see it, with the run's warnings. */
export function summarizePlan(job: EntityRecords, snapshot: EntitySnapshot, spec: RunSpec, forecast: Forecast): Plan {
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

/** The fields that say which run a plan is for. */
export function headingOf(
  { names, fingerprint }: EntitySnapshot,
  { kind, trigger }: RunSpec,
): Pick<Plan, "transfer" | "entity" | "kind" | "trigger" | "fingerprint"> {
  return { ...names, kind, trigger, fingerprint };
}

/** All of a run's warnings: the snapshot's, those `found` in planning, and those about the request. */
export function warningsOf(
  job: EntityRecords,
  snapshot: EntitySnapshot,
  spec: RunSpec,
  found: readonly string[] = [],
): string[] {
  return [
    ...snapshot.warnings,
    ...found,
    ...frozenWarnings(job, snapshot, spec),
    ...requestWarnings(job, snapshot, spec),
    ...unusedPace(spec),
  ];
}

/** Warns where a request will do something other than its words suggest. */
function requestWarnings(
  { state, id, now }: EntityRecords,
  { previous, displaced }: EntitySnapshot,
  { kind, options, record }: RunSpec,
): string[] {
  if (!record && options?.startAt != null && options.startAt <= now())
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

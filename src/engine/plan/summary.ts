import { advice, option, type Wording } from "../../domain/advice.js";
import { DEFAULT_BACKFILL_OPTIONS } from "../../domain/backfill.js";
import { describeForecast, forecastSubject } from "../../domain/forecast.js";
import { counted, timeOf } from "../../domain/phrases.js";
import type { Forecast, Plan, Restoration } from "../../domain/plan.js";
import { type EntitySnapshot, isRevision, type RunSpec } from "../../domain/run-spec.js";
import { type Warned, warned } from "../../domain/warnings.js";
import type { EntityRecords } from "../entity/job-parts.js";
import { frozenWarnings } from "./frozen.js";

/** A forecast as people see it, with the run's warnings. */
export function summarizePlan(job: EntityRecords, snapshot: EntitySnapshot, spec: RunSpec, forecast: Forecast): Plan {
  const { frozen, slices, rowsToRead, nextExpiry, blockers, warnings } = forecast;
  return {
    ...headingOf(snapshot, spec),
    ...describeForecast(forecast, forecastSubject(job.route, snapshot, spec)),
    restores: restorationOf(job, snapshot, spec),
    frozen,
    slices,
    rowsToRead,
    nextExpiry,
    blockers,
    ...warningsOf(job, snapshot, spec, warnings),
  };
}

/** The fields that say which run a plan is for. */
export function headingOf(
  { names, fingerprint }: EntitySnapshot,
  { kind, trigger }: RunSpec,
): Pick<Plan, "transfer" | "entity" | "kind" | "trigger" | "fingerprint"> {
  return { ...names, kind, trigger, fingerprint };
}

function restorationOf(
  { state }: EntityRecords,
  { previous, displaced }: EntitySnapshot,
  { kind }: RunSpec,
): Restoration | undefined {
  if (kind !== "rollback" || !previous || displaced.length > 0) return undefined;
  const { createdAt, retiredAt, backfill, columns, rows } = previous;
  const builtAt = new Date(createdAt).toISOString();
  const rollsForward = backfill !== null && state.backfills.get(backfill)?.kind === "rollback";
  const size = columns.length > 0 ? counted(rows, "row") : counted(state.ledger(previous.id).count(), "file");
  const when = retiredAt === null ? "" : ` at ${timeOf(new Date(retiredAt).toISOString())} UTC`;
  const which = `the generation that was built at ${timeOf(builtAt)} UTC, and had ${size}`;
  const message = rollsForward
    ? `This takes back the last rollback, and so rolls forward. It restores ${which} when that rollback replaced it${when}.`
    : `This restores ${which} when a backfill replaced it${when}.`;
  return { builtAt, rollsForward, message };
}

/** All of a run's warnings: the snapshot's, those `found` in planning, and those about the request. */
export function warningsOf(
  job: EntityRecords,
  snapshot: EntitySnapshot,
  spec: RunSpec,
  found: readonly Wording[] = [],
): Warned {
  return warned([
    ...snapshot.warnings,
    ...found,
    ...frozenWarnings(job, snapshot, spec),
    ...requestWarnings(job, snapshot, spec),
    ...unusedPace(spec),
  ]);
}

/** Warns where a request will do something other than its words suggest. */
function requestWarnings(
  { state, id }: EntityRecords,
  { previous, displaced }: EntitySnapshot,
  { kind }: RunSpec,
): Wording[] {
  if (kind !== "rollback" || !previous || displaced.length > 0) return [];
  const [latest] = state.backfills.list({ entities: [id], limit: 1 });
  if (!latest || !isRevision(latest)) return [];
  return [
    `The backfill ${latest.id} has nothing to take back, so this restores the generation before the last full backfill.`,
  ];
}

function unusedPace({ options }: RunSpec): Wording[] {
  const pace = ["order", "sequential", "maxActive", "reprocess"] as const;
  if (options?.mode !== "full" || pace.every((name) => options[name] === DEFAULT_BACKFILL_OPTIONS[name])) return [];
  return [
    advice`A full backfill redoes every slice at once. ${option("order")}, ${option("sequential")}, ${option("maxActive")} and ${option("reprocess")} are for a range.`,
  ];
}

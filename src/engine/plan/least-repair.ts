import type { Forecast, Repair } from "../../domain/plan.js";
import { type EntitySnapshot, isRevision, onlyWidens, type RunSpec } from "../../domain/run-spec.js";

export type RepairReads = Omit<Repair, "writes">;

/** Adds to the forecast of a full backfill, if it is previewed or recommended, what it reads and writes. */
export async function withRepair(
  forecast: Forecast,
  snapshot: EntitySnapshot,
  spec: RunSpec,
  reads?: () => Promise<RepairReads>,
): Promise<Forecast> {
  const isShown = spec.isPreview || (snapshot.live && snapshot.reasons.length > 0);
  if (spec.kind !== "backfill" || isRevision(spec) || !isShown) return forecast;
  const writes = onlyWidens(snapshot, spec) ? "differences" : "generation";
  return { ...forecast, repair: { ...(await reads?.()), writes } };
}

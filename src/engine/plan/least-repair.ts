import type { Forecast } from "../../domain/plan.js";
import { type EntitySnapshot, isRevision, onlyWidens, type RunSpec } from "../../domain/run-spec.js";

/**
 * Adds to the forecast of a full backfill, if it is previewed or recommended, what it reads and writes. `countUnarchived` gives how many of the
 * files to load the archive lacks.
 */
export async function withRepair(
  forecast: Forecast,
  snapshot: EntitySnapshot,
  spec: RunSpec,
  countUnarchived?: () => Promise<number | undefined>,
): Promise<Forecast> {
  const isShown = spec.isPreview || (snapshot.live && snapshot.reasons.length > 0);
  if (spec.kind !== "backfill" || isRevision(spec) || !isShown) return forecast;
  const writes = onlyWidens(snapshot, spec) ? "differences" : "generation";
  return { ...forecast, repair: { unarchived: await countUnarchived?.(), writes } };
}

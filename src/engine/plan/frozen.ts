import { type Expired, obstacleToKeeping } from "../../domain/expired.js";
import { type Blocker, type Extent, isEmpty } from "../../domain/plan.js";
import { isOfView } from "../../domain/reasons.js";
import { type EntitySnapshot, isRevision, type RunSpec } from "../../domain/run-spec.js";
import type { EntityConfig } from "../entity/job-parts.js";

/** Whether a run carries the slices before `frozenBefore` forward. Under `overwrite` every sync rewrites them anyway. */
export function freezes({ transfer }: EntityConfig, { live }: EntitySnapshot, { kind, definition }: RunSpec): boolean {
  const hasHistory = live?.publishedAt != null && definition.pattern !== "overwrite";
  return kind === "backfill" && hasHistory && transfer.backfill.frozenBefore !== undefined;
}

/** Warns that a full backfill keeps frozen rows which came from another source location or view. */
export function frozenWarnings(job: EntityConfig, snapshot: EntitySnapshot, spec: RunSpec): string[] {
  const hasMoved = snapshot.reasons.some((reason) => isOfView(reason) || reason.code === "sourceLocation");
  if (!hasMoved || !freezes(job, snapshot, spec) || isRevision(spec)) return [];
  return [
    "The source has changed, and the new definition might not share the frozen rows. They stay unless frozenBefore is lifted.",
  ];
}

/** Blocks a full backfill whose new definition can't hold the frozen history. */
export function frozenBlockers(frozen: Extent, held: Expired["held"], { definition }: RunSpec): Blocker[] {
  const obstacle = isEmpty(frozen) ? undefined : obstacleToKeeping(held, definition);
  return obstacle ? [frozenMisfit(obstacle)] : [];
}

export function frozenMisfit(obstacle: string): Blocker {
  const message = `The frozen history can't be carried forward: ${obstacle}. Change that, or lift frozenBefore.`;
  return { code: "frozen", message };
}

import { type EntitySnapshot, ownershipBlocker } from "../../domain/run-spec.js";
import { hasWindow } from "../../domain/windows.js";
import { commit } from "../commit/commit.js";
import type { Job } from "../entity/job.js";
import type { Pruner, TargetStore } from "../pipeline/target.js";

/** The entity once its windows have moved, and how many rows that removed. */
export interface Aged {
  readonly snapshot: EntitySnapshot;
  readonly rows: number;
}

/**
 * Moves every `last` window to the present, and removes the rows that it leaves behind. It reads no source, and no guard
 * applies. Without a lease it is a dry run.
 */
export async function ageOut(job: Job, target: TargetStore, pruner: Pruner, snapshot: EntitySnapshot): Promise<Aged> {
  const { live, definition } = snapshot;
  const unchanged = { snapshot, rows: 0 };
  if (!hasWindow(definition.where) && !job.windows.stand) return unchanged;
  const isOwn = live?.publishedAt != null && live.archived && !ownershipBlocker(snapshot);
  const { quiet, change } = (isOwn && (await pruner.planAgeing?.(live))) || {};
  if (change && job.lease) await commit(job, target, await change.prepare());
  else job.windows.move(quiet);
  if (!change || !live) return unchanged;
  const { mark } = job.state.generations.get(live.id);
  const rows = live.rows - change.removed + change.added;
  return { snapshot: { ...snapshot, live: { ...live, rows, mark } }, rows: change.removed };
}

import { isSelected } from "../../domain/entitlement.js";
import { FreshetError } from "../../domain/errors.js";
import { matchingRows } from "../archive/screening.js";
import type { Job } from "../entity/job.js";
import type { PendingCommit } from "../pipeline/target.js";

const DELIVERIES = ["sync", "backfill", "range", "repair", "rollback"];

/** Fails if a delivery is about to publish rows of an erasure that was recorded after its job began to read. */
export async function refuseLateErasures(job: Job, { change, entries = [] }: PendingCommit): Promise<void> {
  const late = DELIVERIES.includes(job.purpose.kind) ? job.archive.lateScreen() : undefined;
  if (!late) return;
  const published = change.publishes ? job.state.contents(change.generation).list() : [];
  const live = [...published, ...entries].filter(({ status }) => status === "live");
  if (live.length === 0) return;
  // The job didn't ask its source for a column that only the new erasure needs.
  const mayLack = late.newColumns.some((name) => !isSelected(job.route.definition, name));
  if (!mayLack && (await matchingRows(job, late.screen, job.archive.chunksOf(live).values(), live)).size === 0) return;
  const problem = `An erasure was recorded during the run of ${job.label}, so the run stopped before committing.`;
  throw new FreshetError("superseded", problem, "Run again to deliver without those rows.", { dataFree: true });
}

import { FILE } from "../../../../domain/added-columns.js";
import { acceptsLoss } from "../../../../domain/consent.js";
import { isKeyed } from "../../../../domain/definition.js";
import type { Blocker, Forecast } from "../../../../domain/plan.js";
import type { EntitySnapshot, RunSpec } from "../../../../domain/run-spec.js";
import { shrinkBlocker } from "../../../../domain/shrink.js";
import type { Job } from "../../../entity/job.js";
import { rollbackBlockers, withRollbackShrink } from "../../rows/rollback-checks.js";
import type { FilePlan } from "../plan.js";

/** A table's guards have their last word once the rows are read. This is what the listing alone can tell for certain. */
export function withEarlyGuards(job: Job, plan: FilePlan, snapshot: EntitySnapshot, spec: RunSpec): Forecast {
  const refusals =
    spec.kind === "rollback" ? rollbackBlockers(snapshot.previous, FILE) : uncountedLoss(job, plan, snapshot);
  const refused = { ...plan.forecast, blockers: [...plan.forecast.blockers, ...refusals] };
  const forecast = withRollbackShrink(job, refused, snapshot, spec, plan.consent);
  const shrink = forecast.blockers.length > 0 ? undefined : foreseenShrink(job, plan, snapshot, spec);
  return shrink ? { ...forecast, blockers: [shrink] } : forecast;
}

function foreseenShrink(
  job: Job,
  { forecast: { files, excluded, loss }, work, held, consent }: FilePlan,
  { live, untracked }: EntitySnapshot,
  spec: RunSpec,
): Blocker | undefined {
  const rebuilds = spec.kind !== "sync" || (spec.definition.pattern === "overwrite" && files.toRemove > 0);
  if (!rebuilds || consent.allowShrink) return undefined;
  const empties = files.toLoad + work.carried.size === 0;
  const removed = work.extents.deleted.rows + work.extents.reloadable.rows;
  if (!empties && removed === 0) return undefined;

  const after = empties ? 0 : held.rows - removed - excluded.rows - loss.rows;
  const blocker = shrinkBlocker({ unit: "row", before: held.rows, after, removed }, job.transfer.backfill.maxShrink);
  // Under keys, a row that goes may let an older one win. And any file that is read anew may have any number of rows.
  const hasKeys = isKeyed(spec.definition.pattern) || (live !== undefined && isKeyed(live.definition.pattern));
  const hasNews = work.arrivals + work.rewrites + work.restores.size > 0 || untracked !== undefined;
  return empties || !(hasKeys || hasNews) ? blocker : undefined;
}

/** A table that withheld its rows' files, and has lost both the state and the private place that knew them. */
function uncountedLoss(job: Job, { held, consent }: FilePlan, { untracked }: EntitySnapshot): Blocker[] {
  const isUncounted = untracked?.mark !== undefined && held.rows > 0 && held.files === 0;
  if (!isUncounted || untracked.definition.pattern === "overwrite") return [];
  if (acceptsLoss(job.transfer.backfill.onExpired, consent)) return [];
  const problem =
    "Nothing says which files the table's rows came from, so those of expired files can't be counted or kept.";
  const replace = job.command("backfill", "--full --accept-loss --adopt");
  return [{ code: "loss", message: `${problem} Put the share's private place back, or replace them with ${replace}.` }];
}

import { FILE } from "../../../../domain/added-columns.js";
import { advice, shell } from "../../../../domain/advice.js";
import { acceptsLoss, type Consent } from "../../../../domain/consent.js";
import { isKeyed } from "../../../../domain/definition.js";
import { FULL_BACKFILL } from "../../../../domain/next-step.js";
import type { Blocker } from "../../../../domain/plan.js";
import { consentFor, type EntitySnapshot, type RunSpec } from "../../../../domain/run-spec.js";
import { rowShrinkage, type Shrinkage } from "../../../../domain/shrink.js";
import type { EntityConfig } from "../../../entity/job-parts.js";
import type { SourcePlan } from "../../../pipeline/source-plan.js";
import { rollbackBlockers, rollbackSizes } from "../../rows/rollback.js";
import type { HeldTotals } from "../holdings.js";
import type { FileWork } from "../plan.js";

/** Adds to a plan what the listing alone can tell for certain. The rest is checked once the rows have been read. */
export function withEarlyChecks(
  job: EntityConfig,
  plan: SourcePlan<FileWork>,
  snapshot: EntitySnapshot,
  spec: RunSpec,
): SourcePlan<FileWork> {
  const refusals =
    spec.kind === "rollback"
      ? rollbackBlockers(snapshot.previous, FILE)
      : unknownFilesBlockers(job, plan.work.held, consentFor(spec, plan.circumstances), snapshot);
  const forecast = { ...plan.forecast, blockers: [...plan.forecast.blockers, ...refusals] };
  const sizes =
    forecast.blockers.length > 0
      ? []
      : [...rollbackSizes(forecast, snapshot, spec), ...certainSizes(plan, snapshot, spec)];
  return { ...plan, forecast, sizes };
}

/** A rebuild's size is certain if it reads no file, or if it only leaves files out of a table without keys. */
function certainSizes(
  { forecast, work: { files, held } }: SourcePlan<FileWork>,
  { live, untracked }: EntitySnapshot,
  spec: RunSpec,
): Shrinkage[] {
  const rebuilds = spec.kind !== "sync" || (spec.definition.pattern === "overwrite" && forecast.files.toRemove > 0);
  if (!rebuilds) return [];
  if (forecast.files.toLoad + files.carried.size === 0)
    return [rowShrinkage({ before: held.rows, after: 0 }, forecast)];
  // Under keys, a row that goes may let an older one win. And a file that is new or rewritten may have any number of rows.
  const hasKeys = isKeyed(spec.definition.pattern) || (live !== undefined && isKeyed(live.definition.pattern));
  const hasNewFiles = files.arrivals + files.rewrites + files.restores.size > 0 || untracked !== undefined;
  const removed = files.extents.deleted.rows + files.extents.reloadable.rows;
  if (hasKeys || hasNewFiles || removed === 0) return [];
  const after = held.rows - removed - forecast.excluded.rows - forecast.loss.rows;
  return [rowShrinkage({ before: held.rows, after }, forecast)];
}

/**
 * Blocks the adoption of a table whose file column was withheld in a private place that has been lost with the state.
 * Rows of expired files can then be neither counted nor kept.
 */
function unknownFilesBlockers(
  job: EntityConfig,
  held: HeldTotals,
  consent: Consent,
  { untracked }: EntitySnapshot,
): Blocker[] {
  const isUncounted = untracked?.mark !== undefined && held.rows > 0 && held.files === 0;
  if (!isUncounted || untracked.definition.pattern === "overwrite") return [];
  if (acceptsLoss(job.transfer.backfill.onExpired, consent)) return [];
  const problem =
    "Nothing says which files the table's rows came from, so those of expired files can't be counted or kept.";
  const replace = job.step({ ...FULL_BACKFILL, acceptLoss: true, adopt: true });
  return [
    {
      code: "loss",
      ...advice`${problem} Bring the state back with ${shell("state restore FILE")}, or replace them with ${replace}.`,
    },
  ];
}

import type { Consent } from "../../../domain/consent.js";
import { filtersRows } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import { Blocked, type Blocker, type Forecast, isEmpty } from "../../../domain/plan.js";
import type { EntitySnapshot, RunSpec } from "../../../domain/run-spec.js";
import { columnNamed } from "../../../domain/schema.js";
import { type Shrinkage, shrinkBlocker } from "../../../domain/shrink.js";
import type { Job } from "../../entity/job.js";
import type { TableRun } from "../../table-rules/named-columns.js";

/** The shrink guard, once the rows are known. `flagged` of those that go are taken by a delete flag. */
export function guardRows(
  { job, attempt, forecast }: TableRun,
  after: number,
  flagged: number,
  before: number | undefined = attempt.snapshot.live?.rows,
): void {
  attempt.dryRun?.counts.push({ before: before ?? 0, after, forecast });
  if (before === undefined || attempt.consent.allowShrink) return;
  const blocker = rowShrink(job, forecast, { before, after, flagged });
  if (blocker) throw new Blocked(blocker);
}

function rowShrink(
  job: Job,
  { excluded, loss }: Forecast,
  rows: Pick<Shrinkage, "before" | "after" | "flagged">,
): Blocker | undefined {
  const removed = Math.max(0, rows.before - rows.after - excluded.rows - loss.rows);
  return shrinkBlocker({ unit: "row", ...rows, removed }, job.transfer.backfill.maxShrink);
}

/** A rollback that keeps nothing and revives no tombstone has at most the previous generation's rows, which are known. */
export function withRollbackShrink(
  job: Job,
  forecast: Forecast,
  { live, previous }: EntitySnapshot,
  { kind, definition }: RunSpec,
  { allowShrink }: Consent,
): Forecast {
  const isKnown = isEmpty(forecast.kept) && definition.deleteFlags.length === 0 && !filtersRows(definition);
  if (kind !== "rollback" || !live || !previous || allowShrink || !isKnown || forecast.blockers.length > 0)
    return forecast;
  const blocker = rowShrink(job, forecast, { before: live.rows, after: previous.rows });
  return blocker ? { ...forecast, blockers: [blocker] } : forecast;
}

/** A table that was adopted lacks the added columns, without which no later run could tell its rows apart. */
export function rollbackBlockers(previous: Generation | undefined, needed: string): Blocker[] {
  if (!previous || columnNamed(previous.columns, needed)) return [];
  return [
    {
      code: "rollback",
      message: "The previous table wasn't built from this kind of source, so runs couldn't go on from it.",
    },
  ];
}

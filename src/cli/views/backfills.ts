import { describeImpact } from "../../domain/notice.js";
import { timeOf } from "../../domain/phrases.js";
import { loadsNothing } from "../../domain/slice-state.js";
import { describeRange } from "../../domain/slices.js";
import type { BackfillDetail, BackfillSummary, Managed } from "../../index.js";
import { runsView } from "./runs.js";
import { sliceTable } from "./slices.js";
import { table } from "./text.js";

export function backfillsView(backfills: readonly BackfillSummary[]): string[] {
  if (backfills.length === 0) return ["There are no such backfills."];
  return table(
    ["ID", "TRANSFER", "ENTITY", "WHAT", "STATUS", "SLICES", "AUTHOR", "DESCRIPTION"],
    backfills.map((one) => [
      one.id,
      one.transfer,
      one.entity,
      scopeOf(one),
      statusOf(one),
      countsOf(one) || null,
      one.author,
      one.description,
    ]),
  );
}

export function backfillView(backfill: BackfillDetail): string[] {
  const { changed, schemaChanged = false, mode, sequential, order, maxActive, reprocess } = backfill;
  const time = (iso: string | null): string | null => iso && `${timeOf(iso)} UTC`;
  const facts = {
    Entity: `${backfill.transfer}.${backfill.entity}`,
    What: scopeOf(backfill),
    Status: statusOf(backfill),
    Description: backfill.description,
    Author: backfill.author,
    Created: time(backfill.createdAt),
    "To start": time(backfill.startAt),
    Started: time(backfill.startedAt),
    Finished: time(backfill.finishedAt),
    Pace:
      mode === "range"
        ? `${sequential ? "sequential" : `${order} first, ${maxActive} at a time`}; reprocess ${reprocess}`
        : null,
    Overrides: Object.entries(backfill.overrides)
      .map(([key, value]) => `${key}=${value}`)
      .join(" "),
    Definition: backfill.config.definition && JSON.stringify(backfill.config.definition),
    Outcome: changed !== undefined && describeImpact({ changed, schemaChanged }),
    Why: backfill.message,
  };
  const lines = Object.entries(facts).flatMap(([name, value]) => (value ? `  ${`${name}:`.padEnd(13)}${value}` : []));
  return [
    `Backfill ${backfill.id}`,
    ...lines,
    ...(backfill.slices.length > 0 ? ["", ...sliceTable(backfill.slices)] : []),
  ];
}

export function managedView({ backfill, runs, warnings }: Managed): string[] {
  const outcome = runs.length > 0 ? runsView(runs) : [`Backfill ${backfill.id}: ${describeBackfill(backfill)}.`];
  return [...outcome, ...warnings.map((warning) => `Warning: ${warning}`)];
}

/** `2026-09-01 to 2026-09-05, paused (2 staged, 3 queued)`. */
export function describeBackfill(backfill: BackfillSummary): string {
  const counts = countsOf(backfill);
  return `${scopeOf(backfill)}, ${statusOf(backfill)}${counts && ` (${counts})`}`;
}

function scopeOf({ mode, from, to }: BackfillSummary): string {
  return from === null || to === null ? mode : `${mode === "repair" ? "repair of " : ""}${describeRange({ from, to })}`;
}

function statusOf({ status, interrupted, startAt, deletedAt, sliceCounts }: BackfillSummary): string {
  if (status === "succeeded" && !deletedAt && loadsNothing(Object.keys(sliceCounts))) return "nothing to load";
  if (status === "scheduled" && startAt) return `scheduled for ${timeOf(startAt)} UTC`;
  return interrupted ? "interrupted" : deletedAt ? `${status}, deleted` : status;
}

function countsOf({ sliceCounts }: BackfillSummary): string {
  return Object.entries(sliceCounts)
    .map(([status, count]) => `${count} ${status}`)
    .join(", ");
}

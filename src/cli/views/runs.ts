import { shortFingerprint } from "../../domain/consent.js";
import { isUnchanged, NO_CHANGES } from "../../domain/delivered.js";
import { describeExcluded, isAnyExcluded } from "../../domain/excluded.js";
import { fateLines, sentenceOf } from "../../domain/forecast.js";
import { describeImpact } from "../../domain/notice.js";
import { counted, sizeOf } from "../../domain/phrases.js";
import { isIdleRange } from "../../domain/slice-state.js";
import type { Preview, Run } from "../../index.js";
import { outcomeLines, recommendationLines } from "./outcome.js";
import { sliceLines } from "./slices.js";
import { notes, table } from "./text.js";

const TRIGGERS = { firstRun: "first run", newPlace: "new place", flagged: "flagged", auto: "auto", resumed: "resumed" };

const IDLE = "nothing to load";

export function kindOf({ kind, trigger }: Pick<Run, "kind" | "trigger">): string {
  return trigger === null || trigger === "requested" ? kind : `${kind} (${TRIGGERS[trigger]})`;
}

export function runsView(runs: readonly Run[]): string[] {
  const rows = runs.map((run) => {
    const seconds = (Date.parse(run.finishedAt ?? run.startedAt) - Date.parse(run.startedAt)) / 1000;
    const { rows = NO_CHANGES, files } = run.delivered ?? {};
    const { added, changed, removed } = files ?? rows;
    const unit = files ? "files" : isUnchanged(rows) ? null : "rows";
    const figures = [added, changed, removed, unit, `${seconds.toFixed(1)}s`];
    return [
      run.transfer,
      run.entity,
      kindOf(run),
      run.status === "succeeded" && isIdleRange(run) ? IDLE : run.status,
      ...figures,
    ];
  });
  const details = (run: Run): string[] => [
    ...(run.withdrawal ? [run.withdrawal.message] : []),
    ...(run.status === "succeeded" ? fateLines(run.forecast ?? []).map(sentenceOf) : []),
    ...(run.status === "scheduled"
      ? [`Scheduled as ${run.backfillId}. \`freshet serve\` starts it, or the first run after its time.`]
      : []),
    ...(run.slices ? [`Backfill ${run.backfillId}`, ...sliceLines(run.slices)] : []),
    ...(run.changed && (run.changed.length > 0 || run.status === "succeeded")
      ? [describeImpact({ changed: run.changed, schemaChanged: run.schemaChanged ?? false })]
      : []),
    ...outcomeLines(run),
    ...recommendationLines(run, run.recommendation),
  ];
  return [
    ...table(["TRANSFER", "ENTITY", "RUN", "STATUS", "ADDED", "CHANGED", "REMOVED", "UNIT", "TIME"], rows),
    ...runs.flatMap((run) => notes(run, details(run))),
  ];
}

export function plansView(plans: readonly Preview[]): string[] {
  const rows = plans.map((plan) => {
    const outcome = plan.error ? "failed" : plan.blockers.length > 0 ? "blocked" : isIdleRange(plan) ? IDLE : "ready";
    return [plan.transfer, plan.entity, plan.error ? null : kindOf(plan), toLoad(plan), toRemove(plan), outcome];
  });
  const details = (plan: Preview): string[] => {
    const { recommendation, forecast, fingerprint } = plan;
    const isSync = plan.kind === "sync";
    return [
      ...(plan.restores ? [plan.restores.message] : []),
      ...(plan.withdrawal ? [plan.withdrawal.message] : []),
      ...(isSync || plan.slices ? [] : (recommendation?.reasons ?? []).map(({ message }) => `Reason: ${message}`)),
      ...sliceLines(plan.slices ?? []),
      // The table says what an ordinary sync loads.
      ...(isSync && forecast.length === 1 ? [] : forecast.map(sentenceOf)),
      ...outcomeLines(plan),
      ...(isSync ? recommendationLines(plan, recommendation) : []),
      ...(fingerprint && (!isSync || recommendation) ? [`Fingerprint: ${shortFingerprint(fingerprint)}`] : []),
    ];
  };
  return [
    ...table(["TRANSFER", "ENTITY", "WOULD RUN", "TO LOAD", "TO REMOVE", "GATE"], rows),
    ...plans.flatMap((plan) => notes(plan, details(plan))),
  ];
}

function toLoad({ kind, files, bytes, rows }: Preview): string {
  // A rollback reads nothing from the source, and the size of what it restores isn't counted.
  const size = kind === "rollback" || bytes.toLoad === null ? "" : ` (${sizeOf(bytes.toLoad)})`;
  if (files.toLoad !== null) return `${counted(files.toLoad, "file")}${size}`;
  return rows.toLoad === null ? "unknown" : counted(rows.toLoad, "row");
}

/** For a table, by how many rows it shrinks. */
function toRemove({ kind, files, rows: { before, after }, withdrawal }: Preview): string {
  if (kind === "sync" && withdrawal && isAnyExcluded(withdrawal.removed)) return describeExcluded(withdrawal.removed);
  const ofFiles = files.toRemove ? counted(files.toRemove, "file") : undefined;
  if (before === null) return ofFiles ?? (files.toRemove === null ? "unknown" : "0");
  if (after === null) return ofFiles ?? "unknown";
  return [ofFiles, after < before && counted(before - after, "row")].filter(Boolean).join(", ") || "0";
}

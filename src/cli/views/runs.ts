import { forecastLines } from "../../domain/advice.js";
import { describeImpact } from "../../domain/notice.js";
import { sizeOf } from "../../domain/phrases.js";
import { describeExtent, isEmpty, NOTHING } from "../../domain/plan.js";
import type { Extent, Preview, Run } from "../../index.js";
import { outcomeLines, recommendationLines } from "./outcome.js";
import { sliceLines } from "./slices.js";
import { notes, table } from "./text.js";

const TRIGGERS = { firstRun: "first run", newPlace: "new place", flagged: "flagged", auto: "auto", resumed: "resumed" };

export function kindOf({ kind, trigger }: Pick<Run, "kind" | "trigger">): string {
  return trigger === null || trigger === "requested" ? kind : `${kind} (${TRIGGERS[trigger]})`;
}

export function runsView(runs: readonly Run[]): string[] {
  const rows = runs.map((run) => {
    const seconds = (Date.parse(run.finishedAt ?? run.startedAt) - Date.parse(run.startedAt)) / 1000;
    const figures = [run.files.loaded, run.files.removed, run.rows.loaded, `${seconds.toFixed(1)}s`];
    return [run.transfer, run.entity, kindOf(run), run.status, ...figures];
  });
  const details = (run: Run): string[] => [
    ...(run.status === "succeeded"
      ? extentLines({ "Dropped as expired": run.loss, "Kept although expired": run.kept })
      : []),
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
    ...table(["TRANSFER", "ENTITY", "RUN", "STATUS", "LOADED", "REMOVED", "ROWS", "TIME"], rows),
    ...runs.flatMap((run) => notes(run, details(run))),
  ];
}

export function plansView(plans: readonly Preview[]): string[] {
  const rows = plans.map((plan) => {
    if (plan.error) return [plan.transfer, plan.entity, null, null, null, null, "failed"];
    const { toLoad, toRemove } = plan.files;
    const verdict = plan.blockers.length > 0 ? "blocked" : "ready";
    return [plan.transfer, plan.entity, kindOf(plan), toLoad, sizeOf(plan.bytes.toLoad), toRemove, verdict];
  });
  const details = (plan: Preview): string[] => {
    const { loss, kept, excluded, deleted, nextExpiry, recommendation } = plan;
    const isSync = plan.kind === "sync";
    return [
      ...(isSync || plan.slices ? [] : (recommendation?.reasons ?? []).map(({ message }) => `Reason: ${message}`)),
      ...sliceLines(plan.slices ?? []),
      ...extentLines({
        "Lost as expired": loss,
        "Kept although expired": kept,
        "Carried forward as frozen": plan.frozen ?? NOTHING,
      }),
      ...extentLines({ "Removed as excluded": excluded, "Removed as deleted": deleted }),
      ...(isSync ? [] : forecastLines({ nextExpiry })),
      ...outcomeLines(plan),
      ...(isSync ? recommendationLines(plan, recommendation) : []),
    ];
  };
  return [
    ...table(["TRANSFER", "ENTITY", "WOULD RUN", "FILES TO LOAD", "SIZE", "TO REMOVE", "GATE"], rows),
    ...plans.flatMap((plan) => notes(plan, details(plan))),
  ];
}

function extentLines(extents: Readonly<Record<string, Extent>>): string[] {
  return Object.entries(extents).flatMap(([fate, extent]) =>
    isEmpty(extent) ? [] : `${fate}: ${describeExtent(extent)}.`,
  );
}

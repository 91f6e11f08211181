import type { EntityStatus, TransferStatus } from "../../index.js";
import { forecastLines, outcomeLines, recommendationLines } from "./outcome.js";
import { type Cell, notes, table, timeOf } from "./text.js";

export function statusView(transfers: readonly TransferStatus[]): string[] {
  const all = transfers.flatMap(({ name, entities }) => entities.map((status) => ({ transfer: name, status })));
  return [
    ...table(
      ["TRANSFER", "ENTITY", "STATE", "FILES", "ROWS", "LAST RUN (UTC)", "BACKFILL"],
      all.map(({ transfer, status }) => rowOf(transfer, status)),
    ),
    ...all.flatMap(({ transfer, status }) => notes({ transfer, entity: status.name }, details(transfer, status))),
  ];
}

function rowOf(transfer: string, { name, state, live, lastRun, backfill }: EntityStatus): Cell[] {
  const last = lastRun && `${timeOf(lastRun.startedAt)} ${lastRun.kind} ${lastRun.status}`;
  const badges = [...(backfill.recommended ? ["recommended"] : []), ...(backfill.onNextRun ? ["on next run"] : [])];
  return [transfer, name, state, live?.files ?? null, live?.rows ?? null, last, badges.join(", ") || null];
}

function details(transfer: string, status: EntityStatus): string[] {
  const { backfill, lastRun, unknown } = status;
  const names = { transfer, entity: status.name };
  const recommendation = recommendationLines(names, backfill);
  return [
    ...(backfill.recommended ? recommendation.slice(0, backfill.onNextRun ? -1 : undefined) : forecastLines(backfill)),
    ...(lastRun?.error ? [`The last run failed: ${lastRun.error.message}`] : []),
    ...(lastRun?.blockers ?? []).map(({ message }) => `The last run was blocked: ${message}`),
    ...status.skipped.map(({ message }) => `Skipped: ${message}`),
    ...unknown,
    ...outcomeLines(status),
  ];
}

import { timeOf } from "../../domain/phrases.js";
import type { ScheduleStatus } from "../../index.js";
import { table } from "./text.js";

export type NamedSchedule = { readonly transfer: string } & ScheduleStatus;

export function schedulesView(schedules: readonly NamedSchedule[]): string[] {
  if (schedules.length === 0) return ["No transfer has a schedule."];
  const rows = schedules.map(({ transfer, cron, paused, nextRun, failures }) => [
    transfer,
    cron,
    paused ? "paused" : nextRun && timeOf(nextRun),
    failures,
  ]);
  return table(["TRANSFER", "SCHEDULE", "NEXT RUN (UTC)", "FAILURES"], rows);
}

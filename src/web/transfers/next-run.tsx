import type { ReactNode } from "react";
import { counted } from "../../domain/phrases.js";
import type { ScheduleStatus } from "../../index.js";
import { Status } from "../ui/badge.js";
import { STATUS_BADGES } from "../ui/status-badges.js";
import { Time } from "../ui/time.js";

export function NextRun({ schedule }: { schedule: ScheduleStatus | null }): ReactNode {
  if (schedule?.paused) return <Status {...STATUS_BADGES.paused} label="Schedule paused" />;
  if (!schedule?.nextRun) return <span className="muted">Not scheduled</span>;
  return (
    <span>
      <Time at={schedule.nextRun} />
      {schedule.failures > 0 && <span className="muted">, after {counted(schedule.failures, "failure")}</span>}
    </span>
  );
}

export function SourceToShare({ source, share }: { source: string; share: string }): ReactNode {
  return (
    <span>
      {source} <span aria-hidden="true">→</span>
      <span className="unseen">to</span> {share}
    </span>
  );
}

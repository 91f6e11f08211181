import type { ReactNode } from "react";
import type { BackfillSummary } from "../../index.js";
import { numberOf } from "../wording/amounts.js";

/** How many of a backfill's slices are behind it. Nothing for one that has no slices. */
export function SliceProgressBar({ backfill: { sliceCounts } }: { backfill: BackfillSummary }): ReactNode {
  const counts = Object.entries(sliceCounts).filter(([, count]) => count > 0);
  const total = counts.reduce((sum, [, count]) => sum + count, 0);
  if (total === 0) return null;
  const { queued = 0, running = 0, failed = 0, cancelled = 0 } = sliceCounts;
  return (
    <div className="progress">
      <progress aria-label="Slices done" max={total} value={total - queued - running - failed - cancelled} />
      <small>{counts.map(([status, count]) => `${numberOf(count)} ${status}`).join(" · ")}</small>
    </div>
  );
}

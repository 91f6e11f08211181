import type { ReactNode } from "react";
import type { Calendar } from "../../index.js";
import { backfillPath, newBackfillPath } from "../paths.js";
import { useAccess, useIsStopped } from "../shell/service.js";
import { openStep } from "../steps/open-step.js";
import { Button, LinkButton } from "../ui/button.js";
import { absoluteTime } from "../wording/times.js";
import { CONDITIONS } from "./conditions.js";
import type { ShownSlice } from "./rows.js";

/** The chosen slice: how it stands, and what can be done about it. */
export function SliceDetail({ calendar, shown }: { calendar: Calendar; shown: ShownSlice }): ReactNode {
  const isStopped = useIsStopped();
  const { operates } = useAccess();
  const { transfer, entity, grain } = calendar;
  const { slice, standing, drift, backfill, fate } = shown;
  const scope = { transfer, entity, from: slice, to: slice };
  const sentences = [
    CONDITIONS[standing].meaning,
    backfill?.startAt && `It starts at ${absoluteTime(backfill.startAt)}.`,
    drift && `Verify found ${drift}.`,
  ];
  const isComparable = drift !== undefined || (fate !== undefined && fate !== "frozen");
  return (
    <div className="calendar-detail">
      <p aria-live="polite">
        <strong>{slice}</strong> <span className="muted">{sentences.filter(Boolean).join(" ")}</span>
      </p>
      <div className="actions">
        {backfill && (
          <LinkButton small variant="quiet" href={backfillPath(backfill.id)}>
            Open the backfill
          </LinkButton>
        )}
        {operates && !isStopped(calendar) && (
          <LinkButton small variant="quiet" href={newBackfillPath(scope)}>
            Backfill this {grain}
          </LinkButton>
        )}
        {operates && isComparable && (
          <Button
            small
            variant={drift ? undefined : "quiet"}
            aria-haspopup="dialog"
            onClick={() => openStep({ action: "verify", ...scope, repair: Boolean(drift) })}
          >
            {drift ? "Repair" : "Verify"} this {grain}
          </Button>
        )}
      </div>
    </div>
  );
}

import type { ReactNode } from "react";
import type { Calendar } from "../../index.js";
import { VerifyDialog } from "../decisions/verify-dialog.js";
import { backfillPath, newBackfillPath } from "../paths.js";
import { useAccess } from "../shell/service.js";
import { LinkButton } from "../ui/button.js";
import { DialogButton } from "../ui/dialog.js";
import { absoluteTime } from "../wording/times.js";
import { CONDITIONS } from "./conditions.js";
import type { ShownSlice } from "./rows.js";

interface Props {
  readonly calendar: Calendar;
  readonly shown: ShownSlice;
  readonly fingerprint: string | null | undefined;
}

/** The chosen slice: how it stands, and what can be done about it. */
export function SliceDetail({ calendar, shown, fingerprint }: Props): ReactNode {
  const { operates } = useAccess();
  const { transfer, entity, grain } = calendar;
  const { slice, standing, drift, backfill, fate } = shown;
  const [names, range] = [
    { transfer, entity },
    { from: slice, to: slice },
  ];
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
        {operates && (
          <LinkButton small variant="quiet" href={newBackfillPath({ ...names, ...range })}>
            Backfill this {grain}
          </LinkButton>
        )}
        {operates && isComparable && (
          <DialogButton
            small
            variant={drift ? undefined : "quiet"}
            dialog={(close) => (
              <VerifyDialog
                {...names}
                range={range}
                repair={Boolean(drift)}
                fingerprint={fingerprint}
                onClose={close}
              />
            )}
          >
            {drift ? "Repair" : "Verify"} this {grain}
          </DialogButton>
        )}
      </div>
    </div>
  );
}

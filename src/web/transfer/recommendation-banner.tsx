import { type ReactNode, useId } from "react";
import type { EntityStatus, UpcomingRun } from "../../index.js";
import { DismissDialog } from "../decisions/dismiss-dialog.js";
import { FlagButton } from "../decisions/flag-button.js";
import { ForecastList } from "../decisions/forecast.js";
import { Reasons } from "../decisions/reasons.js";
import { useAccess } from "../shell/service.js";
import { StepButtons } from "../steps/step-buttons.js";
import { DialogButton } from "../ui/dialog.js";
import { Icon } from "../ui/icon.js";

interface Props {
  readonly transfer: string;
  readonly status: EntityStatus;
  readonly flagged: boolean;
  readonly nextRun: UpcomingRun;
}

export function RecommendationBanner({ transfer, status: { name, backfill }, flagged, nextRun }: Props): ReactNode {
  const id = useId();
  const { operates } = useAccess();
  const names = { transfer, entity: name };
  const shown = { ...names, fingerprint: backfill.fingerprint };
  const { reasons } = backfill;
  // The flag has a button of its own, whose dialog can also start the backfill now.
  const others = (backfill.steps ?? []).filter((step) => step.action !== "backfill" || step.mode === "range");
  // A step that is likelier than any backfill comes first.
  const isBackfillFirst = (backfill.steps?.[0]?.action ?? "backfill") === "backfill";
  const dismiss = (
    <DialogButton variant="quiet" dialog={(close) => <DismissDialog {...shown} onClose={close} />}>
      Dismiss
    </DialogButton>
  );
  const willBackfill = nextRun.action === "backfill";
  return (
    <section className={`banner tone-${willBackfill ? "accent" : "warning"}`} aria-labelledby={id}>
      <header>
        <Icon name={willBackfill ? "flag" : "warning"} />
        <div>
          <h2 id={id}>Backfill recommended for {name}</h2>
          <p>{nextRun.message}</p>
        </div>
        {operates && (
          <div className="actions">
            {isBackfillFirst && dismiss}
            <StepButtons steps={others} inline />
            <FlagButton {...names} flagged={flagged} prominent={isBackfillFirst} />
            {!isBackfillFirst && dismiss}
          </div>
        )}
      </header>
      <div className="banner-body">
        <Reasons reasons={reasons} />
        <ForecastList lines={backfill.forecast} />
      </div>
    </section>
  );
}

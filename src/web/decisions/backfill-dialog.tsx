import { type ReactNode, useState } from "react";
import type { ConsentOptions } from "../../domain/consent.js";
import type { StepConsent } from "../../domain/next-step.js";
import { ifCounted, isEmpty, NOTHING } from "../../domain/plan.js";
import type { Consent, Preview } from "../../index.js";
import { useCalendar } from "../api/queries.js";
import { requestBackfill } from "../api/request-backfill.js";
import type { BackfillBody } from "../api/types.js";
import { useAction } from "../api/use-action.js";
import { useDryRun } from "../api/use-dry-run.js";
import { TtlTimeline } from "../calendar/ttl-timeline.js";
import { type Closable, Dialog } from "../ui/dialog.js";
import { Loaded } from "../ui/loaded.js";
import { useShowMore } from "../ui/show-more.js";
import { toastOutcome } from "../ui/toasts.js";
import { Blockers } from "./blockers.js";
import { ExpiredChoice, GuardFields, offeredChoice } from "./consent-fields.js";
import { choiceOf, expiredOf, summarizeDryRun } from "./dry-run-summary.js";
import { PlanSummary } from "./plan-summary.js";
import { WhenChoice } from "./when-choice.js";

interface Props extends Closable {
  readonly transfer: string;
  /** Without one, it is for all. */
  readonly entity?: string;
  readonly mode?: "next-run" | "full";
  readonly offered?: StepConsent;
}

/** The confirmation of a full backfill, on the next run or now. */
export function BackfillDialog({ transfer, entity, mode: firstMode = "next-run", offered, onClose }: Props): ReactNode {
  const [mode, setMode] = useState(firstMode);
  const [consent, setConsent] = useState<ConsentOptions>(offeredChoice(offered));
  const body: BackfillBody = { mode, entities: entity === undefined ? undefined : [entity], ...consent };
  const dryRun = useDryRun(transfer, "backfills", body);
  const summary = summarizeDryRun(dryRun, consent, { needsSource: mode === "full" });
  const subject = entity ?? `all of ${transfer}`;
  const action = useAction(
    () => requestBackfill(transfer, { ...body, fingerprint: dryRun.fingerprint }),
    ({ warnings }) => {
      onClose();
      toastOutcome(
        mode === "full" ? `The backfill of ${subject} is starting.` : `The next run will backfill ${subject}.`,
        warnings,
      );
    },
  );
  const choice = choiceOf(consent);
  const atRiskFirst = summary.plans.toSorted((a, b) => Number(isAtRisk(b)) - Number(isAtRisk(a)));
  const [plans, more] = useShowMore(atRiskFirst, 4);
  const label = mode === "full" ? "Start the backfill" : "Backfill on next run";

  const decision = (
    <>
      {(summary.asks || choice) && (
        <ExpiredChoice legend="What should happen to the expired data?" consent={consent} onChange={setConsent} />
      )}
      <WhenChoice mode={mode} onChange={setMode} />
      <GuardFields blockers={summary.blockers} consent={consent} onChange={setConsent} />
    </>
  );

  return (
    <Dialog
      wide
      title={`Backfill ${subject}`}
      summary="It is rebuilt. Consumers read the old data until the new is published."
      confirm={{ label, action, danger: choice === "drop", waiting: summary.waiting }}
      decision={decision}
      onClose={onClose}
    >
      <Loaded query={dryRun.query} label="Working out what it would do">
        {() => (
          <>
            <Blockers blockers={summary.others} />
            {plans.map((plan) => (
              <section key={plan.entity} className="plan" aria-label={plan.entity}>
                {entity === undefined && <h3>{plan.entity}</h3>}
                <PlanSummary plan={plan} isReading={summary.isReading}>
                  {plan.excluded.files !== null && (summary.plans.length === 1 || isAtRisk(plan)) && (
                    <Timeline plan={plan} choice={choice} />
                  )}
                </PlanSummary>
              </section>
            ))}
            {more}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}

/** Whether the share has data that the source can't give again. */
function isAtRisk(plan: Preview): boolean {
  return !isEmpty(expiredOf(plan)) || !isEmpty(ifCounted(plan.irreplaceable) ?? NOTHING);
}

function Timeline({ plan, choice }: { plan: Preview; choice: Consent["onExpired"] }): ReactNode {
  return (
    <Loaded query={useCalendar(plan.transfer, plan.entity)} label="Loading its history">
      {(calendar) => calendar && <TtlTimeline calendar={calendar} choice={choice} />}
    </Loaded>
  );
}

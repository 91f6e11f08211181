import type { ReactNode } from "react";
import { counted } from "../../domain/phrases.js";
import { describeSlices } from "../../domain/slices.js";
import type { SliceState } from "../../index.js";
import type { EntityBlocker } from "../api/types.js";
import { Blockers } from "../decisions/blockers.js";
import { ExpiredChoice, GuardFields } from "../decisions/consent-fields.js";
import { choiceOf, type DryRunSummary } from "../decisions/dry-run-summary.js";
import { PlanSummary } from "../decisions/plan-summary.js";
import { Status } from "../ui/badge.js";
import { Button } from "../ui/button.js";
import { Callout } from "../ui/callout.js";
import { useShowMore } from "../ui/show-more.js";
import { STATUS_BADGES } from "../ui/status-badges.js";
import { withoutCommands } from "../wording/messages.js";
import { absoluteTime, localField } from "../wording/times.js";
import type { FormProps, FormValues } from "./form-values.js";

interface Props extends FormProps {
  readonly summary: DryRunSummary;
  /** Plans again under a definition that has changed. */
  readonly review: () => void;
}

export function GateResult({ summary, values, change, review }: Props): ReactNode {
  const { plans, blockers, others, asks, isReading } = summary;
  const { consent } = values;
  const [shown, more] = useShowMore(plans, 4);
  const leavesExpired = plans.some(({ slices }) => slices?.some(({ status }) => status === "expired"));
  const isClear = !isReading && blockers.length === 0 && plans.every(({ error }) => !error);

  const fix = (label: string, some: Partial<FormValues>): ReactNode => (
    <Button small onClick={() => change(some)}>
      {label}
    </Button>
  );
  const remedy = ({ code, at, message }: EntityBlocker): { message: string; controls?: ReactNode } => {
    const controls = (
      <>
        {code === "schedule" && at && fix(`Start at ${absoluteTime(at)}`, { at: localField(at) })}
        {code === "schedule" && fix("Ignore the schedule", { ignoreSchedule: true })}
        {code === "overlap" && fix("Ignore overlap", { ignoreOverlap: true })}
        {code === "rollback" && fix("Keep the previous data for a day", { keepDays: "1" })}
      </>
    );
    if (code === "superseded") {
      return {
        message,
        controls: (
          <Button small onClick={review}>
            Review the new definition
          </Button>
        ),
      };
    }
    if (code === "schedule" || code === "overlap" || code === "rollback")
      return { message: withoutCommands(message), controls };
    return { message: code === "range" ? withoutCommands(message) : message };
  };

  return (
    <>
      {isClear && <Callout tone="success" title="Nothing blocks it" />}
      <Blockers blockers={others} remedy={remedy} />
      {shown.map((plan) => (
        <section key={plan.entity} className="plan" aria-label={plan.entity}>
          {plans.length > 1 && <h3>{plan.entity}</h3>}
          <PlanSummary plan={plan} isReading={isReading}>
            {plan.slices && <SliceOutlook slices={plan.slices} />}
          </PlanSummary>
        </section>
      ))}
      {more}
      {(asks || leavesExpired || choiceOf(consent)) && (
        <ExpiredChoice
          legend="What should happen to the expired data?"
          optional={values.mode === "range" && (choiceOf(consent) !== undefined || !asks)}
          consent={consent}
          onChange={(next) => change({ consent: next })}
        />
      )}
      <GuardFields blockers={blockers} consent={consent} onChange={(next) => change({ consent: next })} />
    </>
  );
}

function SliceOutlook({ slices }: { slices: readonly SliceState[] }): ReactNode {
  return (
    <ul className="lines">
      {[...new Set(slices.map(({ status }) => status))].map((status) => {
        const some = slices.filter((one) => one.status === status).map(({ slice }) => slice);
        const fate = status === "queued" ? "to load" : status;
        return (
          <li key={status}>
            <Status {...STATUS_BADGES[status]} label={`${counted(some.length, "slice")} ${fate}`} />
            <span className="muted">{describeSlices(some)}</span>
          </li>
        );
      })}
    </ul>
  );
}

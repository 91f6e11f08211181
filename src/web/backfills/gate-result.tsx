import type { ReactNode } from "react";
import type { Amendment } from "../../domain/next-step.js";
import { counted } from "../../domain/phrases.js";
import { isIdleRange } from "../../domain/slice-state.js";
import { describeSlices } from "../../domain/slices.js";
import type { SliceState } from "../../index.js";
import { Blockers } from "../decisions/blockers.js";
import { ExpiredChoice, GuardFields } from "../decisions/consent-fields.js";
import { choiceOf, type DryRunSummary } from "../decisions/dry-run-summary.js";
import { PlanSummary } from "../decisions/plan-summary.js";
import { Status } from "../ui/badge.js";
import { Callout } from "../ui/callout.js";
import { useShowMore } from "../ui/show-more.js";
import { STATUS_BADGES } from "../ui/status-badges.js";
import { localField } from "../wording/times.js";
import type { FormProps } from "./form-values.js";

interface Props extends FormProps {
  readonly summary: DryRunSummary;
  /** Plans again under a definition that has changed. */
  readonly review: () => void;
}

export function GateResult({ summary, values, change, review }: Props): ReactNode {
  const { plans, blockers, others, asks, isReading } = summary;
  const { consent } = values;
  const [shown, more] = useShowMore(plans, 4);
  const isUndecided = plans.some(({ slices }) => slices?.some(({ undecided }) => undecided));
  const isClear =
    !isReading && blockers.length === 0 && plans.every(({ error }) => !error) && !plans.every(isIdleRange);

  const amend = ({ at, from, to, set, ignoreOverlap, ignoreSchedule }: Amendment): void =>
    change({
      ...(at && { at: localField(at) }),
      ...(from && { from }),
      ...(to && { to }),
      ...(set?.keepPreviousFor && { keepDays: String(Number.parseInt(set.keepPreviousFor, 10)) }),
      ...(ignoreOverlap && { ignoreOverlap }),
      ...(ignoreSchedule && { ignoreSchedule }),
    });

  return (
    <>
      {isClear && <Callout tone="success" title="Nothing blocks it" />}
      <Blockers blockers={others} amend={amend} review={review} />
      {shown.map((plan) => (
        <section key={plan.entity} className="plan" aria-label={plan.entity}>
          {plans.length > 1 && <h3>{plan.entity}</h3>}
          <PlanSummary plan={plan} isReading={isReading}>
            {plan.slices && <SliceOutlook slices={plan.slices} />}
          </PlanSummary>
        </section>
      ))}
      {more}
      {(asks || isUndecided || choiceOf(consent)) && (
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

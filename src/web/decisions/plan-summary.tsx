import type { ReactNode } from "react";
import { adviceIn } from "../../domain/warnings.js";
import type { Preview } from "../../index.js";
import { AdviceMessage, AdviceMessages } from "../steps/advice-message.js";
import { Callout } from "../ui/callout.js";
import { Loading } from "../ui/loaded.js";
import { ForecastList } from "./forecast.js";

/** A plan is shown beside the controls that start it. */
const ASKED = ["backfill", "rollback"] as const;

interface Props {
  readonly plan: Preview;
  readonly isReading: boolean;
  /** They go between its figures and its warnings. */
  readonly children?: ReactNode;
}

/** What one entity's plan would do. */
export function PlanSummary({ plan, isReading, children }: Props): ReactNode {
  return (
    <>
      {plan.error && (
        <Callout tone="warning" icon="unknown" title="As things are, it would fail">
          <AdviceMessage advice={plan.error} except={ASKED} />
        </Callout>
      )}
      <ForecastList lines={plan.forecast} />
      {isReading && <Loading label="Reading the rows, which you needn't wait for" />}
      {!plan.error && children}
      {plan.warnings.length > 0 && (
        <Callout tone="neutral">
          <AdviceMessages all={adviceIn(plan)} except={ASKED} />
        </Callout>
      )}
    </>
  );
}

import type { ReactNode } from "react";
import type { Preview } from "../../index.js";
import { Callout } from "../ui/callout.js";
import { Loading } from "../ui/loaded.js";
import { Message, Messages } from "../ui/message.js";
import { withoutCommands } from "../wording/messages.js";
import { ForecastList } from "./forecast.js";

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
          <Message text={plan.error.message} />
        </Callout>
      )}
      <ForecastList lines={plan.forecast} />
      {isReading && <Loading label="Reading the rows, which you needn't wait for" />}
      {!plan.error && children}
      {plan.warnings.length > 0 && (
        <Callout tone="neutral">
          <Messages texts={plan.warnings.map(withoutCommands)} />
        </Callout>
      )}
    </>
  );
}

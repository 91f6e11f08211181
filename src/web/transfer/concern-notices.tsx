import type { ReactNode } from "react";
import { stepFor } from "../../domain/next-step.js";
import type { Concern, ConcernCode, EntityActivity } from "../../index.js";
import { AdviceMessages } from "../steps/advice-message.js";
import { openStep } from "../steps/open-step.js";
import { RunAdvice } from "../steps/run-advice.js";
import { badgeOf } from "../transfers/standing.js";
import { Callout } from "../ui/callout.js";
import { Message } from "../ui/message.js";

/** These have a banner or a notice of their own, with more to say. */
const SHOWN_ELSEWHERE: readonly ConcernCode[] = ["recommended", "drifted", "exposed", "backfillPaused"];

interface Props {
  readonly transfer: string;
  readonly entity: EntityActivity;
}

/** An entity's concerns, the most urgent first, each with its causes and their steps. */
export function ConcernNotices(props: Props): ReactNode {
  return props.entity.standing.concerns
    .filter(({ code }) => !SHOWN_ELSEWHERE.includes(code))
    .map((concern) => {
      const { tone, icon } = badgeOf(concern);
      return (
        <Callout key={concern.summary} tone={tone} icon={icon} title={concern.summary}>
          {concern.explanation && <Message text={concern.explanation} />}
          <Causes {...props} concern={concern} />
        </Callout>
      );
    });
}

function Causes({ transfer, entity, concern }: Props & { concern: Concern }): ReactNode {
  const names = { transfer, entity: entity.name };
  const all = [...(concern.error ? [concern.error] : []), ...concern.blockers, ...concern.unknown];
  const run = [entity.lastRun, entity.failedRun].find((one) => one && one.id === concern.run);
  if (run) return <RunAdvice run={run} all={all} />;
  const flag = (): void => openStep(stepFor(names, { action: "backfill", mode: "next-run" }));
  return <AdviceMessages all={all} names={names} amend={concern.of === "backfill" ? flag : undefined} />;
}

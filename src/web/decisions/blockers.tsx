import type { ReactNode } from "react";
import type { EntityBlocker } from "../api/types.js";
import { AdviceMessage } from "../steps/advice-message.js";
import type { StepContext } from "../steps/step-buttons.js";
import { Button } from "../ui/button.js";
import { Callout } from "../ui/callout.js";
import { useShowMore } from "../ui/show-more.js";

interface Props {
  readonly blockers: readonly EntityBlocker[];
  readonly amend?: StepContext["amend"];
  /** Plans again under a definition that has changed. */
  readonly review?: () => void;
}

const TITLES: Readonly<Record<EntityBlocker["code"], string>> = {
  loss: "History would be lost",
  ambiguous: "The source can be read in two ways",
  shrink: "The share would shrink",
  check: "A check has failed",
  foreignData: "The share has data that Freshet didn't write",
  lostErasures: "The state has lost erasures",
  range: "The range won't do",
  rollback: "There is no way back",
  schedule: "A scheduled run is in the way",
  startTime: "The start time has passed",
  overlap: "Other work is in the way",
  frozen: "Some slices are frozen",
  paused: "The entity is paused",
  superseded: "The definition has changed",
};

export function Blockers({ blockers, amend, review }: Props): ReactNode {
  const [shown, more] = useShowMore(blockers, 5);
  return (
    <>
      {shown.map((blocker) => {
        const { entity, code } = blocker;
        return (
          <Callout
            key={`${entity}:${blocker.message}`}
            tone="warning"
            icon="blocked"
            title={entity ? `${entity}: ${TITLES[code]}` : TITLES[code]}
          >
            {/* The keep or drop choice is beside a `loss`, in the same form. */}
            <AdviceMessage advice={blocker} amend={amend} except={code === "loss" ? ["backfill", "rollback"] : []} />
            {code === "superseded" && review && (
              <div className="actions steps">
                <Button small onClick={review}>
                  Review the new definition
                </Button>
              </div>
            )}
          </Callout>
        );
      })}
      {more}
    </>
  );
}

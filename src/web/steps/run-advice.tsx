import type { ReactNode } from "react";
import { type Advice, type Amendment, FULL_BACKFILL, type NextStep, stepFor } from "../../domain/next-step.js";
import type { Run } from "../../index.js";
import { AdviceMessages } from "./advice-message.js";
import { openStep } from "./open-step.js";

/** Messages of a run that has ended. A step that amends its request opens the dialog that starts such a run. */
export function RunAdvice({ run, all }: { run: Run; all: readonly Advice[] }): ReactNode {
  return <AdviceMessages all={all} names={run} amend={(amendment) => openStep(again(run, amendment))} />;
}

function again(run: Run, { acceptLoss, keepExpired, allowShrink, adopt }: Amendment): NextStep {
  const consent = { acceptLoss, keepExpired, allowShrink, adopt };
  if (run.kind === "rollback") return stepFor(run, { action: "rollback", ...consent });
  if (run.trigger !== "requested") return stepFor(run, { action: "run", ...consent });
  // A range or a repair has options of its own, which only a retry keeps.
  return run.backfillId === null
    ? stepFor(run, { ...FULL_BACKFILL, ...consent })
    : { action: "retry", backfillId: run.backfillId, ...consent };
}

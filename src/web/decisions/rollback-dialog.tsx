import { type ReactNode, useState } from "react";
import type { ConsentOptions } from "../../domain/consent.js";
import type { StepConsent } from "../../domain/next-step.js";
import type { Names } from "../../domain/run.js";
import { request } from "../api/client.js";
import { useAction } from "../api/use-action.js";
import { useDryRun } from "../api/use-dry-run.js";
import { transferPath } from "../paths.js";
import { type Closable, Dialog } from "../ui/dialog.js";
import { Loaded } from "../ui/loaded.js";
import { toast } from "../ui/toasts.js";
import { Blockers } from "./blockers.js";
import { ExpiredChoice, GuardFields, offeredChoice } from "./consent-fields.js";
import { choiceOf, summarizeDryRun } from "./dry-run-summary.js";
import { PlanSummary } from "./plan-summary.js";

export function RollbackDialog({
  transfer,
  entity,
  offered,
  onClose,
}: Names & Closable & { offered?: StepConsent }): ReactNode {
  const [consent, setConsent] = useState<ConsentOptions>(offeredChoice(offered));
  const body = { entities: [entity], ...consent };
  const dryRun = useDryRun(transfer, "rollback", body);
  const { plans, asks, blockers, others, isReading, waiting } = summarizeDryRun(dryRun, consent, { needsSource: true });
  const restores = plans[0]?.restores;
  const verb = restores?.rollsForward ? "Roll forward" : "Roll back";
  const action = useAction(
    () => request("POST", transferPath(transfer, "/rollback"), { ...body, fingerprint: dryRun.fingerprint }),
    () => {
      onClose();
      toast(`The rollback of ${entity} is queued.`);
    },
  );
  return (
    <Dialog title={`${verb} ${entity}`} confirm={{ label: verb, action, danger: true, waiting }} onClose={onClose}>
      {restores && <p>{restores.message} The next sync loads again whatever the source still has.</p>}
      <Loaded query={dryRun.query} label="Working out what it would do">
        {() => plans.map((plan) => <PlanSummary key={plan.kind} plan={plan} isReading={isReading} />)}
      </Loaded>
      {(asks || choiceOf(consent)) && (
        <ExpiredChoice
          legend="What should happen to data that was delivered since, and has expired?"
          consent={consent}
          onChange={setConsent}
        />
      )}
      <GuardFields blockers={blockers} consent={consent} onChange={setConsent} />
      <Blockers blockers={others} />
    </Dialog>
  );
}

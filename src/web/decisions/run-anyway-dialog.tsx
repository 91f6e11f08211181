import { type ReactNode, useState } from "react";
import type { ConsentOptions } from "../../domain/consent.js";
import type { StepConsent } from "../../domain/next-step.js";
import type { Names } from "../../domain/run.js";
import type { Blocker } from "../../index.js";
import { request } from "../api/client.js";
import type { Shown } from "../api/types.js";
import { useAction } from "../api/use-action.js";
import { transferPath } from "../paths.js";
import { type Closable, Dialog } from "../ui/dialog.js";
import { toast } from "../ui/toasts.js";
import { GuardFields } from "./consent-fields.js";
import { useFirstSeen } from "./use-first-seen.js";

/** For a run that a guard has blocked. */
export function RunAnywayDialog(
  props: Names & Closable & Shown & { blockers?: readonly Blocker[]; offered?: StepConsent },
): ReactNode {
  const { transfer, entity, blockers, offered, onClose } = props;
  const fingerprint = useFirstSeen(props.fingerprint);
  const [consent, setConsent] = useState<ConsentOptions>({});
  const action = useAction(
    () => request("POST", transferPath(transfer, "/runs"), { entities: [entity], fingerprint, ...consent }),
    () => {
      onClose();
      toast("The run is queued.");
    },
  );
  const waiting = !consent.allowShrink && !consent.adopt && "Tick what you agree to.";
  return (
    <Dialog title={`Run ${entity} anyway`} confirm={{ label: "Run", action, danger: true, waiting }} onClose={onClose}>
      <p>What you agree to holds for this run alone.</p>
      <GuardFields blockers={blockers} offered={offered} consent={consent} onChange={setConsent} />
    </Dialog>
  );
}

import { type ReactNode, useState } from "react";
import type { ConsentOptions } from "../../domain/consent.js";
import { describeExcluded } from "../../domain/excluded.js";
import type { StepConsent } from "../../domain/next-step.js";
import type { Names } from "../../domain/run.js";
import type { Exposure, Pruning } from "../../index.js";
import { ApiError, request, warningsOrThrow } from "../api/client.js";
import type { Shown } from "../api/types.js";
import { useAction } from "../api/use-action.js";
import { transferPath } from "../paths.js";
import { type Closable, Dialog } from "../ui/dialog.js";
import { toastOutcome } from "../ui/toasts.js";
import { GuardFields } from "./consent-fields.js";
import { useFirstSeen } from "./use-first-seen.js";

export function PruneDialog(
  props: Names & Closable & Shown & { exposed?: Exposure | null; offered?: StepConsent },
): ReactNode {
  const { transfer, entity, onClose } = props;
  const fingerprint = useFirstSeen(props.fingerprint);
  const [exposed] = useState(props.exposed);
  const [consent, setConsent] = useState<ConsentOptions>({});
  const action = useAction(async () => {
    const { prunes } = await request<{ prunes: Pruning[] }>("POST", transferPath(transfer, "/prunes"), {
      entities: [entity],
      fingerprint,
      ...consent,
    });
    toastOutcome(`The excluded data has left ${entity}.`, warningsOrThrow(prunes));
  }, onClose);
  return (
    <Dialog title={`Prune ${entity}`} confirm={{ label: "Remove it", action, danger: true }} onClose={onClose}>
      <p>
        This removes <strong>{exposed ? describeExcluded(exposed) : "what the config excludes"}</strong> from the share,
        without reading the source.
      </p>
      <p>A prune can't be rolled back. What the source has expired is gone for good, so check the config first.</p>
      <GuardFields
        blockers={action.error instanceof ApiError ? action.error.blockers : []}
        offered={props.offered}
        consent={consent}
        onChange={setConsent}
      />
    </Dialog>
  );
}

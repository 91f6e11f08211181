import { useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { ConsentOptions } from "../../domain/consent.js";
import { textOf } from "../../domain/next-step.js";
import type { Names } from "../../domain/run.js";
import { adviceIn } from "../../domain/warnings.js";
import type { Undoing, UndoRequest } from "../../index.js";
import { request, warningsOrThrow } from "../api/client.js";
import { useAction } from "../api/use-action.js";
import { transferPath } from "../paths.js";
import { AdviceMessage } from "../steps/advice-message.js";
import { Callout } from "../ui/callout.js";
import { type Closable, Dialog } from "../ui/dialog.js";
import { Loaded } from "../ui/loaded.js";
import { Message, Messages } from "../ui/message.js";
import { toastOutcome } from "../ui/toasts.js";
import { Blockers } from "./blockers.js";
import { GuardFields } from "./consent-fields.js";
import { isGuard } from "./guards.js";
import { useFirstSeen } from "./use-first-seen.js";

type Props = Names & Closable & Pick<UndoRequest, "file" | "run" | "clear">;

/** Takes back a file or a sync, or with `clear` delivers it again, after a dry run has said what that changes. */
export function UndoDialog({ transfer, entity, file, run, clear, onClose }: Props): ReactNode {
  const [consent, setConsent] = useState<ConsentOptions>({});
  const body = { entities: [entity], file, run, clear, allowShrink: consent.allowShrink };
  const undo = async (more: UndoRequest): Promise<Undoing[]> =>
    (await request<{ undos: Undoing[] }>("POST", transferPath(transfer, "/undos"), { ...body, ...more })).undos;
  const dryRun = useQuery({ queryKey: ["undo", transfer, body], queryFn: () => undo({ dryRun: true }), gcTime: 0 });
  const [plan] = dryRun.data ?? [];
  const fingerprint = useFirstSeen(plan?.fingerprint);
  const action = useAction(async () => {
    const undos = await undo({ fingerprint });
    toastOutcome(undos[0]?.message ?? "", warningsOrThrow(undos));
  }, onClose);

  const verb = clear ? "Deliver again" : "Undo";
  const waiting = plan ? plan.status !== "succeeded" && "It can't go ahead as it is." : "Counting what would change.";
  return (
    <Dialog
      title={`${verb}: ${file ?? `a sync of ${entity}`}`}
      summary="This changes the share, and doesn't read the source."
      confirm={{ label: verb, action, danger: !clear, waiting }}
      onClose={onClose}
    >
      <Loaded query={dryRun} label="Counting">
        {() => plan && <UndoPlan plan={plan} />}
      </Loaded>
      <GuardFields blockers={plan?.blockers ?? []} consent={consent} onChange={setConsent} />
    </Dialog>
  );
}

function UndoPlan({ plan }: { plan: Undoing }): ReactNode {
  const { message, warnings, blockers, error } = plan;
  return (
    <>
      {message && <Message text={message} />}
      {error && (
        <Callout tone="danger">
          <AdviceMessage advice={error} names={plan} />
        </Callout>
      )}
      <Blockers blockers={blockers.filter((one) => !isGuard(one))} />
      {warnings.length > 0 && (
        <Callout tone="warning">
          <Messages texts={adviceIn(plan).map(textOf)} />
        </Callout>
      )}
    </>
  );
}

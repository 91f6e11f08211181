import { type ReactNode, useState } from "react";
import { isUnfinished } from "../../domain/backfill.js";
import type { ConsentOptions } from "../../domain/consent.js";
import type { StepConsent } from "../../domain/next-step.js";
import type { BackfillDetail, Managed } from "../../index.js";
import { request } from "../api/client.js";
import { useAction } from "../api/use-action.js";
import { ExpiredChoice, offeredChoice } from "../decisions/consent-fields.js";
import { GUARDS } from "../decisions/guards.js";
import { backfillPath } from "../paths.js";
import { ActionButton } from "../ui/action-button.js";
import { Button } from "../ui/button.js";
import { type Closable, Dialog } from "../ui/dialog.js";
import { Checkbox } from "../ui/fields.js";
import { toastOutcome } from "../ui/toasts.js";

const CONFIRMED = {
  cancel: {
    label: "Cancel the backfill",
    text: "It stops when the slice in hand ends. What it has published stays, and it can be retried later.",
    done: "The backfill was cancelled.",
  },
  retry: {
    label: "Retry the backfill",
    text: "This runs the slices that failed or weren't reached, and no others.",
    done: "The backfill is queued again.",
  },
  delete: {
    label: "Delete the backfill",
    text: "This frees its shadows and what it replaced, so it can no longer be retried or rolled back. The share and this record stay.",
    done: "The backfill was deleted.",
  },
} as const;
type Verb = keyof typeof CONFIRMED;

export function BackfillActions({
  backfill: { id, status, mode, deletedAt },
}: {
  backfill: BackfillDetail;
}): ReactNode {
  const [verb, ask] = useState<Verb>();
  const paused = status === "paused";
  return (
    <>
      {isUnfinished(status) ? (
        <>
          <ActionButton
            icon={paused ? "play" : "pause"}
            act={() => request("POST", backfillPath(id, paused ? "/resume" : "/pause"), {})}
            done={paused ? "The backfill was resumed." : "The backfill was paused."}
          >
            {paused ? "Resume" : "Pause"}
          </ActionButton>
          <Button icon="cross" onClick={() => ask("cancel")}>
            Cancel
          </Button>
        </>
      ) : (
        deletedAt === null && (
          <>
            <Button onClick={() => ask("delete")}>Delete</Button>
            {status !== "succeeded" && mode !== "rollback" && (
              <Button variant="primary" icon="rebuild" onClick={() => ask("retry")}>
                Retry
              </Button>
            )}
          </>
        )
      )}
      {verb && <ManageDialog id={id} verb={verb} onClose={() => ask(undefined)} />}
    </>
  );
}

/** If a step has `offered` any consent, a retry starts with that part of the dialog open. */
export function ManageDialog({
  id,
  verb,
  offered = {},
  onClose,
}: Closable & { id: string; verb: Verb; offered?: StepConsent }): ReactNode {
  const { label, text, done } = CONFIRMED[verb];
  const [consent, setConsent] = useState<ConsentOptions>(() => offeredChoice(offered));
  const asks = offered.acceptLoss || offered.keepExpired || offered.allowShrink || offered.adopt;
  const action = useAction(
    () =>
      verb === "delete"
        ? request<Managed>("DELETE", backfillPath(id))
        : request<Managed>("POST", backfillPath(id, `/${verb}`), consent),
    ({ warnings }) => {
      onClose();
      toastOutcome(done, warnings);
    },
  );
  return (
    <Dialog
      title={`${label}?`}
      confirm={{ label, action, danger: verb !== "retry" }}
      closeLabel="Go back"
      onClose={onClose}
    >
      <p>{text}</p>
      {verb === "retry" && (
        <details open={asks}>
          <summary>If it was blocked for want of a decision</summary>
          <div className="stack">
            <ExpiredChoice legend="What should happen to expired data?" consent={consent} onChange={setConsent} />
            {GUARDS.map(({ option, label: agreement }) => (
              <Checkbox
                key={option}
                label={agreement}
                value={consent[option] ?? false}
                onChange={(value) => setConsent({ ...consent, [option]: value })}
              />
            ))}
          </div>
        </details>
      )}
    </Dialog>
  );
}

import { type ReactNode, useState } from "react";
import type { EntityAction } from "../../domain/next-step.js";
import type { Names } from "../../domain/run.js";
import type { Retiring } from "../../index.js";
import { ApiError, request, warningsOrThrow } from "../api/client.js";
import { useAction } from "../api/use-action.js";
import { transferPath, withQuery } from "../paths.js";
import { type Closable, Dialog } from "../ui/dialog.js";
import { Checkbox, TextField } from "../ui/fields.js";
import { toastOutcome } from "../ui/toasts.js";

type Props = Names & Closable & Extract<EntityAction, { action: "retire" }>;
type Answer = { retirements: Retiring[] };

/** Retires an entity, or purges or forgets it. The last two can't be undone, so they ask for the transfer's name. */
export function RetireDialog({
  transfer,
  entity,
  leftovers,
  purge,
  forget,
  adopt: offersAdopt,
  onClose,
}: Props): ReactNode {
  const [confirm, setConfirm] = useState("");
  const [adopt, setAdopt] = useState(false);
  const subject = leftovers ? `what ${entity} has left over` : entity;
  const [label, effect] = forget
    ? ["Forget", "Freshet stops tracking it, and leaves the share as it is."]
    : purge
      ? ["Purge", "Access is revoked, and all that Freshet wrote of it leaves the share."]
      : ["Retire", "Its runs stop, and access is revoked. Its data stays in the share."];
  const action = useAction(async () => {
    const body = { entities: [entity], leftovers, purge, forget, adopt, confirm };
    const { retirements } = await request<Answer>("POST", transferPath(transfer, "/retirement"), body);
    toastOutcome(`Done. ${effect}`, warningsOrThrow(retirements));
  }, onClose);
  const isUnknown =
    action.error instanceof ApiError && action.error.blockers.some(({ code }) => code === "foreignData");
  const isFinal = purge || forget;
  const waiting = Boolean(isFinal) && confirm !== transfer && "Type the transfer's name.";
  return (
    <Dialog title={`${label} ${subject}`} confirm={{ label, action, danger: true, waiting }} onClose={onClose}>
      <p>{effect}</p>
      {(offersAdopt || isUnknown || adopt) && (
        <Checkbox label="Also remove data that the state has no record of" value={adopt} onChange={setAdopt} />
      )}
      {isFinal && (
        <TextField
          label="Transfer"
          hint={`This can't be undone. Type ${transfer} to confirm.`}
          required
          value={confirm}
          onChange={setConfirm}
        />
      )}
    </Dialog>
  );
}

export function ReinstateDialog({ transfer, entity, onClose }: Names & Closable): ReactNode {
  const action = useAction(async () => {
    const { retirements } = await request<Answer>(
      "DELETE",
      withQuery(transferPath(transfer, "/retirement"), { entity }),
    );
    toastOutcome(`${entity} was reinstated.`, warningsOrThrow(retirements));
  }, onClose);
  return (
    <Dialog title={`Reinstate ${entity}`} confirm={{ label: "Reinstate", action }} onClose={onClose}>
      <p>This takes its retirement back: it runs again, and its readers get their access back.</p>
    </Dialog>
  );
}

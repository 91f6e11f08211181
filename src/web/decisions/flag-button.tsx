import { type ReactNode, useState } from "react";
import type { Names } from "../../domain/run.js";
import { clearFlag } from "../api/request-backfill.js";
import { useAction } from "../api/use-action.js";
import { Button } from "../ui/button.js";
import { toast } from "../ui/toasts.js";
import { BackfillDialog } from "./backfill-dialog.js";

interface Props extends Names {
  readonly flagged: boolean;
  readonly prominent?: boolean;
}

/** Sets "backfill on next run" for one entity, or takes it back. */
export function FlagButton({ transfer, entity, flagged, prominent = false }: Props): ReactNode {
  const [open, setOpen] = useState(false);
  const clear = useAction(
    () => clearFlag({ transfer, entity }),
    () => toast(`The flag on ${entity} was taken back.`),
  );
  const onError = ({ message }: Error): void => toast(message, "danger");
  // One button for both, so that it still has the focus after the dialog has set the flag.
  return (
    <>
      <Button
        small={!prominent}
        variant={prominent && !flagged ? "primary" : "plain"}
        icon={flagged ? "cross" : "flag"}
        busy={clear.isPending}
        onClick={() => (flagged ? clear.mutate(undefined, { onError }) : setOpen(true))}
      >
        {flagged ? "Clear the flag" : "Backfill on next run"}
      </Button>
      {open && <BackfillDialog transfer={transfer} entity={entity} onClose={() => setOpen(false)} />}
    </>
  );
}

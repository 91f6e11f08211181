import { type ReactNode, useState } from "react";
import type { Names } from "../../domain/run.js";
import { describeRange, type SliceRange } from "../../domain/slices.js";
import { request, warningsOrThrow } from "../api/client.js";
import type { EntityOutcome, Shown } from "../api/types.js";
import { useAction } from "../api/use-action.js";
import { transferPath } from "../paths.js";
import { type Closable, Dialog } from "../ui/dialog.js";
import { TextField } from "../ui/fields.js";
import { toastOutcome } from "../ui/toasts.js";
import { useFirstSeen } from "./use-first-seen.js";

/** Dismisses an entity's recommendation, or else a `gap`. */
export function DismissDialog(props: Names & Closable & Shown & { gap?: SliceRange }): ReactNode {
  const { transfer, entity, gap, onClose } = props;
  const fingerprint = useFirstSeen(props.fingerprint);
  const [note, setNote] = useState("");
  const action = useAction(async () => {
    const body = { entities: [entity], note, fingerprint, gaps: gap && [`${gap.from}..${gap.to}`] };
    const { dismissals } = await request<{ dismissals: EntityOutcome[] }>(
      "POST",
      transferPath(transfer, "/dismissals"),
      body,
    );
    toastOutcome(`The ${gap ? "gap" : "recommendation"} was dismissed.`, warningsOrThrow(dismissals));
  }, onClose);
  return (
    <Dialog
      title={gap ? `Dismiss the gap of ${describeRange(gap)}` : `Dismiss the recommendation for ${entity}`}
      confirm={{ label: "Dismiss", action, waiting: note.trim() === "" && "Write a note." }}
      onClose={onClose}
    >
      <p>
        {gap
          ? "This records that the data will never come, and Freshet stops reporting the gap."
          : "The current definition becomes the baseline, with no rebuild. What the share already has stays as it is, and later syncs follow the new settings."}
      </p>
      <TextField
        label="Note"
        hint="Say why. It goes in the history, with your name."
        required
        value={note}
        onChange={setNote}
      />
    </Dialog>
  );
}

import { type ReactNode, useState } from "react";
import { textOf } from "../../domain/next-step.js";
import type { Names } from "../../domain/run.js";
import { describeRange, type SliceRange } from "../../domain/slices.js";
import { adviceIn } from "../../domain/warnings.js";
import { request, warningsOrThrow } from "../api/client.js";
import { clearFlag } from "../api/request-backfill.js";
import type { EntityOutcome, Shown } from "../api/types.js";
import { useAction } from "../api/use-action.js";
import { transferPath } from "../paths.js";
import { useActivity } from "../shell/service.js";
import { type Closable, Dialog } from "../ui/dialog.js";
import { Checkbox, TextField } from "../ui/fields.js";
import { toastOutcome } from "../ui/toasts.js";
import { useFirstSeen } from "./use-first-seen.js";

/** Dismisses an entity's recommendation, or else a `gap`. */
export function DismissDialog(props: Names & Closable & Shown & { gap?: SliceRange }): ReactNode {
  const { transfer, entity, gap, onClose } = props;
  const fingerprint = useFirstSeen(props.fingerprint);
  const [note, setNote] = useState("");
  const entities = useActivity().transfers.find(({ name }) => name === transfer)?.entities;
  const isFlagged = !gap && Boolean(entities?.some(({ name, onNextRun }) => name === entity && onNextRun));
  const [unflag, setUnflag] = useState(true);
  const clears = isFlagged && unflag;
  const action = useAction(async () => {
    const body = { entities: [entity], note, fingerprint, gaps: gap && [`${gap.from}..${gap.to}`] };
    const { dismissals } = await request<{ dismissals: EntityOutcome[] }>(
      "POST",
      transferPath(transfer, "/dismissals"),
      body,
    );
    const warnings = warningsOrThrow(dismissals);
    if (!clears)
      return toastOutcome(`The ${gap ? `gap of ${describeRange(gap)}` : "recommendation"} was dismissed.`, warnings);
    await clearFlag({ transfer, entity });
    const left = dismissals.flatMap((one) => adviceIn(one)).filter(({ steps }) => steps?.[0]?.action !== "unflag");
    toastOutcome("The recommendation was dismissed, and the flag was taken back.", left.map(textOf));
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
      {isFlagged && (
        <div className="callout tone-warning">
          <Checkbox
            label="Clear the flag too"
            hint="A backfill is flagged. While the flag stays, the next run rebuilds all the same."
            value={unflag}
            onChange={setUnflag}
          />
        </div>
      )}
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

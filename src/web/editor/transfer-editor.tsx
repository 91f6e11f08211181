import { type ReactNode, useState } from "react";
import type { EditPreview, MemberText, TransferActivity } from "../../index.js";
import { BackfillDialog } from "../decisions/backfill-dialog.js";
import { Button } from "../ui/button.js";
import { EditOutcome } from "./edit-outcome.js";
import { type Editing, Editor } from "./editor.js";

export function TransferEditor({ transfer, saved }: { transfer: TransferActivity; saved: MemberText }): ReactNode {
  const { name } = transfer;
  const [backfill, setBackfill] = useState<{ entity?: string }>();
  const backfillButton = ({ isEdited, isSound, saveThen }: Editing, label: string, entity?: string): ReactNode => (
    <Button
      small={entity !== undefined}
      icon={entity === undefined ? "rebuild" : "flag"}
      disabled={!isSound}
      onClick={() => saveThen(() => setBackfill({ entity }))}
    >
      {isEdited ? `Save and ${label.toLowerCase()}` : label}
    </Button>
  );
  return (
    <>
      <Editor<EditPreview>
        subject={{ kind: "transfer", name }}
        saved={saved}
        actions={(editing) => backfillButton(editing, "Backfill all")}
        outcome={(preview, editing) => (
          <EditOutcome
            preview={preview}
            transfer={transfer}
            control={(entity) => backfillButton(editing, "Backfill on next run", entity)}
          />
        )}
      />
      {backfill && <BackfillDialog transfer={name} entity={backfill.entity} onClose={() => setBackfill(undefined)} />}
    </>
  );
}

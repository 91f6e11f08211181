import type { ReactNode } from "react";
import type { TransferActivity } from "../../index.js";
import { request } from "../api/client.js";
import { BackfillDialog } from "../decisions/backfill-dialog.js";
import { transferPath } from "../paths.js";
import { useAccess } from "../shell/service.js";
import { ActionButton } from "../ui/action-button.js";
import { LinkButton } from "../ui/button.js";
import { DialogButton } from "../ui/dialog.js";

export function TransferActions({ transfer: { name, schedule, entities } }: { transfer: TransferActivity }): ReactNode {
  const { operates, readsConfig, editsConfig } = useAccess();
  if (!operates) return null;
  const canRun = entities.some(({ stopped }) => !stopped);
  return (
    <>
      {readsConfig && (
        <LinkButton href={transferPath(name, "/edit")} icon={editsConfig ? "edit" : undefined}>
          {editsConfig ? "Edit" : "View YAML"}
        </LinkButton>
      )}
      {canRun && schedule && (
        <ActionButton
          icon={schedule.paused ? "clock" : "pause"}
          act={() => request("POST", transferPath(name, schedule.paused ? "/schedule/resume" : "/schedule/pause"), {})}
          done={schedule.paused ? "The schedule was resumed." : "The schedule was paused."}
        >
          {schedule.paused ? "Resume schedule" : "Pause schedule"}
        </ActionButton>
      )}
      {canRun && (
        <>
          <DialogButton icon="rebuild" dialog={(close) => <BackfillDialog transfer={name} onClose={close} />}>
            Backfill all
          </DialogButton>
          <ActionButton
            icon="play"
            act={() => request("POST", transferPath(name, "/runs"), {})}
            done="The run is queued."
          >
            Run now
          </ActionButton>
        </>
      )}
    </>
  );
}

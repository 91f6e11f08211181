import type { ReactNode } from "react";
import type { EntityAction } from "../../domain/next-step.js";
import type { Names } from "../../domain/run.js";
import { useStatus } from "../api/queries.js";
import { ManageDialog } from "../backfills/backfill-actions.js";
import { BackfillDialog } from "../decisions/backfill-dialog.js";
import { DismissDialog } from "../decisions/dismiss-dialog.js";
import { PruneDialog } from "../decisions/prune-dialog.js";
import { ReinstateDialog, RetireDialog } from "../decisions/retire-dialog.js";
import { RollbackDialog } from "../decisions/rollback-dialog.js";
import { RunAnywayDialog } from "../decisions/run-anyway-dialog.js";
import { UndoDialog } from "../decisions/undo-dialog.js";
import { VerifyDialog } from "../decisions/verify-dialog.js";
import type { Closable } from "../ui/dialog.js";
import { useOpenStep } from "./open-step.js";

/** The dialog of the step that `openStep` was last given. */
export function StepDialogs(): ReactNode {
  const [step, onClose] = useOpenStep();
  if (!step) return null;
  const key = JSON.stringify(step);
  if (step.action === "cancel" || step.action === "retry")
    return (
      <ManageDialog
        key={key}
        id={step.backfillId}
        verb={step.action}
        offered={step.action === "retry" ? step : undefined}
        onClose={onClose}
      />
    );
  if (step.action === "retire") return <RetireDialog key={key} {...step} onClose={onClose} />;
  if (step.action === "reinstate") return <ReinstateDialog key={key} {...step} onClose={onClose} />;
  return "entity" in step && <EntityDialog key={key} step={step} onClose={onClose} />;
}

function EntityDialog({ step, onClose }: Closable & { step: EntityAction & Names }): ReactNode {
  const { transfer, entity } = step;
  const query = useStatus(transfer);
  const status = query.data?.entities.find(({ name }) => name === entity);
  const props = { transfer, entity, onClose };
  if (step.action === "backfill")
    return <BackfillDialog {...props} mode={step.mode === "full" ? "full" : "next-run"} offered={step} />;
  if (step.action === "rollback") return <RollbackDialog {...props} offered={step} />;
  if (step.action === "undo") return <UndoDialog {...props} run={step.run} clear={step.clear} />;
  // The rest have no dry run, so they confirm the definition that the status shows.
  if (query.isPending) return null;
  const shown = { ...props, fingerprint: status?.fingerprint };
  switch (step.action) {
    case "run":
      return <RunAnywayDialog {...shown} offered={step} />;
    case "prune":
      return <PruneDialog {...shown} exposed={status?.exposed} offered={step} />;
    case "verify":
      return (
        <VerifyDialog
          {...shown}
          repair={step.repair}
          range={step.from && step.to ? { from: step.from, to: step.to } : undefined}
        />
      );
    case "dismiss": {
      const [from, to = from] = step.gap?.split("..") ?? [];
      return <DismissDialog {...shown} gap={from && to ? { from, to } : undefined} />;
    }
    default:
      return null;
  }
}

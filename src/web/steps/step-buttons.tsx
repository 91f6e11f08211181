import { type ReactNode, useContext } from "react";
import type { Amendment, NextStep } from "../../domain/next-step.js";
import { FULL_BACKFILL, stepFor } from "../../domain/next-step.js";
import type { Names } from "../../domain/run.js";
import { request } from "../api/client.js";
import { clearFlag } from "../api/request-backfill.js";
import { backfillPath, entityPath, newBackfillPath, transferPath } from "../paths.js";
import { MeContext, permissionsOf, useIsStopped } from "../shell/service.js";
import { ActionButton } from "../ui/action-button.js";
import { Button, LinkButton } from "../ui/button.js";
import { labelOf } from "./labels.js";
import { openStep } from "./open-step.js";

export interface StepContext {
  /** The entity that the message is about, for a step that doesn't name it. */
  readonly names?: Names;
  /** Takes up a step that amends the request in hand. Without it, such a step has no button. */
  readonly amend?: (amendment: Amendment) => void;
  /** Actions that the view has its own controls for. */
  readonly except?: readonly NextStep["action"][];
  /** The buttons join a row of others, at their size. */
  readonly inline?: boolean;
}

/** A button for each step that the token allows. No button gives consent: it opens the dialog that asks for it. */
export function StepButtons({
  steps,
  names,
  amend,
  except,
  inline,
}: StepContext & { steps: readonly NextStep[] }): ReactNode {
  const me = useContext(MeContext);
  const isStopped = useIsStopped();
  if (!me) return null;
  const { operates, readsConfig: isAdmin, editsConfig } = permissionsOf(me);
  const isOffered = (step: NextStep): boolean => {
    if (except?.includes(step.action) || step.action === "shell" || step.action === "rebuild") return false;
    if (step.action === "backfill" && isStopped(step)) return false;
    if (step.action === "amend") return operates && amend !== undefined;
    if (step.action === "edit") return editsConfig;
    if (step.action === "retire" || step.action === "reinstate") return isAdmin;
    if (step.action === "status" || step.action === "history")
      return !location.pathname.endsWith(transferPath(step.transfer));
    return step.action === "show" || operates;
  };
  const named = steps.map((step) => (step.action === "rebuild" && names ? stepFor(names, FULL_BACKFILL) : step));
  const offered = new Map(named.filter(isOffered).map((step) => [labelOf(step), step]));
  if (offered.size === 0) return null;
  const buttons = [...offered].map(([label, step]) => (
    <StepButton key={label} step={step} amend={amend} inline={inline} />
  ));
  return inline ? buttons : <div className="actions steps">{buttons}</div>;
}

function StepButton({ step, amend, inline }: StepContext & { step: NextStep }): ReactNode {
  const props = { small: !inline, children: labelOf(step) };
  const href = pathOf(step);
  if (href) return <LinkButton {...props} href={href} />;
  if (step.action === "amend") return <Button {...props} onClick={() => amend?.(step)} />;
  if (step.action === "resume") {
    const act = (): Promise<unknown> => request("POST", backfillPath(step.backfillId, "/resume"), {});
    return <ActionButton {...props} act={act} done="The backfill was resumed." />;
  }
  if (step.action === "unflag")
    return <ActionButton {...props} act={() => clearFlag(step)} done={`The flag on ${step.entity} was taken back.`} />;
  if (step.action === "run" && !step.allowShrink && !step.adopt) {
    const act = (): Promise<unknown> =>
      request("POST", transferPath(step.transfer, "/runs"), { entities: [step.entity] });
    return <ActionButton {...props} act={act} done="The run is queued." />;
  }
  return <Button {...props} aria-haspopup="dialog" onClick={() => openStep(step)} />;
}

/** Where a step leads, if it is taken on another page. */
function pathOf(step: NextStep): string | undefined {
  if (step.action === "edit") return transferPath(step.transfer, "/edit");
  if (step.action === "show") return backfillPath(step.backfillId);
  if (step.action === "status" || step.action === "history" || (step.action === "undo" && !step.run))
    return entityPath(step);
  return step.action === "backfill" && step.mode === "range" ? newBackfillPath(step) : undefined;
}

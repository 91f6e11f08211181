import { advice } from "../../domain/advice.js";
import { acceptsLoss, plainCircumstances } from "../../domain/consent.js";
import { type Blocker, describeExtent, isEmpty, join, NO_WORK, NOTHING } from "../../domain/plan.js";
import { consentFor, type EntitySnapshot, type RunSpec } from "../../domain/run-spec.js";
import type { EntityConfig } from "../entity/job-parts.js";
import type { Source } from "../pipeline/source.js";
import type { RunPlan } from "./run-plan.js";

/** Plans the rollback of the latest range backfill or repair. */
export async function planUndo(
  job: EntityConfig,
  source: Source,
  snapshot: EntitySnapshot,
  spec: RunSpec,
): Promise<RunPlan> {
  const { live, displaced, fingerprint } = snapshot;
  if (!live) throw new Error("Only a live generation has revisions");
  let loss = NOTHING;
  for (const generation of displaced) loss = join(loss, await source.lostByUndoing(live, generation));
  const circumstances = plainCircumstances(fingerprint);
  const isAccepted = isEmpty(loss) || acceptsLoss(job.transfer.backfill.onExpired, consentFor(spec, circumstances));
  const problem = `This rollback would lose ${describeExtent(loss)} that the backfill delivered and the source can't give again.`;
  const blocker: Blocker = {
    code: "loss",
    ...advice`${problem} Give that up with ${job.step({ action: "rollback", acceptLoss: true })}.`,
  };
  const scope = `This takes back the backfill ${displaced[0]?.backfill} alone. What syncs have delivered since stays.`;
  const forecast = { ...NO_WORK, loss, blockers: isAccepted ? [] : [blocker], warnings: [scope] };
  return { forecast, circumstances, work: { kind: "undo", live, displaced } };
}

import { acceptsLoss, plainCircumstances } from "../../domain/consent.js";
import type { Generation } from "../../domain/generation.js";
import {
  type Blocker,
  describeExtent,
  type Extent,
  type Forecast,
  isEmpty,
  join,
  NO_WORK,
  NOTHING,
} from "../../domain/plan.js";
import { consentFor, type EntitySnapshot, type RunSpec } from "../../domain/run-spec.js";
import type { Job } from "../entity/job.js";
import type { Attempt, Planned } from "../pipeline/delivery.js";

/** How one kind of delivery takes a revision back. */
export interface Undoing {
  /** What the revision delivered that the source can't give again. */
  loss(live: Generation, displaced: Generation): Promise<Extent>;
  /** Whether `takeBack` stops before its commit in a dry run. */
  readonly hasDryRun?: true;
  takeBack(step: UndoStep, live: Generation, displaced: Generation): Promise<void>;
}

export interface UndoStep {
  readonly attempt: Attempt;
  readonly forecast: Forecast;
  /** It is the last, and ends the rollback in the same commit: one that was resumed after it would go further back. */
  readonly finishes: boolean;
}

/** Plans the rollback of the latest range backfill or repair: each of its publications in turn, the last first. */
export async function planUndo(job: Job, snapshot: EntitySnapshot, spec: RunSpec, undoing: Undoing): Promise<Planned> {
  const { live, displaced, fingerprint } = snapshot;
  if (!live) throw new Error("Only a live generation has revisions");
  let loss = NOTHING;
  for (const generation of displaced) loss = join(loss, await undoing.loss(live, generation));

  const circumstances = plainCircumstances(fingerprint);
  const isAccepted = isEmpty(loss) || acceptsLoss(job.transfer.backfill.onExpired, consentFor(spec, circumstances));
  const problem = `This rollback would lose ${describeExtent(loss)} that the backfill delivered and the source can't give again.`;
  const blocker: Blocker = {
    code: "loss",
    message: `${problem} Give that up with ${job.command("rollback", "--accept-loss")}.`,
  };
  const scope = `This takes back the backfill ${displaced[0]?.backfill} alone. What syncs have delivered since stays.`;
  const forecast = { ...NO_WORK, loss, blockers: isAccepted ? [] : [blocker], warnings: [scope] };
  const execute = async (attempt: Attempt): Promise<void> => {
    for (const [at, generation] of displaced.entries()) {
      const step = { attempt, forecast, finishes: at === displaced.length - 1 };
      await undoing.takeBack(step, job.state.generations.get(live.id), generation);
    }
  };
  return { forecast, circumstances, execute, dryRun: undoing.hasDryRun && execute };
}

import { advice, offering } from "../../domain/advice.js";
import { plainCircumstances } from "../../domain/consent.js";
import { type Difference, isDrift } from "../../domain/drift.js";
import type { Generation } from "../../domain/generation.js";
import { FULL_BACKFILL } from "../../domain/next-step.js";
import { Blocked, NO_WORK } from "../../domain/plan.js";
import { isOfView, type Reason } from "../../domain/reasons.js";
import type { EntitySnapshot, RunSpec } from "../../domain/run-spec.js";
import type { EntityConfig } from "../entity/job-parts.js";
import type { Source } from "../pipeline/source.js";
import type { RunPlan } from "./run-plan.js";

/** After a change of these kinds, the source no longer gives what the share was built from, so all would differ. */
const INCOMPARABLE: readonly Reason["code"][] = [
  "sourceLocation",
  "fileOptions",
  "columns",
  "select",
  "exclude",
  "mask",
  "rename",
  "where",
  "mixedData",
  "schema",
];

/** The generation that can be compared with the source. Throws `Blocked` if there is none. */
export function comparableGeneration(job: EntityConfig, { live, reasons }: EntitySnapshot): Generation {
  if (live?.publishedAt == null) {
    throw new Blocked({
      code: "paused",
      ...advice`Nothing has been delivered yet. Run ${job.step({ action: "run" })} first.`,
    });
  }
  const reason = reasons.find((one) => isOfView(one) || INCOMPARABLE.includes(one.code));
  if (!reason) return live;
  const problem = `A backfill is recommended (${reason.code}), so the share isn't expected to match the source.`;
  throw new Blocked({
    code: "paused",
    ...advice`${problem} Run ${job.step(FULL_BACKFILL)}, or ${offering("dismiss it", job.step({ action: "dismiss" }))}.`,
  });
}

export function isRepairable(difference: Difference): boolean {
  return isDrift(difference) && difference.obstacle === undefined;
}

/** Plans a repair, by comparing the source with the live generation. */
export async function planRepair(
  job: EntityConfig,
  source: Source,
  snapshot: EntitySnapshot,
  spec: RunSpec,
): Promise<RunPlan> {
  const live = comparableGeneration(job, snapshot);
  const audit = await source.audit(live, spec);
  const circumstances = plainCircumstances(snapshot.fingerprint);
  return { forecast: NO_WORK, circumstances, work: { kind: "repair", live, audit } };
}

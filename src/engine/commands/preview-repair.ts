import { namesOf, type Selected } from "../../config/config.js";
import { rangeOf } from "../../domain/backfill.js";
import { describeRepair, forecastSubject, unknownPlan } from "../../domain/forecast.js";
import { Blocked } from "../../domain/plan.js";
import { driftWhere } from "../../domain/recorded-drift.js";
import { labelOf } from "../../domain/run.js";
import { runSpecsFor } from "../../domain/run-spec.js";
import { isInRange } from "../../domain/slices.js";
import { repairOptions } from "../backfills/options.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";
import { driftOf } from "../entity/drift-record.js";
import { comparableGeneration } from "../plan/plan-repair.js";
import { headingOf } from "../plan/summary.js";
import { snapshotWithoutLease, withUnlockedEntity } from "../run/inspect.js";
import type { Preview } from "../run/preview.js";
import type { VerifyRequest } from "./verify.js";

/** What a repair would read and write. It reads no rows, since comparing them is most of the repair. */
export async function previewRepair(
  context: Context,
  selected: Selected,
  { range: asked, ...consent }: VerifyRequest,
): Promise<Preview[]> {
  const names = namesOf(selected);
  const options = repairOptions(context, selected, asked);
  const range = rangeOf(options);
  const preview = await withUnlockedEntity(context, selected, async (job, { source, target }): Promise<Preview> => {
    const snapshot = await snapshotWithoutLease(job, target, (await source.define()).definition);
    const [spec] = runSpecsFor(snapshot, { kind: "backfill", consent, options });
    if (spec.refusal) throw new Blocked(spec.refusal);
    const live = comparableGeneration(job, snapshot);
    const [known] = driftWhere(driftOf(job.state, live.id), ({ slice }) => !range || isInRange(slice, range));
    const work = { reads: await source.auditReads?.(live, range), known: known?.summary };
    const forecast = describeRepair(work, forecastSubject(job.route, snapshot, spec));
    return { ...unknownPlan(headingOf(snapshot, spec)), forecast };
  }).catch((thrown: unknown): Preview => {
    const plan = unknownPlan({ ...names, kind: "backfill" });
    return thrown instanceof Blocked
      ? { ...plan, blockers: [thrown.blocker] }
      : { ...plan, error: failureOf(context, thrown, labelOf(names)) };
  });
  return [preview];
}

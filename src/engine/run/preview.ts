import { namesOf, type Selected } from "../../config/config.js";
import { fingerprintOf } from "../../domain/definition.js";
import type { Failure } from "../../domain/failure.js";
import { unknownPlan } from "../../domain/forecast.js";
import type { Blocker, Plan } from "../../domain/plan.js";
import { labelOf, type Recommendation } from "../../domain/run.js";
import {
  type EntitySnapshot,
  type Request,
  type RunSpec,
  refusedBy,
  runSpecsFor,
  withdrawsFirst,
} from "../../domain/run-spec.js";
import type { WithdrawalReport } from "../../domain/withdrawal.js";
import { damageWarnings } from "../archive/lost-entries.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";
import { gateAtOnce } from "../plan/gate.js";
import { planRun } from "../plan/plan-run.js";
import { isAsRecommended, recommendationOf } from "../plan/recommendation.js";
import type { RunPlan } from "../plan/run-plan.js";
import { dryRun } from "./dry-run.js";
import { snapshotWithoutLease, withUnlockedEntity } from "./inspect.js";
import { withdraw } from "./withdraw.js";

/** A plan as a dry run shows it. With an `error`, the real run would fail too. */
export interface Preview extends Plan {
  /** What the run would withdraw or put back, before anything else. */
  readonly withdrawal?: WithdrawalReport;
  readonly recommendation?: Recommendation;
  readonly error?: Failure;
}

export interface PreviewOptions {
  /** Read no rows. The preview then can't tell whether the rows will block the run. */
  readonly quick?: boolean;
  /** An extra check by the caller. The blocker that it gives refuses the run. */
  refuse?(snapshot: EntitySnapshot): Blocker | undefined;
}

/** The plans that `runEntity` would follow for the same request. */
export async function previewEntity(
  context: Context,
  selected: Selected,
  request: Request,
  { quick = false, refuse }: PreviewOptions = {},
): Promise<Preview[]> {
  let fingerprint = "";
  let withdrawal: Pick<Preview, "withdrawal"> | undefined;
  try {
    return await withUnlockedEntity(context, selected, async (job, delivery) => {
      const { definition } = await delivery.source.define();
      fingerprint = fingerprintOf(definition);
      const seen = await snapshotWithoutLease(job, delivery.target, definition);
      const observed = { ...seen, warnings: [...(await damageWarnings(job)), ...seen.warnings] };
      const { target } = delivery;
      const consent = withdrawsFirst(observed, request, job.entity.expect) ? request.consent : undefined;
      const { snapshot, report, blocker } = await withdraw(job, target, target.pruner, observed, consent);
      withdrawal = report && { withdrawal: report };
      let recommended: RunPlan | undefined;
      const previewOf = async (spec: RunSpec): Promise<Preview> => {
        const planned = await planRun(job, delivery.source, snapshot, { ...spec, isPreview: true });
        if (isAsRecommended(snapshot, spec)) recommended = planned.plan;
        return quick ? planned.summary : dryRun({ job, delivery, snapshot }, spec, planned);
      };
      const [first, fallback] = refusedBy(blocker, runSpecsFor(snapshot, request));
      const plan = await previewOf({ ...first, refusal: refuse?.(snapshot) ?? first.refusal });
      const standing =
        snapshot.reasons.length > 0 ? await recommendationOf(job, delivery.source, snapshot, recommended) : undefined;
      const preview = { ...plan, ...withdrawal, recommendation: standing?.recommendation };
      return plan.blockers.length > 0 && fallback ? [preview, await previewOf(fallback)] : [preview];
    });
  } catch (thrown) {
    const names = namesOf(selected);
    const kind = request.kind === "run" ? "sync" : request.kind;
    const error = failureOf(context, thrown, labelOf(names));
    // Blockers that need neither the source nor the share are reported in place of the error.
    const blockers = gateAtOnce(context, selected, request);
    return [
      {
        ...unknownPlan({ ...names, kind, fingerprint, blockers }),
        ...withdrawal,
        ...(blockers.length === 0 && { error }),
      },
    ];
  }
}

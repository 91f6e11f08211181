import { namesOf, type Selected } from "../config/config.js";
import { ordersFor, type Request, type Situation } from "../domain/order.js";
import { type Blocker, NO_WORK, type Plan } from "../domain/plan.js";
import type { Failure, Recommendation } from "../domain/run.js";
import { gateAtOnce } from "./backfills/gate.js";
import type { Context } from "./context.js";
import { failureOf } from "./failure.js";
import { labelOf } from "./job.js";
import { inspecting, peek } from "./observe.js";
import { planOrder } from "./planning.js";
import { recommendationOf } from "./recommendation.js";

/** A plan as a dry run shows it. With an `error`, it couldn't be made, and its figures mean nothing. */
export interface Preview extends Plan {
  readonly recommendation?: Recommendation;
  readonly error?: Failure;
}

/** The plans that `runEntity` would follow for the same request. `refuse` is a further check of the caller's. */
export async function previewEntity(
  context: Context,
  selected: Selected,
  request: Request,
  refuse?: (situation: Situation) => Blocker | undefined,
): Promise<Preview[]> {
  try {
    return await inspecting(context, selected, async (job, delivery) => {
      const situation = await peek(job, delivery.keeper, (await delivery.define()).definition);
      const [first, fallback] = ordersFor(situation, request);
      const { plan } = await planOrder(job, delivery, situation, {
        ...first,
        refusal: refuse?.(situation) ?? first.refusal,
      });
      const standing = situation.reasons.length > 0 ? await recommendationOf(job, delivery, situation) : undefined;
      const preview = { ...plan, recommendation: standing?.recommendation };
      if (plan.blockers.length === 0 || !fallback) return [preview];
      return [preview, (await planOrder(job, delivery, situation, fallback)).plan];
    });
  } catch (thrown) {
    const names = namesOf(selected);
    const kind = request.kind === "run" ? "sync" : request.kind;
    const error = failureOf(context, thrown, labelOf(names));
    // What the gate can tell without the source and the share still comes first.
    const blockers = gateAtOnce(context, selected, request);
    return [
      {
        ...names,
        kind,
        trigger: null,
        fingerprint: "",
        ...NO_WORK,
        ...(blockers.length > 0 ? { blockers } : { error }),
      },
    ];
  }
}

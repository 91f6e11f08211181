import type { Change } from "../../state/intents.js";
import { describeExtent, type Forecast, isEmpty } from "../domain/plan.js";
import type { Attempt } from "./delivery.js";
import type { Job } from "./job.js";

export interface Switch {
  readonly generation: string;
  readonly replaced?: string;
  readonly previous: string | null;
}

/** What the state must record when a backfill or a rollback goes live, in any kind of share. */
export function publicationOf(job: Job, attempt: Attempt, forecast: Forecast, { generation, ...rest }: Switch): Change {
  const { situation, order, id } = attempt;
  const { loss, kept, excluded } = forecast;
  const restored = order.kind === "rollback" ? situation.previous : undefined;
  const outcome = [
    restored ? "The previous generation is live again." : "A full backfill is live.",
    ...(!isEmpty(loss) ? [`Dropped as expired: ${describeExtent(loss)}.`] : []),
    ...(!isEmpty(kept) ? [`Kept although expired: ${describeExtent(kept)}.`] : []),
    ...(excluded.files > 0 ? [`Removed as excluded: ${describeExtent(excluded)}.`] : []),
  ];
  const reasons = situation.reasons.map(({ code }) => code);
  return {
    generation,
    update: { definition: order.definition },
    replaces: ["evidence"],
    evidence: restored ? job.state.generations.evidence(restored.id).filter(({ code }) => code !== "stateMissing") : [],
    erase: excluded.files > 0,
    events: [
      {
        event: restored ? "rollback.published" : "backfill.published",
        message: outcome.join(" "),
        details: { backfillId: id, trigger: order.trigger, reasons, loss, kept, excluded },
      },
    ],
    publishes: {
      ...rest,
      backfill: id,
      flag: restored ? null : (situation.flag?.id ?? null),
      labels: restored ? [] : situation.labels,
      suspends: restored ? situation.fingerprint : null,
    },
  };
}

import { ordersFor, type Situation } from "../domain/order.js";
import { withGlobEffect } from "../domain/reasons.js";
import type { Recommendation } from "../domain/run.js";
import type { Delivery } from "./delivery.js";
import type { Job } from "./job.js";

/** The reasons for a backfill, with what one would lose if it ran now. `unknown` says why that can't be told. */
export async function recommendationOf(
  job: Job,
  delivery: Delivery,
  situation: Situation,
): Promise<{ readonly recommendation: Recommendation; readonly unknown?: string }> {
  const { reasons } = situation;
  try {
    const [order] = ordersFor(situation, { kind: "backfill", consent: {} });
    const { forecast, globs } = await delivery.plan(situation, order);
    const { loss, kept, nextExpiry } = forecast;
    const load = { files: forecast.files.toLoad, bytes: forecast.bytes.toLoad };
    const detailed = reasons.map((one) => (one.code === "globs" && globs ? withGlobEffect(one, globs) : one));
    return { recommendation: { reasons: detailed, load, loss, kept, nextExpiry } };
  } catch (error) {
    return {
      recommendation: { reasons, load: null, loss: null, kept: null, nextExpiry: null },
      unknown: `What a backfill would lose is unknown. ${job.failure(error).message}`,
    };
  }
}

/** Puts a recommendation in the history once, and its end once, however many runs see it. */
export function announce(job: Job, { reasons, fingerprint }: Situation): void {
  const codes = reasons.map(({ code }) => code);
  job.state.transaction(() => {
    const key = codes.length > 0 ? `${fingerprint}:${codes}` : undefined;
    if (!job.state.entities.setNote(job.id, "recommended", key)) return;
    job.record(
      key === undefined
        ? { event: "recommendation.cleared", message: "A backfill is no longer recommended." }
        : {
            event: "backfill.recommended",
            message: reasons.map(({ message }) => message).join(" "),
            details: { reasons },
          },
    );
  });
}

import type { Selected } from "../config/config.js";
import type { Consent } from "../domain/consent.js";
import { changedFields } from "../domain/definition.js";
import { newId } from "../domain/ids.js";
import { hasReason, ordersFor, ownershipBlocker, type Situation } from "../domain/order.js";
import { Blocked, type Blocker, type Plan } from "../domain/plan.js";
import type { Reason } from "../domain/reasons.js";
import type { Failure, Names } from "../domain/run.js";
import { raise } from "./alerts/raise.js";
import { isCutOff } from "./backfills/claims.js";
import { endBackfill } from "./backfills/records.js";
import type { Context } from "./context.js";
import { dismissalObstacle, dismissalWarnings } from "./dismissal.js";
import { findExposure } from "./exposure.js";
import { failureOf } from "./failure.js";
import { Job, labelOf, namesOf } from "./job.js";
import { withLease } from "./lease.js";
import { inspecting, observe, peek } from "./observe.js";
import { openDelivery } from "./open-delivery.js";
import { planOrder } from "./planning.js";
import { situationOf } from "./situation.js";

/** The outcome, for one entity, of something that a person has decided. */
export interface Decision extends Names {
  readonly status: "succeeded" | "failed" | "blocked";
  readonly blockers: readonly Blocker[];
  readonly warnings: readonly string[];
  readonly error?: Failure;
}

export interface Flagging extends Decision {
  readonly onNextRun?: boolean;
  /** What the backfill would do if it ran now. */
  readonly plan?: Plan;
}

export interface Dismissal extends Decision {
  readonly dismissed?: readonly Reason[];
}

/** Flags "backfill on next run". It takes no lease, so it works while a run does. */
export function flag(context: Context, selected: Selected, consent: Consent, description?: string): Promise<Flagging> {
  context.state.entities.register(namesOf(selected));
  return decide(context, selected, () =>
    inspecting(context, selected, async (job, delivery) => {
      const warnings: string[] = [];
      const orWarn = (error: unknown): undefined => void warnings.push(job.failure(error).message);
      const { definition } = await delivery.define();
      const situation =
        (await peek(job, delivery.keeper, definition).catch(orWarn)) ?? situationOf(job, definition, "unseen");
      refuseWithoutState(situation);

      const [order] = ordersFor(situation, { kind: "backfill", consent });
      const gated = await planOrder(job, delivery, situation, { ...order, trigger: "flagged" }).catch(orWarn);
      // Loss that couldn't be counted can't have been accepted.
      const unseen = { fingerprint: situation.fingerprint, ttl: { kind: "unknown" }, unexplained: 0 } as const;
      const stored = { ...(gated?.planned?.circumstances ?? unseen), consent: gated?.consent ?? consent };
      job.state.transaction(() => {
        job.state.flags.set(job.id, { id: newId(context.now()), consent: stored });
        const details = { consent: stored.consent, description };
        job.record({ event: "backfill.flagged", message: "The next run will backfill.", details });
      });
      return { onNextRun: true, plan: gated?.plan, warnings };
    }),
  );
}

/** Takes back a flag, and any `backfillOnNextRun` that waits. */
export function unflag(context: Context, selected: Selected): Promise<Flagging> {
  context.state.entities.register(namesOf(selected));
  return decide(context, selected, () =>
    Job.with(context, selected, undefined, async (job) => {
      const { state } = job;
      const { flag, labels } = situationOf(job, job.route.definition, "unseen");
      const building = state.backfills.building(job.id);
      state.transaction(() => {
        state.flags.useUp(job.id, flag?.id ?? null, labels);
        if (building && isCutOff(state, building))
          endBackfill(context, building.id, "failed", "Its flag was taken back.");
        if (flag || labels.length > 0) job.record({ event: "backfill.unflagged", message: "The flag was taken back." });
      });
      return { onNextRun: false, warnings: [] };
    }),
  );
}

/** Makes the current definition the baseline without a rebuild, on the record. */
export function dismiss(context: Context, selected: Selected, note: string): Promise<Dismissal> {
  const work = async (job: Job): Promise<{ dismissed: readonly Reason[]; warnings: string[] }> => {
    const delivery = await openDelivery(job);
    const situation = await observe(job, delivery);
    const { live, reasons, definition } = situation;
    refuseWithoutState(situation);
    if (reasons.length === 0) return { dismissed: [], warnings: [] };
    const obstacle = live
      ? await dismissalObstacle(job, delivery, situation, live)
      : "There is nothing at the share's new place to accept.";
    if (obstacle || !live) {
      throw new Blocked({ code: "paused", message: `${obstacle} Run ${job.command("backfill", "--full")}.` });
    }
    const exposure = await findExposure(job, delivery, situation);
    job.state.transaction(() => {
      if (exposure) job.state.entities.setNote(job.id, "exposed", "true");
      // What a revision displaced was picked by the old settings, and wouldn't fit in among the rest.
      if (changedFields(live.definition, definition).length > 0)
        job.state.generations.discard(job.id, job.place, "displaced");
      job.state.generations.update(live.id, { definition });
      job.state.generations.setEvidence(live.id, []);
      job.record({ event: "recommendation.dismissed", message: note, details: { note, reasons } });
      if (job.state.entities.setNote(job.id, "recommended", undefined)) {
        raise(
          context,
          job.names,
          "recommendation.cleared",
          `The recommendation was dismissed by ${context.actor}: ${note}`,
          { note },
        );
      }
    });
    return {
      dismissed: reasons,
      warnings: [...(exposure ? [exposure.message] : []), ...dismissalWarnings(job, situation)],
    };
  };
  return decide(context, selected, () =>
    withLease(context, namesOf(selected), context.leaseWait, (lease) => Job.with(context, selected, lease, work)),
  );
}

function refuseWithoutState(situation: Situation): void {
  const blocker = hasReason(situation, "stateMissing") ? ownershipBlocker(situation) : undefined;
  if (blocker) throw new Blocked(blocker);
}

export async function decide<Extra extends Pick<Decision, "warnings">>(
  context: Context,
  selected: Selected,
  work: () => Promise<Extra>,
): Promise<Decision | (Decision & Extra)> {
  const names = namesOf(selected);
  try {
    return { ...names, status: "succeeded", blockers: [], ...(await work()) };
  } catch (error) {
    if (error instanceof Blocked) return { ...names, status: "blocked", blockers: [error.blocker], warnings: [] };
    return { ...names, status: "failed", blockers: [], warnings: [], error: failureOf(context, error, labelOf(names)) };
  }
}

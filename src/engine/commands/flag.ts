import { namesOf, type Selected } from "../../config/config.js";
import type { Wording } from "../../domain/advice.js";
import { type Consent, describeConsent, plainCircumstances } from "../../domain/consent.js";
import { contentFingerprint } from "../../domain/definition.js";
import { newId } from "../../domain/ids.js";
import type { Plan } from "../../domain/plan.js";
import { runSpecsFor } from "../../domain/run-spec.js";
import { noteBlockedBackfill } from "../backfills/blocked.js";
import { endBackfill } from "../backfills/records.js";
import type { Context } from "../context/context.js";
import { isCutOff } from "../entity/claims.js";
import { Job } from "../entity/job.js";
import { snapshotOf } from "../entity/snapshot.js";
import { planRun } from "../plan/plan-run.js";
import { type Decision, decide, refuseSuperseded, refuseWithoutState } from "../run/decisions.js";
import { snapshotWithoutLease, withUnlockedEntity } from "../run/inspect.js";

const UNFLAGGED = "Its flag was taken back.";

export interface Flagging extends Decision {
  readonly onNextRun?: boolean;
  /** What the backfill would do if it ran now. */
  readonly plan?: Plan;
}

/** Flags "backfill on next run". It takes no lease, so it works during a run. */
export function flag(context: Context, selected: Selected, consent: Consent, description?: string): Promise<Flagging> {
  context.state.entities.register(namesOf(selected));
  return decide(context, selected, () =>
    withUnlockedEntity(context, selected, async (job, delivery) => {
      const warnings: Wording[] = [];
      const orWarn = (error: unknown): undefined => void warnings.push(job.failure(error));
      const { definition } = await delivery.source.define();
      const snapshot =
        (await snapshotWithoutLease(job, delivery.target, definition).catch(orWarn)) ??
        snapshotOf(job, definition, "unseen");
      refuseSuperseded(consent, snapshot);
      refuseWithoutState(snapshot);

      const [spec] = runSpecsFor(snapshot, { kind: "backfill", consent });
      const planned = await planRun(job, delivery.source, snapshot, { ...spec, trigger: "flagged" }).catch(orWarn);
      // Loss that couldn't be counted can't have been accepted.
      const unseen = plainCircumstances(snapshot.fingerprint, "unknown");
      const agreed = planned?.consent ?? consent;
      const inherits = describeConsent(agreed) !== describeConsent(consent);
      const givenBy = [
        ...(inherits ? (snapshot.flag?.consent?.givenBy ?? []) : []),
        ...(describeConsent(consent) ? [context.actor] : []),
      ];
      const stored = {
        ...(planned?.plan?.circumstances ?? unseen),
        consent: agreed,
        givenBy: [...new Set(givenBy)],
        confirmed: consent.fingerprint === undefined ? undefined : contentFingerprint(definition),
      };
      job.state.transaction(() => {
        job.state.flags.set(job.id, { id: newId(context.now()), consent: stored, description: description ?? null });
        noteBlockedBackfill(job);
        const details = { consent: stored.consent, description };
        const what = describeConsent(agreed);
        const message = `The next run will backfill${what && `, with consent to ${what}`}.`;
        job.record({ event: "backfill.flagged", message, details });
      });
      return { onNextRun: true, plan: planned?.summary, warnings };
    }),
  );
}

/** Removes an entity's flag, and marks any pending `backfillOnNextRun` label as used. */
export function unflag(context: Context, selected: Selected): Promise<Flagging> {
  context.state.entities.register(namesOf(selected));
  return decide(context, selected, () =>
    Job.with(context, selected, undefined, async (job) => {
      const { state } = job;
      const { flag, labels } = snapshotOf(job, job.route.definition, "unseen");
      const building = state.backfills.building(job.id);
      state.transaction(() => {
        state.flags.useUp(job.id, flag?.id ?? null, labels);
        if (building && isCutOff(state, building)) endBackfill(context, building.id, "failed", UNFLAGGED, UNFLAGGED);
        if (flag || labels.length > 0) job.record({ event: "backfill.unflagged", message: "The flag was taken back." });
      });
      return { onNextRun: false, warnings: [] };
    }),
  );
}

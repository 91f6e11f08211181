import type { Blocker } from "../../domain/plan.js";
import { guardShrink } from "../../domain/shrink.js";
import type { Job } from "../entity/job.js";
import type { EntityConfig } from "../entity/job-parts.js";
import type { Attempt } from "../pipeline/attempt.js";
import type { Delivery } from "../pipeline/delivery.js";
import type { CheckedUpdate } from "../pipeline/target.js";
import type { Stop } from "../tasks/stop.js";
import { newDataIn } from "./arrivals.js";
import { commit } from "./commit.js";

/** How work on a share ends early: a backfill is told to stop, or a guard needs a decision. */
export type EarlyEnd = Stop | { readonly kind: "blocked"; readonly blocker: Blocker } | ShareDiffers;

/** A run had assumed that the share matches the state, and it doesn't. The run starts again. */
export interface ShareDiffers {
  readonly kind: "shareDiffers";
}

/** Takes one update to the share. It gives undefined once the update is live. */
export type Publisher = (update: unknown) => Promise<EarlyEnd | undefined>;

/**
 * The one way for an update to reach a share, in every kind of run: check, guard, prepare, commit, finish. An `unchecked`
 * share is opened only if the update has something for it.
 */
export function publisher(
  job: Job,
  { source, target }: Delivery,
  attempt: Attempt,
  unchecked?: { matches(): Promise<boolean> },
): Publisher {
  return async (update) => {
    const checked = await target.check(update, attempt);
    const staysClosed = unchecked !== undefined && checked.isIdle === true;
    if (unchecked && !staysClosed && !(await unchecked.matches())) return { kind: "shareDiffers" };
    const blocked = guard(job, checked, attempt);
    if (blocked) return blocked;

    const prepared = await target.prepare(checked, attempt);
    if (prepared.kind !== "done") return prepared;

    const { commit: pending, finish } = prepared.value;
    if (pending) {
      // Recording that nothing has changed isn't worth a query for each entity, unless that moves the baseline.
      if (!checked.isIdle || pending.change.update?.definition) await source.confirm();
      const newData = newDataIn(job, attempt.spec, checked);
      await commit(job, target, { ...pending, change: { ...pending.change, newData } });
      if (pending.change.notice) attempt.published(pending.change.notice);
    }
    attempt.count(checked.counts ?? {});
    if (!staysClosed) await finish?.();
    return undefined;
  };
}

/** A dry run's publisher. It stops before `prepare`, and calls `saw` with each update that it has checked. */
export function previewPublisher(
  job: EntityConfig,
  { target }: Delivery,
  attempt: Attempt,
  saw: (checked: CheckedUpdate) => void,
): Publisher {
  return async (update) => {
    const checked = await target.check(update, attempt);
    saw(checked);
    attempt.count(checked.counts ?? {});
    return guard(job, checked, attempt);
  };
}

function guard({ transfer }: EntityConfig, checked: CheckedUpdate, { consent }: Attempt): EarlyEnd | undefined {
  const blocker = checked.blocker ?? (checked.size && guardShrink([checked.size], transfer.backfill, consent));
  return blocker && { kind: "blocked", blocker };
}

import { NO_WORK } from "../../domain/plan.js";
import { consentFor, isRevision, type RunSpec } from "../../domain/run-spec.js";
import type { BackfillLock } from "../backfills/lock.js";
import { startBackfill } from "../backfills/records.js";
import { gateFor } from "../plan/gate.js";
import { Executor } from "../tasks/executor.js";
import type { ObservedEntity } from "./locked-entity.js";
import type { RunRecord } from "./run-record.js";

/**
 * Copies files while the source is being listed, if no later key can block the run. Gives whether it has begun the
 * backfill, which is then observed and planned as one that was cut off, from the same listing.
 */
export async function copyWhileListing(
  entity: ObservedEntity,
  spec: RunSpec,
  lock: BackfillLock,
  record: RunRecord,
): Promise<boolean> {
  const { job, delivery, snapshot } = entity;
  const { early } = delivery;
  const listing = early && isUnblockedFirstBuild(entity, spec) ? early.list() : undefined;
  if (!early || !listing) return false;
  try {
    const ttl = await listing.begun();
    // Any file in the target might collide with a later key.
    if (!ttl || (await early.target.hasFiles()) || listing.hasEnded) return false;

    const circumstances = { fingerprint: snapshot.fingerprint, ttl, unexplained: 0 };
    const consent = consentFor(spec, circumstances);
    const started = startBackfill(
      job,
      { snapshot, spec, forecast: NO_WORK, consent: { ...circumstances, consent } },
      lock,
    );
    if (started.kind !== "done") return false;
    const { id } = started.value;
    record.join(id);
    record.start();
    const attempt = { ...record.report, id, snapshot, spec, consent, executor: new Executor(lock.check) };
    await early.target.copyEarly(listing.pages(), attempt);
    return true;
  } finally {
    await listing.ended();
  }
}

/**
 * With nothing delivered, nothing can be lost or shrink, and a full backfill's gate doesn't depend on its plan. Any other
 * run needs its whole listing: files copied early would count as held, and so dilute the next run's shrink guard.
 */
function isUnblockedFirstBuild({ job, snapshot }: ObservedEntity, spec: RunSpec): boolean {
  if (spec.kind !== "backfill" || isRevision(spec) || spec.refusal || snapshot.untracked) return false;
  if (spec.record && spec.record.fingerprint !== snapshot.fingerprint) return false;
  // Where there are workers, the copying is theirs.
  if (job.context.config.workers !== undefined) return false;
  return job.state.generations.of(job.id).length === 0 && gateFor(job, spec, NO_WORK).length === 0;
}

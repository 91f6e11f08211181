import type { State } from "../../../state/state.js";
import type { Difference } from "../../domain/drift.js";
import type { Generation } from "../../domain/generation.js";
import {
  type DriftEvidence,
  driftBySlice,
  driftEvidence,
  driftWhere,
  type SliceDrift,
} from "../../domain/recorded-drift.js";
import { isInRange, type Slice, type SliceRange } from "../../domain/slices.js";
import type { EntityRecords } from "./job-parts.js";
import { noteProvedEqual, provedEqualOf } from "./proved-equal.js";

/** The drift that stands against a generation. */
export function driftOf({ generations }: State, generation: string): DriftEvidence | undefined {
  return generations.evidence(generation).find((item) => item.code === "drift");
}

function replaceDrift(job: EntityRecords, live: string, drift: readonly DriftEvidence[]): void {
  const { state } = job;
  state.transaction(() => {
    // The syncs that reconcile while drift stands must not count as proofs once it has gone.
    noteProvedEqual(job, provedEqualOf(state, state.generations.get(live)));
    state.generations.replaceEvidence(live, "drift", drift);
  });
}

/** Stores a comparison's drift against the live generation, in place of any earlier drift in the `range` compared. */
export function recordDrift(
  job: EntityRecords,
  live: Generation,
  differences: readonly Difference[],
  range?: SliceRange,
): void {
  const isCompared = ({ slice }: SliceDrift): boolean => !range || isInRange(slice, range);
  const elsewhere = range ? driftWhere(driftOf(job.state, live.id), (one) => !isCompared(one)) : [];
  const found = driftEvidence(driftBySlice(differences).filter(isCompared));
  replaceDrift(job, live.id, [...elsewhere, ...found]);
}

/**
 * Clears the drift of the slices that a range backfill has just published. It moves to what the backfill displaced, so
 * that a rollback restores it.
 */
export function answerDrift(job: EntityRecords, live: string, backfill: string, published: ReadonlySet<Slice>): void {
  const { generations } = job.state;
  const drift = published.size > 0 ? driftOf(job.state, live) : undefined;
  if (!drift?.bySlice) return;
  const isAnswered = ({ slice, outlastsRange }: SliceDrift): boolean =>
    slice !== null && published.has(slice) && !outlastsRange;
  replaceDrift(
    job,
    live,
    driftWhere(drift, (one) => !isAnswered(one)),
  );
  const displaced = generations.displaced(job.id, job.place).find((one) => one.backfill === backfill);
  if (displaced) generations.addEvidence(displaced.id, driftWhere(drift, isAnswered));
}

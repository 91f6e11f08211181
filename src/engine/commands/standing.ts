import type { Backfill } from "../../../state/backfills.js";
import { namesOf, type Selected } from "../../config/config.js";
import { adviceOf } from "../../domain/advice.js";
import { FreshetError } from "../../domain/errors.js";
import { labelOf } from "../../domain/run.js";
import { type EntitySnapshot, isFlagged } from "../../domain/run-spec.js";
import type { Standing } from "../../domain/standing.js";
import { type StandingFacts, standingOf } from "../../domain/standing-rules.js";
import { describeUndecided } from "../../domain/verdicts.js";
import { backfillBlockers } from "../backfills/blocked.js";
import type { Context } from "../context/context.js";
import { erasuresOf } from "../context/erasure-scope.js";
import { failureOf } from "../context/failure.js";
import { stoppageOf } from "../context/stoppage.js";
import { lastRunOf } from "../entity/dead-runs.js";
import { builtView, type Observations, recordedObservations } from "../entity/observations.js";
import { type SnapshotRecords, snapshotOf } from "../entity/snapshot.js";
import { earlierFailedRun } from "../run/failed-run.js";
import { entityFreshness } from "../run/freshness.js";

/** An entity's standing, from the state and the config alone. What has just been `seen` outranks what is recorded. */
export function entityStanding(context: Context, selected: Selected, seen: Observations = {}): Standing {
  return standingOf(standingFacts(context, selected, seen));
}

/** The facts of a standing, with the unfinished backfills that were read for them. */
export function standingFacts(
  context: Context,
  selected: Selected,
  seen: Observations = {},
): StandingFacts & { readonly backfills: readonly Backfill[] } {
  const { state } = context;
  const names = namesOf(selected);
  const id = state.entities.find(names);
  const { route } = selected.entity;
  const records = snapshotRecordsOf(context, selected);
  const observations = { ...(records && recordedObservations(records)), ...seen };
  const snapshot = records && recordedSnapshot(records, observations);
  const running = state.leases.holder(id) !== undefined;
  const lastRun = lastRunOf(state, id);
  const stopped = stoppageOf(state, selected)?.state ?? null;
  const undecided = snapshot?.live?.position?.missing?.undecided;
  const hasNote = (name: "exposed" | "eraseDue"): boolean => state.entities.note(id, name) !== undefined;
  const unfinished = state.erasures.list("unfinished").map(({ erasure }) => erasure);
  const backfills = state.backfills.unfinished(id);
  return {
    backfills,
    stopped,
    running,
    schedulePaused: selected.transfer.schedule !== undefined && !!state.schedules.get(names.transfer)?.paused,
    snapshot,
    lastRun,
    failedRun: earlierFailedRun(state, id, lastRun),
    backfillBlockers: backfillBlockers(state, id, {
      recommended: !!snapshot?.reasons.length,
      onNextRun: snapshot ? isFlagged(snapshot) : state.flags.get(id) !== undefined,
    }),
    foreseenBlockers: observations.blockers ?? [],
    hasPausedBackfill: backfills.some(({ status }) => status === "paused"),
    wasCancelled: !!lastRun?.backfillId && state.backfills.get(lastRun.backfillId)?.status === "cancelled",
    freshness: entityFreshness(context, selected),
    // Retiring revokes the grants, so only a check can tell whether anyone still reads.
    isExposed:
      observations.exposed ?? (stopped !== "retired" && (hasNote("exposed") || (hasNote("eraseDue") && !running))),
    undecided: undecided ? describeUndecided(undecided) : null,
    unfinishedErasures: erasuresOf(context, names, unfinished).length,
    unreachable:
      route instanceof FreshetError
        ? [adviceOf(failureOf(context, route, labelOf(names)))]
        : (observations.unreachable ?? []),
  };
}

/** Undefined while the entity's config can't be used. */
export function snapshotRecordsOf({ state, config, now }: Context, selected: Selected): SnapshotRecords | undefined {
  const { transfer, entity } = selected;
  const { route } = entity;
  if (route instanceof FreshetError) return undefined;
  const names = namesOf(selected);
  const { keepUnusedFor } = config.archive;
  const place = route.definition.shareLocation;
  return { state, id: state.entities.find(names), names, transfer, entity, route, place, now, keepUnusedFor };
}

/** The snapshot that a run would take, if the source and the share are as they were last seen. */
function recordedSnapshot(records: SnapshotRecords, { view, share }: Observations): EntitySnapshot {
  const { definition } = records.route;
  const mark = share === "empty" ? undefined : (share ?? "unseen");
  const seen = view === undefined ? builtView(records) : view;
  // The config's own object has its fingerprint remembered.
  return snapshotOf(records, seen === definition.view ? definition : { ...definition, view: seen }, mark);
}

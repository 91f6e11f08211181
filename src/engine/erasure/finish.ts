import { adviceOf } from "../../domain/advice.js";
import type { Erasure, ErasureRecord } from "../../domain/erasure.js";
import { Blocked } from "../../domain/plan.js";
import type { Names } from "../../domain/run.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";
import { selectKnown } from "../context/known-entities.js";
import { type Lease, withLease, withLeaseIfFree } from "../entity/lease.js";
import { placementsOf } from "../entity/placements.js";
import { clearTraces } from "./clear-traces.js";
import { duePlaces, eraseDue } from "./due.js";
import { UNTOUCHED } from "./place.js";
import { keptFor, recordOf } from "./record.js";

const GONE = "The state has forgotten this place, so whatever it holds was left there.";

/** Lists every place in the scopes of the unfinished erasures as pending, unless it is listed already. */
export function listPlaces(context: Context): void {
  const { state } = context;
  state.transaction(() => {
    for (const names of selectKnown(context, {})) {
      for (const { placement, erasures } of duePlaces(context, names)) {
        const entity = state.entities.register(names);
        for (const { id } of erasures)
          if (!state.erasures.progress(id, entity, placement.place))
            state.erasures.setProgress(id, entity, placement.place, UNTOUCHED);
      }
    }
  });
}

/**
 * Takes every unfinished erasure as far as it can go, and gives their records. With `waits`, it waits for an entity that
 * another run has, as a sync would. It never throws for a place that fails.
 */
export async function finishErasures(
  context: Context,
  { waits }: { readonly waits: boolean },
): Promise<ErasureRecord[]> {
  const { state, signal } = context;
  const erasures = state.erasures.list("unfinished").map(({ erasure }) => erasure);
  if (erasures.length === 0) return [];
  listPlaces(context);
  for (const names of selectKnown(context, {})) {
    if (signal.aborted || duePlaces(context, names).length === 0) continue;
    const work = async (lease: Lease | undefined): Promise<void> => lease && eraseDue(context, names, lease, "all");
    await (waits ? withLease(context, names, context.leaseWait, work) : withLeaseIfFree(context, names, work)).catch(
      (error: unknown) => noteObstacle(context, names, error),
    );
  }
  if (!signal.aborted) await conclude(context, erasures);
  return erasures.map(({ id }) => recordOf(context, state.erasures.get(id)));
}

function noteObstacle(context: Context, names: Names, error: unknown): void {
  const { erasures: stored, entities } = context.state;
  const obstacle =
    error instanceof Blocked
      ? "Another run has the entity. It erases the rows when it ends."
      : adviceOf(failureOf(context, error, "The erasure"));
  const entity = entities.find(names);
  context.state.transaction(() => {
    for (const {
      placement: { place },
      erasures,
    } of duePlaces(context, names))
      for (const { id } of erasures)
        stored.setProgress(id, entity, place, { ...(stored.progress(id, entity, place) ?? UNTOUCHED), obstacle });
  });
}

async function conclude(context: Context, erasures: readonly Erasure[]): Promise<void> {
  const { state, config } = context;
  for (const { id } of erasures) {
    for (const { transfer, entity, entityId, place, ...progress } of state.erasures.places(id)) {
      if (
        progress.status !== "pending" ||
        placementsOf(state, config, { transfer, entity }).some((one) => one.place === place)
      )
        continue;
      state.erasures.setProgress(id, entityId, place, {
        ...progress,
        status: "unreached",
        notes: [GONE],
        obstacle: undefined,
      });
    }
  }
  const uncleared = erasures.filter(({ id }) => !state.erasures.get(id).outcome.isCleared);
  // A place that another process erases from here on is cleared by a later call.
  const isSettled = ({ id }: Erasure): boolean => state.erasures.places(id).every(({ status }) => status !== "pending");
  const progressOf = ({ id }: Erasure): string => JSON.stringify(state.erasures.places(id));
  const before = new Map(uncleared.map((erasure) => [erasure, progressOf(erasure)]));
  if (uncleared.length === 0) return;
  const waitsFor = await clearTraces(context, uncleared).catch((error: unknown) =>
    adviceOf(failureOf(context, error, "The erasure")),
  );
  for (const erasure of uncleared) {
    state.transaction(() => {
      if (state.erasures.get(erasure.id).finishedAt !== null) return;
      const isCleared = waitsFor === null && before.get(erasure) === progressOf(erasure);
      const chunks = state.erasures.places(erasure.id).flatMap(({ replaced = [] }) => replaced);
      const finishedAt = isCleared && isSettled(erasure) ? new Date(context.now()).toISOString() : null;
      state.erasures.setOutcome(
        erasure.id,
        { waitsFor, isCleared, keptFor: keptFor(context, erasure, chunks) },
        finishedAt,
      );
      state.erasures.save(erasure.id);
    });
  }
}

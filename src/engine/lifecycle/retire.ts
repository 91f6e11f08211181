import { rm } from "node:fs/promises";
import { join } from "node:path";
import { advice, option, type Wording } from "../../domain/advice.js";
import { FreshetError } from "../../domain/errors.js";
import type { Failure } from "../../domain/failure.js";
import { stepFor } from "../../domain/next-step.js";
import { Blocked, type Blocker } from "../../domain/plan.js";
import { labelOf, type Names } from "../../domain/run.js";
import { warned } from "../../domain/warnings.js";
import { reconcileGrants } from "../access/grants.js";
import { recordEvent } from "../alerts/raise.js";
import { endBackfill } from "../backfills/records.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";
import { configured } from "../context/known-entities.js";
import { retirementOf, setRetirement } from "../context/stoppage.js";
import { type Lease, withLease } from "../entity/lease.js";
import { placementsOf } from "../entity/placements.js";
import type { Decision } from "../run/decisions.js";
import { leftPlacements } from "./leftovers.js";
import { type RetiredPlace, type RetireRequest, retirePlace } from "./retire-place.js";

/** The result of retiring or reinstating one entity. */
export interface Retiring extends Decision {
  /** Whether the entity is retired afterwards. */
  readonly retired: boolean;
  readonly places: readonly RetiredPlace[];
  /** The replication slots that were dropped, or in a dry run would be, since this was the last entity to use them. */
  readonly droppedSlots?: readonly string[];
}

/** The notes that a purge clears, so that a reinstated entity starts as a new one. */
const PURGED_NOTES = [
  "autoSuspended",
  "exposed",
  "eraseDue",
  "eraseDeletedDue",
  "sweepDue",
  "writingFrom",
  "strangersDue",
  "gapsSought",
  "sliceCounts",
  "rankedSince",
  "superseded",
  "arrivals",
] as const;

/** Fails with a usage error for options that don't go together. */
export function checkRetireRequest({ purge, leftovers, forget, adopt }: RetireRequest): void {
  if (forget && (purge || !leftovers)) {
    throw new FreshetError(
      "usage",
      "Only leftovers can be forgotten.",
      advice`Give ${option("forget")} with ${option("leftovers")}, and without ${option("purge")}.`,
    );
  }
  if (adopt && !purge)
    throw new FreshetError(
      "usage",
      "Only a purge adopts anything.",
      advice`Add ${option("purge")}, or leave out ${option("adopt")}.`,
    );
}

/**
 * Retires an entity: revokes its grants, and on request purges, wherever it has delivered. It reads no source, and is
 * safe to repeat after being cut off.
 */
export async function retire(context: Context, names: Names, request: RetireRequest): Promise<Retiring> {
  const { state, config } = context;
  const selected = configured(config, names);
  const isWhole = !request.leftovers || !selected;
  const reports = new Map<string, { outcome: RetiredPlace; warnings: readonly Wording[] }>();
  const thrown: unknown[] = [];
  const warnings: string[] = [];

  const work = async (lease?: Lease): Promise<void> => {
    if (lease && isWhole) markRetired(context, names, request.purge ?? false);
    const placements = isWhole ? placementsOf(state, config, names) : leftPlacements(context, names);
    const route = selected?.entity.route;
    if (route instanceof FreshetError && (!isWhole || placements.length === 0)) {
      warnings.push(`Where the config has it deliver can't be told, so no share was asked. ${route.message}`);
    }
    for (const placement of placements) {
      await retirePlace(context, placement, request, lease, (outcome, own) =>
        reports.set(placement.place, { outcome, warnings: own }),
      ).catch((error: unknown) => thrown.push(error));
    }
    if (lease && isWhole && thrown.length === 0 && (request.purge || request.forget)) await finishPurge(context, names);
  };
  try {
    // Cancel first, so that a running backfill releases the lease when its current slice or unit ends.
    if (isWhole && !request.dryRun) cancelBackfills(context, names);
    await (request.dryRun ? work() : withLease(context, names, context.leaseWait, work));
  } catch (error) {
    thrown.push(error);
  }
  return {
    ...decisionFrom(context, names, thrown, [...warnings, ...[...reports.values()].flatMap((one) => one.warnings)]),
    retired: request.dryRun ? isWhole : !selected || retirementOf(state, names) !== undefined,
    places: [...reports.values()].map(({ outcome }) => outcome),
  };
}

/** Undoes a retirement: the entity can run again, and what is still live gets its grants back. */
export async function reinstate(context: Context, names: Names): Promise<Retiring> {
  const { state } = context;
  const thrown: unknown[] = [];
  const warnings: string[] = [];
  try {
    await withLease(context, names, context.leaseWait, async () => {
      const retirement = retirementOf(state, names);
      if (!retirement) return void warnings.push("It wasn't retired.");
      if (retirement.purge === "begun") {
        const said = advice`Its purge hasn't finished. First run ${stepFor(names, { action: "retire", purge: true })} again.`;
        throw new Blocked({ code: "paused", ...said });
      }
      state.transaction(() => {
        setRetirement(state, names, undefined);
        recordEvent(context, names, { event: "entity.reinstated", message: "Its retirement was taken back." });
      });
    });
    for (const { error } of await reconcileGrants(context, names))
      warnings.push(`The next run will grant it. ${error.message}`);
  } catch (error) {
    thrown.push(error);
  }
  return {
    ...decisionFrom(context, names, thrown, warnings),
    retired: retirementOf(state, names) !== undefined,
    places: [],
  };
}

/**
 * Marks an entity as retired and drops its pending work. This precedes any change to the share, so that no run undoes
 * one.
 */
function markRetired(context: Context, names: Names, purges: boolean): void {
  const { state, actor, now } = context;
  const id = state.entities.find(names);
  state.transaction(() => {
    const before = retirementOf(state, names);
    setRetirement(state, names, before ?? { at: new Date(now()).toISOString(), by: actor, purge: "none" });
    if (!before)
      recordEvent(context, names, { event: "entity.retired", message: "It was retired.", details: { purge: purges } });
    cancelBackfills(context, names);
    state.queuedRuns.clear(id);
    for (const note of ["recommended", "failing", "blocked"] as const) state.entities.setNote(id, note, undefined);
  });
}

function cancelBackfills(context: Context, names: Names): void {
  const { state } = context;
  for (const { id } of state.backfills.unfinished(state.entities.find(names))) {
    state.transaction(() => {
      const why = `Its entity was retired by ${context.actor}.`;
      endBackfill(context, id, "cancelled", why, why);
      const message = `The backfill ${id} was cancelled.`;
      recordEvent(context, names, { event: "backfill.cancelled", message, details: { backfillId: id } });
    });
  }
}

/**
 * Clears a purged entity's state, except its history. It stays retired while the config has it; otherwise its name can
 * be used afresh.
 */
async function finishPurge({ state, config }: Pick<Context, "state" | "config">, names: Names): Promise<void> {
  const id = state.entities.find(names);
  await rm(join(config.stateDir, "work", String(id)), { recursive: true, force: true });
  state.transaction(() => {
    const [building, retirement] = [state.backfills.building(id), retirementOf(state, names)];
    if (building) state.backfills.update(building.id, { building: false });
    state.flags.useUp(id, state.flags.get(id)?.id ?? null, []);
    state.gaps.clear(id);
    state.undoneFiles.clear(id);
    state.chunks.unpin(id);
    for (const note of PURGED_NOTES) state.entities.setNote(id, note, undefined);
    setRetirement(state, names, retirement && configured(config, names) && { ...retirement, purge: "done" });
  });
}

function decisionFrom(
  context: Pick<Context, "config" | "log">,
  names: Names,
  thrown: readonly unknown[],
  warnings: readonly Wording[],
): Decision {
  const blockers = thrown.flatMap((one): Blocker[] => (one instanceof Blocked ? [one.blocker] : []));
  const [error, ...more] = thrown.flatMap((one): Failure[] =>
    one instanceof Blocked ? [] : [failureOf(context, one, labelOf(names))],
  );
  return {
    ...names,
    status: error ? "failed" : blockers.length > 0 ? "blocked" : "succeeded",
    blockers,
    ...warned([...more, ...warnings]),
    error,
  };
}

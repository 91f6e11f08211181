import { changedFields } from "../../domain/definition.js";
import { FreshetError } from "../../domain/errors.js";
import type { Failure } from "../../domain/failure.js";
import { labelOf, type Names, type Run } from "../../domain/run.js";
import type { EntitySnapshot } from "../../domain/run-spec.js";
import type { ShareSpec } from "../../ports/connector.js";
import { shareConnection } from "../connections/connection-watch.js";
import { Slots } from "../connections/slots.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";
import { configured } from "../context/known-entities.js";
import { isRetired } from "../context/stoppage.js";
import type { EntityRecords } from "../entity/job-parts.js";
import { type Lease, withLeaseIfFree } from "../entity/lease.js";
import { laterOwnerOf, type Placement, placementsOf, type ShareTarget, updatePlacement } from "../entity/placements.js";
import { withPlaceJob } from "./place-job.js";
import { revokeAt } from "./revoke.js";

const AT_ONCE = 4;
/** The `accessKey` of a place where Freshet has revoked all its grants. */
export const NOBODY = "nobody";

/** A place that may still have grants that the config no longer asks for. */
export interface Unrevoked extends Names {
  readonly place: string;
  readonly error: Failure;
}

type ResolvedPlacement = Placement & { readonly shareTarget: ShareTarget };

/** A key that changes whenever a share's settings ask for different grants. */
function accessKey({ audience = [], channel }: ShareSpec): string {
  return JSON.stringify([channel, ...audience.toSorted()]);
}

/**
 * Stores the share and the target of a run's place. Call it before the run writes anything. Unless the grants were
 * reconciled with the run's own settings, it marks them as due, since the run may grant by a config that has since been
 * edited.
 */
export function rememberPlacement(
  { state, names, place, route, transfer }: EntityRecords,
  { live, untracked }: EntitySnapshot,
): void {
  updatePlacement(state, names, place, ({ aligned, openTo, historyFrom, readers }) => ({
    share: transfer.shareName,
    target: route.target,
    openTo,
    historyFrom,
    aligned: aligned === accessKey(route.share) ? aligned : undefined,
    readers: readers ?? (live || untracked?.mark ? undefined : { granted: [], others: [] }),
  }));
}

/**
 * Makes an entity's grants match the config, in every place where it has a live table. It needs no source, and skips
 * shares whose settings haven't changed. `after` is the run that has just ended, if any.
 */
export async function reconcileGrants(context: Context, names: Names, after?: Run): Promise<Unrevoked[]> {
  if (duePlacements(context, names, after).length === 0) return [];
  const reconcileAll = async (lease?: Lease): Promise<Unrevoked[]> => {
    const failures: Unrevoked[] = [];
    for (const placement of duePlacements(context, names, after)) {
      await reconcilePlacement(context, placement, lease).catch((thrown: unknown) => {
        failures.push({ ...names, place: placement.place, error: failureOf(context, thrown, labelOf(names)) });
      });
    }
    return failures;
  };
  // Revoking doesn't wait for a long run to end.
  return withLeaseIfFree(context, names, reconcileAll);
}

/** An entity whose grants may not match the config, and the shares that those grants are in. */
export interface StaleGrants {
  readonly names: Names;
  readonly shares: readonly string[];
}

/**
 * Finds entities whose grants need reconciling, disabled and removed ones included. `among` limits it to some shares.
 */
export function staleGrants(
  context: Pick<Context, "state" | "latestConfig">,
  among?: ReadonlySet<string>,
): StaleGrants[] {
  return context.state.entities.all().flatMap(({ transfer, entity }) => {
    const shares = duePlacements(context, { transfer, entity }).map(({ shareTarget }) => shareTarget.shareName);
    return shares.some((share) => among?.has(share) ?? true) ? { names: { transfer, entity }, shares } : [];
  });
}

/** Starts `reconcileGrants` for each entity, a few at a time. A silent share delays no other share's revocations. */
export function reconcileAllGrants(
  context: Context,
  due: readonly StaleGrants[],
  slots: Slots = grantSlots(),
): (StaleGrants & { readonly done: Promise<Unrevoked[]> })[] {
  return due.map(({ names, shares }) => ({
    names,
    shares,
    done: slots.run({ connections: shares.map(shareConnection) }, async (watch) =>
      context.signal.aborted ? [] : reconcileGrants({ ...context, watch }, names),
    ),
  }));
}

export function grantSlots(): Slots {
  return new Slots(AT_ONCE);
}

function duePlacements(
  { state, latestConfig }: Pick<Context, "state" | "latestConfig">,
  names: Names,
  after?: Run,
): ResolvedPlacement[] {
  return placementsOf(state, latestConfig(), names).filter((placement): placement is ResolvedPlacement => {
    const { shareTarget, live, stored, isCurrent } = placement;
    if (shareTarget instanceof FreshetError || shareTarget.share.audience === undefined) return false;
    // Revoke even after a run that a lost state has blocked, since the share itself records Freshet's grants.
    if (!live && !(isCurrent && after?.status === "blocked")) return false;
    const seen = [stored.readers?.granted ?? [], stored.readers?.others ?? []].flat();
    const mayHaveGranted =
      isCurrent && after?.status === "succeeded" && shareTarget.share.audience.some((one) => !seen.includes(one));
    const isDue =
      mayHaveGranted || stored.aligned !== (isRetired(state, names) ? NOBODY : accessKey(shareTarget.share));
    return isDue && (isCurrent || !laterOwnerOf(state, placement));
  });
}

async function reconcilePlacement(
  context: Context,
  placement: ResolvedPlacement,
  lease: Lease | undefined,
): Promise<void> {
  const { state } = context;
  const { names, place, shareTarget } = placement;
  const spec = shareTarget.share;
  if (spec.holds !== "tables") return;
  const retired = isRetired(state, names);
  await withPlaceJob(context, placement, shareTarget, lease, async (job) => {
    const share = job.connected("share", await spec.open(job.openOptions));
    await revokeAt(
      job,
      share,
      retired ? "all" : "unwanted",
      !!lease && !retired && mayGrantWithoutRun(context, placement),
    );
  });
  // Without the lease the place stays due, since the run that holds the lease may still grant by its older config.
  if (!lease) return;
  const aligned = retired ? NOBODY : accessKey(spec);
  updatePlacement(state, names, place, (stored) => ({
    ...stored,
    share: shareTarget.shareName,
    target: shareTarget.target,
    aligned,
  }));
}

/**
 * Whether new readers may be granted access without a run. They may not if an edit has also changed which rows they may
 * see.
 */
function mayGrantWithoutRun(
  { state, latestConfig }: Pick<Context, "state" | "latestConfig">,
  { names, live, isCurrent }: Placement,
): boolean {
  const entity = configured(latestConfig(), names)?.entity;
  if (!isCurrent || !live || !entity?.enabled || entity.route instanceof FreshetError) return false;
  const isUnedited = changedFields({ ...live.definition, view: null }, entity.route.definition).length === 0;
  // A dismissal makes the edit the baseline, and leaves the excluded rows where they are.
  const isExposed = state.entities.note(live.entity, "exposed") !== undefined;
  return isUnedited && !isExposed && state.generations.evidence(live.id).length === 0;
}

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
/** The `accessKey` of a place where Freshet has taken back all that it granted. */
export const NOBODY = "nobody";

/** A place where grants may stand that the config no longer asks for. */
export interface Unrevoked extends Names {
  readonly place: string;
  readonly error: Failure;
}

type ResolvedPlacement = Placement & { readonly shareTarget: ShareTarget };

/** Differs whenever a share's settings ask for other grants. */
function accessKey({ audience = [], channel }: ShareSpec): string {
  return JSON.stringify([channel, ...audience.toSorted()]);
}

/** Call it before a run writes anything. Such a run may grant by a config that has been edited since it began. */
export function rememberPlacement(
  { state, names, place, route, transfer }: EntityRecords,
  { live, untracked }: EntitySnapshot,
): void {
  updatePlacement(state, names, place, ({ aligned, openTo, readers }) => ({
    share: transfer.shareName,
    target: route.target,
    openTo,
    aligned: aligned === accessKey(route.share) ? aligned : undefined,
    readers: readers ?? (live || untracked?.mark ? undefined : { granted: [], others: [] }),
  }));
}

/**
 * Brings an entity's grants into line with the config, in every place where it has a live table. It needs no source,
 * and asks no share whose settings are as they were last time. `after` is the run that has just ended, if one has.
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

/** An entity whose grants may not follow the config, with the shares that they are in. */
export interface StaleGrants {
  readonly names: Names;
  readonly shares: readonly string[];
}

/** Among all that the state knows, disabled and removed entities included, or those in some shares. */
export function staleGrants(
  context: Pick<Context, "state" | "latestConfig">,
  among?: ReadonlySet<string>,
): StaleGrants[] {
  return context.state.entities.all().flatMap(({ transfer, entity }) => {
    const shares = duePlacements(context, { transfer, entity }).map(({ shareTarget }) => shareTarget.shareName);
    return shares.some((share) => among?.has(share) ?? true) ? { names: { transfer, entity }, shares } : [];
  });
}

/** Starts `followAccess` for each, a few at a time. A share that is silent holds up no other's revocations. */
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
    // A run that is blocked by a lost state revokes all the same: the share has the record.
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
  // Without the lease, the run that has it may yet grant by its older config.
  if (!lease) return;
  const aligned = retired ? NOBODY : accessKey(spec);
  updatePlacement(state, names, place, (stored) => ({
    ...stored,
    share: shareTarget.shareName,
    target: shareTarget.target,
    aligned,
  }));
}

/** An edit may have changed both the readers and the rows that they may see. Then only a run lets the new ones in. */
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

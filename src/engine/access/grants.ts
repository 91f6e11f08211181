import type { State } from "../../../state/state.js";
import { changedFields } from "../../domain/definition.js";
import { FreshetError } from "../../domain/errors.js";
import type { Failure } from "../../domain/failure.js";
import { labelOf, type Names, type Run } from "../../domain/run.js";
import type { EntitySnapshot } from "../../domain/run-spec.js";
import type { ShareSpec } from "../../ports/connector.js";
import type { Readers, TableShare } from "../../ports/table-share.js";
import { shareConnection } from "../connections/connection-watch.js";
import { Slots } from "../connections/slots.js";
import type { Context } from "../context/context.js";
import { failureOf } from "../context/failure.js";
import { configured } from "../context/known-entities.js";
import { isRetired } from "../context/stoppage.js";
import type { EntityRecords, Monitoring } from "../entity/job-parts.js";
import { type Lease, withLeaseIfFree } from "../entity/lease.js";
import { heirOf, memoOf, type Placement, placementsOf, type Reach, updateMemo } from "../entity/placements.js";
import { noticesTable } from "../targets/notices.js";
import { withPlaceJob } from "./place-job.js";

const AT_ONCE = 4;
/** The `accessKey` of a place where Freshet has taken back all that it granted. */
export const NOBODY = "nobody";

/** A place where grants may stand that the config no longer asks for. */
export interface Unrevoked extends Names {
  readonly place: string;
  readonly error: Failure;
}

type Reached = Placement & { readonly reach: Reach };

/** Differs whenever a share's settings ask for other grants. */
function accessKey({ audience = [], channel }: ShareSpec): string {
  return JSON.stringify([channel, ...audience.toSorted()]);
}

/** Call it before a run writes anything. Such a run may grant by a config that has been edited since it began. */
export function rememberPlacement(
  { state, names, place, route, transfer }: EntityRecords,
  { live, untracked }: EntitySnapshot,
): void {
  updateMemo(state, names, place, ({ aligned, openTo, readers }) => ({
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
export async function followAccess(context: Context, names: Names, after?: Run): Promise<Unrevoked[]> {
  if (duePlacements(context, names, after).length === 0) return [];
  const alignAll = async (lease?: Lease): Promise<Unrevoked[]> => {
    const failures: Unrevoked[] = [];
    for (const placement of duePlacements(context, names, after)) {
      await align(context, placement, lease).catch((thrown: unknown) => {
        failures.push({ ...names, place: placement.place, error: failureOf(context, thrown, labelOf(names)) });
      });
    }
    return failures;
  };
  // Revoking doesn't wait for a long run to end.
  return withLeaseIfFree(context, names, alignAll);
}

/** An entity whose grants may not follow the config, with the shares that they are in. */
export interface DueAccess {
  readonly names: Names;
  readonly shares: readonly string[];
}

/** Among all that the state knows, disabled and removed entities included, or those in some shares. */
export function dueAccess(context: Context, among?: ReadonlySet<string>): DueAccess[] {
  return context.state.entities.all().flatMap(({ transfer, entity }) => {
    const shares = duePlacements(context, { transfer, entity }).map(({ reach }) => reach.shareName);
    return shares.some((share) => among?.has(share) ?? true) ? { names: { transfer, entity }, shares } : [];
  });
}

/** Starts `followAccess` for each, a few at a time. A share that is silent holds up no other's revocations. */
export function followAllAccess(
  context: Context,
  due: readonly DueAccess[],
  slots: Slots = accessSlots(),
): (DueAccess & { readonly done: Promise<Unrevoked[]> })[] {
  return due.map(({ names, shares }) => ({
    names,
    shares,
    done: slots.run({ connections: shares.map(shareConnection) }, async (watch) =>
      context.signal.aborted ? [] : followAccess({ ...context, watch }, names),
    ),
  }));
}

export function accessSlots(): Slots {
  return new Slots(AT_ONCE);
}

/** Those whom Freshet has granted the place, and has yet to take it from. */
export function overdueReaders(state: State, { names, memo, reach }: Placement): string[] {
  const granted = memo.readers?.granted ?? [];
  if (isRetired(state, names)) return [...granted];
  if (reach instanceof FreshetError) return [];
  return granted.filter((one) => one !== reach.share.channel && !reach.share.audience?.includes(one));
}

/** Revokes on the entity's table and on its notices, records who has lost by it, and gives who can still read. */
export async function revokeAt(
  job: EntityRecords & Monitoring,
  share: TableShare,
  which: "unwanted" | "all",
  thenGrant = false,
): Promise<{ readonly revoked: string[]; readonly readers: Readers }> {
  const { state, names, place } = job;
  const { target } = job.route;
  const look = async (): Promise<Readers> => (await share.readers?.(target)) ?? { granted: [], others: [] };
  const known = memoOf(state, names, place).readers;
  if (!known) {
    const found = await look();
    updateMemo(state, names, place, (memo) => ({ ...memo, readers: memo.readers ?? found }));
  }

  const mayHaveNotices = which === "all" || !known || state.entities.note(job.id, "noticesAt") !== undefined;
  const tables = mayHaveNotices ? [target, noticesTable(target)] : [target];
  for (const table of tables) await share.revoke?.(table, which);
  try {
    for (const table of thenGrant ? tables : []) await share.grant?.(table);
  } catch (error) {
    // The run's own grant fails in the same way, and reports it.
    job.log.warn(names, job.failure(error).message);
  }
  const readers = await look();
  return { revoked: recordReaders(job, readers), readers };
}

/** Events come from comparing with what was last seen, so a kill after a grant or a revocation only delays its event. */
function recordReaders(job: EntityRecords, readers: Readers): string[] {
  const { state, names, place } = job;
  return state.transaction(() => {
    const before = memoOf(state, names, place).readers?.granted ?? [];
    updateMemo(state, names, place, (memo) => ({ ...memo, readers }));
    const granted = readers.granted.filter((one) => !before.includes(one));
    const revoked = before.filter((one) => !readers.granted.includes(one));
    if (revoked.length > 0) {
      const kept = revoked.filter((one) => readers.others.includes(one));
      const caveat =
        kept.length > 0 ? ` By a grant that Freshet didn't make, it is still open to ${kept.join(", ")}.` : "";
      const message = `Freshet no longer grants ${place} to ${revoked.join(", ")}.${caveat}`;
      job.record({ event: "access.revoked", message, details: { place, readers: revoked } });
    }
    if (granted.length > 0) {
      const message = `${place} was granted to ${granted.join(", ")}.`;
      job.record({ event: "access.granted", message, details: { place, readers: granted } });
    }
    return revoked;
  });
}

function duePlacements({ state, latestConfig }: Context, names: Names, after?: Run): Reached[] {
  return placementsOf(state, latestConfig(), names).filter((placement): placement is Reached => {
    const { reach, live, memo, isCurrent } = placement;
    if (reach instanceof FreshetError || reach.share.audience === undefined) return false;
    // A run that is blocked by a lost state revokes all the same: the share has the record.
    if (!live && !(isCurrent && after?.status === "blocked")) return false;
    const seen = [memo.readers?.granted ?? [], memo.readers?.others ?? []].flat();
    const mayHaveGranted =
      isCurrent && after?.status === "succeeded" && reach.share.audience.some((one) => !seen.includes(one));
    const isDue = mayHaveGranted || memo.aligned !== (isRetired(state, names) ? NOBODY : accessKey(reach.share));
    return isDue && (isCurrent || !heirOf(state, placement));
  });
}

async function align(context: Context, placement: Reached, lease: Lease | undefined): Promise<void> {
  const { state } = context;
  const { names, place, reach } = placement;
  const spec = reach.share;
  if (spec.holds !== "tables") return;
  const retired = isRetired(state, names);
  await withPlaceJob(context, placement, reach, lease, async (job) => {
    const share = job.connected("share", await spec.open(job.openOptions));
    await revokeAt(job, share, retired ? "all" : "unwanted", !!lease && !retired && isFitToGrant(context, placement));
  });
  // Without the lease, the run that has it may yet grant by its older config.
  if (!lease) return;
  const aligned = retired ? NOBODY : accessKey(spec);
  updateMemo(state, names, place, (memo) => ({ ...memo, share: reach.shareName, target: reach.target, aligned }));
}

/** An edit may have changed both the readers and the rows that they may see. Then only a run lets the new ones in. */
function isFitToGrant({ state, latestConfig }: Context, { names, live, isCurrent }: Placement): boolean {
  const entity = configured(latestConfig(), names)?.entity;
  if (!isCurrent || !live || !entity?.enabled || entity.route instanceof FreshetError) return false;
  const isUnedited = changedFields({ ...live.definition, view: null }, entity.route.definition).length === 0;
  // A dismissal makes the edit the baseline, and leaves the excluded rows where they are.
  const isExposed = state.entities.note(live.entity, "exposed") !== undefined;
  return isUnedited && !isExposed && state.generations.evidence(live.id).length === 0;
}

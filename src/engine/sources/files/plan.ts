import { deliversRows } from "../../../config/config.js";
import { advice, type Wording } from "../../../domain/advice.js";
import { decideExpired } from "../../../domain/consent.js";
import { lacksLosers } from "../../../domain/contents.js";
import { changedFields, isKeyed } from "../../../domain/definition.js";
import { applyExpiredPolicy, type ExpiredOutcome } from "../../../domain/expired.js";
import { isFrozen } from "../../../domain/gate.js";
import type { Generation } from "../../../domain/generation.js";
import type { LedgerRecord } from "../../../domain/ledger.js";
import { UNKNOWN_LOCATION } from "../../../domain/mark.js";
import { counted, listed, quoted } from "../../../domain/phrases.js";
import { type Forecast, join, NOTHING } from "../../../domain/plan.js";
import { isMarker, type WaitReason } from "../../../domain/ready-markers.js";
import { consentFor, type EntitySnapshot, type RunSpec } from "../../../domain/run-spec.js";
import { snapshotNames } from "../../../domain/snapshots.js";
import { undoneByKey } from "../../../domain/undo.js";
import type { Job } from "../../entity/job.js";
import type { EntityConfig, EntityRecords } from "../../entity/job-parts.js";
import type { Delivered, DeliveredGenerations } from "../../pipeline/delivered-files.js";
import type { Observations, SourcePlan } from "../../pipeline/source-plan.js";
import type { Worklist } from "../../pipeline/worklist.js";
import { freezes, frozenBlockers } from "../../plan/frozen.js";
import { lostManifestBlockers, NO_MANIFEST } from "../rows/exported-folders.js";
import { archivedWarnings, isUndelivered } from "./archived.js";
import { findDeletedEarly } from "./deleted-early.js";
import { countExcludedAndGone } from "./excluded-files.js";
import { type HeldTotals, liveFilesOf } from "./holdings.js";
import { ListingDiff } from "./listing-diff.js";
import { fromNewestSnapshot } from "./newest-snapshot.js";
import { diffBackfill, diffRollback, type FrozenTest, loadEverything } from "./rebuild-diff.js";
import { findRestated, restatedByKept, restatementBlockers } from "./restated.js";
import type { Listing, SourceFolder } from "./source-folder.js";
import { diffSync, type SyncRules } from "./sync-diff.js";

/** The detail of a plan from files, whether they are then copied or read as rows. */
export interface FileWork {
  readonly files: Worklist;
  /** What the share holds now. */
  readonly held: HeldTotals;
}

const NOTHING_EXPIRED: ExpiredOutcome = { keeps: false, loss: NOTHING, kept: NOTHING, blockers: [], warnings: [] };

const WAITS: Readonly<Record<Exclude<WaitReason, "unfinished">, string>> = {
  unmarked: "",
  used: " The marker there was written before these changes. Write it again once the drop is whole.",
  early:
    " The marker there came before its files, so they wait until it is written again, or none has changed for an hour.",
};

/** Lists the source, compares that with what has been delivered, and forecasts a sync, a full backfill or a rollback. */
export async function planFiles(
  job: Job,
  source: SourceFolder,
  share: DeliveredGenerations,
  snapshot: EntitySnapshot,
  spec: RunSpec,
): Promise<SourcePlan<FileWork>> {
  // A sync leaves delivered files alone, unless its pattern is `overwrite`.
  const rebuilds = spec.kind !== "sync" || spec.definition.pattern === "overwrite";
  const warnings: Wording[] = [];
  const whole = await (rebuilds ? source.listingToReread() : source.listing()).catch((error: unknown) => {
    // A broken source is a likely reason to roll back, so it must not prevent that.
    if (spec.kind !== "rollback" || job.signal.aborted) throw error;
    warnings.push(
      advice`The source can't be listed, so all that was delivered since counts as expired. ${job.failure(error)}`,
    );
    return source.unreachable();
  });
  if (whole.refusal && spec.kind === "backfill") throw whole.refusal;
  const { live, held } = await liveFilesOf(share, snapshot);
  const sides = { listing: whole, live, current: snapshot.definition };
  const search = { ...sides, definition: spec.definition, rebuilds };
  const listing = spec.kind === "rollback" ? whole : await fromNewestSnapshot(job, source, search);
  warnings.push(...listing.warnings);
  const diff = new ListingDiff(job, { ...sides, listing });
  if (spec.kind === "backfill" && live?.definition.sourceLocation === spec.definition.sourceLocation)
    diff.restated = await findRestated(job, diff);
  if (live && keepsExpired(job, live, listing, snapshot, spec))
    diff.deletedEarly = await findDeletedEarly(listing, live);
  if (spec.kind === "sync" && live) await diffSyncOrReread(job, diff, live, spec);
  else if (spec.kind === "rollback" && snapshot.previous)
    await diffRollback(diff, share.delivered(snapshot.previous), restorable(job, share, snapshot.previous));
  else await diffBackfill(diff, await frozenTest(job, share, snapshot, spec));
  warnings.push(...omissions(job, diff.work), ...deletedEarlyWarnings(diff));
  warnings.push(...archivedWarnings(listing, (file) => rebuilds || isUndelivered(file, live?.get(file.key))));

  const { work } = mustWait(diff, spec) ? new ListingDiff(job, diff) : diff;
  const circumstances = { fingerprint: snapshot.fingerprint, ttl: listing.ttl, unexplained: work.unexplained };
  const { excluded, deleted, expired, alreadyKept, frozen, reloadable, superseded } = work.extents;
  const waiting = { files: work.awaitingMarker, marker: job.route.reading.readyWhen ?? "the rest of a snapshot" };
  const outcome = live
    ? applyExpiredPolicy(
        {
          fresh: expired,
          alreadyKept,
          waiting,
          held: { definition: live.definition, columns: held.columns },
          sourceChanged: live.definition.sourceLocation !== spec.definition.sourceLocation,
          obstacle: obstacleToKeeping(live, work) ?? expiredSnapshot(spec, work),
        },
        { snapshot, spec, policy: job.transfer.backfill.onExpired, consent: consentFor(spec, circumstances) },
      )
    : NOTHING_EXPIRED;
  if (outcome.keeps) for await (const page of work.expired.pages()) for (const carry of page) work.carried.add(carry);
  if (spec.kind === "rollback" && snapshot.previous?.definition.sourceLocation === live?.definition.sourceLocation)
    for (const key of await restatedByKept(job, diff)) work.restores.delete(key);
  const misfits = live ? frozenBlockers(frozen, { definition: live.definition, columns: held.columns }, spec) : [];
  const isExport = live !== undefined && spec.definition.export !== null;
  const uncounted = isExport && snapshot.untracked && held.columns.length === 0 ? NO_MANIFEST : undefined;
  const lost = isExport
    ? lostManifestBlockers(job, held, { snapshot, spec, consent: consentFor(spec, circumstances) })
    : [];
  // A backfill asks about expired files itself, unless a policy keeps them.
  const keepsUnasked = !rebuilds || (outcome.keeps && !consentFor(spec, circumstances).onExpired);

  const leaving = rebuilds ? excluded : NOTHING;
  const toRemove = Math.max(
    work.removals.size,
    [leaving, deleted, reloadable, superseded, outcome.loss].reduce(join).files,
  );
  const toLoad = work.loads.size + work.restores.size;
  const forecast: Forecast = {
    files: { toLoad, toRemove },
    bytes: { toLoad: work.bytes },
    empties: rebuilds && toRemove > 0 && toLoad + work.carried.size === 0,
    ...(uncounted && { uncounted }),
    loss: outcome.loss,
    kept: outcome.kept,
    waiting,
    excluded: leaving,
    excludedAndGone:
      live && rebuilds && listing.complete
        ? await countExcludedAndGone(job, source, live.definition, work.excluded)
        : undefined,
    deleted,
    reloadable,
    dates: job.route.reading.partition?.column === undefined ? work.dates : undefined,
    ...(frozen.files > 0 && { frozen }),
    nextExpiry: listing.nextExpiry,
    blockers: [...outcome.blockers, ...lost, ...misfits, ...(keepsUnasked ? restatementBlockers(diff) : [])],
    warnings: [...warnings, ...ttlWarnings(job, listing), ...outcome.warnings],
  };
  return {
    forecast,
    circumstances,
    globs: { newlySelected: work.newlySelected, excludedInShare: excluded.files },
    observations: {
      records: work.observed,
      notes: [...listingNotes(listing), ["ttlUnknown", listing.ttlUnknown]],
      keptDeleted: spec.kind === "sync" ? work.keptDeleted : undefined,
    },
    work: { files: work, held },
  };
}

/** Whether a run is a full backfill that keeps the expired files of the same location, without asking. */
function keepsExpired(
  { transfer }: EntityConfig,
  live: Delivered,
  { ttl }: Listing,
  { fingerprint, untracked }: EntitySnapshot,
  spec: RunSpec,
): boolean {
  const isSameSource = !untracked && live.definition.sourceLocation === spec.definition.sourceLocation;
  const consent = consentFor(spec, { fingerprint, ttl, unexplained: 0 });
  const { fresh } = decideExpired(transfer.backfill.onExpired, consent, false);
  return spec.kind === "backfill" && isSameSource && fresh === "keep";
}

function deletedEarlyWarnings({ deletedEarly }: ListingDiff): string[] {
  if (deletedEarly.size === 0) return [];
  const problem = `Not kept, as deleted: ${listed([...deletedEarly])}. Older files are still in the source, so age didn't expire this.`;
  return [`${problem} If it did expire, set ttl on the source.`];
}

/** Tells the files of the previous generation that a rollback can bring back. No version of an undone file is one. */
function restorable(
  job: EntityRecords,
  share: DeliveredGenerations,
  previous: Generation,
): (record: LedgerRecord) => boolean {
  const undone = undoneByKey(job.state.undoneFiles.of(job.id), previous.definition.sourceLocation);
  return (record) => share.canRestore(record) && !undone.has(record.key);
}

/** The entity's notes of the `readyWhen` markers that a listing has used, and of the files that a snapshot supersedes. */
export function listingNotes({ readiness: { note }, supersededNote }: Listing): Observations["notes"] {
  const notes = [
    ["drops", note],
    ["superseded", supersededNote],
  ] as const;
  return notes.filter(([, value]) => value !== undefined);
}

/**
 * Tells which files a full backfill carries forward as frozen. Where a column gives the slices, only files that have
 * left the source are: a listed file is read, and its frozen rows are carried forward separately.
 */
async function frozenTest(
  job: EntityConfig,
  share: DeliveredGenerations,
  snapshot: EntitySnapshot,
  spec: RunSpec,
): Promise<FrozenTest | undefined> {
  const { live } = snapshot;
  if (!live || !freezes(job, snapshot, spec)) return undefined;
  if (job.route.reading.partition?.column !== undefined) {
    const files = await share.frozenFiles?.(live);
    return ({ key }, isListed) => !isListed && files?.has(key) === true;
  }
  return (record) => isFrozen(job.slicing.ofFile(record), job.transfer.backfill.frozenBefore);
}

/** Under `overwrite` the table is whatever matches now, so any difference means reading every file. */
async function diffSyncOrReread(job: EntityRecords, diff: ListingDiff, live: Delivered, spec: RunSpec): Promise<void> {
  await diffSync(diff, live, syncRules(job, diff));
  if (spec.definition.pattern !== "overwrite") return;
  const { loads, extents } = diff.work;
  const edited = diff.current.pattern === "overwrite" && changedFields(live.definition, diff.current).length > 0;
  if (edited || loads.size + extents.deleted.files + extents.excluded.files + extents.superseded.files > 0)
    await loadEverything(diff);
}

function syncRules(job: EntityRecords, diff: ListingDiff): SyncRules {
  const { onBadFile, onDeleted = "keep" } = job.route.reading;
  const skipsBadFiles = onBadFile === "skip";
  const live = job.generation("live");
  if (!live || !deliversRows(job.route)) return { skipsBadFiles };
  // Without the rows that a file's had beaten, taking the file out would delete their keys.
  if (isKeyed(live.definition.pattern) && lacksLosers(job.state.contents(live.id).list()))
    return { skipsBadFiles, deletedRows: "keep" };
  return { skipsBadFiles, deletedRows: onDeleted, findRestated: () => findRestated(job, diff) };
}

/** A rollback can't keep a snapshot beside the earlier files that it restores. */
function expiredSnapshot({ kind, definition }: RunSpec, { expired }: Worklist): string | undefined {
  if (kind !== "rollback" || definition.snapshots.length === 0) return undefined;
  const nameOf = snapshotNames(definition.snapshots);
  const found = [...expired].find(({ key }) => nameOf(key) !== undefined);
  return found && `the snapshot ${quoted(found.key)} would replace all that the rollback restores`;
}

function obstacleToKeeping({ definition }: Delivered, { unkeepable }: Worklist): string | undefined {
  if (definition.sourceLocation === UNKNOWN_LOCATION) {
    return "the share was built from another source location, and can be adopted whole only under that one";
  }
  return unkeepable > 0
    ? `${counted(unkeepable, "file")} would lie outside the location, or under another file's key`
    : undefined;
}

/**
 * Whether an `overwrite` sync must do nothing for now, because files that replace delivered ones wait for their marker.
 * It would otherwise deliver the table with neither the old files nor the new.
 */
function mustWait({ work: { waiting, extents }, live }: ListingDiff, { kind, definition }: RunSpec): boolean {
  if (kind !== "sync" || definition.pattern !== "overwrite" || waiting.size === 0) return false;
  for (const { key } of waiting) if (live?.get(key)) return true;
  return extents.deleted.files > 0;
}

/** Warns of files that the run leaves out although a user might expect them. */
function omissions(job: EntityConfig, { waiting, unrestored }: Worklist): Wording[] {
  const warnings: Wording[] = [];
  let [first] = waiting;
  for (const file of waiting) {
    if (isMarker(file.key, job.route.reading.readyWhen)) continue;
    first = file;
    break;
  }
  // The listing has its own warning for a snapshot that is unfinished.
  if (first && first.wait !== "unfinished") {
    warnings.push(
      `Waiting for ${job.route.reading.readyWhen}: ${listed([first.key], waiting.size)}.${WAITS[first.wait]}`,
    );
  }
  if (unrestored > 0) {
    const problem = `${counted(unrestored, "file")} of the previous generation won't come back, being excluded now.`;
    const again = advice`It stays the previous one, so after reverting the edit, ${job.step({ action: "rollback" })} brings them back.`;
    warnings.push(advice`${problem} ${again}`);
  }
  return warnings;
}

/** Runs warn of an unknown TTL only once. `status` and `plan` always do, since nobody may have read that run's output. */
function ttlWarnings(job: EntityRecords, { ttlUnknown }: Listing): string[] {
  const said = job.lease !== undefined && job.state.entities.note(job.id, "ttlUnknown") === ttlUnknown;
  return ttlUnknown === undefined || said ? [] : [ttlUnknown];
}

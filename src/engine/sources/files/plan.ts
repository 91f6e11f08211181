import type { Consent } from "../../../domain/consent.js";
import { changedFields } from "../../../domain/definition.js";
import { applyExpiredPolicy, type ExpiredOutcome } from "../../../domain/expired.js";
import { isFrozen } from "../../../domain/gate.js";
import { UNKNOWN_LOCATION } from "../../../domain/mark.js";
import { counted, listed } from "../../../domain/phrases.js";
import { type Forecast, NOTHING } from "../../../domain/plan.js";
import type { WaitReason } from "../../../domain/ready-markers.js";
import { consentFor, type EntitySnapshot, type RunSpec } from "../../../domain/run-spec.js";
import type { Job } from "../../entity/job.js";
import type { Planned } from "../../pipeline/delivery.js";
import { Worklist } from "../../pipeline/worklist.js";
import { freezes, frozenBlockers } from "../../plan/frozen.js";
import { archivedWarnings, isUndelivered } from "./archived.js";
import { type HeldTotals, holdingsOf, type ShareView, storeFindings } from "./delivered-files.js";
import { countExcludedAndGone } from "./excluded-files.js";
import {
  type Delivered,
  type Survey,
  surveyBackfill,
  surveyEverything,
  surveyRollback,
  surveySync,
} from "./listing-diff.js";
import { isMarker } from "./readiness.js";
import type { FileSource, Listing } from "./source-folder.js";

/** A plan that still lacks its share's guards and its way of being executed. */
export interface FilePlan extends Omit<Planned, "execute"> {
  readonly work: Worklist;
  /** What the share holds now. */
  readonly held: HeldTotals;
  readonly consent: Consent;
}

const NO_RULING: ExpiredOutcome = { keeps: false, loss: NOTHING, kept: NOTHING, blockers: [], warnings: [] };

const WAITS: Readonly<Record<WaitReason, string>> = {
  unmarked: "",
  used: " The marker there was written before these changes. Write it again once the drop is whole.",
  early:
    " The marker there came before its files, so they wait until it is written again, or none has changed for an hour.",
};

export async function planFiles(
  job: Job,
  source: FileSource,
  share: ShareView,
  { snapshot, spec }: { readonly snapshot: EntitySnapshot; readonly spec: RunSpec },
): Promise<FilePlan> {
  const warnings: string[] = [];
  const rereads = spec.kind !== "sync" || spec.definition.pattern === "overwrite";
  const listing = await (rereads ? source.listingToReread() : source.listing()).catch((error: unknown) => {
    // A broken source is a likely reason to roll back, so it must not prevent that.
    if (spec.kind !== "rollback" || job.signal.aborted) throw error;
    warnings.push(
      `The source can't be listed, so all that was delivered since counts as expired. ${job.failure(error).message}`,
    );
    return source.unreachable();
  });
  const { live, held } = await holdingsOf(share, snapshot);
  const skips = job.route.reading.onBadFile === "skip";
  const survey: Survey = {
    work: new Worklist(job),
    listing,
    live,
    current: snapshot.definition,
    slicing: job.slicing,
    skips,
    isFrozen: await frozenTest(job, share, snapshot, spec),
  };
  if (spec.kind === "sync" && live) await surveySyncOrReread(survey, live, spec);
  else if (spec.kind === "rollback" && snapshot.previous) {
    await surveyRollback(survey, share.delivered(snapshot.previous), share.canRestore);
  } else await surveyBackfill(survey);
  warnings.push(...omissions(job, survey.work));
  warnings.push(...archivedWarnings(listing, (file) => rereads || isUndelivered(file, live?.get(file.key))));
  const work = mustWait(survey, spec) ? new Worklist(job) : survey.work;

  const circumstances = { fingerprint: snapshot.fingerprint, ttl: listing.ttl, unexplained: work.unexplained };
  const consent = consentFor(spec, circumstances);
  const { excluded, deleted, expired, alreadyKept, frozen, reloadable } = work.extents;
  const waiting = { files: work.awaitingMarker, marker: job.route.reading.readyWhen ?? "" };
  const ruling = live
    ? applyExpiredPolicy(
        {
          fresh: expired,
          alreadyKept,
          waiting,
          held: { definition: live.definition, columns: held.columns },
          sourceChanged: live.definition.sourceLocation !== spec.definition.sourceLocation,
          obstacle: obstacleToKeeping(live, work),
        },
        { snapshot, spec, policy: job.transfer.backfill.onExpired, consent },
      )
    : NO_RULING;

  if (ruling.keeps) for await (const page of work.expired.pages()) for (const carry of page) work.carried.add(carry);
  const misfits = live ? frozenBlockers(frozen, { definition: live.definition, columns: held.columns }, spec) : [];

  // A sync leaves excluded data alone, unless it rereads everything.
  const rebuilds = spec.kind !== "sync" || spec.definition.pattern === "overwrite";
  const leaving = rebuilds ? excluded : NOTHING;
  const toRemove = Math.max(work.removals.size, leaving.files + deleted.files + reloadable.files + ruling.loss.files);
  const toLoad = work.loads.size + work.restores.size;
  const forecast: Forecast = {
    files: { toLoad, toRemove },
    bytes: { toLoad: work.bytes },
    empties: rebuilds && toRemove > 0 && toLoad + work.carried.size === 0,
    loss: ruling.loss,
    kept: ruling.kept,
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
    blockers: [...ruling.blockers, ...misfits],
    warnings: [...warnings, ...ttlWarnings(job, listing), ...ruling.warnings],
  };
  return {
    forecast,
    circumstances,
    globs: { newlySelected: work.newlySelected, excludedInShare: excluded.files },
    work,
    held,
    consent,
    remember(): void {
      storeFindings(job, snapshot, work);
      listing.readiness.remember();
      job.state.entities.setNote(job.id, "ttlUnknown", listing.ttlUnknown);
    },
  };
}

/** Where a column gives the slices, a listed file is read, and only its frozen rows are carried forward. */
async function frozenTest(
  job: Job,
  share: ShareView,
  snapshot: EntitySnapshot,
  spec: RunSpec,
): Promise<Survey["isFrozen"]> {
  const { live } = snapshot;
  if (!live || !freezes(job, snapshot, spec)) return undefined;
  if (job.route.reading.partition?.column !== undefined) {
    const files = await share.frozenFiles?.(live);
    return ({ key }, isListed) => !isListed && files?.has(key) === true;
  }
  return (record) => isFrozen(job.slicing.ofFile(record), job.transfer.backfill.frozenBefore);
}

/** Under `overwrite` the table is whatever matches now, so any difference means reading every file. */
async function surveySyncOrReread(survey: Survey, live: Delivered, spec: RunSpec): Promise<void> {
  await surveySync(survey, live);
  if (spec.definition.pattern !== "overwrite") return;
  const { loads, extents } = survey.work;
  const edited = survey.current.pattern === "overwrite" && changedFields(live.definition, survey.current).length > 0;
  if (edited || loads.size + extents.deleted.files + extents.excluded.files > 0) await surveyEverything(survey);
}

function obstacleToKeeping({ definition }: Delivered, { unkeepable }: Worklist): string | undefined {
  if (definition.sourceLocation === UNKNOWN_LOCATION) {
    return "the share was built from another source location, and can be adopted whole only under that one";
  }
  return unkeepable > 0
    ? `${counted(unkeepable, "file")} would lie outside the location, or under another file's key`
    : undefined;
}

/** An `overwrite` would deliver the table without the drop that is being written in place of the last. */
function mustWait({ work: { waiting, extents }, live }: Survey, { kind, definition }: RunSpec): boolean {
  if (kind !== "sync" || definition.pattern !== "overwrite" || waiting.size === 0) return false;
  for (const { key } of waiting) if (live?.get(key)) return true;
  return extents.deleted.files > 0;
}

/** What the run leaves out that a user might expect of it. */
function omissions(job: Job, { waiting, withheld }: Worklist): string[] {
  const warnings: string[] = [];
  let [first] = waiting;
  for (const file of waiting) {
    if (isMarker(file.key, job.route.reading.readyWhen)) continue;
    first = file;
    break;
  }
  if (first) {
    warnings.push(
      `Waiting for ${job.route.reading.readyWhen}: ${listed([first.key], waiting.size)}.${WAITS[first.wait]}`,
    );
  }
  if (withheld > 0) {
    const problem = `${counted(withheld, "file")} of the previous generation won't come back, being excluded now.`;
    const again = `It stays the previous one, so after reverting the edit, ${job.command("rollback")} brings them back.`;
    warnings.push(`${problem} ${again}`);
  }
  return warnings;
}

/** A run says it once. A look says it every time, since nobody may have read that run's output. */
function ttlWarnings(job: Job, { ttlUnknown }: Listing): string[] {
  const said = job.lease !== undefined && job.state.entities.note(job.id, "ttlUnknown") === ttlUnknown;
  return ttlUnknown === undefined || said ? [] : [ttlUnknown];
}

import type { Consent } from "../../domain/consent.js";
import { changedFields } from "../../domain/definition.js";
import { type Ruling, ruleOnExpired } from "../../domain/expired.js";
import type { Generation } from "../../domain/generation.js";
import type { LedgerRecord } from "../../domain/ledger.js";
import { UNKNOWN_LOCATION } from "../../domain/mark.js";
import { consentFor, type Order, type Situation } from "../../domain/order.js";
import { counted, listed } from "../../domain/phrases.js";
import { type Forecast, NOTHING } from "../../domain/plan.js";
import type { Census, Planned } from "../delivery.js";
import type { Job } from "../job.js";
import type { FileSource, Listing } from "./file-source.js";
import { type Delivered, type Survey, surveyBackfill, surveyEverything, surveyRollback, surveySync } from "./survey.js";
import { Worklist } from "./worklist.js";

/** What planning from files needs to know of the share. */
export interface ShareView {
  delivered(generation: Generation): Delivered;
  census(): Promise<Census>;
  canRestore(record: LedgerRecord): boolean;
}

/** A plan that still lacks its share's guards and its way of being executed. */
export interface FilePlan extends Omit<Planned, "execute"> {
  readonly work: Worklist;
  /** What the share holds now. */
  readonly held: Omit<Census, "pages">;
  /** Whether expired data is carried over. */
  readonly keeps: boolean;
  readonly consent: Consent;
}

const NO_RULING: Ruling = { keeps: false, loss: NOTHING, kept: NOTHING, blockers: [], warnings: [] };

export async function planFiles(
  job: Job,
  source: FileSource,
  share: ShareView,
  { situation, order }: { readonly situation: Situation; readonly order: Order },
): Promise<FilePlan> {
  const warnings: string[] = [];
  const listing = await source.listing().catch((error: unknown) => {
    // A broken source is a likely reason to roll back, so it must not prevent that.
    if (order.kind !== "rollback" || job.signal.aborted) throw error;
    warnings.push(
      `The source can't be listed, so all that was delivered since counts as expired. ${job.failure(error).message}`,
    );
    return source.unreachable();
  });
  const { live, held } = await holdingsOf(share, situation);
  let work = new Worklist(job);
  const survey: Survey = {
    work,
    listing,
    live,
    current: situation.definition,
    dayOf: source.dayOf,
    skips: job.route.reading.onBadFile === "skip",
  };

  if (order.kind === "sync" && live) await surveySyncOrReread(survey, live, order);
  else if (order.kind === "rollback" && situation.previous) {
    await surveyRollback(survey, share.delivered(situation.previous), share.canRestore);
  } else await surveyBackfill(survey);

  if (work.waiting.size > 0) {
    const [first] = work.waiting;
    const names = listed(first ? [first.key] : [], work.waiting.size);
    warnings.push(`Waiting for ${job.route.reading.readyWhen}: ${names}.`);
    // An overwrite would deliver the table without the drop that is being written.
    if (order.kind === "sync" && order.definition.pattern === "overwrite" && takesAway(work, live))
      work = new Worklist(job);
  }

  if (work.withheld > 0) {
    const again = `It stays the previous one, so after reverting the edit, ${job.command("rollback")} brings them back.`;
    warnings.push(
      `${counted(work.withheld, "file")} of the previous generation won't come back, being excluded now. ${again}`,
    );
  }

  const circumstances = { fingerprint: situation.fingerprint, ttl: listing.ttl, unexplained: work.unexplained };
  const consent = consentFor(order, circumstances);
  const { excluded, deleted, expired, alreadyKept, reloadable } = work.extents;
  const ruling = live
    ? ruleOnExpired(
        {
          fresh: expired,
          alreadyKept,
          held: { definition: live.definition, columns: held.columns },
          sourceChanged: live.definition.sourceLocation !== order.definition.sourceLocation,
          obstacle: obstacleToKeeping(live, work),
        },
        { situation, order, policy: job.transfer.backfill.onExpired, consent },
      )
    : NO_RULING;

  // A sync leaves excluded data alone, unless it rereads everything.
  const leaving = order.kind !== "sync" || order.definition.pattern === "overwrite" ? excluded : NOTHING;
  const toRemove = Math.max(work.removals.size, leaving.files + deleted.files + reloadable.files + ruling.loss.files);
  const forecast: Forecast = {
    files: { toLoad: work.loads.size + work.restores.size, toRemove },
    bytes: { toLoad: work.bytes },
    loss: ruling.loss,
    kept: ruling.kept,
    excluded: leaving,
    deleted,
    nextExpiry: listing.nextExpiry,
    blockers: ruling.blockers,
    warnings: [...warnings, ...ttlWarnings(job, listing), ...ruling.warnings],
  };
  return {
    forecast,
    circumstances,
    globs: { newlySelected: work.newlySelected, excludedInShare: excluded.files },
    work,
    held,
    keeps: ruling.keeps,
    consent,
    remember(): void {
      storeFindings(job, situation, work);
      job.state.entities.setNote(job.id, "ttlUnknown", listing.ttlUnknown);
    },
  };
}

/** A generation's files, by its ledger. */
export function deliveredBy(job: Job, { id, definition }: Generation): Delivered {
  const ledger = job.state.ledger(id);
  return {
    definition,
    pages: () => ledger.pages(),
    get: (key) => ledger.get(key),
    count: () => ledger.count(),
    rowsOf: async ({ rows }) => rows,
  };
}

async function holdingsOf(
  share: ShareView,
  situation: Situation,
): Promise<{ live?: Delivered; held: FilePlan["held"] }> {
  if (situation.live) {
    const live = share.delivered(situation.live);
    return { live, held: { columns: situation.live.columns, rows: situation.live.rows, files: live.count() } };
  }
  if (!situation.stranger) return { held: { columns: [], rows: 0, files: 0 } };
  const census = await share.census();
  const live: Delivered = {
    definition: situation.stranger.definition,
    pages: () => census.pages(),
    get: () => undefined,
    count: () => census.files,
    rowsOf: async ({ rows }) => rows,
  };
  return { live, held: census };
}

/** Under `overwrite` the table is whatever matches now, so any difference means reading every file. */
async function surveySyncOrReread(survey: Survey, live: Delivered, order: Order): Promise<void> {
  await surveySync(survey, live);
  if (order.definition.pattern !== "overwrite") return;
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

/** The previous generation hears why a file has gone too, or a rollback would take a deleted file for an expired one. */
function storeFindings(job: Job, { live, previous }: Situation, { findings }: Worklist): void {
  if (!live || findings.size === 0) return;
  job.state.transaction(() => {
    job.state.ledger(live.id).put(findings);
    const earlier =
      previous?.definition.sourceLocation === live.definition.sourceLocation && job.state.ledger(previous.id);
    if (!earlier) return;
    for (const { key, missedAt, absence } of findings) {
      const record = earlier.get(key);
      if (record) earlier.put([{ ...record, missedAt, absence }]);
    }
  });
}

function takesAway({ extents, waiting }: Worklist, live: Delivered | undefined): boolean {
  for (const { key } of waiting) if (live?.get(key)) return true;
  return extents.deleted.files > 0;
}

/** A run says it once. A look says it every time, since nobody may have read that run's output. */
function ttlWarnings(job: Job, { ttlUnknown }: Listing): string[] {
  const said = job.lease !== undefined && job.state.entities.note(job.id, "ttlUnknown") === ttlUnknown;
  return ttlUnknown === undefined || said ? [] : [ttlUnknown];
}

import type { Generation } from "../../../../domain/generation.js";
import { isSameFile, type LedgerRecord } from "../../../../domain/ledger.js";
import type { Blocker } from "../../../../domain/plan.js";
import type { EntitySnapshot, RunSpec } from "../../../../domain/run-spec.js";
import { shrinkBlocker } from "../../../../domain/shrink.js";
import type { FileShare } from "../../../../ports/connector.js";
import type { Job } from "../../../entity/job.js";
import type { Attempt, Delivery, Planned } from "../../../pipeline/delivery.js";
import {
  adoptCollisions,
  bystanderWarnings,
  collisionBlocker,
  findCollisions,
} from "../../../targets/files/collisions.js";
import { startAfresh } from "../../../targets/files/file-run.js";
import { filePruner } from "../../../targets/files/pruner.js";
import { rebuildFiles } from "../../../targets/files/rebuild.js";
import { ShareFolder } from "../../../targets/files/share-folder.js";
import { beforeBackfill, hasStrayWrites } from "../../../targets/files/stray-writes.js";
import { Sweeper } from "../../../targets/files/sweeper.js";
import { syncFiles } from "../../../targets/files/sync.js";
import { FileKeeper } from "../../../targets/files/target.js";
import { deliveredBy, type ShareView } from "../delivered-files.js";
import type { Delivered } from "../listing-diff.js";
import { type FilePlan, planFiles } from "../plan.js";
import type { FileSource } from "../source-folder.js";
import { fileRevisions } from "./undo.js";

/** Files to files, byte for byte. */
export function filesToFiles(job: Job, source: FileSource, share: FileShare): Omit<Delivery, "notices"> {
  const folder = new ShareFolder(job, share);
  const sweeper = new Sweeper(job, share);
  const keeper = new FileKeeper(job, folder, sweeper);

  async function plan(snapshot: EntitySnapshot, spec: RunSpec): Promise<Planned> {
    const plan = await planFiles(job, source, viewOf(job, keeper, snapshot), { snapshot, spec });
    const { loads, restores, carried, removals } = plan.work;
    const ledger = snapshot.live && job.state.ledger(snapshot.live.id);
    const written = snapshot.untracked ? [] : [loads, restores, carried];
    const collisions = await findCollisions(job, folder, ledger, written);
    const guards = [
      plan.consent.adopt ? undefined : await collisionBlocker(job, collisions),
      plan.consent.allowShrink ? undefined : shrinkage(job, plan, spec),
    ];

    async function execute(attempt: Attempt): Promise<void> {
      if (spec.kind === "sync" && loads.size + removals.size === 0) return;
      const live = attempt.snapshot.live ?? startAfresh(job, spec);
      await adoptCollisions(job, live, collisions);
      const run = {
        job,
        source,
        folder,
        keeper,
        plan,
        attempt,
        live,
        evidence: job.state.generations.evidence(live.id),
      };
      await sweeper.writing(() => (spec.kind === "sync" ? syncFiles(run) : rebuildFiles(run)));
    }

    const blockers = [...plan.forecast.blockers, ...guards.filter((guard) => guard !== undefined)];
    const others = snapshot.live || snapshot.untracked ? [] : await bystanderWarnings(job, folder, loads);
    const warnings = [...plan.forecast.warnings, ...others];
    return { ...plan, forecast: { ...plan.forecast, blockers, warnings }, execute };
  }

  return {
    keeper,
    pruner: filePruner({ job, keeper, folder }),
    plan,
    revisions: fileRevisions({ job, source, folder, keeper, sweeper }),
    ...source.asOrigin(),
  };
}

function viewOf(job: Job, keeper: FileKeeper, { live }: EntitySnapshot): ShareView {
  const liveLedger = live && job.state.ledger(live.id);
  const outgoing = live && hasStrayWrites(job, live) ? job.generation("snapshot") : undefined;
  return {
    inventory: () => keeper.inventory(),
    delivered(generation: Generation): Delivered {
      const delivered = deliveredBy(job, generation);
      if (!outgoing || generation.id !== live?.id) return delivered;
      // Only what the unfinished backfill hasn't written still has the baseline's keys.
      const before = (record: LedgerRecord | undefined): LedgerRecord | undefined =>
        record && beforeBackfill(job, outgoing, record);
      return {
        ...delivered,
        get: (key) => before(delivered.get(key)),
        news: (files) => files,
        async *pages(): AsyncIterable<LedgerRecord[]> {
          for await (const page of delivered.pages()) yield page.flatMap((record) => before(record) ?? []);
        },
      };
    },
    canRestore(record: LedgerRecord): boolean {
      const present = liveLedger?.get(record.key);
      return record.saved || (present !== undefined && present.pending === null && isSameFile(present, record));
    },
  };
}

function shrinkage(job: Job, { work, forecast, held }: FilePlan, spec: RunSpec): Blocker | undefined {
  const removed = work.extents.deleted.files + work.extents.reloadable.files;
  // Until the loss is decided, the expired files may yet stay.
  const undecided = forecast.blockers.length > 0 ? forecast.loss.files : 0;
  const after =
    spec.kind === "sync"
      ? held.files + work.arrivals - work.removals.size
      : forecast.files.toLoad + work.carried.size + undecided;
  if (spec.kind === "sync" && removed === 0) return undefined;
  return shrinkBlocker({ unit: "file", before: held.files, after, removed }, job.transfer.backfill.maxShrink);
}

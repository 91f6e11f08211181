import type { Generation } from "../../domain/generation.js";
import { isSameFile, type LedgerRecord } from "../../domain/ledger.js";
import type { Order, Situation } from "../../domain/order.js";
import type { Blocker } from "../../domain/plan.js";
import { shrinkBlocker } from "../../domain/shrink.js";
import type { FileShare } from "../../ports/connector.js";
import type { Attempt, Delivery, Planned } from "../delivery.js";
import { type FilePlan, planFiles } from "../files/file-plan.js";
import type { FileSource } from "../files/file-source.js";
import { deliveredBy, type ShareView } from "../files/holdings.js";
import type { Delivered } from "../files/survey.js";
import type { Job } from "../job.js";
import { Sweeper } from "../sweeper.js";
import { adoptCollisions, bystanderWarnings, collisionBlocker, findCollisions } from "./collisions.js";
import { startAfresh } from "./file-run.js";
import { FileKeeper } from "./keeper.js";
import { filePruner } from "./pruner.js";
import { rebuildFiles } from "./rebuild.js";
import { fileRevisions } from "./revision/revisions.js";
import { beforeBackfill, hasStrayWrites } from "./stray-writes.js";
import { syncFiles } from "./sync.js";
import { FileTarget } from "./target.js";

/** Files to files, byte for byte. */
export function filesToFiles(job: Job, source: FileSource, share: FileShare): Omit<Delivery, "noticeboard"> {
  const target = new FileTarget(job, share);
  const sweeper = new Sweeper(job, share);
  const keeper = new FileKeeper(job, target, sweeper);

  async function plan(situation: Situation, order: Order): Promise<Planned> {
    const plan = await planFiles(job, source, viewOf(job, keeper, situation), { situation, order });
    const { loads, restores, carried, removals } = plan.work;
    const ledger = situation.live && job.state.ledger(situation.live.id);
    const written = situation.stranger ? [] : [loads, restores, carried];
    const collisions = await findCollisions(job, target, ledger, written);
    const guards = [
      plan.consent.adopt ? undefined : await collisionBlocker(job, collisions),
      plan.consent.allowShrink ? undefined : shrinkage(job, plan, order),
    ];

    async function execute(attempt: Attempt): Promise<void> {
      if (order.kind === "sync" && loads.size + removals.size === 0) return;
      const live = attempt.situation.live ?? startAfresh(job, order);
      await adoptCollisions(job, live, collisions);
      const run = {
        job,
        source,
        target,
        keeper,
        plan,
        attempt,
        live,
        evidence: job.state.generations.evidence(live.id),
      };
      await sweeper.writing(() => (order.kind === "sync" ? syncFiles(run) : rebuildFiles(run)));
    }

    const blockers = [...plan.forecast.blockers, ...guards.filter((guard) => guard !== undefined)];
    const others = situation.live || situation.stranger ? [] : await bystanderWarnings(job, target, loads);
    const warnings = [...plan.forecast.warnings, ...others];
    return { ...plan, forecast: { ...plan.forecast, blockers, warnings }, execute };
  }

  return {
    keeper,
    pruner: filePruner({ job, keeper, target }),
    plan,
    revisions: fileRevisions({ job, source, target, keeper, sweeper }),
    ...source.asOrigin(),
  };
}

function viewOf(job: Job, keeper: FileKeeper, { live }: Situation): ShareView {
  const liveLedger = live && job.state.ledger(live.id);
  const snapshot = live && hasStrayWrites(job, live) ? job.generation("snapshot") : undefined;
  return {
    census: () => keeper.census(),
    delivered(generation: Generation): Delivered {
      const delivered = deliveredBy(job, generation);
      if (!snapshot || generation.id !== live?.id) return delivered;
      // Only what the unfinished backfill hasn't written still has the baseline's keys.
      const before = (record: LedgerRecord | undefined): LedgerRecord | undefined =>
        record && beforeBackfill(job, snapshot, record);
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

function shrinkage(job: Job, { work, forecast, held }: FilePlan, order: Order): Blocker | undefined {
  const removed = work.extents.deleted.files + work.extents.reloadable.files;
  // Until the loss is decided, the expired files may yet stay.
  const undecided = forecast.blockers.length > 0 ? forecast.loss.files : 0;
  const after =
    order.kind === "sync"
      ? held.files + work.arrivals - work.removals.size
      : forecast.files.toLoad + work.carried.size + undecided;
  if (order.kind === "sync" && removed === 0) return undefined;
  return shrinkBlocker({ unit: "file", before: held.files, after, removed }, job.transfer.backfill.maxShrink);
}

import { FILE } from "../../../domain/added-columns.js";
import { isKeyed } from "../../../domain/definition.js";
import type { Generation } from "../../../domain/generation.js";
import type { Order, Situation } from "../../../domain/order.js";
import type { Blocker, Forecast } from "../../../domain/plan.js";
import { shrinkBlocker } from "../../../domain/shrink.js";
import type { TableShare, Tally } from "../../../ports/table-share.js";
import type { Attempt, Delivery, Planned } from "../../delivery.js";
import { deliveredBy, type FilePlan, planFiles, type ShareView } from "../../files/file-plan.js";
import type { FileSource } from "../../files/file-source.js";
import type { Delivered } from "../../files/survey.js";
import type { Job } from "../../job.js";
import { rollbackBlockers } from "../table-run.js";
import { TableTarget } from "../target.js";
import { backfillTable, rollBackTable } from "./rebuild.js";
import { syncTable } from "./sync.js";

/** Files to a table. */
export function filesToTable(job: Job, source: FileSource, share: TableShare): Delivery {
  const target = new TableTarget(job, share);
  const view: ShareView = {
    census: () => target.census(),
    canRestore: () => true,
    delivered(generation: Generation): Delivered {
      const delivered = deliveredBy(job, generation);
      if (!isKeyed(generation.definition.pattern)) return delivered;
      // Under keys, only the share knows how many of a file's rows are still winners.
      let tally: Promise<Tally> | undefined;
      const rowsOf = async ({ key }: { readonly key: string }): Promise<number> => {
        tally ??= target.tally(generation);
        return (await tally).files.get(key)?.rows ?? 0;
      };
      return { ...delivered, rowsOf };
    },
  };

  async function plan(situation: Situation, order: Order): Promise<Planned> {
    const plan = await planFiles(job, source, view, { situation, order });
    const forecast = guarded(job, plan, situation, order);
    async function execute(attempt: Attempt): Promise<void> {
      const run = { job, target, attempt, forecast };
      const { live, previous } = attempt.situation;
      if (order.kind === "sync" && live) await syncTable(run, source, plan.work, live);
      else if (order.kind === "rollback" && previous) await rollBackTable(run, plan, previous);
      else await backfillTable(run, source, plan);
      await target.grant();
    }
    return { ...plan, forecast, execute };
  }

  return { keeper: target, plan, ...source.asOrigin() };
}

/** The guard has its last word once the rows are read. This is as much of it as the listing can tell. */
function guarded(job: Job, { forecast, work, held, consent }: FilePlan, situation: Situation, order: Order): Forecast {
  const blocked = (blocker: Blocker): Forecast => ({ ...forecast, blockers: [...forecast.blockers, blocker] });
  const [refusal] = order.kind === "rollback" ? rollbackBlockers(situation.previous, FILE) : [];
  if (refusal) return blocked(refusal);
  const rereads = order.kind !== "sync" || order.definition.pattern === "overwrite";
  if (!rereads || consent.allowShrink || forecast.blockers.length > 0) return forecast;

  const { files, excluded, loss, kept } = forecast;
  const removed = work.extents.deleted.rows + work.extents.reloadable.rows;
  const empties = files.toLoad + kept.files === 0 && (files.toRemove > 0 || order.kind !== "sync");
  const after = empties ? 0 : held.rows - removed - excluded.rows - loss.rows;
  const blocker = shrinkBlocker({ unit: "row", before: held.rows, after, removed }, job.transfer.backfill.maxShrink);
  if (!blocker) return forecast;
  const keyed = [order.definition, situation.live?.definition].some((one) => one && isKeyed(one.pattern));
  const others = work.arrivals + work.rewrites + work.restores.size;
  if (empties || (others === 0 && !keyed && !situation.stranger)) return blocked(blocker);
  if (job.lease || removed === 0) return forecast;
  const doubt = "The shrink guard will block this run, unless the files that it loads make up for those that go.";
  return { ...forecast, warnings: [...forecast.warnings, doubt] };
}

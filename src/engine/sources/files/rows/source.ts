import { isKeyed } from "../../../../domain/definition.js";
import type { Generation } from "../../../../domain/generation.js";
import type { LedgerRecord } from "../../../../domain/ledger.js";
import type { EntitySnapshot, RunSpec } from "../../../../domain/run-spec.js";
import type { TableShare, Tally } from "../../../../ports/table-share.js";
import { everything } from "../../../../workbench/rows/revision.js";
import type { Job } from "../../../entity/job.js";
import type { Attempt, Delivery, Planned } from "../../../pipeline/delivery.js";
import { rowsLeaving, withExclusion } from "../../../table-rules/exclusion.js";
import { tablePruner } from "../../../targets/tables/pruner.js";
import { letReadersIn } from "../../../targets/tables/readers.js";
import { ShareTable } from "../../../targets/tables/share-table.js";
import { frozenHoldings, withSliceCheck } from "../../rows/frozen-rows.js";
import { deliveredBy, type ShareView } from "../delivered-files.js";
import type { Delivered } from "../listing-diff.js";
import { planFiles } from "../plan.js";
import type { FileSource } from "../source-folder.js";
import { withEarlyGuards } from "./early-checks.js";
import { backfillTable, rollBackTable } from "./rebuild.js";
import { revisionsFromFiles } from "./revisions.js";
import { rowsByFile } from "./slice-files.js";
import { syncTable } from "./sync.js";

/** Files to a table. */
export function filesToTable(job: Job, source: FileSource, share: TableShare): Omit<Delivery, "notices"> {
  const table = new ShareTable(job, share);
  /** `leaving` has the live rows that `where` no longer admits, which are no loss. */
  const viewOf = (leaving: ReadonlyMap<string, number>): ShareView => ({
    inventory: () => table.inventory(),
    canRestore: () => true,
    async frozenFiles(live: Generation): Promise<Set<string>> {
      const frozen = await frozenHoldings({ job, table }, live, job.route.reading.partition?.column);
      return new Set(frozen && (await rowsByFile(job, everything(frozen))).keys());
    },
    delivered(generation: Generation): Delivered {
      const delivered = deliveredBy(job, generation);
      const { status, definition } = generation;
      // Under keys, only the share knows how many of a file's rows are still winners.
      let tally: Promise<Tally> | undefined;
      const heldOf = async ({ key, rows }: LedgerRecord): Promise<number> => {
        if (!isKeyed(definition.pattern)) return rows;
        tally ??= table.tally(generation);
        return (await tally).files.get(key)?.rows ?? 0;
      };
      const unadmittedOf = ({ key }: LedgerRecord): number => (status === "live" && leaving.get(key)) || 0;
      const rowsOf = async (record: LedgerRecord): Promise<number> =>
        Math.max(0, (await heldOf(record)) - unadmittedOf(record));
      return { ...delivered, rowsOf, unadmittedOf };
    },
  });

  async function plan(snapshot: EntitySnapshot, spec: RunSpec): Promise<Planned> {
    const leaving = await rowsLeaving({ job, table }, snapshot, spec);
    const plan = await planFiles(job, source, viewOf(leaving), { snapshot, spec });
    const entitled = withExclusion({ job, table }, plan.forecast, leaving, snapshot, spec);
    const checked = withSliceCheck(job, entitled, snapshot, spec);
    const forecast = withEarlyGuards(job, { ...plan, forecast: checked }, snapshot, spec);
    async function deliver(attempt: Attempt): Promise<void> {
      const run = { job, table, attempt, forecast };
      const { live, previous } = attempt.snapshot;
      if (spec.kind === "sync" && live) await syncTable(run, plan.work, live);
      else if (spec.kind === "rollback" && previous) await rollBackTable(run, plan, previous);
      else await backfillTable(run, plan);
    }
    async function execute(attempt: Attempt): Promise<void> {
      await deliver(attempt);
      await letReadersIn(job, table, attempt.warn);
    }
    return { ...plan, forecast, execute, dryRun: deliver };
  }

  return {
    keeper: table,
    pruner: tablePruner(job, table),
    plan,
    revisions: revisionsFromFiles(job, source, table),
    ...source.asOrigin(),
  };
}

import { isKeyed } from "../../../../domain/definition.js";
import type { Generation } from "../../../../domain/generation.js";
import type { LedgerRecord } from "../../../../domain/ledger.js";
import { hasWindow } from "../../../../domain/windows.js";
import type { Job } from "../../../entity/job.js";
import { type Delivered, type DeliveredGenerations, deliveredBy } from "../../../pipeline/delivered-files.js";
import type { DeliveredRows, FillEarly, RowShadow, TableContext, TableUpdate } from "../../../pipeline/rows.js";
import type { Source } from "../../../pipeline/source.js";
import type { SourcePlan } from "../../../pipeline/source-plan.js";
import { rowsLeaving, withExclusion } from "../../../plan/excluded-rows.js";
import { withRepair } from "../../../plan/least-repair.js";
import { withMissingHistory } from "../../../plan/missing-history.js";
import { rowsByFile, shownByFile } from "../../../schema/file-rows.js";
import { done, type Stoppable } from "../../../tasks/stop.js";
import { frozenRows, withSliceCheck } from "../../rows/frozen-rows.js";
import { countCompared } from "../compared-files.js";
import { lostByUndoing } from "../file-slices.js";
import { planFiles } from "../plan.js";
import type { SourceFolder } from "../source-folder.js";
import { auditFromFiles } from "./audit.js";
import { withEarlyChecks } from "./early-checks.js";
import { type FileRowWork, withOthersFiles } from "./others-files.js";
import { columnsReadSoFar } from "./read-columns.js";
import { readBackfill, readRollback } from "./rebuild.js";
import { recoveryFromFiles } from "./recovery.js";
import { countUnarchived } from "./reread.js";
import { slicesByColumn } from "./slices-by-column.js";
import { slicesByFile } from "./slices-by-file.js";
import { readSync } from "./sync.js";
import { undoFromFiles } from "./undo.js";

/** A folder whose files are read as rows. */
export function fileRowSource(
  job: Job,
  source: SourceFolder,
  table: DeliveredRows,
  fillEarly: FillEarly,
): Source<TableUpdate, RowShadow, FileRowWork> {
  const context = { job, table };
  const name = job.route.reading.partition?.column;
  return {
    ...source.common(),
    columns: async () => columnsReadSoFar(job),

    async plan(snapshot, spec): Promise<SourcePlan<FileRowWork>> {
      const leaving = await rowsLeaving(context, snapshot, spec);
      const plan = await planFiles(job, source, deliveredGenerations(context, leaving), snapshot, spec);
      const { expired, carried } = plan.work.files;
      let history: Set<string | null> | undefined;
      const forecast = withMissingHistory(job, plan.forecast, { snapshot, spec }, (file) => {
        history ??= new Set([...expired, ...carried].map(({ from }) => from));
        return history.has(file);
      });
      const withWork = await withRepair(forecast, snapshot, spec, async () => ({
        unarchived: await countUnarchived(job, spec, plan.work.files.loads.pages()),
      }));
      const withExcluded = withExclusion(context, withWork, leaving, snapshot, spec);
      const checked = withEarlyChecks(
        job,
        { ...plan, forecast: withSliceCheck(job, withExcluded, snapshot, spec) },
        snapshot,
        spec,
      );
      return withOthersFiles(job, source, checked, { snapshot, spec });
    },

    async read({ forecast, work: { files, history } }, attempt): Promise<Stoppable<TableUpdate>> {
      const run = { ...context, attempt, forecast };
      const { live, previous } = attempt.snapshot;
      if (attempt.spec.kind === "sync" && live) return done(await readSync(run, files, live));
      if (attempt.spec.kind === "rollback" && previous) return done(await readRollback(run, files, previous));
      return readBackfill(run, files, fillEarly, history);
    },

    slices: name === undefined ? slicesByFile(context, source) : slicesByColumn(context, source, name),
    recovery: recoveryFromFiles(job, source),
    audit: (live, spec) => auditFromFiles(context, source, live, spec),
    auditReads: (live, range) => countCompared(job, source, live, range),
    lostByUndoing: (live, displaced) => lostByUndoing(job, source, live, displaced),
    undo: (step, attempt) => undoFromFiles({ ...context, attempt, forecast: step.forecast }, step),
  };
}

/**
 * The delivered table's generations, file by file. `leaving` has the live rows that `where` no longer admits, which are
 * no loss.
 */
function deliveredGenerations(context: TableContext, leaving: ReadonlyMap<string, number>): DeliveredGenerations {
  const { job, table } = context;
  return {
    inventory: () => table.inventory(),
    canRestore: () => true,
    async frozenFiles(live: Generation): Promise<Set<string>> {
      const frozen = await frozenRows(context, live, job.route.reading.partition?.column);
      return new Set(frozen && (await rowsByFile(job, frozen)).keys());
    },
    delivered(generation: Generation): Delivered {
      const delivered = deliveredBy(job, generation);
      const { status, definition } = generation;
      // Under primary keys, only the archive knows how many of a file's rows no later row has replaced. A dry run
      // needs it under a window too, since it doesn't count the ledger's rows again.
      let counts: Promise<Map<string, number>> | undefined;
      const heldOf = async ({ key, rows }: LedgerRecord): Promise<number> => {
        if (!isKeyed(definition.pattern) && !hasWindow(definition.where)) return rows;
        counts ??= shownByFile(context, generation);
        return (await counts).get(key) ?? 0;
      };
      const unadmittedOf = ({ key }: LedgerRecord): number => (status === "live" && leaving.get(key)) || 0;
      const rowsOf = async (record: LedgerRecord): Promise<number> =>
        Math.max(0, (await heldOf(record)) - unadmittedOf(record));
      return { ...delivered, rowsOf, unadmittedOf };
    },
  };
}

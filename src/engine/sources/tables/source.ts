import { plainCircumstances } from "../../../domain/consent.js";
import { NO_WORK } from "../../../domain/plan.js";
import { consentFor } from "../../../domain/run-spec.js";
import type { Job } from "../../entity/job.js";
import type { DeliveredRows, RowShadow, TableUpdate } from "../../pipeline/rows.js";
import type { Source } from "../../pipeline/source.js";
import type { SourcePlan } from "../../pipeline/source-plan.js";
import { rowsLeaving, withExclusion } from "../../plan/excluded-rows.js";
import { freezes } from "../../plan/frozen.js";
import { type RepairReads, withRepair } from "../../plan/least-repair.js";
import { withMissingHistory } from "../../plan/missing-history.js";
import { done, type Stoppable } from "../../tasks/stop.js";
import { withSliceCheck } from "../rows/frozen-rows.js";
import { rollbackSizes } from "../rows/rollback.js";
import { archivedTable } from "./archived-table.js";
import { auditFromTable } from "./audit.js";
import { type ExpiryFinding, forecastRebuild } from "./loss.js";
import { forecastOthersRows } from "./others-rows.js";
import { readPrevious, readWholeTable } from "./rebuild.js";
import { recoveryFromTable } from "./recovery.js";
import { checkSettings } from "./settings-check.js";
import { tableSlices } from "./slices.js";
import type { SourceTable } from "./source-table.js";
import { readIncrement } from "./sync.js";
import { expiredSince, undoFromTable } from "./undo.js";

/** The source for a table or a view. Its plans carry the expired rows that a rebuild has found, if it can tell. */
export function tableRowSource(
  job: Job,
  source: SourceTable,
  table: DeliveredRows,
): Source<TableUpdate, RowShadow, ExpiryFinding | undefined> {
  const context = { job, source, table };
  return {
    define: () => source.define(),
    async probe(): Promise<void> {
      await checkSettings(job, source, job.route.definition);
      await source.log?.check((await source.describe()).columns);
    },
    columns: () => source.columns(job.route.definition),
    confirm: () => source.confirm(),
    forget: () => source.forget(),

    async plan(snapshot, spec): Promise<SourcePlan<ExpiryFinding | undefined>> {
      source.isRebuilding = spec.kind === "backfill";
      const circumstances = plainCircumstances(snapshot.fingerprint);
      if (spec.kind !== "rollback") await checkSettings(job, source, spec.definition);
      const inputs = { snapshot, spec, consent: consentFor(spec, circumstances) };
      const { forecast: rebuild, finding } =
        spec.kind === "sync" ? { forecast: NO_WORK } : await forecastRebuild(context, inputs);
      const reads = async (): Promise<RepairReads> =>
        (await archivedTable(context, snapshot, spec)) ? { onlyChanges: true } : {};
      const withMissing = withMissingHistory(job, await withRepair(rebuild, snapshot, spec, reads), inputs);
      const withExcluded = withExclusion(
        context,
        await forecastOthersRows(context, withMissing, inputs),
        await rowsLeaving(context, snapshot, spec),
        snapshot,
        spec,
      );
      const forecast = freezes(job, snapshot, spec) ? withSliceCheck(job, withExcluded, snapshot, spec) : withExcluded;
      return { forecast, circumstances, sizes: rollbackSizes(forecast, snapshot, spec), work: finding };
    },

    async read({ forecast, work }, attempt): Promise<Stoppable<TableUpdate>> {
      const run = { ...context, attempt, forecast };
      const { live, previous } = attempt.snapshot;
      if (attempt.spec.kind !== "rollback") await source.log?.follow((await source.describe()).columns, attempt.warn);
      if (attempt.spec.kind === "sync" && live) return done(await readIncrement(run, live));
      if (attempt.spec.kind === "rollback" && previous) return done(await readPrevious(run, work, previous));
      return readWholeTable(run, work);
    },

    slices: tableSlices(context),
    recovery: recoveryFromTable(context),
    audit: (live, spec) => auditFromTable(context, live, spec),
    lostByUndoing: (live, displaced) => expiredSince(context, live, displaced),
    undo: (step, attempt) => undoFromTable({ ...context, attempt, forecast: step.forecast }, step),
  };
}

import { plainCircumstances } from "../../../domain/consent.js";
import type { Definition } from "../../../domain/definition.js";
import { NO_WORK } from "../../../domain/plan.js";
import { consentFor, type EntitySnapshot, type RunSpec } from "../../../domain/run-spec.js";
import type { TableShare } from "../../../ports/table-share.js";
import type { Job } from "../../entity/job.js";
import type { Attempt, Delivery, Planned } from "../../pipeline/delivery.js";
import { freezes } from "../../plan/frozen.js";
import { rowsLeaving, withExclusion } from "../../table-rules/exclusion.js";
import { tablePruner } from "../../targets/tables/pruner.js";
import { letReadersIn } from "../../targets/tables/readers.js";
import { ShareTable } from "../../targets/tables/share-table.js";
import { withSliceCheck } from "../rows/frozen-rows.js";
import { withRollbackShrink } from "../rows/rollback-checks.js";
import { forecastRebuild } from "./loss.js";
import { backfillFromTable, rollBackFromTable } from "./rebuild.js";
import { revisionsFromTable } from "./revisions.js";
import { checkSettings } from "./settings-check.js";
import type { SourceTable } from "./source-table.js";
import { syncFromTable } from "./sync.js";

/** A table or a view to a table. `shareFor` gives the share as a run under some definition writes to it. */
export function tableToTable(
  job: Job,
  source: SourceTable,
  shareFor: (definition: Definition) => TableShare,
): Omit<Delivery, "notices"> {
  async function plan(snapshot: EntitySnapshot, spec: RunSpec): Promise<Planned> {
    const table = new ShareTable(job, shareFor(spec.definition));
    const circumstances = plainCircumstances(snapshot.fingerprint);
    if (spec.kind !== "rollback") await checkSettings(job, source, spec.definition);

    const occasion = { snapshot, spec, consent: consentFor(spec, circumstances) };
    const { forecast: rebuild, verdict } =
      spec.kind === "sync" ? { forecast: NO_WORK } : await forecastRebuild({ job, source, table }, occasion);
    const leaving = await rowsLeaving({ job, table }, snapshot, spec);
    const entitled = withExclusion({ job, table }, rebuild, leaving, snapshot, spec);
    const checked = freezes(job, snapshot, spec) ? withSliceCheck(job, entitled, snapshot, spec) : entitled;
    const forecast = withRollbackShrink(job, checked, snapshot, spec, occasion.consent);
    async function deliver(attempt: Attempt): Promise<void> {
      const run = { job, table, attempt, forecast };
      if (spec.kind === "sync" && snapshot.live) await syncFromTable(run, source, snapshot.live);
      else if (spec.kind === "rollback") await rollBackFromTable(run, verdict);
      else await backfillFromTable(run, source, verdict);
    }
    async function execute(attempt: Attempt): Promise<void> {
      await deliver(attempt);
      await letReadersIn(job, table, attempt.warn);
    }
    return { forecast, circumstances, execute, dryRun: deliver };
  }

  const keeper = new ShareTable(job, shareFor(job.route.definition));
  return {
    keeper,
    // What stays is written as the baseline has it, since a prune answers no other edit.
    pruner: tablePruner(job, new ShareTable(job, shareFor(job.generation("live")?.definition ?? job.route.definition))),
    plan,
    revisions: revisionsFromTable(job, source, (definition) => new ShareTable(job, shareFor(definition))),
    define: () => source.define(),
    probe: () => checkSettings(job, source, job.route.definition),
    forget: () => source.forget(),
  };
}

import { deliversRows, namesOf, type Selected } from "../../../config/config.js";
import { changedFields, syncDefinition } from "../../../domain/definition.js";
import { SECOND } from "../../../domain/duration.js";
import type { EditEffect } from "../../../domain/edit-effect.js";
import { FreshetError } from "../../../domain/errors.js";
import { textOf } from "../../../domain/next-step.js";
import { labelOf, type Names } from "../../../domain/run.js";
import type { RunSpec } from "../../../domain/run-spec.js";
import type { Column } from "../../../domain/type-model.js";
import { inParallel } from "../../connections/parallel.js";
import type { Context } from "../../context/context.js";
import { NO_LOG } from "../../context/engine-options.js";
import { failureOf } from "../../context/failure.js";
import { stoppageOf } from "../../context/stoppage.js";
import type { Job } from "../../entity/job.js";
import { snapshotOf } from "../../entity/snapshot.js";
import type { Source } from "../../pipeline/source.js";
import { columnsSeenEarlier } from "../../schema/guarded-columns.js";
import { type MissingColumn, missingColumns } from "../../schema/missing-columns.js";
import { openDelivery } from "../../wiring.js";
import { peek } from "../peek.js";
import { CHECKS_AT_ONCE } from "../status-checks.js";
import { effectsOf, unknownEffect } from "./effects.js";

/** How long all the entities have for their sources' columns, and then for their effects. */
const WAITS = { columns: 10 * SECOND, effects: 20 * SECOND } as const;
const EFFECTS_AT_ONCE = 2;
const LATE = new FreshetError("unreachable", "It took too long to work out.", "Try again later.");

/** What an entity's settings name wrongly, and what they change for its customer. */
export interface EditCheck extends Names {
  readonly missing: readonly MissingColumn[];
  /** In the order in which they happen. Empty if the customer would notice nothing, or if a missing column is fatal. */
  readonly effects: readonly EditEffect[];
}

export interface EditCheckOptions {
  /** Work out no effects, and so read neither the archive nor the share. */
  readonly columnsOnly?: boolean;
}

interface ColumnCheck {
  readonly columns?: readonly Column[];
  readonly missing: readonly MissingColumn[];
}

/** Checks the config against the sources' columns and against what has been delivered. It reads no source's data. */
export async function checkEdit(
  context: Context,
  entities: readonly Selected[],
  { columnsOnly = false }: EditCheckOptions,
): Promise<EditCheck[]> {
  const ofColumns = { signal: AbortSignal.timeout(WAITS.columns), late: LATE };
  const checks = await inParallel(entities, CHECKS_AT_ONCE, async (selected) => ({
    selected,
    // `status` says why a source can't be asked.
    ...(await peek(context, selected, ofColumns, checkColumns).catch((): ColumnCheck => ({ missing: [] }))),
  }));
  const ofEffects = { signal: AbortSignal.timeout(WAITS.effects), late: LATE };
  return inParallel(checks, EFFECTS_AT_ONCE, async ({ selected, columns, missing }) => {
    const names = namesOf(selected);
    if (columnsOnly || missing.some(({ isFatal }) => isFatal)) return { ...names, missing, effects: [] };
    const effects = await peek(context, selected, ofEffects, (job) => effectsOf(job, columns)).catch(
      (thrown: unknown) => {
        const message = textOf(failureOf({ ...context, log: NO_LOG }, thrown, labelOf(names)));
        return [unknownEffect("nextRun", `What the customer would see is unknown. ${message}`)];
      },
    );
    return { ...names, missing, effects };
  });
}

async function checkColumns(job: Job): Promise<ColumnCheck> {
  const { route, entity } = job;
  const stoppage = stoppageOf(job.state, job);
  if (!deliversRows(route) || stoppage?.state === "retired") return { missing: [] };
  const missingFrom = (columns: readonly Column[]): MissingColumn[] =>
    missingColumns(route, entity, columns, columnsSeenEarlier(job));
  const live = job.generation("live");
  const isOfFiles = route.source.holds === "files";
  const isAsDelivered = live && changedFields(live.definition, route.definition).length === 0;
  if (isOfFiles && isAsDelivered && missingFrom(live.columns).length === 0) return { missing: [] };

  const { source } = await openDelivery(job);
  const columns = await source.columns?.();
  const missing = columns ? missingFrom(columns) : [];
  const mayCome = isOfFiles && missing.length > 0 && (await hasUnreadFiles(job, source).catch(() => true));
  const doubt = mayCome ? " The files that have yet to be read may have it." : "";
  return {
    columns,
    missing: missing.map((one) => ({
      ...one,
      message: one.message + doubt,
      isFatal: one.isFatal && !mayCome && !stoppage,
    })),
  };
}

/** Whether the source may have files whose columns the state doesn't record. It lists the source. */
async function hasUnreadFiles(job: Job, source: Source): Promise<boolean> {
  const snapshot = snapshotOf(job, job.route.definition, "unseen");
  if (!snapshot.live) return true;
  const definition = syncDefinition(snapshot.live.definition, snapshot.definition);
  const spec: RunSpec = { kind: "sync", trigger: null, definition, given: {}, stored: [] };
  return (
    (await source.plan(snapshot, spec)).forecast.files.toLoad > 0 ||
    job.state.ledger(snapshot.live.id).skipped(1).length > 0
  );
}

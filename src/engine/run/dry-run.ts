import type { Failure } from "../../domain/failure.js";
import { forecastSubject } from "../../domain/forecast.js";
import { newId } from "../../domain/ids.js";
import { Blocked, type Blocker, type Forecast, isEmpty, join, NO_WORK, NOTHING, type Plan } from "../../domain/plan.js";
import type { EntitySnapshot, RunSpec } from "../../domain/run-spec.js";
import type { Shrinkage } from "../../domain/shrink.js";
import { previewRange, type runRange } from "../backfills/range.js";
import { generationOfInventory } from "../commit/adoption.js";
import { previewPublisher } from "../commit/publish.js";
import type { EntityRecords, Monitoring } from "../entity/job-parts.js";
import { type Attempt, addCounts, NO_COUNTS } from "../pipeline/attempt.js";
import type { Delivery } from "../pipeline/delivery.js";
import type { TargetStore } from "../pipeline/target.js";
import { idleWarnings, withoutSlices } from "../plan/plan-range.js";
import type { PlannedRun } from "../plan/plan-run.js";
import { summarizePlan } from "../plan/summary.js";
import { Executor } from "../tasks/executor.js";
import { executePlan } from "./execute.js";

/** The size of a table before and after one commit, with the forecast as it stood once the rows had been read. */
interface RowCount extends Pick<Shrinkage, "before" | "after"> {
  readonly forecast: Forecast;
}

interface DryRunEnd {
  readonly blocker?: Blocker;
  readonly error?: Failure;
}

/**
 * Completes a plan's summary by reading and checking as the real run would, so that it is blocked or fails as that
 * would. It writes nothing. Nothing is read for a plan that is blocked already.
 */
export async function dryRun(
  {
    job,
    delivery,
    snapshot: observed,
  }: { readonly job: EntityRecords & Monitoring; readonly delivery: Delivery; readonly snapshot: EntitySnapshot },
  spec: RunSpec,
  { summary, plan, consent }: PlannedRun,
): Promise<Plan & { readonly error?: Failure }> {
  if (!plan || summary.blockers.length > 0) return summary;
  const snapshot = await asAdopted(job, delivery.target, observed);
  const warnings = new Set(plan.forecast.warnings);
  const rowCounts: RowCount[] = [];
  let counts = NO_COUNTS;
  const attempt: Attempt = {
    id: newId(job.now()),
    snapshot,
    spec,
    consent,
    executor: new Executor(),
    count(more): void {
      counts = addCounts(counts, more);
    },
    warn: (warning) => void warnings.add(warning),
    published(): void {},
  };
  const publish = previewPublisher(job, delivery, attempt, ({ size, forecast = NO_WORK }) => {
    if (size?.unit === "row") rowCounts.push({ ...size, forecast });
  });
  let planned = plan.forecast;
  const range: typeof runRange = (_job, _delivery, work) =>
    previewRange(job, delivery, work, attempt, publish, (leftAlone) => {
      planned = withoutSlices(planned, delivery.source.slices, work.work, leftAlone);
      for (const warning of idleWarnings(planned.slices ?? [])) warnings.add(warning);
    });
  const { blocker, error } = await executePlan(job, delivery, plan, attempt, { publish, range })
    .then(
      (end): DryRunEnd => (end?.kind === "blocked" ? end : {}),
      (thrown: unknown): DryRunEnd => (thrown instanceof Blocked ? thrown : { error: job.failure(thrown) }),
    )
    .finally(() => job.progress.stop());

  const rowsRead = error || blocker ? undefined : counts.rows;
  const commits = error ? [] : rowCounts;
  const held = forecastSubject(job.route, snapshot, spec).rowsBefore ?? commits[0]?.before ?? null;
  const counted = held === null ? planned : withCounts(planned, commits, { held, rowsRead });
  const forecast = { ...counted, blockers: blocker ? [blocker] : [], warnings: [...warnings] };
  return { ...summarizePlan(job, snapshot, spec, forecast), ...(error && { error }) };
}

/** The snapshot as `adopt` would leave it, with nothing stored. */
async function asAdopted(job: EntityRecords, target: TargetStore, snapshot: EntitySnapshot): Promise<EntitySnapshot> {
  const { untracked } = snapshot;
  if (!untracked) return snapshot;
  const live = generationOfInventory(job, untracked, await target.inventory());
  return { ...snapshot, live, previous: undefined, untracked: undefined };
}

/**
 * Adds a dry run's row counts to a forecast. `rowsRead` is known only if the dry run finished. If it finished with no
 * `counts`, it had nothing to commit.
 */
function withCounts(
  forecast: Forecast,
  counts: readonly RowCount[],
  { held, rowsRead }: { readonly held: number; readonly rowsRead: number | undefined },
): Forecast {
  const [first] = counts;
  if (!first && rowsRead === undefined) return forecast;
  const before = first?.before ?? held;
  const after = counts.reduce((rows, count) => rows + count.after - count.before, before);
  // Only reading the rows shows what a source table has expired of a slice, or which rows are frozen.
  const loss = counts.map((count) => count.forecast.loss).reduce(join, NOTHING);
  const kept = counts.map((count) => count.forecast.kept).reduce(join, NOTHING);
  return {
    ...forecast,
    kept: isEmpty(forecast.kept) ? kept : forecast.kept,
    rows: { toLoad: rowsRead, before, after },
    loss: isEmpty(forecast.loss) ? loss : forecast.loss,
    frozen: first?.forecast.frozen ?? forecast.frozen,
  };
}

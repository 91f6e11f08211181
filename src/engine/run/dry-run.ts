import type { Failure } from "../../domain/failure.js";
import { forecastSubject } from "../../domain/forecast.js";
import { newId } from "../../domain/ids.js";
import { Blocked, type Blocker, type Forecast, isEmpty, join, NOTHING, type Plan } from "../../domain/plan.js";
import type { EntitySnapshot, RunSpec } from "../../domain/run-spec.js";
import { generationOfInventory } from "../commit/adoption.js";
import type { Job } from "../entity/job.js";
import type { Delivery, RowCount } from "../pipeline/delivery.js";
import { type Gated, planOf } from "../plan/plan-run.js";

/**
 * Completes a plan by reading the rows as the real run would, up to its commit, so that it is blocked or fails as that
 * would. Nothing is read for a plan that is blocked already.
 */
export async function withRowsRead(
  job: Job,
  delivery: Delivery,
  { snapshot, spec }: { readonly snapshot: EntitySnapshot; readonly spec: RunSpec },
  { plan, planned, consent }: Gated,
): Promise<Plan & { readonly error?: Failure }> {
  if (!planned?.dryRun || plan.blockers.length > 0) return plan;
  const warnings = new Set(planned.forecast.warnings);
  const attempt = {
    snapshot: await asAdopted(job, delivery, snapshot),
    spec,
    consent,
    id: newId(job.context.now()),
    done: { filesLoaded: 0, filesRemoved: 0, rows: 0, bytes: 0 },
    dryRun: { counts: [] as RowCount[] },
    warn: (warning: string): void => void warnings.add(warning),
  };
  const { blockers = [], error } = await planned
    .dryRun(attempt)
    .then(
      (): Outcome => ({}),
      (thrown: unknown): Outcome =>
        thrown instanceof Blocked ? { blockers: [thrown.blocker] } : { error: job.failure(thrown) },
    )
    .finally(() => job.context.progress.stop());

  const rowsRead = error || blockers.length > 0 ? undefined : attempt.done.rows;
  const counts = error ? [] : attempt.dryRun.counts;
  const held = forecastSubject(job.route, attempt.snapshot, spec).rowsBefore ?? counts[0]?.before ?? null;
  const counted = held === null ? planned.forecast : withCounts(planned.forecast, counts, { held, rowsRead });
  const forecast = { ...counted, blockers, warnings: [...warnings] };
  return { ...planOf(job, attempt.snapshot, spec, forecast), ...(error && { error }) };
}

interface Outcome {
  readonly blockers?: readonly Blocker[];
  readonly error?: Failure;
}

/** The situation as `adopt` would leave it, with nothing stored. */
async function asAdopted(job: Job, { keeper }: Delivery, snapshot: EntitySnapshot): Promise<EntitySnapshot> {
  const { untracked } = snapshot;
  if (!untracked) return snapshot;
  const live = generationOfInventory(job, untracked, await keeper.inventory());
  return { ...snapshot, live, previous: undefined, untracked: undefined };
}

/** `rowsRead` is known if the dry run got to its end. With no count, it then had nothing to commit. */
function withCounts(
  forecast: Forecast,
  counts: readonly RowCount[],
  { held, rowsRead }: { readonly held: number; readonly rowsRead: number | undefined },
): Forecast {
  const [first] = counts;
  if (!first && rowsRead === undefined) return forecast;
  const before = first?.before ?? held;
  const after = counts.reduce((rows, count) => rows + count.after - count.before, before);
  // Only its rows tell what a source table has expired of a slice, or which rows are frozen.
  const loss = counts.map((count) => count.forecast.loss).reduce(join, NOTHING);
  return {
    ...forecast,
    rows: { toLoad: rowsRead, before, after },
    loss: isEmpty(forecast.loss) ? loss : forecast.loss,
    frozen: first?.forecast.frozen ?? forecast.frozen,
  };
}

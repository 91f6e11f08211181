import { rangeOf } from "../../domain/backfill.js";
import type { runRange } from "../backfills/range.js";
import type { EarlyEnd, Publisher } from "../commit/publish.js";
import { recordDrift } from "../entity/drift-record.js";
import type { EntityRecords, Monitoring } from "../entity/job-parts.js";
import type { Attempt } from "../pipeline/attempt.js";
import type { Delivery } from "../pipeline/delivery.js";
import { isRepairable } from "../plan/plan-repair.js";
import type { RunPlan } from "../plan/run-plan.js";

/** How a plan's updates are dealt with. A real run and a dry run differ only in this. */
interface ExecutionMode {
  readonly publish: Publisher;
  readonly range: typeof runRange;
}

/** Carries out a plan: has the source read it, and publishes each update that comes of that. Gives undefined when done. */
export async function executePlan(
  job: EntityRecords & Monitoring,
  delivery: Delivery,
  { work, forecast }: RunPlan,
  attempt: Attempt,
  { publish, range }: ExecutionMode,
): Promise<EarlyEnd | undefined> {
  const { source } = delivery;
  switch (work.kind) {
    case "load": {
      const read = await source.read(work.plan, attempt);
      return read.kind === "done" ? publish(read.value) : read;
    }
    case "slices":
      return range(job, delivery, work, attempt, publish);
    case "repair": {
      const { differences, repair } = work.audit;
      const end = differences.some(isRepairable) ? await publish(repair) : undefined;
      const left = differences.filter((difference) => !isRepairable(difference));
      if (!end && job.lease) recordDrift(job, work.live, left, rangeOf(attempt.spec.options));
      return end;
    }
    case "undo":
      for (const [at, displaced] of work.displaced.entries()) {
        const live = job.state.generations.get(work.live.id);
        const finishes = at === work.displaced.length - 1;
        const end = await publish(await source.undo({ live, displaced, forecast, finishes }, attempt));
        if (end) return end;
      }
      return undefined;
    case "none":
      return undefined;
  }
}

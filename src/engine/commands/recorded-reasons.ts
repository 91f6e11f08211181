import { namesOf, type Selected } from "../../config/config.js";
import { FreshetError } from "../../domain/errors.js";
import type { Reason } from "../../domain/reasons.js";
import type { Names } from "../../domain/run.js";
import type { Context } from "../context/context.js";
import { stoppageOf } from "../context/stoppage.js";
import { Job } from "../entity/job.js";
import { snapshotOf } from "../entity/snapshot.js";

export interface RecordedReasons extends Names {
  /** Disabled or retired. Such an entity is given no reasons. */
  readonly isStopped: boolean;
  readonly reasons: readonly Reason[];
}

/** The reasons for a backfill that the state and the config give. It opens no source, share or archive. */
export async function recordedReasons(context: Context, selected: Selected): Promise<RecordedReasons> {
  const known = { ...namesOf(selected), isStopped: stoppageOf(context.state, selected) !== undefined };
  if (known.isStopped || selected.entity.route instanceof FreshetError) return { ...known, reasons: [] };
  return Job.with(context, selected, undefined, async (job) => ({
    ...known,
    reasons: snapshotOf(job, job.route.definition, "unseen").reasons,
  }));
}

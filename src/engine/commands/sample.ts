import { namesOf, type Selected } from "../../config/config.js";
import { SECOND } from "../../domain/duration.js";
import { FreshetError } from "../../domain/errors.js";
import type { Failure } from "../../domain/failure.js";
import { quoted } from "../../domain/phrases.js";
import { labelOf, type Names } from "../../domain/run.js";
import { SAMPLE_ROWS, type Sample } from "../../domain/sample.js";
import { inParallel } from "../connections/parallel.js";
import type { Context } from "../context/context.js";
import { NO_LOG } from "../context/engine-options.js";
import { failureOf } from "../context/failure.js";
import type { Job } from "../entity/job.js";
import { snapshotWithoutLease } from "../run/inspect.js";
import { openTarget } from "../wiring.js";
import { ERASURE_DUE, peek, unlessErasing } from "./peek.js";
import { CHECKS_AT_ONCE } from "./status-checks.js";

const USUAL_WAIT = 20 * SECOND;

export interface SampleRequest {
  /** How many rows, from 1 to 100. Default: 20. */
  readonly rows?: number;
  /** How long the shares have to answer, in milliseconds. Default: 20 s. */
  readonly within?: number;
}

/** An entity as its customer sees it. */
export interface EntitySample extends Names, Sample {
  /** `files` is a folder of copies, which has a row for each file. Null if nothing was read. */
  readonly holds: "rows" | "files" | null;
  /** Whether the share has more rows than these. */
  readonly hasMore: boolean;
  /** Why nothing is shown, unless there is an `error`. */
  readonly message: string | null;
  readonly error?: Failure;
}

type Found = Omit<EntitySample, keyof Names>;

const NOTHING: Found = { holds: null, columns: [], rows: [], hasMore: false, message: null };

/** Reads each entity's columns and first rows from its share. It doesn't contact the source. */
export async function sampleShares(
  context: Context,
  entities: readonly Selected[],
  { rows = SAMPLE_ROWS.usual, within = USUAL_WAIT }: SampleRequest,
): Promise<EntitySample[]> {
  if (!Number.isInteger(rows) || rows < 1 || rows > SAMPLE_ROWS.most)
    throw new FreshetError("usage", `A sample can't have ${rows} rows.`, `Ask for 1 to ${SAMPLE_ROWS.most}.`);
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), within);
  return inParallel(entities, CHECKS_AT_ONCE, async (selected) => {
    const names = namesOf(selected);
    const problem = `The share ${quoted(selected.transfer.shareName)} didn't answer within ${within / SECOND} s.`;
    const late = new FreshetError("unreachable", problem, "Check that it is up, and try again.");
    const found = await peek(context, selected, { signal: deadline.signal, late }, (job) => sampleOf(job, rows)).catch(
      (thrown: unknown): Found => ({
        ...NOTHING,
        error: failureOf({ ...context, log: NO_LOG }, thrown, labelOf(names)),
      }),
    );
    return { ...names, ...found };
  }).finally(() => clearTimeout(timer));
}

async function sampleOf(job: Job, limit: number): Promise<Found> {
  const delivered = job.generation("live");
  if (!delivered) return { ...NOTHING, message: "Nothing has been delivered to this place yet." };
  const isTable = delivered.columns.length > 0;
  const target = await openTarget(job, isTable);
  const { live, untracked } = await snapshotWithoutLease(job, target, job.route.definition);
  // Such data may be another customer's, or a copy from before an erasure.
  if (untracked)
    return { ...NOTHING, message: "The share holds data that the state has no record of, so it isn't shown." };
  if (!live)
    return { ...NOTHING, message: "The share no longer holds what was delivered. The next run builds it again." };
  const sample = await unlessErasing(job, () => target.sample(limit + 1));
  if (!sample) return { ...NOTHING, message: ERASURE_DUE };
  if (sample.files?.length === 0)
    return { ...NOTHING, message: "None of the latest folders is in the share, or complete." };
  const { rows } = sample;
  return {
    ...sample,
    holds: isTable ? "rows" : "files",
    rows: rows.slice(0, limit),
    hasMore: rows.length > limit,
    message: null,
  };
}

import type { SliceRecord } from "../../../state/slices.js";
import { newGeneration } from "../../domain/generation.js";
import { newId } from "../../domain/ids.js";
import type { SliceStatus } from "../../domain/slice-state.js";
import type { EntityRecords } from "../entity/job-parts.js";
import type { Attempt } from "../pipeline/attempt.js";
import type { Target } from "../pipeline/target.js";

/** How far a range backfill has got with each of its slices. */
export interface SliceProgress {
  /** The slices that have one of these statuses, in time order. */
  having(...statuses: SliceStatus[]): SliceRecord[];
  put(records: readonly SliceRecord[]): void;
  /** Called once these slices have been published. */
  published(records: readonly SliceRecord[]): void;
}

/** The slices' checkpoints in the state, from which another attempt can go on. */
export function storedProgress(job: EntityRecords, attempt: Attempt): SliceProgress {
  const { slices } = job.state;
  slices.move(attempt.id, ["running"], "queued");
  return {
    having: (...statuses) => slices.of(attempt.id, statuses),
    put: (records) => slices.put(attempt.id, records, job.now()),
    // The commit itself has recorded how each slice fared.
    published: () => {},
  };
}

/** Slice progress for a dry run, which stores nothing. */
export function progressInMemory(queue: readonly string[]): SliceProgress {
  const records = new Map(queue.map((slice): [string, SliceRecord] => [slice, { slice, status: "queued" }]));
  return {
    having: (...statuses) => [...records.values()].filter(({ status }) => statuses.includes(status)),
    put(changed): void {
      for (const record of changed) records.set(record.slice, record);
    },
    published(done): void {
      for (const { slice } of done) records.set(slice, { slice, status: "succeeded" });
    },
  };
}

/** The id of the generation that a backfill's slices are read into. With a new one, the staged slices are queued again. */
export function shadowGeneration(
  { state, id: entity, place, now }: EntityRecords,
  target: Pick<Target, "canResume">,
  attempt: Attempt,
): string {
  const { id: backfill, spec } = attempt;
  const found = state.generations.of(entity).find((one) => one.status === "sliceShadow" && one.backfill === backfill);
  if (found && target.canResume(found)) return found.id;
  const createdAt = now();
  const { definition } = spec;
  return state.transaction(() => {
    if (found) state.generations.update(found.id, { status: "discarded" });
    state.slices.move(backfill, ["staged"], "queued");
    const shadow = { id: newId(createdAt), entity, place, definition, createdAt, backfill };
    return state.generations.put(newGeneration({ ...shadow, status: "sliceShadow", archived: true })).id;
  });
}

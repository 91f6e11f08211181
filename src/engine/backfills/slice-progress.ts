import type { SliceRecord } from "../../../state/slices.js";
import { newGeneration } from "../../domain/generation.js";
import { newId } from "../../domain/ids.js";
import type { SliceStatus } from "../../domain/slice-state.js";
import type { Job } from "../entity/job.js";
import type { Attempt } from "../pipeline/delivery.js";
import type { RangeWork } from "../pipeline/slices.js";

/** How far a range backfill has got with each of its slices. */
export interface SliceProgress {
  /** The generation that slices are read into. */
  readonly shadow: string;
  /** In time order. */
  having(...statuses: SliceStatus[]): SliceRecord[];
  put(record: SliceRecord): void;
  /** Hears of slices whose publication has returned. */
  published(records: readonly SliceRecord[]): void;
}

/** Kept in the state, so that another turn can go on from any point. */
export function storedProgress(job: Job, work: RangeWork, attempt: Attempt): SliceProgress {
  const { slices } = job.state;
  const shadow = openShadow(job, work, attempt);
  slices.move(attempt.id, ["running"], "queued");
  return {
    shadow,
    having: (...statuses) => slices.of(attempt.id, statuses),
    put: (record) => slices.put(attempt.id, [record], job.context.now()),
    // The commit itself has recorded how each slice fared.
    published: () => {},
  };
}

/** For a dry run, which has no shadow and stores nothing. */
export function progressInMemory(queue: readonly string[]): SliceProgress {
  const records = new Map(queue.map((slice): [string, SliceRecord] => [slice, { slice, status: "queued" }]));
  return {
    shadow: "",
    having: (...statuses) => [...records.values()].filter(({ status }) => statuses.includes(status)),
    put: (record) => records.set(record.slice, record),
    published(done): void {
      for (const { slice } of done) records.set(slice, { slice, status: "succeeded" });
    },
  };
}

function openShadow({ state, id: entity, place, context }: Job, work: RangeWork, attempt: Attempt): string {
  const { id: backfill, spec } = attempt;
  const found = state.generations.of(entity).find((one) => one.status === "sliceShadow" && one.backfill === backfill);
  if (found && work.suits(found)) return found.id;
  const createdAt = context.now();
  const { definition } = spec;
  return state.transaction(() => {
    if (found) state.generations.update(found.id, { status: "discarded" });
    state.slices.move(backfill, ["staged"], "queued");
    const shadow = { id: newId(createdAt), entity, place, definition, createdAt, backfill };
    return state.generations.put(newGeneration({ ...shadow, status: "sliceShadow" })).id;
  });
}

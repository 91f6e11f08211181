import type { Column } from "../../../domain/column-type.js";
import { type Generation, newGeneration } from "../../../domain/generation.js";
import { newId } from "../../../domain/ids.js";
import { commit } from "../../commit.js";
import type { TableRun } from "../table-run.js";

/** Publishes an empty table, for the slices of an entity's first backfill to go into. */
export async function foundTable({ job, target, attempt }: TableRun, columns: readonly Column[]): Promise<Generation> {
  const { id: entity, place, state } = job;
  const createdAt = job.context.now();
  const { definition } = attempt.order;
  const shadow = newGeneration({
    id: newId(createdAt),
    entity,
    place,
    status: "shadow",
    definition,
    columns,
    createdAt,
  });
  state.transaction(() => {
    state.generations.discard(entity, place, "shadow");
    state.generations.put(shadow);
  });
  await target.share.create({ target: target.name, generation: shadow.id }, columns);
  const publishes = { backfill: null, previous: null, flag: null, labels: [], suspends: null };
  await commit(job, target, { generation: shadow.id, publishes }, (next) =>
    target.share.publish({ ...next, target: target.name, shadow: shadow.id }),
  );
  return state.generations.get(shadow.id);
}

import type { Column } from "../../../domain/column-type.js";
import type { Generation } from "../../../domain/generation.js";
import { commit } from "../../commit.js";
import { buildShadow } from "../publish.js";
import { requireSelected, type TableRun } from "../table-run.js";

/** Publishes an empty table, for the slices of an entity's first backfill to go into. */
export async function foundTable(run: TableRun, columns: readonly Column[]): Promise<Generation> {
  const { job, target } = run;
  const { definition } = run.attempt.order;
  requireSelected(definition, columns);
  const { shadow } = await buildShadow(
    run,
    { definition },
    { columns, changes: [], insert: [], rows: 0, tombstones: [] },
  );
  const publishes = { backfill: null, previous: null, flag: null, labels: [], suspends: null };
  await commit(job, target, { generation: shadow.id, publishes }, (next) =>
    target.share.publish({ ...next, target: target.name, shadow: shadow.id }),
  );
  return job.state.generations.get(shadow.id);
}

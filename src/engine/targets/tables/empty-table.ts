import type { Generation } from "../../../domain/generation.js";
import type { Column } from "../../../domain/type-model.js";
import { commit } from "../../commit/commit.js";
import { requireSelected, type TableRun } from "../../table-rules/named-columns.js";
import { buildShadow } from "./generation.js";

/** Publishes an empty table, for the slices of an entity's first backfill to go into. */
export async function createEmptyTable(run: TableRun, columns: readonly Column[]): Promise<Generation> {
  const { job, table } = run;
  const { definition } = run.attempt.spec;
  requireSelected(definition, columns);
  const { shadow } = await buildShadow(
    run,
    { definition },
    { columns, changes: [], insert: [], rows: 0, tombstones: [] },
  );
  const publishes = { backfill: null, previous: null, flag: null, labels: [], suspends: null };
  await commit(job, table, { generation: shadow.id, publishes }, (next) =>
    table.share.publish({ ...next, target: table.name, shadow: shadow.id }),
  );
  return job.state.generations.get(shadow.id);
}

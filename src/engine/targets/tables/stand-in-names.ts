import { asInShare, isStandIn } from "../../../domain/masks.js";
import type { Column } from "../../../domain/type-model.js";
import type { Batch, TableShare } from "../../../ports/table-share.js";
import { type Rows, relabelled, rowsIn, save } from "../../../workbench/rows/rows.js";
import { overriding } from "../../connections/overriding.js";
import type { Workspace } from "../../entity/job-parts.js";

/** A share that takes and gives stand-ins under their own names, and holds each under the name of its masked column. */
export function withStandInNames(job: Pick<Workspace, "bench">, share: TableShare): TableShare {
  async function copied(paths: readonly string[], from: readonly Column[], to: readonly Column[]): Promise<string[]> {
    if (paths.length === 0) return [];
    const bench = await job.bench();
    return [(await save(bench, relabelled(await rowsIn(bench, paths, from), to))).path];
  }

  async function forShare(batch: Batch): Promise<Batch> {
    if (!batch.columns.some(isStandIn)) return batch;
    const columns = batch.columns.map(asInShare);
    const insert = await copied(batch.insert, batch.columns, columns);
    return { ...batch, columns, changes: batch.changes.map(asInShare), insert };
  }

  const named = <Query extends Rows>(query: Query): Query =>
    query.columns.some(isStandIn) ? { ...query, ...relabelled(query, query.columns.map(asInShare)) } : query;

  const { exports } = share;
  return overriding(share, {
    create: (shadow, columns) => share.create(shadow, columns.map(asInShare)),
    apply: async (table, batch, commit) => share.apply(table, await forShare(batch), commit),
    publish: ({ query, ...publication }) => share.publish({ ...publication, ...(query && { query: named(query) }) }),
    async scan(table, scan) {
      if (!scan.columns.some(isStandIn)) return share.scan(table, scan);
      const columns = scan.columns.map(asInShare);
      return copied(await share.scan(table, { ...scan, columns }), columns, scan.columns);
    },
    exports:
      exports && overriding(exports, { check: async (target, batch) => exports.check(target, await forShare(batch)) }),
  });
}

import type { Change } from "../../../../state/intents.js";
import type { Entry } from "../../../domain/contents.js";
import { FreshetError } from "../../../domain/errors.js";
import { type Generation, newGeneration } from "../../../domain/generation.js";
import { newId } from "../../../domain/ids.js";
import { counted } from "../../../domain/phrases.js";
import { type Layout, sharedColumns } from "../../../domain/retention.js";
import type { Batch, RowQuery, TableShare } from "../../../ports/table-share.js";
import { type Rows, rowsIn } from "../../../workbench/rows/rows.js";
import type { Job } from "../../entity/job.js";
import type { EntityRecords } from "../../entity/job-parts.js";
import type { PendingCommit } from "../../pipeline/target.js";
import { measureChange, type ShownChange } from "./measure.js";
import type { ShareTable } from "./share-table.js";

/** All the rows of a new table. */
export interface NewRows extends Pick<ShownChange, "whole"> {
  readonly batch: Batch;
}

/** The commit that makes the shadow `change.generation` live, in one atomic step. `built` saves reading the shadow for the receipt. */
export function switchCommit(table: ShareTable, change: Change, built?: NewRows): PendingCommit {
  const { share, name } = table;
  const { generation: shadow, publishes } = change;
  const rowsOf = async (job: Job): Promise<Rows> => {
    const bench = await job.bench();
    const columns = sharedColumns(job.state.generations.get(shadow));
    const paths =
      built?.batch.insert ??
      (await share.scan({ target: name, generation: shadow }, { columns, folder: bench.folder }));
    return rowsIn(bench, paths, columns);
  };
  return {
    receipt: async (job) =>
      measureChange(job, table, { change }, { gone: "all", come: await rowsOf(job), whole: built?.whole }),
    change: withErasure(share, change, publishes?.replaced !== undefined),
    write: (commit) => share.publish({ ...commit, target: name, shadow, previous: publishes?.replaced }),
  };
}

/** `switchCommit` for a share that `takesQueries`, which needs no shadow. Nor does it keep a table that is archived. */
export function queryCommit(
  table: ShareTable,
  { hashes, ...query }: RowQuery & Pick<ShownChange, "hashes">,
  change: Change,
  live: Generation | undefined,
  whole?: ShownChange["whole"],
): PendingCommit {
  const { share, name } = table;
  const previous = live?.archived ? undefined : live?.id;
  return {
    receipt: (job) => measureChange(job, table, { change }, { gone: "all", come: query, whole, hashes }),
    change: withErasure(share, change, live !== undefined),
    write: (commit) => share.publish({ ...commit, target: name, shadow: change.generation, query, previous }),
  };
}

/** The commit that applies a batch to the live table. Without `shown`, its receipt reads what the batch removes from the share. */
export function batchCommit(
  table: ShareTable,
  batch: Batch,
  pending: Omit<PendingCommit, "write" | "receipt">,
  shown?: ShownChange,
): PendingCommit {
  const { share, name } = table;
  const change = withErasure(share, pending.change, batch.remove !== undefined);
  const records = [...(pending.records ?? [])];
  return {
    ...pending,
    change,
    records,
    receipt: async (job) => measureChange(job, table, { change, records }, shown ?? (await shownBy(job, table, batch))),
    write: (commit) => share.apply({ target: name }, table.withKeys(batch), commit),
  };
}

async function shownBy(job: Job, table: ShareTable, { insert, columns, remove }: Batch): Promise<ShownChange> {
  const live = job.generation("live");
  const gone = remove === "all" ? remove : remove && live && (await table.scan(live, { match: remove }));
  return { gone, come: await rowsIn(await job.bench(), insert, columns) };
}

/** A commit that removes rows is taken to delete some, unless its change says that it doesn't. */
function withErasure(share: TableShare, change: Change, removesRows: boolean): Change {
  return share.storage?.eraseDeleted && removesRows ? { eraseDeleted: true, ...change } : change;
}

/** Stores the entity's shadow generation with its entries, in place of any earlier shadow, whose `id` it may take. */
export function storeShadow(
  { id: entity, place, state, now }: EntityRecords,
  fields: Layout & Pick<Generation, "definition"> & Partial<Pick<Generation, "position" | "rows" | "withdrawal">>,
  entries: readonly Entry[],
  id?: string,
): Generation {
  const createdAt = now();
  const identity = { id: id ?? newId(createdAt), entity, place, status: "shadow", createdAt, archived: true } as const;
  return state.transaction(() => {
    state.generations.discard(entity, place, "shadow");
    state.contents(identity.id).put(entries);
    return state.generations.put(newGeneration({ ...identity, ...fields }));
  });
}

/** Makes a shadow's table in the private place from one batch, and checks that it has arrived. */
export async function buildShadow(table: ShareTable, { id }: Generation, batch: Batch): Promise<void> {
  const { share, name } = table;
  const shadow = { target: name, generation: id };
  await share.create(shadow, batch.columns);
  await share.apply(shadow, table.withKeys(batch));
  const { rows } = await share.tally(shadow);
  if (rows === batch.rows) return;
  const problem = `The shadow holds ${counted(rows, "row")}, and should hold ${batch.rows}.`;
  throw new FreshetError("checkFailed", problem, "The live table is as it was. Run again.", { dataFree: true });
}

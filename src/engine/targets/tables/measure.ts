// What a commit to a table does for its customer, for the receipt. All of it is read before the share changes.

import type { Change } from "../../../../state/intents.js";
import { ADDED_PREFIX } from "../../../domain/added-columns.js";
import { isKeyed } from "../../../domain/definition.js";
import { NO_CHANGES } from "../../../domain/delivered.js";
import { hasName } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import type { LedgerRecord } from "../../../domain/ledger.js";
import { asInShare, isStandIn } from "../../../domain/masks.js";
import {
  type Balance,
  balanceAfter,
  EMPTY_BALANCE,
  isSameBalance,
  type MeasuredChange,
} from "../../../domain/receipt.js";
import { sharedColumns } from "../../../domain/retention.js";
import { columnNamed } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import { keepsHashes } from "../../../workbench/rows/checksum.js";
import { compareHashed, type HashBasis, hashBasis, hashedRows, totalOf } from "../../../workbench/rows/hashed-rows.js";
import { type Rows, relabelled, under } from "../../../workbench/rows/rows.js";
import { shown } from "../../../workbench/rows/winners.js";
import { parquet } from "../../../workbench/sql/sql.js";
import { tableBalance } from "../../commit/receipts.js";
import type { Job } from "../../entity/job.js";
import { winnersOfGeneration } from "./generation-winners.js";
import { type SliceLabels, sliceLabels } from "./receipt-slices.js";
import type { ShareTable } from "./share-table.js";

/** The rows that a commit takes out of a table and puts in. They may have withheld columns too, which only give slices. */
export interface ShownChange {
  /** `all` for the whole table, and absent for none. */
  readonly gone?: Rows | "all";
  readonly come: Rows;
  /** Gives `come` with its withheld columns, if it lacks them. */
  whole?(): Promise<Rows>;
  /** The table may have been changed by hand, so its balance is taken afresh. */
  readonly isInDoubt?: boolean;
}

const LABEL = `${ADDED_PREFIX}slice_label`;

/** One commit's table, before it and after. */
interface Versions {
  readonly job: Job;
  readonly table: ShareTable;
  readonly live: Generation | undefined;
  readonly next: Generation;
  readonly basis: HashBasis;
  readonly labels: SliceLabels;
}

/** Measures a change at a cost that grows with its rows. It reads the rest of the table only if the balance won't do. */
export async function measureChange(
  job: Job,
  table: ShareTable,
  { change, records = [] }: { readonly change: Change; readonly records?: readonly LedgerRecord[] },
  { gone, come: given, whole, isInDoubt }: ShownChange,
): Promise<MeasuredChange> {
  const id = change.publishes ? change.publishes.replaced : change.generation;
  const live = id === undefined ? undefined : job.state.generations.get(id);
  const next = { ...job.state.generations.get(change.generation), ...change.update };
  const { pattern, primaryKeys } = next.definition;
  const [old, columns] = [live ? seenColumns(live) : [], seenColumns(next)];
  const basis = hashBasis(gone === "all" ? old : columns, columns, isKeyed(pattern) ? primaryKeys : []);
  const versions = { job, table, live, next, basis, labels: sliceLabels(job, live, next, records) };
  const label = versions.labels.columnIn(next.columns);
  const come = whole && label && !columnNamed(given.columns, label.name) ? await whole() : given;
  if (!live) return { before: EMPTY_BALANCE, ...(await measureAdded(versions, come)) };
  if (gone === "all") return measureReplaced(versions, live, come);

  const part = gone
    ? await measurePart(versions, gone, come)
    : { before: EMPTY_BALANCE, ...(await measureAdded(versions, come)) };
  const known = tableBalance(job, live);
  const isTrusted = !isInDoubt && part.after.count - part.before.count === next.rows - live.rows;
  const recounted = async (shape: Generation): Promise<Balance> =>
    (await orUnread(job, () => recount(versions, live, shape))) ?? { count: known?.count ?? live.rows, checksum: null };
  const before = known && isTrusted ? known : await recounted(live);
  const isSameHash = keepsHashes(old, columns) && old.every(({ name }) => columnNamed(columns, name));
  return {
    ...part,
    before,
    after: balanceAfter(isSameHash ? before : await recounted(next), part.before, part.after),
  };
}

/** The columns that the customer gets, but for those that Freshet adds. A masked one is there as its stand-in. */
function givenColumns(generation: Generation): Column[] {
  return sharedColumns(generation).filter((column) => isStandIn(column) || !column.name.startsWith(ADDED_PREFIX));
}

/** The `givenColumns`, under the names that the customer sees. */
function seenColumns(generation: Generation): Column[] {
  return givenColumns(generation).map(asInShare);
}

/** A query for the hashes of some rows, as a generation's customer sees those. */
function hashed({ labels }: Versions, generation: Generation, rows: Rows, basis?: HashBasis): string {
  const label = { name: LABEL, type: labels.type };
  const labelled = {
    columns: [...rows.columns, label],
    from: `(SELECT *, ${labels.sql(rows.columns)} AS ${LABEL} FROM ${rows.from})`,
  };
  const read = [...givenColumns(generation), label];
  return hashedRows(
    { ...relabelled(under(labelled, read), read.map(asInShare)), columns: seenColumns(generation) },
    LABEL,
    basis,
  );
}

/** `hashed`, in a scratch file. */
async function savedHashes(versions: Versions, generation: Generation, rows: Rows): Promise<string> {
  const bench = await versions.job.bench();
  const path = bench.scratchPath("parquet");
  await bench.write(hashed(versions, generation, rows, versions.basis), path);
  return `FROM ${parquet([path])}`;
}

async function measureAdded(versions: Versions, come: Rows): Promise<Omit<MeasuredChange, "before">> {
  const { labels, ...after } = await totalOf(await versions.job.bench(), hashed(versions, versions.next, come));
  return { after, counts: { ...NO_CHANGES, added: after.count }, slices: versions.labels.slices(labels) };
}

/** Its `before` and `after` are those of the rows that go and come, both under the new columns. */
async function measurePart(versions: Versions, gone: Rows, come: Rows): Promise<MeasuredChange> {
  const bench = await versions.job.bench();
  const had = await savedHashes(versions, versions.next, gone);
  const has = await savedHashes(versions, versions.next, come);
  const { counts, labels } = await compareHashed(bench, { had, has }, versions.basis);
  const [before, after] = [await totalOf(bench, had), await totalOf(bench, has)];
  return { before, after, counts, slices: versions.labels.slices(labels) };
}

async function measureReplaced(versions: Versions, live: Generation, come: Rows): Promise<MeasuredChange> {
  const { job, next, basis, labels } = versions;
  const bench = await job.bench();
  const known = tableBalance(job, live);
  const has = await savedHashes(versions, next, come);
  const { labels: every, ...after } = await totalOf(bench, has);
  if (known && basis.isByChecksum && isSameBalance(known, after))
    return { before: known, after, counts: NO_CHANGES, slices: [] };

  const former = await formerHashes(versions, live, known);
  if (!former) {
    const before = known ?? { count: live.rows, checksum: null };
    const counts = { added: after.count, changed: 0, removed: before.count };
    return { before, after, counts, slices: labels.slices(every) };
  }
  const differing = await compareHashed(bench, { had: former.had, has }, basis);
  return { before: former.before, after, counts: differing.counts, slices: labels.slices(differing.labels) };
}

/**
 * The hashes of the whole live table, from where they cost least. The archive's rows stand in for the share's only if
 * they add up to the `known` balance. Undefined if neither can be read.
 */
async function formerHashes(
  versions: Versions,
  live: Generation,
  known: Balance | undefined,
): Promise<{ readonly had: string; readonly before: Balance } | undefined> {
  const { job, table, labels, basis } = versions;
  const bench = await job.bench();
  const totalled = async (had: string): Promise<{ had: string; before: Balance }> => {
    const { count, checksum } = await totalOf(bench, had);
    return { had, before: { count, checksum } };
  };
  const label = labels.columnIn(live.columns);
  const isLabelled = !label || !hasName(live.withheld, label.name);
  const isProjected = isLabelled && table.share.project !== undefined;
  if (known && live.archived && !isProjected) {
    const archived = await orUnread(job, async () => {
      const rows = shown(await winnersOfGeneration({ job, table }, live), live.definition);
      return totalled(await savedHashes(versions, live, rows));
    });
    if (archived && isSameBalance(archived.before, known)) return archived;
  }
  return orUnread(job, async () =>
    totalled(
      isLabelled
        ? await table.project(live, (rows) => hashed(versions, live, rows, basis))
        : await savedHashes(versions, live, await table.inShare(live, live.columns)),
    ),
  );
}

/** The balance of the share's own rows, once they have the columns of `shape`. */
async function recount(versions: Versions, live: Generation, shape: Generation): Promise<Balance> {
  const hashes = await versions.table.project(live, (rows) => hashed(versions, shape, rows));
  const { count, checksum } = await totalOf(await versions.job.bench(), hashes);
  return { count, checksum };
}

/** A table that can't be read must not stop the commit, which may be what mends it. */
async function orUnread<Result>(job: Job, read: () => Promise<Result>): Promise<Result | undefined> {
  try {
    return await read();
  } catch (error) {
    job.signal.throwIfAborted();
    job.log.warn(job.names, `The table's earlier rows couldn't be read for its receipt. ${job.failure(error).message}`);
    return undefined;
  }
}

// What a commit to a table does for its customer, for the receipt. All of it is read before the share changes.

import type { Change } from "../../../../state/intents.js";
import { NO_CHANGES } from "../../../domain/delivered.js";
import { hasName } from "../../../domain/entitlement.js";
import type { Generation } from "../../../domain/generation.js";
import type { LedgerRecord } from "../../../domain/ledger.js";
import {
  type Balance,
  balanceAfter,
  EMPTY_BALANCE,
  isSameBalance,
  type MeasuredChange,
} from "../../../domain/receipt.js";
import { columnNamed } from "../../../domain/schema.js";
import { hashesAlike } from "../../../workbench/rows/checksum.js";
import {
  compareHashed,
  compareTables,
  type HashedDifference,
  keptHashes,
  totalOf,
} from "../../../workbench/rows/hashed-rows.js";
import type { Rows } from "../../../workbench/rows/rows.js";
import { shown } from "../../../workbench/rows/winners.js";
import { tableBalance } from "../../commit/receipts.js";
import type { Job } from "../../entity/job.js";
import { winnersOfGeneration } from "./generation-winners.js";
import { type RowHasher, rowHasher, seenColumns } from "./row-hasher.js";
import type { ShareTable } from "./share-table.js";

/** The rows that a commit takes out of a table and puts in. They may have withheld columns too, which only give slices. */
export interface ShownChange {
  /** `all` for the whole table, and absent for none. */
  readonly gone?: Rows | "all";
  readonly come: Rows;
  /** Gives `come` with its withheld columns, if it lacks them. */
  whole?(): Promise<Rows>;
  /** The `keptHashes` of a whole new table, if it has been hashed already. */
  readonly hashes?: string;
  /** The table may have been changed by hand, so its balance is taken afresh. */
  readonly isInDoubt?: boolean;
}

/** One commit to a table that exists. */
interface LiveCommit {
  readonly job: Job;
  readonly table: ShareTable;
  readonly live: Generation;
  readonly next: Generation;
  readonly hasher: RowHasher;
}

type Measured = HashedDifference & Pick<MeasuredChange, "before" | "after">;

/** Measures a change at a cost that grows with its rows. It reads the rest of the table only if the balance won't do. */
export async function measureChange(
  job: Job,
  table: ShareTable,
  { change, records = [] }: { readonly change: Change; readonly records?: readonly LedgerRecord[] },
  given: ShownChange,
): Promise<MeasuredChange> {
  const { state } = job;
  const { gone, whole, hashes } = given;
  const id = change.publishes ? change.publishes.replaced : change.generation;
  const live = id === undefined ? undefined : state.generations.get(id);
  const next = { ...state.generations.get(change.generation), ...change.update };
  const hasher = rowHasher(job, gone === "all" ? live : gone && next, next);
  const label = hasher.labels.columnIn(next.columns);
  const come = whole && label && !columnNamed(given.come.columns, label.name) ? await whole() : given.come;
  const has = hashes ?? hasher.query(next, come);

  const commit = live && { job, table, live, next, hasher };
  const { before, after, counts, labels } = !commit
    ? await measureAdded(job, has)
    : gone === "all"
      ? await measureReplaced(commit, hashes ?? (await keptHashes(await job.bench(), has)))
      : await measurePart(commit, gone && hasher.query(next, gone), has, given.isInDoubt);
  const stored = new Map(records.map((record) => [record.key, record]));
  const recordOf = (key: string): LedgerRecord | undefined =>
    stored.get(key) ?? state.ledger(next.id).get(key) ?? (live && state.ledger(live.id).get(key));
  return { before, after, counts, slices: hasher.labels.slices(labels, recordOf) };
}

async function measureAdded(job: Job, has: string): Promise<Measured> {
  const { labels, ...after } = await totalOf(await job.bench(), has);
  return { before: EMPTY_BALANCE, after, counts: { ...NO_CHANGES, added: after.count }, labels };
}

/** Both sides are hashed under the new columns. If those give the other rows new hashes too, the table is read again. */
async function measurePart(
  commit: LiveCommit,
  had: string | undefined,
  has: string,
  isInDoubt = false,
): Promise<Measured> {
  const { job, table, live, next, hasher } = commit;
  const compared = had === undefined ? undefined : await compareHashed(await job.bench(), { had, has }, hasher.basis);
  const part = compared ? { ...compared, before: compared.had, after: compared.has } : await measureAdded(job, has);
  const known = tableBalance(job, live);
  const recounted = async (layout: Generation): Promise<Balance> => {
    const read = async (): Promise<Balance> =>
      balanceOf(job, await table.project(live, (rows) => hasher.query(layout, rows)));
    return (await orUnread(job, read)) ?? { count: known?.count ?? live.rows, checksum: null };
  };
  const isTrusted = !isInDoubt && part.after.count - part.before.count === next.rows - live.rows;
  const before = known && isTrusted ? known : await recounted(live);
  const [old, columns] = [seenColumns(live), seenColumns(next)];
  const isSameHash = hashesAlike(old, columns) && old.every(({ name }) => columnNamed(columns, name));
  return { ...part, before, after: balanceAfter(isSameHash ? before : await recounted(next), part.before, part.after) };
}

async function measureReplaced(commit: LiveCommit, has: string): Promise<Measured> {
  const { job, live, hasher } = commit;
  const bench = await job.bench();
  const known = tableBalance(job, live);
  const { labels, ...after } = await totalOf(bench, has);
  if (known && hasher.basis.isByChecksum && isSameBalance(known, after))
    return { before: known, after, counts: NO_CHANGES, labels: [] };

  const former = await formerHashes(commit, known);
  if (former)
    return { ...(await compareTables(bench, { had: former.had, has }, hasher.basis)), before: former.before, after };
  const before = known ?? { count: live.rows, checksum: null };
  return { before, after, counts: { added: after.count, changed: 0, removed: before.count }, labels };
}

/**
 * The hashes of the whole live table, from where they cost least. The archive's rows stand in for the share's only if
 * they add up to the `known` balance. Undefined if neither can be read.
 */
async function formerHashes(
  { job, table, live, hasher }: LiveCommit,
  known: Balance | undefined,
): Promise<{ readonly had: string; readonly before: Balance } | undefined> {
  const bench = await job.bench();
  const query = (rows: Rows): string => hasher.query(live, rows);
  const read = (hashes: () => Promise<string>): ReturnType<typeof formerHashes> =>
    orUnread(job, async () => {
      const had = await hashes();
      return { had, before: await balanceOf(job, had) };
    });
  const label = hasher.labels.columnIn(live.columns);
  const isLabelled = !label || !hasName(live.withheld, label.name);
  if (known && live.archived && !(isLabelled && table.share.project)) {
    const archived = await read(async () =>
      keptHashes(bench, query(shown(await winnersOfGeneration({ job, table }, live), live.definition))),
    );
    if (archived && isSameBalance(archived.before, known)) return archived;
  }
  return read(async () =>
    isLabelled ? table.project(live, query) : keptHashes(bench, query(await table.inShare(live, live.columns))),
  );
}

async function balanceOf(job: Job, hashes: string): Promise<Balance> {
  const { count, checksum } = await totalOf(await job.bench(), hashes);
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

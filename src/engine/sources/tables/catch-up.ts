import type { Entry } from "../../../domain/contents.js";
import { unify } from "../../../domain/schema.js";
import type { Column } from "../../../domain/type-model.js";
import { kept, matchOf, type Rows, where, within } from "../../../workbench/rows/rows.js";
import { COUNT } from "../../../workbench/rows/verdicts.js";
import { bucketKeyOf } from "./hashing.js";
import type { PeerReader } from "./peers.js";
import { RowHashes, storedColumns } from "./row-hashes.js";
import type { SourceRun } from "./source-table.js";

/** Some archived rows of a source table, and their hashes. */
interface Hashed {
  readonly entries: readonly Entry[];
  readonly hashes: readonly Entry[];
  readonly columns: readonly Column[];
}

/** How a source table differs from the parts that were read of it. */
interface Difference {
  readonly missed?: Hashed;
  /** The keys and ages of the parts' rows that the source no longer has as they were. */
  readonly lost?: Rows;
  /** The hashes of the parts and of the missed rows include all that the source had at this read. */
  readonly readToken?: string;
}

/**
 * Under `merge`: the rows that the parts of a full backfill lack, such as one that was committed late into a part that had
 * been read. Rows that the source has lost meanwhile are left to the next sync, which their hashes lead to.
 */
export async function missedRows(
  { job, source, attempt }: SourceRun,
  { hashes, columns }: Omit<Hashed, "entries">,
  options: { readonly also: readonly string[]; readonly peers: PeerReader },
): Promise<Difference> {
  const { definition } = attempt.spec;
  const bench = await job.bench();
  const key = bucketKeyOf(definition, columns);
  const known = await RowHashes.inEntries(job, hashes, key);
  const read = await source.readNeeded(definition, { ...options, hashed: true, known, mustBeLatest: true });
  const { picked, readToken } = read.extract;
  if (picked?.isEmpty) return { readToken };
  const stored = storedColumns(job, definition, unify([], [{ columns }, read.own]).columns);
  const change = await kept(bench, await known.changeTo(read.hashes(stored), picked));
  const gained = await kept(bench, where(change, `${COUNT.name} > 0`));
  const lost = where(change, `${COUNT.name} < 0`);
  if (gained.rows === 0) return { lost, readToken };
  const rows = within(read.all, await matchOf(bench, gained, bucketKeyOf(definition, gained.columns)));
  const missed = {
    entries: await read.archive(rows, { loadedAt: job.now(), addedBy: attempt.id }),
    hashes: await read.archiveHashes(gained),
    columns: read.own.columns,
  };
  return { missed, lost, readToken };
}

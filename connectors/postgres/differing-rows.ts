import type { Comparison } from "../../src/ports/table-source.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import {
  type HashedRows,
  hasDigest,
  hashSums,
  hasOnlyUnwritten,
  isInBuckets,
  rowCounts,
  writeBucketSums,
} from "./bucket-sums.js";
import { denseUniqueKey, isAmongWritten, type KeyedTable, readKeyBitmaps } from "./key-bitmaps.js";
import { type ReadPoint, writtenBetween } from "./read-point.js";

/** The requested rows of a table, at the moment of a read. */
export interface ComparedTable extends KeyedTable {
  readonly rows: HashedRows;
  readonly point: ReadPoint;
  bench(): Promise<Workbench>;
}

/**
 * A condition for the rows that may differ from the caller's. It hashes all the rows only if it can't tell which have been
 * written since the caller read them, or many have. That takes several times as long, and more for long values.
 */
export async function differingRows(table: ComparedTable, comparison: Comparison): Promise<string> {
  const { session, rows, point } = table;
  const { buckets, expected, since } = comparison;
  const earlier = expected && since ? (JSON.parse(since) as ReadPoint) : undefined;
  const isWritten = earlier && writtenBetween(earlier, point);
  // The statistics prove nothing either way. They only spare a scan that would find a difference.
  if (expected && (!earlier || earlier.writes === point.writes)) {
    const isEqual = isWritten
      ? hasOnlyUnwritten(session, rows, isWritten, expected.rows)
      : hasDigest(session, rows, expected);
    if (await isEqual) return "false";
  }
  const few = isWritten && (await withoutHashing(table, comparison, isWritten));
  if (few) return few;
  const picked = await comparison.pick(await bucketSums(table, hashSums(rows), buckets));
  return picked === "all" ? "true" : isInBuckets(rows, buckets, picked);
}

/** Finds the deleted rows by listing the keys, or else by counting each bucket. Undefined if the caller wants hashes. */
async function withoutHashing(
  table: ComparedTable,
  comparison: Comparison,
  isWritten: string,
): Promise<string | undefined> {
  const { rows } = table;
  const { buckets } = comparison;
  const key = await denseUniqueKey(table, buckets);
  if (key && (await comparison.hasIntegerKeys?.())) {
    const bench = await table.bench();
    const bitmaps = await readKeyBitmaps(table, bench, { from: rows.from, key, isWritten, most: buckets });
    return (await comparison.pickWritten?.(bitmaps)) ? isAmongWritten(bench, key, bitmaps) : undefined;
  }
  const picked = await comparison.pickByCount?.(await bucketSums(table, rowCounts(rows, isWritten), buckets));
  return picked && isInBuckets(rows, buckets, picked);
}

async function bucketSums({ session, bench }: ComparedTable, sums: string, buckets: number): Promise<string[]> {
  return [await writeBucketSums(session, await bench(), sums, buckets)];
}

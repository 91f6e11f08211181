import type { Comparison } from "../../src/ports/table-source.js";
import type { Workbench } from "../../src/workbench/session/workbench.js";
import { type HashedRows, hasDigest, hashSums, hasOnlyUnwritten, rowCounts, writeBucketSums } from "./bucket-sums.js";
import { type ReadPoint, writtenBetween } from "./read-point.js";
import type { Session } from "./session.js";

/**
 * The buckets that may differ from the caller's. It counts rows if it can tell which have been written since the caller
 * read them, and otherwise hashes them all, which takes two or three times as long, or more for long values.
 */
export async function pickBuckets(
  session: Session,
  bench: () => Promise<Workbench>,
  { rows, point }: { readonly rows: HashedRows; readonly point: ReadPoint },
  comparison: Comparison,
): Promise<readonly number[] | "all"> {
  const { buckets, expected, since } = comparison;
  const earlier = expected && since ? (JSON.parse(since) as ReadPoint) : undefined;
  const isWritten = earlier && writtenBetween(earlier, point);
  const saved = async (sums: string): Promise<string[]> => [
    await writeBucketSums(session, await bench(), sums, buckets),
  ];
  // The statistics prove nothing either way. They only spare a scan that would find a difference.
  if (expected && (!earlier || earlier.writes === point.writes)) {
    const isEqual = isWritten
      ? hasOnlyUnwritten(session, rows, isWritten, expected.rows)
      : hasDigest(session, rows, expected);
    if (await isEqual) return [];
  }
  const few = isWritten && (await comparison.pickByCount?.(await saved(rowCounts(rows, isWritten))));
  return few || comparison.pick(await saved(hashSums(rows)));
}

// All the rows of a connector's snapshot have one position. A key whose last event is below that wasn't in the snapshot.
import { type LogMark, sentTime } from "./log-order.js";

/**
 * The first row of the latest snapshot that has finished: its last row says so, or changes have followed it. Snapshots
 * that were being sent at one of the instants in `partial` don't count.
 */
export function lastFinishedSnapshot<Mark extends LogMark>(
  marks: readonly Mark[],
  partial: readonly number[],
): Mark | undefined {
  const snapshots = new Map<string, { readonly first: Mark; readonly last: Mark; readonly hasEnd: boolean }>();
  let highestChange = "";
  for (const mark of marks.toSorted((a, b) => sentTime(a) - sentTime(b))) {
    const { first = mark, hasEnd = false } = snapshots.get(mark.position) ?? {};
    if (mark.kind === "read") snapshots.set(mark.position, { first, last: mark, hasEnd: hasEnd || !!mark.isLast });
    else if (mark.position > highestChange) highestChange = mark.position;
  }
  return [...snapshots.values()]
    .filter(({ first, hasEnd }) => hasEnd || highestChange > first.position)
    .findLast(({ first, last }) => !partial.some((at) => sentTime(first) <= at && at <= sentTime(last)))?.first;
}

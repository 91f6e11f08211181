// A PostgreSQL connector that has streamed nothing yet gives its snapshot's rows no commit to rank by, so they rank below
// every change. That is right for the transactions that were open during the snapshot, and wrong for an earlier connector's.
import { goesBack, type LogMark, sentTime } from "./log-order.js";

/** The position of such a row: any prefix for a restarted log, and the snapshot's own LSN. */
const FRESH_READ = /^(f{16}-[\da-f]{16}-)?0{16}-0{16}-([\da-f]{16})$/;

/** The position that each snapshot's rows take, by the one that they were read with. */
export type RaisedPositions = Readonly<Record<string, string>>;

export function isFreshRead({ kind, position }: LogMark): boolean {
  return kind === "read" && FRESH_READ.test(position);
}

/** Places each such snapshot just above the events that came before it, unless the log has gone back since those. */
export function raisedPositions(marks: readonly LogMark[]): RaisedPositions {
  const starts = new Map<string, LogMark>();
  for (const read of marks.filter(isFreshRead).sort((a, b) => sentTime(b) - sentTime(a)))
    starts.set(read.position, read);
  const descending = marks.filter((mark) => !isFreshRead(mark)).sort((a, b) => (a.position < b.position ? 1 : -1));
  return Object.fromEntries(
    [...starts].flatMap(([position, read]) => {
      const [, log = "", lsn] = FRESH_READ.exec(position) ?? [];
      const last = descending.find((mark) => goesBack(mark, read));
      return last && last.point <= `${log}${lsn}` ? [[position, `${last.position}-${lsn}`]] : [];
    }),
  );
}

export function raisedMark<Mark extends LogMark>(mark: Mark, raised: RaisedPositions = {}): Mark {
  const position = raised[mark.position];
  return position === undefined ? mark : { ...mark, position, point: position.slice(0, mark.point.length) };
}

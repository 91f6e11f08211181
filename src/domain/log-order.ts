// Positions order change events only within one log. Where the events' times contradict them, the log has started again.
import { HOUR, SECOND } from "./duration.js";

/** One change event, as far as its order goes. File profiles store it, so a field is never renamed. */
export interface LogMark {
  readonly line: number;
  /** The event's `LOG_POSITION`. */
  readonly position: string;
  /** The start of `position`, which a snapshot shares with a change at the same point of the log. */
  readonly point: string;
  /** When the database made the change, in milliseconds. */
  readonly madeAt: number;
  /** When the connector sent the event. */
  readonly sentAt?: number;
  /** MySQL's server id and the name of its log. */
  readonly server?: string;
  /** Set on the row that the connector calls the last of its table's snapshot. */
  readonly isLast?: true;
  /**
   * - `read`: a snapshot's row.
   * - `commit`: the position and the time are in the order of commits.
   * - `earlyTime`: the position is, and the time may be from long before the commit.
   * - `earlyPosition`: the position may be from long before the commit.
   */
  readonly kind: "read" | "commit" | "earlyTime" | "earlyPosition";
}

/** `later` came after `earlier`, and its position would make it lose. */
export interface Restart<Mark extends LogMark> {
  readonly earlier: Mark;
  readonly later: Mark;
}

/** How far the times of commits that follow one another may be out of order. */
const JITTER = SECOND;
/** How long a transaction is taken to stay open, at most, where its events don't say when it committed. */
const LONGEST_TRANSACTION = HOUR;

/** Whether an event came after another that outranks it. Replayed events and long transactions don't. */
export function goesBack(earlier: LogMark, later: LogMark): boolean {
  const areReads = earlier.kind === "read" && later.kind === "read";
  if (areReads ? later.position >= earlier.position : later.point >= earlier.point) return false;
  const sent = (later.sentAt ?? Number.NaN) - (earlier.sentAt ?? Number.NaN);
  const made = later.madeAt - earlier.madeAt;
  const hasMoved = earlier.server !== undefined && later.server !== undefined && earlier.server !== later.server;
  if (sent < 0) return false;
  if (sent > 0 && (later.kind === "read" || (hasMoved && made >= 0))) return true;
  if (made < (later.kind === "earlyPosition" && earlier.kind !== "read" ? LONGEST_TRANSACTION : JITTER)) return false;
  return earlier.kind !== "earlyTime" || hasMoved || later.madeAt > (earlier.sentAt ?? earlier.madeAt);
}

export function sentTime({ sentAt, madeAt }: LogMark): number {
  return sentAt ?? madeAt;
}

/** The first restart that some marks show, as the last event before it and the first after it. */
export function findRestart<Mark extends LogMark>(marks: readonly Mark[]): Restart<Mark> | undefined {
  const inOrder = marks.toSorted((a, b) => sentTime(a) - sentTime(b) || a.madeAt - b.madeAt);
  const descending = inOrder.toSorted((a, b) => (a.position === b.position ? 0 : a.position < b.position ? 1 : -1));
  const found = new Map<Mark, Mark>();
  // Of the events that outrank one, those that were made or sent first are the likeliest to have come before it.
  let [firstMade, firstSent] = [descending[0], descending[0]];
  for (const mark of descending) {
    const earlier = [firstMade, firstSent].find((one) => one && goesBack(one, mark));
    if (earlier) found.set(mark, earlier);
    if (firstMade && mark.madeAt < firstMade.madeAt) firstMade = mark;
    if (firstSent && sentTime(mark) < sentTime(firstSent)) firstSent = mark;
  }
  const at = inOrder.findIndex((mark) => found.has(mark));
  const sure = inOrder[at];
  if (!sure) return undefined;
  // The new log's first events may follow the old one's too closely to show the restart by themselves.
  const before = inOrder.slice(0, at);
  const earlier = before.reduce((a, b) => (b.position >= a.position ? b : a), found.get(sure) ?? sure);
  const between = before.includes(earlier) ? before.slice(before.indexOf(earlier) + 1) : [];
  return { earlier, later: between.find(({ point }) => point < earlier.point) ?? sure };
}

/** What starts the positions of the events that were sent from an instant on. It sorts above any log's own position. */
export function restartPrefix(instant: number): string {
  return `${"f".repeat(16)}-${instant.toString(16).padStart(16, "0")}`;
}

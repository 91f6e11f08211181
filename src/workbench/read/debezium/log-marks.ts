import { isFreshRead } from "../../../domain/fresh-snapshots.js";
import { goesBack, type LogMark } from "../../../domain/log-order.js";

/** Bounds the marks of a file whose rows were given a position each, as no connector's snapshot is. */
const MOST_SNAPSHOTS = 100;

/** Keeps the few events of one file that show its snapshots, and whether a log has started again in it or between files. */
export class LogMarks {
  #first: LogMark | undefined;
  #highest: LogMark | undefined;
  #afterHighest: LogMark | undefined;
  #last: LogMark | undefined;
  /** The events around the file's first restart. */
  #restart: readonly (LogMark | undefined)[] | undefined;
  /** For each snapshot, by its position: the highest event before it, its first row, and any row that is called its last. */
  readonly #snapshots = new Map<string, readonly (LogMark | undefined)[]>();

  add(mark: LogMark): void {
    this.#first ??= mark;
    this.#last = mark;
    const highest = this.#highest;
    if (mark.kind === "read") this.#addRead(mark);
    if (highest && mark.position < highest.position) {
      this.#afterHighest ??= mark;
      if (!this.#restart && !isFreshRead(mark) && goesBack(highest, mark))
        this.#restart = [highest, this.#afterHighest, mark];
    } else {
      this.#highest = mark;
      this.#afterHighest = undefined;
    }
  }

  #addRead(mark: LogMark): void {
    const known = this.#snapshots.get(mark.position);
    if (known && mark.isLast) this.#snapshots.set(mark.position, [...known.slice(0, 2), mark]);
    if (!known && (isFreshRead(mark) || this.#snapshots.size < MOST_SNAPSHOTS))
      this.#snapshots.set(mark.position, [this.#highest, mark]);
  }

  get marks(): LogMark[] {
    const between = [...(this.#restart ?? []), ...[...this.#snapshots.values()].flat()];
    const marks = new Set([this.#first, ...between, this.#highest, this.#afterHighest, this.#last]);
    return [...marks].filter((mark) => mark !== undefined);
  }
}

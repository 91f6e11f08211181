import { isFreshRead } from "../../../domain/fresh-snapshots.js";
import { goesBack, type LogMark } from "../../../domain/log-order.js";

/** Keeps the few events of one file that show whether a log has started again, within the file or between files. */
export class LogMarks {
  #first: LogMark | undefined;
  #highest: LogMark | undefined;
  #afterHighest: LogMark | undefined;
  #last: LogMark | undefined;
  /** The events around the file's first restart. */
  #restart: readonly (LogMark | undefined)[] | undefined;
  /** The first row of each new connector's snapshot, and the highest event before it, by the row's position. */
  readonly #snapshots = new Map<string, readonly (LogMark | undefined)[]>();

  add(mark: LogMark): void {
    this.#first ??= mark;
    this.#last = mark;
    const highest = this.#highest;
    if (isFreshRead(mark) && !this.#snapshots.has(mark.position)) this.#snapshots.set(mark.position, [highest, mark]);
    if (highest && mark.position < highest.position) {
      this.#afterHighest ??= mark;
      if (!this.#restart && !isFreshRead(mark) && goesBack(highest, mark))
        this.#restart = [highest, this.#afterHighest, mark];
    } else {
      this.#highest = mark;
      this.#afterHighest = undefined;
    }
  }

  get marks(): LogMark[] {
    const between = [...(this.#restart ?? []), ...[...this.#snapshots.values()].flat()];
    const marks = new Set([this.#first, ...between, this.#highest, this.#afterHighest, this.#last]);
    return [...marks].filter((mark) => mark !== undefined);
  }
}

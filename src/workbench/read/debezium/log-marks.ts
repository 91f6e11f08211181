import { goesBack, type LogMark } from "../../../domain/log-order.js";

/** Keeps the few events of one file that show whether a log has started again, within the file or between files. */
export class LogMarks {
  #first: LogMark | undefined;
  #highest: LogMark | undefined;
  #afterHighest: LogMark | undefined;
  #last: LogMark | undefined;
  /** The events around the file's first restart. */
  #restart: readonly (LogMark | undefined)[] | undefined;

  add(mark: LogMark): void {
    this.#first ??= mark;
    this.#last = mark;
    const highest = this.#highest;
    if (highest && mark.position < highest.position) {
      this.#afterHighest ??= mark;
      if (!this.#restart && goesBack(highest, mark)) this.#restart = [highest, this.#afterHighest, mark];
    } else {
      this.#highest = mark;
      this.#afterHighest = undefined;
    }
  }

  get marks(): LogMark[] {
    const marks = new Set([this.#first, ...(this.#restart ?? []), this.#highest, this.#afterHighest, this.#last]);
    return [...marks].filter((mark) => mark !== undefined);
  }
}

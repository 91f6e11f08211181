import { unescapeText } from "../spool-format.js";
import { LocalDates } from "./local-dates.js";
import { isMissing } from "./missing.js";
import { momentShape } from "./moment-shape.js";
import { NumberTally } from "./number-tally.js";
import { ValueShape } from "./shapes.js";
import { SPELLED, Spelling } from "./spelling.js";

const SAMPLE_BYTES = 120;
const MOST_LEADING_GAPS = 100;

/** A summary of the values seen in one column of one file. Adding a value twice changes nothing. */
export class ColumnProfile {
  shapes = 0;
  readonly numbers = new NumberTally();
  readonly localDates = new LocalDates();
  /** The first value that could only be text, in the spool's form. */
  firstWord: { readonly text: string; readonly line: number } | undefined;
  /** Tracked only for a column that identifies rows. */
  readonly spelling: Spelling | undefined;

  /** No further value is examined. */
  #isText = false;
  #leadingGaps = 0;

  constructor(identifies = false) {
    this.spelling = identifies ? new Spelling() : undefined;
  }

  get isText(): boolean {
    return this.#isText;
  }

  /** Adds a CSV field, which may be of any type. */
  addField(bytes: Buffer, start: number, end: number, line: number): void {
    if (this.#isText) return;
    const first = bytes[start] as number;
    const usual =
      first > 0x39
        ? booleanShape(bytes, start, end)
        : momentShape(bytes, start, end) || this.numbers.add(bytes, start, end, false);
    const shape = usual || this.localDates.add(bytes, start, end, line);
    if (shape === 0) this.addWord(bytes, start, end, line);
    else this.shapes |= shape;
    if (shape & SPELLED) this.spelling?.add(bytes, start, end, shape);
  }

  /**
   * Adds a JSON string. It is never a number or a boolean, but may be a date, since JSON has no other way to write one.
   */
  addString(bytes: Buffer, start: number, end: number, line: number): void {
    if (this.#isText) return;
    const shape = momentShape(bytes, start, end) || this.localDates.add(bytes, start, end, line);
    if (shape === 0) this.addWord(bytes, start, end, line);
    else this.shapes |= shape;
    if (shape & SPELLED) this.spelling?.add(bytes, start, end, shape);
  }

  addNumber(bytes: Buffer, start: number, end: number, line: number): void {
    if (this.#isText) return;
    const shape = this.numbers.add(bytes, start, end, true);
    if (shape === 0) this.addWord(bytes, start, end, line);
    else this.shapes |= shape;
  }

  addWord(bytes: Buffer, start: number, end: number, line: number): void {
    if (this.#isText) return;
    const text = bytes.toString("utf8", start, Math.min(end, start + SAMPLE_BYTES));
    this.shapes |= ValueShape.word;
    this.firstWord ??= { text, line };
    // A column may start with `n/a`, and only the values after that show whether it deserves a note.
    const isLeadingGap = this.shapes === ValueShape.word && isMissing(unescapeText(text));
    this.#isText = !isLeadingGap || ++this.#leadingGaps > MOST_LEADING_GAPS;
  }
}

function booleanShape(bytes: Buffer, start: number, end: number): number {
  const word = end - start === 4 ? "true" : "false";
  if (end - start !== word.length) return 0;
  for (let at = 0; at < word.length; at++) {
    if (((bytes[start + at] as number) | 0x20) !== word.charCodeAt(at)) return 0;
  }
  return ValueShape.boolean;
}

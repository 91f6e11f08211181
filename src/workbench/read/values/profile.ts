import { momentShape } from "./moment-shape.js";
import { NumberTally } from "./number-tally.js";
import { ValueShape } from "./shapes.js";
import { SPELLED, Spelling } from "./spelling.js";

const SAMPLE_BYTES = 120;

/** What every value of one column of one file has looked like. Seeing a value twice changes nothing. */
export class ColumnProfile {
  shapes = 0;
  readonly numbers = new NumberTally();
  /** The first value that was only text, in the spool's form. Nothing after it is examined. */
  firstWord: { readonly text: string; readonly line: number } | undefined;
  /** Only of a column that identifies rows. */
  readonly spelling: Spelling | undefined;

  constructor(identifies = false) {
    this.spelling = identifies ? new Spelling() : undefined;
  }

  /** A CSV field, which may be anything. */
  addField(bytes: Buffer, start: number, end: number, line: number): void {
    if (this.firstWord) return;
    const first = bytes[start] as number;
    const shape =
      first > 0x39
        ? booleanShape(bytes, start, end)
        : momentShape(bytes, start, end) || this.numbers.add(bytes, start, end, false);
    if (shape === 0) this.addWord(bytes, start, end, line);
    else this.shapes |= shape;
    if (shape & SPELLED) this.spelling?.add(bytes, start, end, shape);
  }

  /** A JSON string, which is never a number or a boolean. JSON has no other way to write a date. */
  addString(bytes: Buffer, start: number, end: number, line: number): void {
    if (this.firstWord) return;
    const shape = momentShape(bytes, start, end);
    if (shape === 0) this.addWord(bytes, start, end, line);
    else this.shapes |= shape;
    if (shape & SPELLED) this.spelling?.add(bytes, start, end, shape);
  }

  /** A JSON number. */
  addNumber(bytes: Buffer, start: number, end: number, line: number): void {
    if (this.firstWord) return;
    const shape = this.numbers.add(bytes, start, end, true);
    if (shape === 0) this.addWord(bytes, start, end, line);
    else this.shapes |= shape;
  }

  addWord(bytes: Buffer, start: number, end: number, line: number): void {
    this.shapes |= ValueShape.word;
    this.firstWord ??= { text: bytes.toString("utf8", start, Math.min(end, start + SAMPLE_BYTES)), line };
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

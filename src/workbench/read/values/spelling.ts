import { spellingOf } from "../../../domain/spelling.js";
import { isDigit, ValueShape } from "./shapes.js";

/** The shapes whose values have several spellings, of which a file nearly always uses one. */
export const SPELLED = ValueShape.boolean | ValueShape.date | ValueShape.timestamp | ValueShape.zoned | ValueShape.time;

const BOOLEANS: readonly (readonly [example: string, other: string])[] = [
  ["true", "false"],
  ["True", "False"],
  ["TRUE", "FALSE"],
];
const EXAMPLE_DIGITS = { date: "20010203040506", time: "040506", fraction: "123456789" };
/** Where a fraction of a second starts, with its point. */
const FRACTION_AT = { date: 19, time: 8 };
const POINT = 0x2e;
const ZERO = 0x30;

/** Finds whether a column's booleans, dates or times are all written alike, so that equal values have equal text. */
export class Spelling {
  /** The first value with example digits in place of its own, and without a fraction of a second. */
  #example: Buffer | undefined;
  /** Where the example's offset from UTC starts. From there on, digits must be the same too. */
  #offsetAt = 0;
  /** By the length of a fraction: the fewest digits that one of that length has before its trailing zeros. */
  readonly #fractions: number[] = [];
  #isMixed = false;

  /**
   * An example of how the column is spelled. Undefined if a value could be written in more than one way. If no text was
   * added, the column has JSON's booleans.
   */
  get example(): string | undefined {
    if (this.#isMixed) return undefined;
    const text = this.#example?.toString("latin1") ?? "true";
    const examples = this.#fractions.flatMap((needed, length) => {
      const fraction = length > 0 ? `.${EXAMPLE_DIGITS.fraction.slice(0, needed).padEnd(length, "0")}` : "";
      return text.slice(0, this.#offsetAt) + fraction + text.slice(this.#offsetAt);
    });
    return examples.length > 0 ? spellingOf(examples) : text;
  }

  add(bytes: Buffer, start: number, end: number, shape: number): void {
    if (this.#isMixed) return;
    if (shape & ValueShape.boolean) {
      const text = bytes.toString("latin1", start, end);
      const [example] = BOOLEANS.find((pair) => pair.includes(text)) ?? [];
      this.#example ??= Buffer.from(example ?? "");
      this.#isMixed = example !== this.example;
      return;
    }
    this.#example ??= this.#exampleOf(bytes.toString("latin1", start, end).replace(/\.\d+/, ""), shape);
    const example = this.#example;
    const fractionAt = shape & ValueShape.time ? FRACTION_AT.time : FRACTION_AT.date;
    const skipped = this.#addFraction(bytes, start + fractionAt, end);
    this.#isMixed = end - start - skipped !== example.length;
    for (let at = 0; at < example.length && !this.#isMixed; at++) {
      const byte = bytes[start + at + (at < fractionAt ? 0 : skipped)];
      this.#isMixed = byte !== example[at] && !(at < this.#offsetAt && isDigit(byte) && isDigit(example[at]));
    }
  }

  /** Records a fraction of a second, and returns its length in bytes, with its point. */
  #addFraction(bytes: Buffer, point: number, end: number): number {
    let [length, needed] = [0, 0];
    if (point < end && bytes[point] === POINT) {
      for (let at = point + 1; at < end && isDigit(bytes[at]); at++) {
        length++;
        if (bytes[at] !== ZERO) needed = length;
      }
    }
    this.#fractions[length] = Math.min(this.#fractions[length] ?? needed, needed);
    return length > 0 ? length + 1 : 0;
  }

  #exampleOf(text: string, shape: number): Buffer {
    this.#offsetAt = shape & ValueShape.zoned ? text.search(/(Z| UTC|[+-][\d:]+)$/) : text.length;
    const digits = [...(shape & ValueShape.time ? EXAMPLE_DIGITS.time : EXAMPLE_DIGITS.date)];
    const local = text.slice(0, this.#offsetAt).replace(/\d/g, () => digits.shift() ?? "0");
    return Buffer.from(local + text.slice(this.#offsetAt));
  }
}

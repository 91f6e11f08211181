import { MAX_COLUMNS } from "./limits.js";
import { ESCAPE, ESCAPED_AS, ROW_END, SEPARATOR } from "./spool-format.js";

/** Room for a row's three leading numbers, and for each field's separator and empty-string mark. */
const ROW_OVERHEAD = 64 + 6 * MAX_COLUMNS;

/** Rows in the spool's form, on their way to disk. Scanners write into `bytes` directly. */
export class RowBuffer {
  bytes: Buffer = Buffer.allocUnsafe(4 * ROW_OVERHEAD);
  /**
   * The end of the last whole row. Bytes beyond it belong to a row that hasn't been accepted, and may be overwritten.
   */
  length = 0;
  longest = 0;

  /** Makes room for a row made from at most `inputBytes`. This may replace `bytes`. */
  reserve(inputBytes: number): void {
    const needed = this.length + 2 * inputBytes + ROW_OVERHEAD;
    if (needed <= this.bytes.length) return;
    const larger = Buffer.allocUnsafe(Math.ceil(needed * 1.5));
    this.bytes.copy(larger, 0, 0, this.length);
    this.bytes = larger;
  }

  /** Starts a row by writing its leading fields, and returns where its first value goes. */
  begin(file: number, position: number, line: number): number {
    return this.#number(this.#number(this.#number(this.length, file), position), Math.max(line - position, 0));
  }

  /** Writes escaped text at `at`, and returns where it ends. */
  copy(at: number, input: Buffer, start: number, end: number): number {
    const bytes = this.bytes;
    let out = at;
    for (let from = start; from < end; from++) {
      const byte = input[from] as number;
      const letter = ESCAPED_AS[byte] as number;
      if (letter !== 0) bytes[out++] = ESCAPE;
      bytes[out++] = letter || byte;
    }
    return out;
  }

  /** Keeps the row being written, whose last field ends at `end`. */
  accept(end: number): void {
    this.bytes[end] = ROW_END;
    if (end - this.length > this.longest) this.longest = end - this.length;
    this.length = end + 1;
  }

  #number(at: number, value: number): number {
    let end = at + 1;
    for (let power = 10; power <= value; power *= 10) end++;
    for (let out = end - 1, rest = value; out >= at; out--) {
      const tens = Math.floor(rest / 10);
      this.bytes[out] = 0x30 + rest - tens * 10;
      rest = tens;
    }
    this.bytes[end] = SEPARATOR;
    return end + 1;
  }
}

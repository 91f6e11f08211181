import { isDigit } from "../values/shapes.js";

const NUMBER = /^[-+]?(\d[\d.,' \u00a0\u202f]*|[.,]\d+)$/;
const [COMMA, MINUS, POINT] = [0x2c, 0x2d, 0x2e];
/** A column's sum under a decimal point, its sum under a decimal comma, and how many of its numbers aren't 0. */
const SLOTS = 3;

/** A cell's number under a decimal point and under a decimal comma, without its currency. */
export function numbersOf(cell: string): [number, number] | undefined {
  const text = cell
    .replace(/\p{Sc}/gu, "")
    .trim()
    .replace(/^\((.*)\)$|^(.*)-$|^\u2212(.*)$/, "-$1$2$3");
  if (!NUMBER.test(text)) return undefined;
  return [Number(text.replace(/[^\d.-]/g, "")), Number(text.replace(/[^\d,-]/g, "").replace(",", "."))];
}

/** The sums of some rows' columns. Cells without a number count for nothing. */
export class ColumnSums {
  /** No cell has been added. */
  isEmpty = true;
  readonly #slots: number[];

  constructor(width: number) {
    this.#slots = new Array<number>(SLOTS * width).fill(0);
  }

  static of(width: number, parts: Iterable<ColumnSums>): ColumnSums {
    const sums = new ColumnSums(width);
    for (const part of parts) sums.include(part);
    return sums;
  }

  include(other: ColumnSums): void {
    this.isEmpty &&= other.isEmpty;
    for (let at = 0; at < this.#slots.length; at++) this.#raise(at, other.#slots[at] as number);
  }

  /** Adds a field in the spool's form. Plain numbers and plain text need no string. */
  addField(column: number, bytes: Buffer, start: number, end: number): void {
    this.isEmpty = false;
    const sign = bytes[start] === MINUS ? -1 : 1;
    let digits = 0;
    let point = 0;
    let comma = 0;
    for (let at = sign < 0 ? start + 1 : start; at < end; at++) {
      const byte = bytes[at] as number;
      if (isDigit(byte)) {
        digits = digits * 10 + byte - 0x30;
        point *= 10;
        comma *= 10;
      } else if (byte === POINT && point === 0) point = 1;
      else if (byte === COMMA && comma === 0) comma = 1;
      else {
        const isText = (byte > 0x39 && byte < 0x80) || (byte === MINUS && at > start + 1 && at < end - 1);
        if (!isText) this.addCell(column, bytes.toString("utf8", start, end));
        return;
      }
    }
    this.#add(column, (sign * digits) / (point || 1), (sign * digits) / (comma || 1));
  }

  addCell(column: number, cell: string): void {
    this.isEmpty = false;
    const numbers = numbersOf(cell);
    if (numbers) this.#add(column, ...numbers);
  }

  /** How many numbers other than 0 a column has. */
  addends(column: number): number {
    return this.#slots[SLOTS * column + 2] ?? 0;
  }

  /** Whether a cell has a column's sum. It may be rounded to the places that it shows, and so may amounts in cents. */
  isSum(column: number, cell: string): boolean {
    const numbers = numbersOf(cell);
    return [".", ","].some((mark, way) => {
      const [value, sum] = [numbers?.[way] ?? Number.NaN, this.#slots[SLOTS * column + way] ?? Number.NaN];
      const places = cell.split(mark)[1]?.replace(/\D/g, "").length ?? 0;
      const roundings = places > 1 ? 1 + Math.sqrt(this.addends(column)) : places;
      return Math.abs(value - sum) <= 0.5 * roundings * 10 ** -places + 1e-9 * Math.abs(sum);
    });
  }

  #add(column: number, underPoint: number, underComma: number): void {
    this.#raise(SLOTS * column, underPoint);
    this.#raise(SLOTS * column + 1, underComma);
    if (underPoint || underComma) this.#raise(SLOTS * column + 2, 1);
  }

  #raise(slot: number, amount: number): void {
    this.#slots[slot] = (this.#slots[slot] as number) + amount;
  }
}

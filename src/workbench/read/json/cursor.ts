import { MAX_DEPTH } from "../limits.js";
import { isDigit, ValueShape } from "../values/shapes.js";
import { JsonShape } from "./shape.js";

export const Byte = {
  quote: 0x22,
  comma: 0x2c,
  colon: 0x3a,
  openList: 0x5b,
  backslash: 0x5c,
  closeList: 0x5d,
  openObject: 0x7b,
  closeObject: 0x7d,
} as const;

/** The input ends inside a record. One instance serves, since it is thrown at the end of every chunk. */
export const OUT_OF_INPUT = new Error("out of input");
export const TOO_DEEP = new Error("too deep");

/** The text at the cursor is not JSON. The message says what was expected. */
export class Malformed extends Error {}

export type ValueKind = "null" | "string" | "bare" | "nested";

/**
 * Walks JSON as bytes, checking it and adding each value to a `JsonShape`. `JSON.parse` and DuckDB both read a number
 * into a double, and the streaming libraries make an object of every token.
 */
export class JsonCursor {
  input: Buffer = Buffer.alloc(0);
  at = 0;
  line = 1;
  /** The decoded text of the last string, if it had escapes. Otherwise the string's bytes are its text. */
  unescaped: string | undefined;
  #objects = 0;

  /** Skips white space and returns the next byte, or undefined at the end of the input. */
  peek(): number | undefined {
    const { input } = this;
    for (; this.at < input.length; this.at++) {
      const byte = input[this.at] as number;
      if (byte > 0x20) return byte;
      if (byte === 0x0d && this.at + 1 === input.length) return undefined;
      if (byte === 0x0a || (byte === 0x0d && input[this.at + 1] !== 0x0a)) this.line++;
      else if (byte !== 0x20 && byte !== 0x09 && byte !== 0x0d) return byte;
    }
    return undefined;
  }

  /** Like `peek`, but throws at the end of the input. For use inside a record. */
  next(): number {
    const byte = this.peek();
    if (byte === undefined) throw OUT_OF_INPUT;
    return byte;
  }

  /** Steps into a list or an object, or past it if it is empty. Returns whether it has an item. */
  enter(close: number): boolean {
    this.at++;
    if (this.next() !== close) return true;
    this.at++;
    return false;
  }

  /** Steps past what follows an item. Returns whether another comes. */
  more(close: number): boolean {
    const byte = this.next();
    if (byte !== Byte.comma && byte !== close) throw new Malformed(`a comma or ${String.fromCharCode(close)}`);
    this.at++;
    return byte === Byte.comma;
  }

  /** Steps past a key, and returns where its text starts. It ends one byte before the cursor. */
  key(): number {
    if (this.next() !== Byte.quote) throw new Malformed("a key in double quotes");
    const start = this.at + 1;
    this.string();
    return start;
  }

  /** Steps from a key to its value. */
  colon(): void {
    if (this.next() !== Byte.colon) throw new Malformed("a colon");
    this.at++;
    this.next();
  }

  /** The last string, which started at `start`. */
  text(start: number): string {
    return this.unescaped ?? this.input.toString("utf8", start, this.at - 1);
  }

  string(): void {
    const { input } = this;
    const start = this.at;
    let escapes = false;
    for (let at = start + 1; at < input.length; at++) {
      const byte = input[at] as number;
      if (byte === Byte.quote) {
        this.unescaped = escapes ? decodeString(input.toString("utf8", start, at + 1)) : undefined;
        this.at = at + 1;
        return;
      }
      if (byte < 0x20) throw new Malformed("a closing quote before the line break or control character");
      if (byte === Byte.backslash) {
        escapes = true;
        at++;
      }
    }
    throw OUT_OF_INPUT;
  }

  /** Adds the last string, which started at `start`, to a shape. */
  addString(shape: JsonShape, start: number): void {
    if (shape.scalars.firstWord) return;
    if (this.unescaped === undefined) {
      shape.scalars.addString(this.input, start, this.at - 1, this.line);
    } else {
      const bytes = Buffer.from(this.unescaped);
      shape.scalars.addString(bytes, 0, bytes.length, this.line);
    }
  }

  /** Steps past a value. Without a shape it is only checked. */
  value(shape: JsonShape | undefined, depth: number): ValueKind {
    const byte = this.next();
    if (byte === Byte.quote) {
      const start = this.at + 1;
      this.string();
      if (shape) this.addString(shape, start);
      return "string";
    }
    if (byte !== Byte.openList && byte !== Byte.openObject) return this.#bare(shape, depth);
    if (depth >= MAX_DEPTH) throw TOO_DEEP;
    const regular = shape?.column.irregular ? undefined : shape;
    if (byte === Byte.openList) this.#list(regular, depth + 1);
    else this.#object(regular, depth + 1);
    return "nested";
  }

  #list(shape: JsonShape | undefined, depth: number): void {
    if (shape) shape.element ??= new JsonShape(shape.column);
    for (let more = this.enter(Byte.closeList); more; more = this.more(Byte.closeList)) {
      this.value(shape?.element, depth);
    }
  }

  #object(shape: JsonShape | undefined, depth: number): void {
    if (shape) shape.members ??= new Map();
    const serial = this.#objects++;
    let position = 0;
    for (let more = this.enter(Byte.closeObject); more; more = this.more(Byte.closeObject), position++) {
      const start = this.key();
      let member = shape?.keys.get(position, this.input, start, this.at - 1);
      if (shape && !member) {
        member = shape.member(this.text(start));
        if (member) shape.keys.set(position, this.input.subarray(start, this.at - 1), member);
      }
      if (shape && (!member || member.seenIn === serial)) shape.column.irregular = true;
      if (member) member.seenIn = serial;
      this.colon();
      this.value(member?.shape, depth);
    }
  }

  /** Steps past a number or a keyword. It accepts `NaN` and `Infinity`, which JSON lacks but Python writes. */
  #bare(shape: JsonShape | undefined, depth: number): ValueKind {
    const { input, at: start } = this;
    let end = start;
    while (end < input.length && IN_BARE_VALUE[input[end] as number]) end++;
    if (end === input.length) throw OUT_OF_INPUT;

    const first = input[start] === 0x2d ? start + 1 : start;
    if (isDigit(input[first])) {
      if (numberEnd(input, first) !== end) throw new Malformed("a number as JSON writes it");
      shape?.scalars.addNumber(input, start, end, this.line);
      if (shape && depth > 0 && !isShortInteger(input, start, end)) shape.column.mustQuoteNumbers = true;
    } else {
      const keyword = KEYWORDS.find(([word]) => spells(input, start, end, word));
      if (!keyword) throw new Malformed("a value");
      if (shape) shape.scalars.shapes |= keyword[1];
      if (shape && keyword[1] === ValueShape.nonFinite) shape.column.mustQuoteNumbers = true;
    }
    this.at = end;
    return input[start] === 0x6e ? "null" : "bare";
  }
}

const IN_BARE_VALUE = Uint8Array.from({ length: 256 }, (_, byte) => Number(/[\w.+-]/.test(String.fromCharCode(byte))));

const KEYWORDS: readonly (readonly [word: string, shape: number])[] = [
  ["null", 0],
  ["true", ValueShape.boolean],
  ["false", ValueShape.boolean],
  ["NaN", ValueShape.nonFinite],
  ["Infinity", ValueShape.nonFinite],
  ["-Infinity", ValueShape.nonFinite],
];

function spells(input: Buffer, start: number, end: number, word: string): boolean {
  if (end - start !== word.length) return false;
  for (let at = start; at < end; at++) if (input[at] !== word.charCodeAt(at - start)) return false;
  return true;
}

/** Where the unsigned number at `start` stops following JSON's grammar. */
function numberEnd(input: Buffer, start: number): number {
  let at = input[start] === 0x30 ? start + 1 : digitsEnd(input, start);
  if (input[at] === 0x2e && isDigit(input[at + 1])) at = digitsEnd(input, at + 1);
  if (input[at] !== 0x65 && input[at] !== 0x45) return at;
  const exponent = input[at + 1] === 0x2b || input[at + 1] === 0x2d ? at + 2 : at + 1;
  return isDigit(input[exponent]) ? digitsEnd(input, exponent) : at;
}

function digitsEnd(input: Buffer, start: number): number {
  let at = start;
  while (isDigit(input[at])) at++;
  return at;
}

function isShortInteger(input: Buffer, start: number, end: number): boolean {
  const negativeZero = input[start] === 0x2d && input[start + 1] === 0x30;
  return end - start <= 18 && !negativeZero && digitsEnd(input, start + 1) === end;
}

function decodeString(json: string): string {
  let text: string;
  try {
    text = JSON.parse(json);
  } catch {
    throw new Malformed("a string whose backslashes start valid escapes");
  }
  if (/\p{Surrogate}/u.test(text)) throw new Malformed("a string without half of a surrogate pair");
  return text;
}

// Values in COPY's binary format, from DuckDB's own. The server takes them at half the cost of their text.

import { sqlType } from "../../src/domain/column-type.js";
import type { ColumnType } from "../../src/domain/type-model.js";
import type { RawColumn } from "../../src/workbench/session/raw-chunk.js";
import { encoded } from "./encode.js";
import { pgType } from "./share-types.js";

/** How the values of one type are sent. */
export interface BinaryForm {
  /** DuckDB's SQL for a value, under the type whose layout `writer` reads. */
  select(value: string): string;
  writer(column: RawColumn): ValueWriter;
}

/** Writes the values of one column of one chunk. */
export interface ValueWriter {
  /** No value takes more bytes. */
  readonly longest: number;
  /** Writes a value that isn't NULL, and gives its length. */
  write(row: number, out: DataView, at: number): number;
}

/** Converts the value at `from` in DuckDB's memory. */
type Convert = (values: DataView, from: number, out: DataView, at: number) => void;

const WORD = 2 ** 32;
const MAX_INT32 = 2 ** 31 - 1;
const MIN_INT32 = -(2 ** 31);
/** DuckDB counts from 1970, and PostgreSQL from 2000. */
const EPOCH_DAYS = 10_957;
const EPOCH_MICROSECONDS = EPOCH_DAYS * 86_400_000_000;
const [EPOCH_HIGH, EPOCH_LOW] = [Math.floor(EPOCH_MICROSECONDS / WORD), EPOCH_MICROSECONDS % WORD];
const NUMERIC_NEGATIVE = 0x4000;

const copy8: Convert = (values, from, out, at) => out.setUint8(at, values.getUint8(from));
const swap16: Convert = (values, from, out, at) => out.setInt16(at, values.getInt16(from, true));
const swap32: Convert = (values, from, out, at) => out.setInt32(at, values.getInt32(from, true));
const swap64: Convert = (values, from, out, at) => {
  out.setInt32(at, values.getInt32(from + 4, true));
  out.setInt32(at + 4, values.getInt32(from, true));
};

/** By the name that `pgType` gives. */
const FIXED_FORMS: Readonly<Record<string, BinaryForm>> = {
  boolean: fixed("BOOLEAN", 1, copy8),
  smallint: fixed("SMALLINT", 2, swap16),
  integer: fixed("INTEGER", 4, swap32),
  bigint: fixed("BIGINT", 8, swap64),
  real: fixed("FLOAT", 4, swap32),
  "double precision": fixed("DOUBLE", 8, swap64),
  date: fixed("DATE", 4, date),
  "time without time zone": fixed("TIME", 8, swap64),
  "timestamp without time zone": fixed("TIMESTAMP", 8, timestamp),
  "timestamp with time zone": fixed("TIMESTAMPTZ", 8, timestamp),
};

/** Undefined for arrays, intervals and zoned times, which go as text. */
export function binaryFormOf(type: ColumnType): BinaryForm | undefined {
  const name = pgType(type);
  if (name === "text" || name === "json") return bytes((value) => `CAST(${encoded(value, type)} AS VARCHAR)`);
  if (name === "bytea" || name === "uuid") return bytes((value) => `CAST(CAST(${value} AS ${sqlType(type)}) AS BLOB)`);
  const [, precision, scale] = /^numeric\((\d+),(\d+)\)$/.exec(name) ?? [];
  return precision ? numeric(Number(precision), Number(scale)) : FIXED_FORMS[name];
}

function fixed(sql: string, width: number, convert: Convert, length: number = width): BinaryForm {
  return {
    select: (value) => `CAST(${value} AS ${sql})`,
    writer(column): ValueWriter {
      const values = column.values(width);
      return {
        longest: length,
        write(row, out, at): number {
          convert(values, row * width, out, at);
          return length;
        },
      };
    },
  };
}

function bytes(select: BinaryForm["select"]): BinaryForm {
  return {
    select,
    writer(column): ValueWriter {
      const strings = column.strings();
      let longest = 0;
      for (let row = 0; row < column.rows; row++) longest = Math.max(longest, strings.length(row));
      return { longest, write: (row, out, at) => strings.copy(row, out, at) };
    },
  };
}

/** A date too early for 32 bits becomes one that the server refuses, rather than wrap around. */
function date(values: DataView, from: number, out: DataView, at: number): void {
  const days = values.getInt32(from, true);
  if (Math.abs(days) === MAX_INT32) out.setInt32(at, days > 0 ? MAX_INT32 : MIN_INT32);
  else out.setInt32(at, Math.max(days - EPOCH_DAYS, MIN_INT32 + 1));
}

/** As `date`, in two words of 32 bits. DuckDB's -infinity is 1 above PostgreSQL's. */
function timestamp(values: DataView, from: number, out: DataView, at: number): void {
  let [high, low] = [values.getInt32(from + 4, true), values.getUint32(from, true)];
  if (high === MIN_INT32 && low === 1) low = 0;
  else if (high !== MAX_INT32 || low !== WORD - 1) {
    high = Math.max(high - EPOCH_HIGH - (low < EPOCH_LOW ? 1 : 0), MIN_INT32 + 1);
    low -= EPOCH_LOW;
  }
  out.setInt32(at, high);
  out.setUint32(at + 4, low >>> 0);
}

/**
 * DuckDB has an integer without the point. PostgreSQL takes a header, and then digits of base 10,000 on either side of
 * the point. Every value gets as many digits as its type has room for, since the server strips the zeros.
 */
function numeric(precision: number, scale: number): BinaryForm {
  const isWide = precision > 18;
  const whole = Math.ceil((precision - scale) / 4);
  const digits = whole + Math.ceil(scale / 4);
  const lastBase = 10 ** (scale % 4 || 4);
  const words = new Uint32Array(isWide ? 4 : 2);
  const convert: Convert = (values, from, out, at) => {
    const isNegative = readMagnitude(values, from, words);
    out.setInt16(at, digits);
    out.setInt16(at + 2, whole - 1);
    out.setInt16(at + 4, isNegative ? NUMERIC_NEGATIVE : 0);
    out.setInt16(at + 6, scale);
    for (let digit = digits - 1, base = lastBase; digit >= 0; digit--, base = 10_000) {
      out.setInt16(at + 8 + 2 * digit, divide(words, base) * (10_000 / base));
    }
  };
  const form = fixed(`DECIMAL(${isWide ? 38 : 18}, ${scale})`, words.byteLength, convert, 8 + 2 * digits);
  // The first cast fails for a value that has more digits than there is room for.
  return { ...form, select: (value) => form.select(`CAST(${value} AS DECIMAL(${precision}, ${scale}))`) };
}

/** Puts a signed integer's magnitude in `words`, the lowest first, and says whether it is negative. */
function readMagnitude(values: DataView, from: number, words: Uint32Array): boolean {
  const isNegative = values.getInt8(from + words.byteLength - 1) < 0;
  for (let at = 0, carry = 1; at < words.length; at++) {
    const word = values.getUint32(from + 4 * at, true);
    words[at] = isNegative ? ~word + carry : word;
    if (word !== 0) carry = 0;
  }
  return isNegative;
}

/** Divides `words` in place, and gives the remainder. */
function divide(words: Uint32Array, divisor: number): number {
  let remainder = 0;
  for (let at = words.length - 1; at >= 0; at--) {
    const dividend = remainder * WORD + (words[at] as number);
    if (dividend === 0) continue;
    const quotient = Math.floor(dividend / divisor);
    words[at] = quotient;
    remainder = dividend - quotient * divisor;
  }
  return remainder;
}

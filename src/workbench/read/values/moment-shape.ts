import { isDigit, ValueShape } from "./shapes.js";

const DASH = 0x2d;
const SLASH = 0x2f;
const COLON = 0x3a;
const POINT = 0x2e;
const DAYS_IN_MONTH = [0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

/** The shape of a date, a timestamp or a time of day, written largest unit first; or 0. */
export function momentShape(bytes: Buffer, start: number, end: number): number {
  if (end - start < 8) return 0;
  if (bytes[start + 2] === COLON) {
    const shape = clockShape(bytes, start, end);
    return shape & ValueShape.timestamp ? shape ^ (ValueShape.timestamp | ValueShape.time) : 0;
  }
  const mark = bytes[start + 4];
  if (end - start < 10 || (mark !== DASH && mark !== SLASH) || bytes[start + 7] !== mark) return 0;
  const year = pair(bytes, start) * 100 + pair(bytes, start + 2);
  const month = pair(bytes, start + 5);
  const day = pair(bytes, start + 8);
  if (year < 1 || year > 9999 || month > 12 || day < 1) return 0;
  if (day > (DAYS_IN_MONTH[month] as number) && !(month === 2 && day === 29 && isLeap(year))) return 0;

  const distant = year < 1678 || year > 2261 ? ValueShape.distant : 0;
  if (end - start === 10) return ValueShape.date | distant;
  const between = bytes[start + 10];
  if (end - start < 16 || (between !== 0x20 && between !== 0x54)) return 0;
  const shape = clockShape(bytes, start + 11, end);
  return shape && shape | distant;
}

/** `HH:MM`, with optional seconds, fraction and offset. */
function clockShape(bytes: Buffer, start: number, end: number): number {
  if (pair(bytes, start) > 23 || bytes[start + 2] !== COLON || pair(bytes, start + 3) > 59) return 0;
  let at = start + 5;
  let precision = 0;
  if (at + 3 <= end && bytes[at] === COLON) {
    if (pair(bytes, at + 1) > 59) return 0;
    at += 3;
    if (at + 1 < end && bytes[at] === POINT && isDigit(bytes[at + 1])) {
      const first = ++at;
      for (; at < end && isDigit(bytes[at]); at++) {
        if (at - first >= 9) return 0;
        if (at - first >= 6 && bytes[at] !== 0x30) precision = ValueShape.nanoseconds;
      }
    }
  }
  if (at === end) return ValueShape.timestamp | precision;
  return isOffset(bytes, at, end) ? ValueShape.zoned | precision : 0;
}

function isOffset(bytes: Buffer, start: number, end: number): boolean {
  const length = end - start;
  const sign = bytes[start];
  if (length === 1) return sign === 0x5a;
  if (length === 4) return bytes.toString("latin1", start, end) === " UTC";
  if ((sign !== 0x2b && sign !== DASH) || length < 3 || pair(bytes, start + 1) > 15) return false;
  if (length === 3) return true;
  return (length === 5 || (length === 6 && bytes[start + 3] === COLON)) && pair(bytes, end - 2) <= 59;
}

/** Two digits as a number. Anything else gives 10,000, which fails every range check. */
function pair(bytes: Buffer, at: number): number {
  const tens = (bytes[at] as number) - 0x30;
  const ones = (bytes[at + 1] as number) - 0x30;
  return tens >= 0 && tens <= 9 && ones >= 0 && ones <= 9 ? tens * 10 + ones : 10_000;
}

function isLeap(year: number): boolean {
  return year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0);
}

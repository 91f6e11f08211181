// Names of one date may be parts of one snapshot, or each a whole one. In `full_20260105_2.csv` the number may be a part, a
// version or an hour, and in `full_20260105_eu.csv` the word may be a region or a remark.
import { DATE_IN_KEY } from "./key-dates.js";
import { STILL_FOR } from "./ready-markers.js";
import type { SourceFile } from "./source-file.js";

export const SAME_DATE_SNAPSHOTS = ["parts", "separate"] as const;
export type SameDateSnapshots = (typeof SAME_DATE_SNAPSHOTS)[number];

const LAST_NUMBER = /^(.*[^-_. (/])[-_. (]+(\d{1,6})(?:[-_.)][^/]*)?$/;
const VERSION_WORD = /(?<![a-z])(?:v|ver|version|rev|revision)$/i;
const VERSION = /(?<![a-z])(?:v|ver|version|rev|revision)[-_=. ]?\d+/gi;
/** Lower numbers, such as `0002` and `0003`, are likelier to be parts than times of day. */
const LOWEST_PLAIN_TIME = 5;

type Timed = Pick<SourceFile, "key" | "modified">;

interface NumberedKey {
  /** What comes before the number, or without one before the extension. */
  readonly stem: string;
  readonly number?: number;
  /** Whether the number can be read as a time of day with its minutes, or as the end of one. */
  readonly isTime: boolean;
}

/** Undefined for a key without a date. */
export function numberedKey(key: string): NumberedKey | undefined {
  const date = DATE_IN_KEY.exec(key);
  if (!date) return undefined;
  const dateEnd = date.index + date[0].length;
  const [, stem = "", digits] = LAST_NUMBER.exec(key) ?? [];
  if (DATE_IN_KEY.test(stem) && !VERSION_WORD.test(stem))
    return { stem, number: Number(digits), isTime: dateEnd > stem.length };
  return { stem: key.slice(0, dateEnd) + key.slice(dateEnd).replace(/\.[a-z][^/]*$/i, ""), isTime: false };
}

/** Whether a file's number is one that parts start with, so that others may follow it. */
export function mayBeFirstPart(key: string): boolean {
  const found = numberedKey(key);
  return found?.number === 1 || (found?.number === 0 && !found.isTime);
}

/** What the keys of all parts of a date start with. Undefined for a key without a date. */
export function upToDate(key: string): string | undefined {
  const [date, stem] = [DATE_IN_KEY.exec(key), numberedKey(key)?.stem];
  if (!date || stem === undefined) return undefined;
  const end = Math.min(date.index + date[0].length, stem.length);
  return key.slice(0, key[end] === "/" ? end + 1 : end);
}

/** Whether two snapshots have one date, and names that differ by more than a version, or a file's by more than a number. */
export function differInWords(a: string, b: string): boolean {
  const [dateOfA, dateOfB] = [a, b].map((name) => DATE_IN_KEY.exec(name)?.slice(1).join(""));
  const wordsOf = (name: string): string =>
    name
      .replace(VERSION, "")
      .replace(DATE_IN_KEY, "")
      .replace(/\.[a-z][^/]*$/i, "")
      .replace(name.endsWith("/") ? /[^\p{L}\d]/gu : /\P{L}/gu, "");
  return dateOfA !== undefined && dateOfA === dateOfB && wordsOf(a) !== wordsOf(b);
}

/** Those of `others` that may be numbered parts of one snapshot with `newest`, as far as names and times tell. */
export function possibleParts(newest: Timed, others: readonly Timed[]): Timed[] {
  const stem = numberedKey(newest.key)?.stem;
  const alike = stem === undefined ? [] : others.filter(({ key }) => numberedKey(key)?.stem === stem);
  const keys = [newest, ...alike].flatMap(({ key }) => numberedKey(key) ?? []);
  const numbers = new Set(keys.map(({ number = 0 }) => number));
  if (numbers.size < 2) return [];
  if (numbers.has(1) && (numbers.has(0) || numbers.has(2))) return alike;
  const areTimes =
    keys.every(({ number, isTime }) => isTime || number === undefined) &&
    [...numbers].some((number) => number >= LOWEST_PLAIN_TIME);
  return areTimes ? [] : alike.filter(({ modified }) => Math.abs(modified - newest.modified) < STILL_FOR);
}

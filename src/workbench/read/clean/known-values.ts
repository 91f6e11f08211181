// Patterns for the values that would change nothing about a column's type, given the values that it has had.
// They cover the usual spellings only. Any other value goes to the scanner.

import { MAX_PRECISION } from "../../../domain/type-model.js";
import type { ColumnProfile } from "../values/profile.js";
import { type DigitCounts, ValueShape } from "../values/shapes.js";

/** An integer with more digits may not fit in 64 bits. */
const MOST_INTEGER_DIGITS = 18;

const DAY_OF_ANY_YEAR = String.raw`(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)|(?:0[13578]|1[02])-31`;
const DATE = String.raw`(?:19|20)(?:\d\d-(?:${DAY_OF_ANY_YEAR})|(?:0[48]|[2468][048]|[13579][26])-02-29)`;
const SECONDS = String.raw`(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d`;
const CLOCK = String.raw`${SECONDS}(?:\.\d{1,6})?`;
const OFFSET = String.raw`(?:Z|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?)`;

const MOMENTS: readonly (readonly [shape: number, pattern: string])[] = [
  [ValueShape.date, DATE],
  [ValueShape.timestamp, `${DATE}[ T]${CLOCK}`],
  [ValueShape.zoned, `${DATE}[ T]${CLOCK}${OFFSET}`],
  [ValueShape.time, CLOCK],
];

/** For a column that identifies rows, by its `Spelling`'s example: the values that are spelled that way. */
const SPELLED_MOMENTS: ReadonlyMap<string | undefined, string> = new Map([
  ["2001-02-03", DATE],
  ["2001-02-03 04:05:06", `${DATE} ${SECONDS}`],
  ["2001-02-03T04:05:06", `${DATE}T${SECONDS}`],
  ["2001-02-03T04:05:06Z", `${DATE}T${SECONDS}Z`],
]);
const BOOLEANS: ReadonlyMap<string | undefined, string> = new Map([
  ["true", "true|false"],
  ["True", "True|False"],
  ["TRUE", "TRUE|FALSE"],
]);

/**
 * Whether a decimal can hold the column's numbers. Past that, its type depends on whether a double can hold each of them,
 * which no pattern tells.
 */
export function fitsDecimal({ numbers }: ColumnProfile): boolean {
  return [numbers.withPoint, numbers.withComma].every(({ digits, scale }) => digits + scale <= MAX_PRECISION);
}

/** Numbers with no more digits than the column has had. `marks` are the decimal separators to allow. */
export function knownNumbers({ shapes, numbers }: ColumnProfile, marks: readonly string[]): string[] {
  const { withPoint, withComma } = numbers;
  const digits = Math.min(withPoint.digits, withComma.digits, MOST_INTEGER_DIGITS);
  // Once a column has shown its decimal separator, `1.234` and `1,234` are no longer in doubt.
  return [
    ...(shapes & ValueShape.point && marks.includes(".") ? fractions(withPoint, String.raw`\.`) : []),
    ...(shapes & ValueShape.comma && marks.includes(",") ? fractions(withComma, ",") : []),
    ...(shapes & ValueShape.integer ? [`-?${upToDigits(digits)}|0`] : []),
  ];
}

export function knownMoments({ shapes, spelling }: ColumnProfile): string[] {
  if (!spelling) return MOMENTS.flatMap(([shape, pattern]) => (shapes & shape ? pattern : []));
  return [SPELLED_MOMENTS.get(spelling.example) ?? []].flat();
}

/** Booleans as text spells them. */
export function knownBooleans({ shapes, spelling }: ColumnProfile): string[] {
  if (!(shapes & ValueShape.boolean)) return [];
  return spelling ? [BOOLEANS.get(spelling.example) ?? []].flat() : [...BOOLEANS.values()];
}

function fractions({ digits, scale }: DigitCounts, mark: string): string[] {
  return scale > 0 ? [String.raw`-?(?:${digits > 0 ? `${upToDigits(digits)}|` : ""}0)${mark}\d{1,${scale}}`] : [];
}

/** Looking ahead is quicker than counting. */
function upToDigits(count: number): string {
  return String.raw`(?!\d{${count + 1}})[1-9]\d*`;
}

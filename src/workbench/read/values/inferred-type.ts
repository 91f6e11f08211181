import { type ColumnType, MAX_PRECISION, TEXT, UNKNOWN } from "../../../domain/type-model.js";
import type { ColumnProfile } from "./profile.js";
import { type DigitCounts, ValueShape } from "./shapes.js";

/** How a column's numbers are written: as SQL reads them, with thousands commas, or with a decimal comma. */
export type Notation = "plain" | "grouped" | "comma";

/** What a file says about its decimal separator, outside the column in question. */
export interface NumberHints {
  readonly setting?: "." | ",";
  /** Commas separate the fields, so a quoted `1,5` may well be a list. */
  readonly commaDelimited?: boolean;
  /** Some column has a value that can only have a decimal comma. */
  readonly commaSeen?: boolean;
  /** The share holds the column as doubles, so digits beyond those that a double needs may be dropped. */
  readonly heldAsDouble?: boolean;
}

/** The type that holds all of a column's values exactly, and how to parse their text. */
export interface InferredType {
  readonly type: ColumnType;
  readonly notation: Notation;
  /** The column holds numbers, but stays text because their separators can be read in two ways. */
  readonly doubtful?: true;
  /** Set if some numbers have an exponent: "odd" if any is a `ValueShape.oddExponent`. */
  readonly exponents?: "usual" | "odd";
}

const EITHER = ValueShape.integer | ValueShape.pointOrGroup | ValueShape.commaOrGroup;
const TRAITS =
  ValueShape.grouped |
  ValueShape.huge |
  ValueShape.beyondDouble |
  ValueShape.nanoseconds |
  ValueShape.distant |
  ValueShape.exponent |
  ValueShape.oddExponent |
  ValueShape.longDouble |
  ValueShape.negativeZero;
const WITH_POINT = EITHER | ValueShape.point | ValueShape.commaGroups | ValueShape.nonFinite;
const WITH_COMMA = EITHER | ValueShape.comma | ValueShape.pointGroups;

const AS_TEXT: InferredType = { type: TEXT, notation: "plain" };
const DOUBTFUL: InferredType = { ...AS_TEXT, doubtful: true };

export function inferType(profile: ColumnProfile, hints: NumberHints): InferredType {
  const inference = typeAndNotation(profile, hints);
  if (!(profile.shapes & ValueShape.exponent)) return inference;
  return { ...inference, exponents: profile.shapes & ValueShape.oddExponent ? "odd" : "usual" };
}

function typeAndNotation(profile: ColumnProfile, hints: NumberHints): InferredType {
  const kinds = profile.shapes & ~TRAITS;
  if (kinds === 0) return { type: UNKNOWN, notation: "plain" };
  const withPoint = (kinds & ~WITH_POINT) === 0;
  const withComma = (kinds & ~WITH_COMMA) === 0;
  if (!withPoint && !withComma) {
    const type = otherType(kinds, profile.shapes);
    // The notation of text matters only if `columns` asks for a number.
    return { type, notation: type.kind === "text" && hints.commaSeen ? "comma" : "plain" };
  }
  if (kinds === ValueShape.integer) return withDecimalPoint(profile, hints);

  if (hints.setting === ".") return withPoint ? withDecimalPoint(profile, hints) : AS_TEXT;
  if (hints.setting === ",") return withComma ? withDecimalComma(profile, hints) : AS_TEXT;
  if (kinds & (ValueShape.point | ValueShape.nonFinite)) return withDecimalPoint(profile, hints);
  if (kinds & ValueShape.comma) return hints.commaDelimited ? DOUBTFUL : withDecimalComma(profile, hints);
  if ((kinds & ~ValueShape.integer) === ValueShape.pointOrGroup)
    return hints.commaSeen ? DOUBTFUL : withDecimalPoint(profile, hints);
  return (kinds & ~ValueShape.integer) === ValueShape.commaOrGroup && hints.commaSeen
    ? withDecimalComma(profile, hints)
    : DOUBTFUL;
}

/** Whether a column shows that its file writes decimal commas. */
export function showsDecimalComma({ shapes }: ColumnProfile): boolean {
  return (shapes & ValueShape.comma) !== 0 && (shapes & ~TRAITS & ~WITH_COMMA) === 0;
}

function withDecimalPoint({ shapes, numbers }: ColumnProfile, hints: NumberHints): InferredType {
  const grouped = shapes & (ValueShape.grouped | ValueShape.commaOrGroup | ValueShape.commaGroups);
  const fractional = shapes & (ValueShape.point | ValueShape.pointOrGroup | ValueShape.nonFinite);
  return {
    type: numberType(shapes, numbers.withPoint, fractional !== 0, hints),
    notation: grouped ? "grouped" : "plain",
  };
}

function withDecimalComma({ shapes, numbers }: ColumnProfile, hints: NumberHints): InferredType {
  const fractional = shapes & (ValueShape.comma | ValueShape.commaOrGroup);
  return { type: numberType(shapes, numbers.withComma, fractional !== 0, hints), notation: "comma" };
}

function numberType(
  shapes: number,
  { digits, scale }: DigitCounts,
  fractional: boolean,
  hints: NumberHints,
): ColumnType {
  if (!fractional && !(shapes & ValueShape.huge))
    return { kind: "integer", bits: 64, signed: true, digits, inferred: true };
  if (digits + scale <= MAX_PRECISION && !(shapes & ValueShape.nonFinite)) {
    return { kind: "decimal", digits, scale, inferred: true };
  }
  const inexact = ValueShape.beyondDouble | (hints.heldAsDouble ? 0 : ValueShape.longDouble);
  return fractional && !(shapes & inexact) ? { kind: "float", bits: 64 } : TEXT;
}

function otherType(kinds: number, shapes: number): ColumnType {
  const unit = shapes & ValueShape.nanoseconds ? "ns" : "us";
  const distant = shapes & ValueShape.distant ? { distant: true as const } : undefined;
  if (kinds === ValueShape.boolean) return { kind: "boolean" };
  if (kinds === ValueShape.time) return { kind: "time", zoned: false, unit };
  if (kinds === ValueShape.date) return { kind: "date", ...distant };
  const zoned = kinds === ValueShape.zoned;
  if ((!zoned && (kinds & ~ValueShape.date) !== ValueShape.timestamp) || (unit === "ns" && distant)) return TEXT;
  return { kind: "timestamp", zoned, unit, ...distant };
}

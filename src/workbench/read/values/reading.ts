import { type ColumnType, MAX_PRECISION, TEXT, UNKNOWN } from "../../../domain/type-model.js";
import type { Profile } from "./profile.js";
import { type Extent, Shape } from "./shapes.js";

/** How a column's numbers are written: as SQL reads them, with thousands commas, or with a decimal comma. */
export type Notation = "plain" | "grouped" | "comma";

/** What a file says about its decimal separator, outside the column in question. */
export interface NumberHints {
  readonly setting?: "." | ",";
  /** Commas separate the fields, so a quoted `1,5` may well be a list. */
  readonly commaDelimited?: boolean;
  /** Some column has a value that can only have a decimal comma. */
  readonly commaSeen?: boolean;
  /** The share has the column as doubles, so a double's needless digits may go. */
  readonly heldAsDouble?: boolean;
}

/** The type that loses nothing of a column, and how to get there from its text. */
export interface Reading {
  readonly type: ColumnType;
  readonly notation: Notation;
  /** It holds numbers, but is text because their separators can be read in two ways. */
  readonly doubtful?: true;
  /** Some of its numbers have an exponent, and if any is a `Shape.oddExponent`, this is "odd". */
  readonly exponents?: "usual" | "odd";
}

const EITHER = Shape.integer | Shape.pointOrGroup | Shape.commaOrGroup;
const TRAITS =
  Shape.grouped |
  Shape.huge |
  Shape.beyondDouble |
  Shape.nanoseconds |
  Shape.distant |
  Shape.exponent |
  Shape.oddExponent |
  Shape.longDouble |
  Shape.negativeZero;
const WITH_POINT = EITHER | Shape.point | Shape.commaGroups | Shape.nonFinite;
const WITH_COMMA = EITHER | Shape.comma | Shape.pointGroups;

const AS_TEXT: Reading = { type: TEXT, notation: "plain" };
const DOUBTFUL: Reading = { ...AS_TEXT, doubtful: true };

export function readingOf(profile: Profile, hints: NumberHints): Reading {
  const reading = typedReading(profile, hints);
  if (!(profile.shapes & Shape.exponent)) return reading;
  return { ...reading, exponents: profile.shapes & Shape.oddExponent ? "odd" : "usual" };
}

function typedReading(profile: Profile, hints: NumberHints): Reading {
  const kinds = profile.shapes & ~TRAITS;
  if (kinds === 0) return { type: UNKNOWN, notation: "plain" };
  const withPoint = (kinds & ~WITH_POINT) === 0;
  const withComma = (kinds & ~WITH_COMMA) === 0;
  if (!withPoint && !withComma) {
    const type = otherType(kinds, profile.shapes);
    // The notation of text matters only if `columns` asks for a number.
    return { type, notation: type.kind === "text" && hints.commaSeen ? "comma" : "plain" };
  }
  if (kinds === Shape.integer) return pointReading(profile, hints);

  if (hints.setting === ".") return withPoint ? pointReading(profile, hints) : AS_TEXT;
  if (hints.setting === ",") return withComma ? commaReading(profile, hints) : AS_TEXT;
  if (kinds & (Shape.point | Shape.nonFinite)) return pointReading(profile, hints);
  if (kinds & Shape.comma) return hints.commaDelimited ? DOUBTFUL : commaReading(profile, hints);
  if ((kinds & ~Shape.integer) === Shape.pointOrGroup) return hints.commaSeen ? DOUBTFUL : pointReading(profile, hints);
  return (kinds & ~Shape.integer) === Shape.commaOrGroup && hints.commaSeen ? commaReading(profile, hints) : DOUBTFUL;
}

/** Whether a column shows that its file writes decimal commas. */
export function showsDecimalComma({ shapes }: Profile): boolean {
  return (shapes & Shape.comma) !== 0 && (shapes & ~TRAITS & ~WITH_COMMA) === 0;
}

function pointReading({ shapes, numbers }: Profile, hints: NumberHints): Reading {
  const grouped = shapes & (Shape.grouped | Shape.commaOrGroup | Shape.commaGroups);
  const fractional = shapes & (Shape.point | Shape.pointOrGroup | Shape.nonFinite);
  return {
    type: numberType(shapes, numbers.withPoint, fractional !== 0, hints),
    notation: grouped ? "grouped" : "plain",
  };
}

function commaReading({ shapes, numbers }: Profile, hints: NumberHints): Reading {
  const fractional = shapes & (Shape.comma | Shape.commaOrGroup);
  return { type: numberType(shapes, numbers.withComma, fractional !== 0, hints), notation: "comma" };
}

function numberType(shapes: number, { digits, scale }: Extent, fractional: boolean, hints: NumberHints): ColumnType {
  if (!fractional && !(shapes & Shape.huge)) return { kind: "integer", bits: 64, signed: true, digits, inferred: true };
  if (digits + scale <= MAX_PRECISION && !(shapes & Shape.nonFinite)) {
    return { kind: "decimal", digits, scale, inferred: true };
  }
  const inexact = Shape.beyondDouble | (hints.heldAsDouble ? 0 : Shape.longDouble);
  return fractional && !(shapes & inexact) ? { kind: "float", bits: 64 } : TEXT;
}

function otherType(kinds: number, shapes: number): ColumnType {
  const unit = shapes & Shape.nanoseconds ? "ns" : "us";
  const distant = shapes & Shape.distant ? { distant: true as const } : undefined;
  if (kinds === Shape.boolean) return { kind: "boolean" };
  if (kinds === Shape.time) return { kind: "time", zoned: false, unit };
  if (kinds === Shape.date) return { kind: "date", ...distant };
  const zoned = kinds === Shape.zoned;
  if ((!zoned && (kinds & ~Shape.date) !== Shape.timestamp) || (unit === "ns" && distant)) return TEXT;
  return { kind: "timestamp", zoned, unit, ...distant };
}

import { type DigitCounts, ValueShape } from "./shapes.js";

const ZERO = 0x30;
const MINUS = 0x2d;
const POINT = 0x2e;
const COMMA = 0x2c;

/** Every decimal of this many digits survives a trip through a double. */
const DOUBLE_DIGITS = 15;
const LONGEST_NUMBER = 400;

const SCIENTIFIC = /^-?(0|[1-9]\d*|)(?:([.,])(\d+))?(?:[eE]([+-]?\d{1,3}))?$/;
const POINT_GROUPED = /^-?([1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d+))?$/;
const COMMA_GROUPED = /^-?([1-9]\d{0,2}(?:(?:\.\d{3})+|(?:[ \u00a0\u202f]\d{3})+))(?:,(\d+))?$/;

/** Measures a column's numbers under both decimal separators, since only the whole file shows which it uses. */
export class NumberTally {
  readonly withPoint: DigitCounts = { digits: 0, scale: 0 };
  readonly withComma: DigitCounts = { digits: 0, scale: 0 };
  #beyondDouble = 0;

  /**
   * Returns the value's shape, or 0 if reading it as a number would lose something, such as a leading zero or a plus
   * sign. `certain` says that it is a number, as a bare one in JSON is; otherwise `12E3` is taken for an identifier.
   */
  add(bytes: Buffer, start: number, end: number, certain: boolean): number {
    const first = bytes[start] === MINUS ? start + 1 : start;
    const mark = skipDigits(bytes, first, end);
    const leadingZero = bytes[first] === ZERO;
    if (leadingZero && mark - first > 1) return 0;
    const digits = leadingZero ? 0 : mark - first;

    if (mark === end) {
      if (mark === first) return 0;
      grow(this.withPoint, digits || 1, 0);
      grow(this.withComma, digits || 1, 0);
      if (leadingZero && first > start) return ValueShape.integer | ValueShape.negativeZero;
      if (digits <= DOUBLE_DIGITS) return ValueShape.integer;
      const text = bytes.toString("latin1", start, end);
      const huge = digits > 19 || (digits === 19 && BigInt.asIntN(64, BigInt(text)) !== BigInt(text));
      return ValueShape.integer | (huge ? ValueShape.huge : 0) | this.#doubleShape(text);
    }

    const separator = bytes[mark];
    const scale = end - mark - 1;
    if ((separator !== POINT && separator !== COMMA) || scale === 0 || skipDigits(bytes, mark + 1, end) < end) {
      if (end - start > LONGEST_NUMBER || (mark === first && separator !== POINT)) return 0;
      return this.#addUnusual(bytes.toString("utf8", start, end), certain);
    }
    const isPoint = separator === POINT;
    if (mark === first && !isPoint) return 0;
    grow(isPoint ? this.withPoint : this.withComma, digits, scale);
    if (scale === 3 && digits >= 1 && digits <= 3 && !certain) {
      grow(isPoint ? this.withComma : this.withPoint, digits + 3, 0);
      return isPoint ? ValueShape.pointOrGroup : ValueShape.commaOrGroup;
    }
    const shape = isPoint ? ValueShape.point : ValueShape.comma;
    if (digits + scale <= DOUBLE_DIGITS) return shape;
    return shape | (this.#beyondDouble || this.#doubleShape(bytes.toString("latin1", start, end).replace(",", ".")));
  }

  #addUnusual(text: string, certain: boolean): number {
    const [, whole = "", separator, fraction = "", exponent] = SCIENTIFIC.exec(text) ?? [];
    if (exponent !== undefined) {
      if (!certain && !separator && !/^[+-]/.test(exponent)) return 0;
      const power = Number(exponent);
      const zeros = /^0*/.exec(whole + fraction)?.[0].length ?? 0;
      const digits = zeros === whole.length + fraction.length ? 0 : whole.length - zeros + power;
      const scale = fraction.length - power;
      grow(separator === "," ? this.withComma : this.withPoint, Math.max(digits, 1), scale);
      const isUsual = whole.length === 1 && fraction.length <= 16 && (zeros === 0 || zeros > fraction.length);
      const form = ValueShape.exponent | (isUsual ? 0 : ValueShape.oddExponent);
      return (
        (separator === "," ? ValueShape.comma : ValueShape.point) | form | this.#doubleShape(text.replace(",", "."))
      );
    }
    const pointed = POINT_GROUPED.exec(text);
    const [, groups, decimals] = pointed ?? COMMA_GROUPED.exec(text) ?? [];
    if (groups === undefined) return 0;
    const digits = groups.replace(/\D/g, "").length;
    grow(pointed ? this.withPoint : this.withComma, digits, decimals?.length ?? 0);
    const size = (digits > 18 ? ValueShape.huge : 0) | (text.length > DOUBLE_DIGITS ? ValueShape.beyondDouble : 0);
    if (decimals === undefined) return (pointed ? ValueShape.commaGroups : ValueShape.pointGroups) | size;
    return (pointed ? ValueShape.point : ValueShape.comma) | ValueShape.grouped | size;
  }

  #doubleShape(text: string): number {
    const shape = this.#beyondDouble || doubleShape(text);
    this.#beyondDouble = shape & ValueShape.beyondDouble;
    return shape;
  }
}

/** 0 if the nearest double prints as the same number. Otherwise `longDouble` or `beyondDouble`. */
function doubleShape(text: string): number {
  const value = Number(text);
  if (String(value) === text) return 0;
  const digits = significantDigits(text);
  if (digits === "") return 0;
  if (!Number.isFinite(value) || value === 0 || digits.length > 100) return ValueShape.beyondDouble;
  if (significantDigits(value.toExponential()) === digits) return 0;
  return significantDigits(value.toExponential(digits.length - 1)) === digits
    ? ValueShape.longDouble
    : ValueShape.beyondDouble;
}

function significantDigits(text: string): string {
  return text.replace(/[eE].*|\D/g, "").replace(/^0+|0+$/g, "");
}

function skipDigits(bytes: Buffer, start: number, end: number): number {
  let at = start;
  while (at < end && ((bytes[at] as number) - ZERO) >>> 0 <= 9) at++;
  return at;
}

function grow(extent: DigitCounts, digits: number, scale: number): void {
  if (digits > extent.digits) extent.digits = digits;
  if (scale > extent.scale) extent.scale = scale;
}

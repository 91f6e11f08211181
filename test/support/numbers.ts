import fc from "fast-check";

/** A number's exact value: an integer without trailing zeros, and a power of ten. */
export function exact(text) {
  const [, sign, whole, fraction = "", power = "0"] = /^([+-]?)(\d*)(?:[.,](\d*))?(?:e([+-]?\d+))?$/i.exec(text);
  let [units, exponent] = [BigInt(sign + (whole + fraction)), Number(power) - fraction.length];
  if (units === 0n) return { units, exponent: 0 };
  for (; units % 10n === 0n; exponent++) units /= 10n;
  return { units, exponent };
}

export const digit = (...choices) => fc.constantFrom(...choices);
const digits = (most) => fc.string({ unit: digit(..."0123456789099"), maxLength: most, size: "max" });
export const zeros = (most) => fc.nat(most).map((count) => "0".repeat(count));
const exponent = (most) =>
  fc.tuple(digit("e", "E"), digit("", "+", "-"), zeros(1), fc.nat(most)).map((parts) => parts.join(""));

/** As JSON writes them. `size` bounds each run of digits, so that short numbers are as common as those of 40 digits. */
export const numberOf = (size, power) =>
  fc
    .tuple(
      digit("", "-"),
      digits(size),
      zeros(size),
      digits(size),
      zeros(size),
      fc.option(exponent(power), { freq: 2 }),
    )
    .map(([sign, whole, before, middle, after, suffix]) => {
      const units = String(BigInt(whole));
      const fraction = (before + middle + after).slice(0, 40 - units.length);
      return `${sign}${units}${fraction && `.${fraction}`}${suffix ?? ""}`;
    });
const integer = fc.tuple(digit("", "-"), digits(40)).map(([sign, text]) => sign + BigInt(text));
const double = fc.double({ noNaN: true, noDefaultInfinity: true });
export const NUMBER_KINDS = [
  numberOf(2, 3),
  numberOf(6, 20),
  numberOf(20, 40),
  numberOf(40, 330),
  integer,
  double.map(String),
  fc
    .tuple(fc.double({ min: -1e9, max: 1e9, noNaN: true }), fc.nat(16))
    .map(([value, places]) => (Math.trunc(value) / 1e6).toExponential(places)),
  double.map((value) => value.toPrecision(17)),
];

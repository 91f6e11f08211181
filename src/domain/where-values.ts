// The values that `not`, `from` and `to` name. A bound's spelling says how it is ordered: as a number, as a time or as text.
// So two `where`s can be compared without knowing their columns' types, and a bound fits only a column of its own kind.

import { DAY, HOUR } from "./duration.js";
import { QUARTER_HOUR } from "./slices.js";
import type { ColumnType, DateType, TimestampType } from "./type-model.js";
import { sqlType } from "./type-sql.js";
import { WallClock } from "./wall-clock.js";

export type End = "from" | "to";

/** One end of a range, which includes it. A time without an offset is on the clock of `timezone`. */
export interface Edge {
  readonly end: End;
  readonly value: string;
  readonly timezone?: string;
}

/** A time, in nanoseconds since 1970: the instant itself, and what its zone's clock shows. */
interface Moment {
  readonly instant: bigint;
  readonly wall: bigint;
}

const NUMBER = /^-?(0|[1-9]\d*)(?:\.(\d+))?$/;
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(?:\.(\d{1,9}))?(Z|[+-]\d\d(?::?\d\d)?)?)?$/;
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
const TRUTHS: readonly (readonly [RegExp, string])[] = [
  [/^(true|t|yes|y|1)$/i, "true"],
  [/^(false|f|no|n|0)$/i, "false"],
];
const MILLISECOND = 1_000_000n;
const nanoseconds = (milliseconds: number): bigint => BigInt(milliseconds) * MILLISECOND;
/** The first and the last day that every database holds, in each unit. */
const YEARS = { us: ["0001-01-01", "9999-12-31"], ns: ["1678-01-01", "2261-12-31"] } as const;
const MOST_REMEMBERED = 10_000;

export function kindOf(value: string): "number" | "time" | "text" {
  return NUMBER.test(value) ? "number" : TIME.test(value) ? "time" : "text";
}

/** Whether a value is written as a date or a time, and there is none such. */
export function isImpossibleTime(value: string): boolean {
  return kindOf(value) === "time" && !momentOf({ end: "from", value });
}

/** Whether `a` is at or before `b`, in a column of any type that both fit. */
export function isAtOrBefore(a: Edge, b: Edge): boolean {
  const kind = kindOf(a.value);
  if (kind !== kindOf(b.value)) return false;
  if (kind === "text") return Buffer.compare(Buffer.from(a.value), Buffer.from(b.value)) <= 0;
  if (kind === "number") {
    const scale = Math.max(a.value.length, b.value.length);
    return scaled(a, scale) <= scaled(b, scale);
  }
  const [first, second] = [momentOf(a), momentOf(b)];
  return !!first && !!second && first.instant <= second.instant && first.wall <= second.wall;
}

/** A value under `not`, as far as two spellings are certain to mean the same. */
export function plainSpelling(value: string): string {
  return value.replace(/^ +| +$/g, "").replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/** Gives a test for the listed values that are certain to pass `not`, whatever the column's type. */
export function passesNot(excluded: readonly string[]): (value: string) => boolean {
  const keys = new Set([...excluded, "", "nan"].map(looseKey));
  const days = excluded.filter((one) => kindOf(one) === "time");
  const isDate = (value: string): boolean => /^\d{4}-\d\d-\d\d$/.test(value);
  const mayBeAmongDays = (value: string): boolean =>
    days.length > 0 && /^\d+[-/.]/.test(value) && !(isDate(value) && days.every(isDate));
  return (value) => !keys.has(looseKey(value)) && !mayBeAmongDays(value);
}

/** The same for any two spellings that some type takes for one value. */
function looseKey(value: string): string {
  const folded = value.normalize("NFKD").replace(/[\p{M}\p{Z}\p{C}]/gu, "");
  const number = folded === "" ? Number.NaN : Number(folded);
  const plain = Number.isNaN(number) ? folded.toLowerCase().toUpperCase().replaceAll("-", "") : String(number);
  return truthOf(plain) ?? plain;
}

function truthOf(value: string): string | undefined {
  return TRUTHS.find(([spelling]) => spelling.test(value))?.[1];
}

/** The outermost value of a type that an edge includes, written as in a `Bound`. Undefined if it doesn't fit the type. */
export function edgeValue(edge: Edge, type: ColumnType): string | undefined {
  const kind = kindOf(edge.value);
  switch (type.kind) {
    case "text":
      return kind === "text" && !type.undecided ? edge.value : undefined;
    case "float":
      return kind === "number" && Number.isFinite(Math.fround(Number(edge.value))) ? edge.value : undefined;
    case "integer":
    case "decimal":
      return kind === "number" ? exactNumber(edge, type) : undefined;
    case "date":
    case "timestamp":
      return timeValue(edge, type);
    default:
      return undefined;
  }
}

/**
 * The lowest and the highest value of a type that a value under `not` stands for. They differ for a date in a timestamp
 * column. Undefined if the type has no such value.
 */
export function excludedValues(value: string, type: ColumnType, timezone?: string): [string, string] | undefined {
  const only = (one: string | undefined): [string, string] | undefined => (one === undefined ? one : [one, one]);
  if (type.kind === "text") return only(type.undecided ? undefined : value);
  if (type.kind === "boolean") return only(truthOf(value));
  if (type.kind === "uuid") return only(UUID.test(value) ? value.toLowerCase() : undefined);
  const [from, to] = (["from", "to"] as const).map((end) => edgeValue({ end, value, timezone }, type));
  if (from === undefined || to === undefined) return undefined;
  return from === to || (type.kind === "timestamp" && from < to) ? [from, to] : undefined;
}

/** A number in units of its last place, rounded into the range that it ends. */
function scaled({ end, value }: Edge, scale: number): bigint {
  const [whole = "", fraction = ""] = value.split(".");
  return divided(BigInt(whole + fraction) * 10n ** BigInt(scale), 10n ** BigInt(fraction.length), end);
}

function divided(number: bigint, divisor: bigint, end: End): bigint {
  const [quotient, rest] = [number / divisor, number % divisor];
  return quotient + (end === "from" && rest > 0n ? 1n : end === "to" && rest < 0n ? -1n : 0n);
}

function exactNumber(edge: Edge, type: Extract<ColumnType, { kind: "integer" | "decimal" }>): string | undefined {
  if (type.kind === "integer") {
    const number = scaled(edge, 0);
    return (type.signed ? BigInt.asIntN : BigInt.asUintN)(type.bits, number) === number ? String(number) : undefined;
  }
  const number = scaled(edge, type.scale);
  const digits = String(number).replace("-", "");
  if (digits.length > Number(/\d+/.exec(sqlType(type)))) return undefined;
  const padded = digits.padStart(type.scale + 1, "0");
  const point = padded.length - type.scale;
  return `${number < 0n ? "-" : ""}${padded.slice(0, point)}${type.scale > 0 ? "." : ""}${padded.slice(point)}`;
}

/** A date counts as its first moment, so that a column keeps its rows when it widens to a timestamp. */
function timeValue(edge: Edge, type: DateType | TimestampType): string | undefined {
  const moment = momentOf(edge);
  if (!moment) return undefined;
  const { unit, zoned } = type.kind === "date" ? ({ unit: "us", zoned: false } as const) : type;
  const step = type.kind === "date" ? nanoseconds(DAY) : unit === "us" ? 1000n : 1n;
  const first = nanoseconds(Date.parse(YEARS[unit][0]));
  const last = nanoseconds(Date.parse(YEARS[unit][1]) + DAY) - step;
  const rounded = divided(zoned ? moment.instant : moment.wall, step, edge.end) * step;
  const time = rounded < first ? first : rounded > last ? last : rounded;
  const seconds = divided(time, 1000n * MILLISECOND, "to");
  const text = new Date(Number(seconds) * 1000).toISOString();
  if (type.kind === "date") return text.slice(0, 10);
  const fraction = String(time - seconds * 1000n * MILLISECOND).padStart(9, "0");
  return `${text.slice(0, 10)} ${text.slice(11, 19)}.${fraction.slice(0, unit === "us" ? 6 : 9)}${zoned ? "+00" : ""}`;
}

const moments = new Map<string, Moment | undefined>();
const clocks = new Map<string, WallClock>();

export function clockOf(zone: string = "UTC"): WallClock {
  const clock = clocks.get(zone) ?? new WallClock(zone);
  clocks.set(zone, clock);
  return clock;
}

function momentOf(edge: Edge): Moment | undefined {
  const key = `${edge.end} ${edge.timezone} ${edge.value}`;
  if (moments.size > MOST_REMEMBERED) moments.clear();
  if (!moments.has(key)) moments.set(key, parsedMoment(edge));
  return moments.get(key);
}

/** A date that ends a range stands for its last moment. */
function parsedMoment({ end, value, timezone }: Edge): Moment | undefined {
  const [, date, time, seconds = ":00", fraction = "", offset] = TIME.exec(value) ?? [];
  const plain = `${date}T${time ?? "00:00"}${seconds}`;
  const written = Date.parse(`${plain}Z`);
  if (Number.isNaN(written) || !new Date(written).toISOString().startsWith(plain)) return undefined;
  const clock = clockOf(timezone);
  const isDayEnd = end === "to" && time === undefined;
  const rest = isDayEnd ? -1n : BigInt(fraction.padEnd(9, "0"));
  if (offset === undefined) {
    const wall = written + (isDayEnd ? DAY : 0);
    return { instant: nanoseconds(clock.instantOf(wall)) + rest, wall: nanoseconds(wall) + rest };
  }
  const instant = Date.parse(plain + offset.replace(/^([+-]\d\d):?(\d\d)?$/, (_, h, m = "00") => `${h}:${m}`));
  if (Number.isNaN(instant)) return undefined;
  // When a clock is put back, a window's start stays where it was until the clock has caught up.
  const quarter = Math.floor(instant / QUARTER_HOUR) * QUARTER_HOUR;
  let wall = nanoseconds(clock.wallAt(instant)) + rest;
  for (let back = 0; end === "from" && back < HOUR; back += QUARTER_HOUR) {
    const reached = nanoseconds(clock.wallAt(quarter - back - 1) + 1);
    if (reached > wall) wall = reached;
  }
  return { instant: nanoseconds(instant) + rest, wall };
}

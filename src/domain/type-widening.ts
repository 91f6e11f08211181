import {
  type Column,
  type ColumnType,
  type DateType,
  type DecimalType,
  foldField,
  type IntegerType,
  isMoment,
  isShaped,
  MAX_PRECISION,
  TEXT,
  type TimestampType,
} from "./type-model.js";

/**
 * The narrowest type to which a plain CAST converts every value of both types without loss, or undefined if there is
 * none. It is commutative, associative and idempotent, so files end up with one type however they are grouped into
 * runs.
 */
export function widen(a: ColumnType, b: ColumnType): ColumnType | undefined {
  if (a.kind === "unknown") return b;
  if (b.kind === "unknown") return a;
  if (a.kind === "integer" && b.kind === "integer") return widenIntegers(a, b);
  if (isExact(a) && isExact(b)) return widenDecimals(a, b);
  if (a.kind === "float" || b.kind === "float") return widenFloats(a, b);
  if (isMoment(a) && isMoment(b)) return widenMoments(a, b);
  if (a.kind === "time" && b.kind === "time") return a.zoned !== b.zoned ? undefined : a.unit === "ns" ? a : b;
  if (a.kind === "struct" && b.kind === "struct") return widenStructs(a.fields, b.fields);
  if (a.kind === "list" && b.kind === "list") {
    const element = widen(a.element, b.element);
    return element && { kind: "list", element };
  }
  if (a.kind === "map" && b.kind === "map") {
    const key = widen(a.key, b.key);
    const value = widen(a.value, b.value);
    return key && value && { kind: "map", key, value };
  }
  if (a.kind === "opaque" && b.kind === "opaque") return a.sql === b.sql ? a : undefined;
  return a.kind === b.kind ? a : undefined;
}

type Exact = IntegerType | DecimalType;
type Moment = DateType | TimestampType;

function isExact(type: ColumnType): type is Exact {
  return type.kind === "integer" || type.kind === "decimal";
}

function widenIntegers(a: IntegerType, b: IntegerType): ColumnType | undefined {
  const signed = a.signed || b.signed;
  const needed = Math.max(...[a, b].map((type) => (signed && !type.signed ? type.bits * 2 : type.bits)));
  const bits = ([8, 16, 32, 64] as const).find((size) => size >= needed);
  if (bits === undefined) return widenDecimals(a, b);
  const digits = Math.max(a.digits, b.digits);
  return { kind: "integer", bits, signed, digits, ...((a.inferred || b.inferred) && { inferred: true }) };
}

function widenDecimals(a: Exact, b: Exact): ColumnType | undefined {
  const digits = Math.max(a.digits, b.digits);
  const scale = Math.max(...[a, b].map((type) => (type.kind === "decimal" ? type.scale : 0)));
  if (digits + scale > MAX_PRECISION) return undefined;
  return { kind: "decimal", digits, scale, ...((a.inferred || b.inferred) && { inferred: true }) };
}

/** A float holds short integers exactly, but no decimal: 0.1 has no binary form. */
function widenFloats(a: ColumnType, b: ColumnType): ColumnType | undefined {
  const sizes = [a, b].map((type) => {
    if (type.kind === "float") return type.bits;
    if (type.kind !== "integer" || type.digits > 15) return undefined;
    return type.digits > 7 ? 64 : 32;
  });
  return sizes.includes(undefined) ? undefined : { kind: "float", bits: sizes.includes(64) ? 64 : 32 };
}

/** A date or a wall-clock time is no instant, so neither widens to a zoned timestamp. */
function widenMoments(a: Moment, b: Moment): ColumnType | undefined {
  const distant = (a.distant || b.distant) && { distant: true as const };
  if (a.kind === "date" && b.kind === "date") return { kind: "date", ...distant };
  const zoned = a.kind === "timestamp" && a.zoned;
  if (zoned !== (b.kind === "timestamp" && b.zoned)) return undefined;
  const unit = [a, b].some((type) => type.kind === "timestamp" && type.unit === "ns") ? "ns" : "us";
  return unit === "ns" && distant ? undefined : { kind: "timestamp", zoned, unit, ...distant };
}

/**
 * Merges two structs' fields. They keep their order if both agree on it, and are otherwise sorted, so that `widen`
 * stays commutative.
 */
function widenStructs(a: readonly Column[], b: readonly Column[]): ColumnType | undefined {
  if (a.length === 0 || b.length === 0) return { kind: "struct", fields: [...a, ...b] };
  const merged = new Map<string, Column>();
  for (const field of [...a, ...b]) {
    const known = merged.get(foldField(field.name)) ?? field;
    const type = known === field ? field.type : widen(known.type, field.type);
    if (!type) return undefined;
    const [name = field.name] = [known.name, field.name].sort().reverse();
    merged.set(foldField(field.name), { name, type });
  }
  const agreed =
    a.length === b.length && a.every((field, at) => foldField(field.name) === foldField(b[at]?.name ?? ""));
  const entries = agreed ? [...merged] : [...merged].sort(([left], [right]) => (left < right ? -1 : 1));
  return { kind: "struct", fields: entries.map(([, field]) => field) };
}

/** What a column becomes when its files have two types that don't widen. */
export function fallback(a: ColumnType, b: ColumnType): ColumnType {
  return isShaped(a) && isShaped(b) ? { kind: "json" } : TEXT;
}

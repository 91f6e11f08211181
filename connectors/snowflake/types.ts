import { type FreshetError, valueError } from "../../src/domain/errors.js";
import { quoted } from "../../src/domain/phrases.js";
import { type Column, type ColumnType, MAX_PRECISION, TEXT } from "../../src/domain/type-model.js";
import type { HeldColumn } from "./catalog.js";

/** The most digits of which every number fits in 64 bits. */
const BIGINT_DIGITS = 18;

/** A declared type without its length, precision or collation. */
export function familyOf(declared: string): string {
  return /^\w*/.exec(declared)?.[0] ?? "";
}

/**
 * What a Snowflake column is read as; undefined if it can't be. Nine digits of a second are Snowflake's default, and
 * say little about the values, so a time starts as microseconds and `download` widens it when it must.
 */
export function readType(declared: string): ColumnType | undefined {
  const family = familyOf(declared);
  switch (family) {
    case "NUMBER": {
      const [precision = MAX_PRECISION, scale = 0] = declared.match(/\d+/g)?.map(Number) ?? [];
      return scale === 0 && precision <= BIGINT_DIGITS
        ? { kind: "integer", bits: 64, signed: true, digits: precision }
        : { kind: "decimal", digits: precision - scale, scale };
    }
    case "FLOAT":
      return { kind: "float", bits: 64 };
    case "VARCHAR":
      return TEXT;
    case "BINARY":
      return { kind: "binary" };
    case "BOOLEAN":
      return { kind: "boolean" };
    case "UUID":
      return { kind: "uuid" };
    case "DATE":
      return { kind: "date" };
    case "TIME":
      return { kind: "time", zoned: false, unit: "us" };
    case "TIMESTAMP_NTZ":
    case "TIMESTAMP_LTZ":
    case "TIMESTAMP_TZ":
      return { kind: "timestamp", zoned: family !== "TIMESTAMP_NTZ", unit: "us" };
    case "VARIANT":
    case "OBJECT":
    case "ARRAY":
    case "MAP":
      return { kind: "json" };
    default:
      return undefined;
  }
}

/** A column that can't be read is still listed, as text. It fails only the extract that asks for it. */
export function asColumn({ name, declared }: HeldColumn): Column {
  return { name, type: readType(declared) ?? TEXT };
}

/** What a column is delivered as. Numbers get all 38 digits, which cost nothing, so most widening changes no table. */
export function deliveredType({ name, type }: Column): string {
  switch (type.kind) {
    case "unknown":
    case "text":
    case "uuid":
    case "interval":
      return "VARCHAR";
    case "binary":
    case "boolean":
    case "date":
    case "float":
      return type.kind.toUpperCase();
    case "integer":
      return `NUMBER(${MAX_PRECISION},0)`;
    case "decimal":
      if (type.scale < MAX_PRECISION) return `NUMBER(${MAX_PRECISION},${type.scale})`;
      throw undeliverable(name, `${type.scale} digits after the point`);
    case "time":
      return type.zoned ? "VARCHAR" : `TIME(${type.unit === "ns" ? 9 : 6})`;
    case "timestamp":
      return `TIMESTAMP_${type.zoned ? "LTZ" : "NTZ"}(${type.unit === "ns" ? 9 : 6})`;
    case "json":
      return "VARIANT";
    case "list":
      return "ARRAY";
    case "struct":
    case "map":
      return "OBJECT";
    case "opaque":
      throw undeliverable(name, `the type ${type.sql}`);
  }
}

/** Whether a table's column is already what `column` is delivered as. */
export function isDeliveredAs({ declared }: HeldColumn, column: Column): boolean {
  const wanted = deliveredType(column);
  return (wanted.includes("(") ? declared : familyOf(declared)) === wanted;
}

export function undeliverable(column: string, what: string): FreshetError {
  const problem = (value: string): string =>
    `The column ${quoted(column)} has ${value}, which Snowflake can't hold exactly.`;
  return valueError("schema", what, problem, "Give it the type string under `columns`. Nothing was changed.");
}

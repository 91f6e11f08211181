import { z } from "zod";
import { sqlType, typeOfSql } from "../../src/domain/column-type.js";
import { type Column, type ColumnType, TEXT } from "../../src/domain/type-model.js";

/** The key in a field's metadata for its type in Freshet, as DuckDB spells it. Set where Delta's type is less exact. */
const OWN_TYPE = "freshet.type";

const INSTANT: ColumnType = { kind: "timestamp", zoned: true, unit: "us" };
const SIGNED = { 8: "SMALLINT", 16: "INTEGER", 32: "BIGINT", 64: "DECIMAL(20,0)" } as const;

const PRIMITIVES: Readonly<Record<string, string>> = {
  string: "VARCHAR",
  binary: "BLOB",
  boolean: "BOOLEAN",
  byte: "TINYINT",
  short: "SMALLINT",
  integer: "INTEGER",
  long: "BIGINT",
  float: "FLOAT",
  double: "DOUBLE",
  date: "DATE",
  timestamp: "TIMESTAMP WITH TIME ZONE",
  // Only read, in a table that is being adopted.
  timestamp_ntz: "TIMESTAMP",
};
const DELTA_NAMES = new Map(Object.entries(PRIMITIVES).map(([name, sql]) => [sql, name]));

type DeltaType =
  | string
  | { readonly type: "array"; readonly elementType: DeltaType; readonly containsNull?: boolean }
  | {
      readonly type: "map";
      readonly keyType: DeltaType;
      readonly valueType: DeltaType;
      readonly valueContainsNull?: boolean;
    }
  | { readonly type: "struct"; readonly fields: readonly DeltaField[] };

interface DeltaField {
  readonly name: string;
  readonly type: DeltaType;
  readonly nullable?: boolean;
  readonly metadata?: Readonly<Record<string, unknown>> | null;
}

const deltaType: z.ZodType<DeltaType> = z.lazy(() =>
  z.union([
    z.string(),
    z.object({ type: z.literal("array"), elementType: deltaType }),
    z.object({ type: z.literal("map"), keyType: deltaType, valueType: deltaType }),
    struct,
  ]),
);
const struct = z.object({
  type: z.literal("struct"),
  fields: z.array(
    z.object({ name: z.string(), type: deltaType, metadata: z.record(z.string(), z.unknown()).nullish() }),
  ),
});

/** The type in which a data file stores values: one that every Delta reader knows. A plain CAST converts both ways. */
export function storedType(type: ColumnType): ColumnType {
  switch (type.kind) {
    case "binary":
    case "boolean":
    case "float":
    case "decimal":
    case "date":
      return type;
    case "integer":
      return type.signed ? type : typeOfSql(SIGNED[type.bits]);
    case "timestamp":
      return INSTANT;
    case "list":
      return { kind: "list", element: storedType(type.element) };
    case "map":
      return { kind: "map", key: storedType(type.key), value: storedType(type.value) };
    case "struct":
      return type.fields.length > 0 ? { kind: "struct", fields: storedColumns(type.fields) } : TEXT;
    default:
      return TEXT;
  }
}

export function storedColumns(columns: readonly Column[]): Column[] {
  return columns.map(({ name, type }) => ({ name, type: storedType(type) }));
}

export function schemaStringOf(columns: readonly Column[]): string {
  const fields = columns.map(({ name, type }) => {
    const stored = storedType(type);
    return fieldOf({ name, type: stored }, sqlType(stored) === sqlType(type) ? {} : { [OWN_TYPE]: sqlType(type) });
  });
  return JSON.stringify({ type: "struct", fields });
}

/** Throws on a schema that is malformed, and a RangeError on a type that isn't known. */
export function columnsIn(schemaString: string): Column[] {
  return struct.parse(JSON.parse(schemaString)).fields.map(({ name, type, metadata }) => {
    const stored = fromDelta(type);
    const spelled = metadata?.[OWN_TYPE];
    const own = typeof spelled === "string" ? typeOfSql(spelled) : stored;
    return { name, type: isSafe(own) && sqlType(storedType(own)) === sqlType(stored) ? own : stored };
  });
}

/**
 * Whether a type is safe to put in SQL. An opaque type goes in as it is, and anyone who can write to the log could have
 * spelled it.
 */
function isSafe(type: ColumnType): boolean {
  if (type.kind === "list") return isSafe(type.element);
  if (type.kind === "map") return isSafe(type.key) && isSafe(type.value);
  if (type.kind === "struct") return type.fields.every((field) => isSafe(field.type));
  return type.kind !== "opaque" || /^\w+$/.test(type.sql);
}

function fieldOf({ name, type }: Column, metadata: DeltaField["metadata"] = {}): DeltaField {
  return { name, type: toDelta(type), nullable: true, metadata };
}

/** A stored type on one line, such as `array<long>`. */
export function deltaTypeName(stored: ColumnType): string {
  const spelled = (type: DeltaType): string => {
    if (typeof type === "string") return type;
    if (type.type === "array") return `array<${spelled(type.elementType)}>`;
    if (type.type === "map") return `map<${spelled(type.keyType)},${spelled(type.valueType)}>`;
    return `struct<${type.fields.map((field) => `${field.name}:${spelled(field.type)}`).join(",")}>`;
  };
  return spelled(toDelta(stored));
}

function toDelta(stored: ColumnType): DeltaType {
  switch (stored.kind) {
    case "list":
      return { type: "array", elementType: toDelta(stored.element), containsNull: true };
    case "map":
      return { type: "map", keyType: toDelta(stored.key), valueType: toDelta(stored.value), valueContainsNull: true };
    case "struct":
      return { type: "struct", fields: stored.fields.map((field) => fieldOf(field)) };
    default:
      // A decimal is spelled alike in both.
      return DELTA_NAMES.get(sqlType(stored)) ?? sqlType(stored).toLowerCase();
  }
}

function fromDelta(type: DeltaType): ColumnType {
  if (typeof type === "string") {
    if (/^decimal\(\d+, ?\d+\)$/.test(type)) return typeOfSql(type.toUpperCase());
    const sql = Object.hasOwn(PRIMITIVES, type) ? PRIMITIVES[type] : undefined;
    if (sql === undefined) throw new RangeError(`its schema has the type ${JSON.stringify(type)}`);
    return typeOfSql(sql);
  }
  if (type.type === "array") return { kind: "list", element: fromDelta(type.elementType) };
  if (type.type === "map") return { kind: "map", key: fromDelta(type.keyType), value: fromDelta(type.valueType) };
  return { kind: "struct", fields: type.fields.map(({ name, type }) => ({ name, type: fromDelta(type) })) };
}

import { type Column, type ColumnType, type IntegerType, MAX_PRECISION, TEXT, UNKNOWN } from "./type-model.js";

const INTEGER_NAMES = { 8: "TINYINT", 16: "SMALLINT", 32: "INTEGER", 64: "BIGINT" } as const;

/** The widest decimal that DuckDB keeps in 64 bits. */
const SHORT_PRECISION = 18;

/** DuckDB's spelling of a type, safe to put in a statement. Two types are stored alike when this is equal. */
export function sqlType(type: ColumnType): string {
  switch (type.kind) {
    case "unknown":
    case "text":
      return "VARCHAR";
    case "binary":
      return "BLOB";
    case "json":
    case "uuid":
    case "boolean":
    case "interval":
    case "date":
      return type.kind.toUpperCase();
    case "integer":
      return `${type.signed ? "" : "U"}${INTEGER_NAMES[type.bits]}`;
    case "decimal": {
      const needed = type.digits + type.scale;
      const roomy = needed <= SHORT_PRECISION ? SHORT_PRECISION : MAX_PRECISION;
      return `DECIMAL(${type.inferred ? roomy : needed},${type.scale})`;
    }
    case "float":
      return type.bits === 32 ? "FLOAT" : "DOUBLE";
    case "time":
    case "timestamp": {
      const name = type.kind.toUpperCase();
      if (type.unit === "ns") return `${name}${type.zoned ? "TZ" : ""}_NS`;
      return type.zoned ? `${name} WITH TIME ZONE` : name;
    }
    case "list":
      return `${sqlType(type.element)}[]`;
    case "struct":
      // Parquet has no empty struct. The text `{}` stands in, and casts to any struct.
      if (type.fields.length === 0) return "VARCHAR";
      return `STRUCT(${type.fields.map((field) => `"${field.name.replaceAll('"', '""')}" ${sqlType(field.type)}`).join(", ")})`;
    case "map":
      return `MAP(${sqlType(type.key)}, ${sqlType(type.value)})`;
    case "opaque":
      return type.sql;
  }
}

function integer(bits: IntegerType["bits"], signed: boolean): ColumnType {
  return { kind: "integer", bits, signed, digits: String(2n ** BigInt(signed ? bits - 1 : bits)).length };
}

const SIMPLE_TYPES: readonly ColumnType[] = [
  ...(["text", "binary", "json", "uuid", "boolean", "interval", "date"] as const).map((kind) => ({ kind })),
  ...([8, 16, 32, 64] as const).flatMap((bits) => [integer(bits, true), integer(bits, false)]),
  { kind: "float", bits: 32 },
  { kind: "float", bits: 64 },
  { kind: "time", zoned: false, unit: "us" },
  { kind: "time", zoned: false, unit: "ns" },
  { kind: "time", zoned: true, unit: "us" },
  { kind: "timestamp", zoned: false, unit: "us" },
  { kind: "timestamp", zoned: false, unit: "ns" },
  { kind: "timestamp", zoned: true, unit: "us" },
  { kind: "timestamp", zoned: true, unit: "ns" },
];

const BY_NAME: ReadonlyMap<string, ColumnType> = new Map([
  ...SIMPLE_TYPES.map((type): [string, ColumnType] => [sqlType(type), type]),
  ["TIMESTAMP_S", { kind: "timestamp", zoned: false, unit: "us" }],
  ["TIMESTAMP_MS", { kind: "timestamp", zoned: false, unit: "us" }],
  ['"NULL"', UNKNOWN],
]);

/** Reads a type as DuckDB's DESCRIBE prints it. What isn't recognised is opaque. */
export function typeOfSql(text: string): ColumnType {
  const sql = text.trim();
  const simple = BY_NAME.get(sql);
  if (simple) return simple;
  const list = /\[\d*\]$/.exec(sql);
  if (list) return { kind: "list", element: typeOfSql(sql.slice(0, list.index)) };

  const [, name, inside = ""] = /^(\w+)\((.*)\)$/s.exec(sql) ?? [];
  const parts = splitArguments(inside);
  const [first = "", second = ""] = parts;
  if (name === "ENUM") return TEXT;
  if (name === "MAP" && parts.length === 2) return { kind: "map", key: typeOfSql(first), value: typeOfSql(second) };
  if (name === "DECIMAL" && /^\d+, ?\d+$/.test(inside)) {
    return { kind: "decimal", digits: Number(first) - Number(second), scale: Number(second) };
  }
  if (name === "STRUCT") {
    const fields = parts.map(parseField);
    if (fields.every((field) => field !== undefined)) return { kind: "struct", fields };
  }
  return { kind: "opaque", sql };
}

function parseField(text: string): Column | undefined {
  const [, quoted, bare, type] = /^(?:"((?:[^"]|"")*)"|([^\s"]+)) (.+)$/s.exec(text) ?? [];
  const name = quoted?.replaceAll('""', '"') ?? bare;
  return name === undefined || type === undefined ? undefined : { name, type: typeOfSql(type) };
}

/** Splits at the commas that are outside brackets and quotes. */
function splitArguments(text: string): string[] {
  const parts: string[] = [];
  let depth = 0;
  let start = 0;
  for (const { 0: token, index } of text.matchAll(/"[^"]*"|'[^']*'|[(),]/g)) {
    if (token === "(") depth++;
    else if (token === ")") depth--;
    else if (token === "," && depth === 0) {
      parts.push(text.slice(start, index).trim());
      start = index + 1;
    }
  }
  return [...parts, text.slice(start).trim()];
}
